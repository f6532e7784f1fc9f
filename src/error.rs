//! What the core can refuse.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// An argument is outside its domain, or a routine could not vouch for its answer.
    #[error("{0}")]
    Invalid(String),
    /// The data hold a value that they must not. The caller knows the arrays' names and
    /// shapes, so it finds the position and words the message.
    #[error("the data hold a NaN or a value out of range")]
    BadData,
}
