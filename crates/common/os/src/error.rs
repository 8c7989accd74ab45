//! The error that gives a command exit status 2.

/// The caller asked for what cannot be done, and nothing was changed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// Like `anyhow::ensure!`, with a [`BadInput`].
#[macro_export]
macro_rules! refuse_unless {
    ($condition:expr, $($message:tt)+) => {
        anyhow::ensure!($condition, $crate::BadInput(format!($($message)+)))
    };
}
