//! Guessing from samples which window to gather. A wrong guess costs a pass, and never changes λ̂.

use borsh::{BorshDeserialize, BorshSerialize};

use super::gather::Request;
use super::number::Key;
use super::search::Scope;
use super::window::Window;
use crate::bounds::Test;
use crate::error::Result;

/// Up to this many elements, keeping every step is quicker than guessing a window.
const FEW_ELEMENTS: usize = 1 << 19;
/// Each sample is this many times smaller than the data or the sample that it guesses for, so
/// that all samples together cost about 3% of a pass.
const REDUCTION: usize = 32;
/// A sample of fewer examples than this says too little about how they vary.
const FEWEST_EXAMPLES: usize = 24;
/// Where samples are not cheap, each sampled example is converted whole. That pays only if at
/// most one example in this many is taken.
const SMALLEST_COSTLY_STRIDE: usize = 4;
/// A smaller sample's window must hold the whole window of the next, so it allows for this many
/// more standard errors.
const EXTRA_MARGIN: f64 = 1.5;
/// Reading only parts of each example adds an error that the losses' spread does not show. This
/// is the mean loss allowed for it, for each standard error of margin.
const THINNING_ERROR: f64 = 0.002;

#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
struct Sample {
    stride: usize,
    thin: usize,
    /// The standard errors that its guess allows for.
    margin: f64,
}

/// A range of cuts that probably holds the answer of `test`, and the samples that will narrow it.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Guess {
    test: Test,
    pub lo: Key,
    pub hi: Key,
    /// The smallest sample is last, and is read first.
    samples: Vec<Sample>,
}

impl Guess {
    /// Plans the samples. There are none where the data are too few for them to pay.
    pub fn new(test: Test, scope: Scope, mut margin: f64) -> Self {
        let (mut samples, mut stride) = (Vec::new(), 1);
        while scope.elements / stride > FEW_ELEMENTS {
            let affordable = (scope.examples / stride / FEWEST_EXAMPLES).clamp(1, REDUCTION);
            let further_stride = 1 << affordable.ilog2();
            if further_stride < SMALLEST_COSTLY_STRIDE && !scope.cheap_samples {
                break;
            }
            stride *= further_stride;
            // Where there are too few examples to leave out many, parts of each are left out too.
            let thin = REDUCTION / further_stride;
            samples.push(Sample {
                stride,
                thin,
                margin,
            });
            if thin > 1 {
                break;
            }
            margin += EXTRA_MARGIN;
        }
        Self {
            test,
            lo: scope.bottom,
            hi: scope.top,
            samples,
        }
    }

    /// The next sample to gather, or `None` once the guess is made.
    pub fn request(&self, scope: Scope) -> Option<Request> {
        self.samples.last().map(|sample| Request {
            stride: sample.stride,
            thin: sample.thin,
            max_bytes: scope.max_bytes,
            ..Request::new(self.lo, self.hi)
        })
    }

    /// The guess once `window` has been gathered for its request.
    pub fn after(&self, window: &Window) -> Result<Self> {
        let mut guess = self.clone();
        if let Some(sample) = guess.samples.pop() {
            let slack = match sample.thin {
                1 => 0.0,
                _ => sample.margin * THINNING_ERROR,
            };
            let Test { bound, target, .. } = &self.test;
            let stride = sample.stride as u64;
            let (lo, hi) = window.guess(&**bound, *target, stride, sample.margin, slack)?;
            guess.lo = lo.unwrap_or(self.lo);
            guess.hi = hi.unwrap_or(self.hi);
        }
        Ok(guess)
    }
}
