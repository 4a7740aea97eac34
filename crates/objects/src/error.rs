//! What can be wrong with a file.

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is truncated, or of no known format.
    #[error(transparent)]
    Format(#[from] object::Error),
    /// The file's tables contradict each other, or it is of an unsupported kind.
    #[error("{0}")]
    Invalid(&'static str),
    /// A link map lists this input section, which none of the objects holds.
    #[error("the map of the link names {0}, which is not among its inputs")]
    UnknownInput(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
