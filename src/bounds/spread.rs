//! Limits of the form mean + multiple · standard error, which can rise when a loss falls.

use crate::tally::Tally;

pub struct Spread {
    pub count: f64,
    pub mean: f64,
    /// The standard deviation, with divisor n − 1, over √n.
    pub standard_error: f64,
}

impl Spread {
    pub fn of(losses: &Tally) -> Self {
        let count = losses.count() as f64;
        // A computed mean can be off by a rounding error, which must not pass for spread.
        let (mean, scatter) = match losses.runs() {
            [only] => (only.loss, 0.0),
            _ => (losses.mean(), losses.scatter()),
        };
        let standard_error = (scatter / (count * (count - 1.0))).sqrt();
        Self {
            count,
            mean,
            standard_error,
        }
    }

    pub fn limit(&self, multiple: f64) -> f64 {
        self.mean + multiple * self.standard_error
    }

    /// The highest limit of any losses whose mean and mean square are at most these.
    ///
    /// Lowering a loss that is not negative lowers both, so this covers all lower losses. With mean
    /// m and mean square q, the limit is m + k √(q − m²). It rises with q, and with m up to a peak
    /// of √(q (1 + k²)). Before that peak these losses' own limit is the highest; past it, where
    /// only nearly constant losses are, the peak is.
    pub fn envelope(&self, multiple: f64) -> f64 {
        let multiple = multiple.max(0.0);
        let k = multiple / (self.count - 1.0).sqrt();
        let deviation = self.standard_error * (self.count - 1.0).sqrt();
        if deviation >= k * self.mean {
            return self.limit(multiple);
        }
        (self.mean.hypot(deviation) * k.hypot(1.0)).max(self.limit(multiple))
    }
}
