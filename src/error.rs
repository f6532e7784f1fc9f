//! What the core can refuse.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// An argument is outside its domain, or a routine could not vouch for its answer.
    #[error("{0}")]
    Invalid(String),
    /// The data hold a value that they must not, and this is the first such place. The caller
    /// knows the arrays' names and shapes, so it words the message that the user sees.
    #[error("{fault} {position}")]
    BadData { fault: Fault, position: usize },
    /// The caller stopped the work at a checkpoint, and knows why.
    #[error("the work was interrupted")]
    Interrupted,
}

/// What is wrong with the data. Each says whether its position counts elements or rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the values hold a NaN at element")]
    Nan,
    #[error("the mask holds a byte that is neither true nor false at element")]
    StrayByte,
    #[error("the sizes hold a NaN or a negative number at element")]
    BadSize,
    #[error("the loss leaves its range in row")]
    BadTotal,
    #[error("the scores are not probabilities that sum to 1 in row")]
    NotProbabilities,
    #[error("the outputs hold a NaN or an infinity at element")]
    NotFinite,
    #[error("a label or a group is out of range in row")]
    BadIndex,
}

impl Fault {
    #[cold]
    pub fn at(self, position: usize) -> Error {
        Error::BadData {
            fault: self,
            position,
        }
    }
}

/// A fast loop's report that the data hold some fault. Keeping track of where would slow it, so
/// its caller reads the data again, slowly, to find the first one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Faulty;

/// The result of a loop that checks the data as it reads them.
pub type Checked<T = ()> = std::result::Result<T, Faulty>;

impl Faulty {
    /// The error that the second reading found. It finds none only if another thread wrote to
    /// the arrays in between.
    pub fn located(self, first_fault: Option<Error>) -> Error {
        first_fault.unwrap_or_else(Error::data_changed)
    }
}

impl Error {
    pub fn data_changed() -> Self {
        Self::Invalid(
            "the data changed between two readings; the arrays must not be written to during a \
             call, and a family or a loss must give the same result each time"
                .into(),
        )
    }
}
