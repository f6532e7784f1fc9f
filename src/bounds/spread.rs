//! Limits of the form mean + multiple · standard error, which can rise when a loss falls.

use crate::tally::Tally;

pub struct Spread {
    pub count: f64,
    pub mean: f64,
    /// The standard deviation, with divisor n − 1, over √n.
    pub error: f64,
}

impl Spread {
    pub fn of(losses: &Tally) -> Self {
        let count = losses.count() as f64;
        // A computed mean can be off by a rounding error, which must not pass for spread.
        let (mean, scatter) = match losses.runs() {
            [only] => (only.loss, 0.0),
            _ => (losses.mean(), losses.scatter()),
        };
        let error = (scatter / (count * (count - 1.0))).sqrt();
        Self { count, mean, error }
    }

    pub fn limit(&self, multiple: f64) -> f64 {
        self.mean + multiple * self.error
    }

    /// The highest limit of any losses whose mean and mean square are at most these.
    ///
    /// With the mean square q held, the limit is m + k √(q − m²), which rises with m up to a
    /// peak of √(q (1 + k²)). Only nearly constant losses are past that peak.
    pub fn envelope(&self, multiple: f64) -> f64 {
        let multiple = multiple.max(0.0);
        let k = multiple / (self.count - 1.0).sqrt();
        let deviation = self.error * (self.count - 1.0).sqrt();
        if deviation >= k * self.mean {
            return self.limit(multiple);
        }
        (self.mean.hypot(deviation) * k.hypot(1.0)).max(self.limit(multiple))
    }
}
