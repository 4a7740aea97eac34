//! What every compiler that keeps its own IR would otherwise write for itself.

mod check;
mod explain;
mod liveness;

pub use check::PlanError;
pub use liveness::Liveness;
