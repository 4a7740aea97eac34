//! Why the pass cannot run on a module.

use consthoist_target::UnknownTarget;

/// Why the pass cannot run on a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module has no triple, and the options name no target.
    #[error(
        "no target is given and the module has no `target triple`; the supported targets are {}",
        consthoist_target::built_in_names()
    )]
    NoTarget,
    /// The module's triple is not that of a built-in target.
    #[error(transparent)]
    UnknownTarget(#[from] UnknownTarget),
    /// The text given to [`hoist_text`](crate::hoist_text) is not a valid module.
    #[error(transparent)]
    Invalid(#[from] consthoist_ir::Error),
}
