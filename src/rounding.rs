//! Recovering what floating-point addition rounds away.

/// A sum that is exactly `rounded + lost`.
#[derive(Debug, Clone, Copy, Default)]
pub struct ExactSum {
    pub rounded: f64,
    pub lost: f64,
}

/// Knuth's two-sum, which needs no branch on which term is larger.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> ExactSum {
    let rounded = a + b;
    let taken_from_b = rounded - a;
    let lost = (a - (rounded - taken_from_b)) + (b - taken_from_b);
    ExactSum { rounded, lost }
}

impl ExactSum {
    /// Adds a term. Only the sum of the lost parts is rounded, which is a far smaller error.
    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        let sum = two_sum(self.rounded, term);
        self.rounded = sum.rounded;
        self.lost += sum.lost;
    }

    #[inline(always)]
    pub fn total(self) -> f64 {
        self.rounded + self.lost
    }
}
