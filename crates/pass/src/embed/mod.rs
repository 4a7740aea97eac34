//! The planner as a compiler with its own IR calls it, and what each such compiler would otherwise write.

mod check;
mod explain;
mod liveness;
mod planning;

pub use check::PlanError;
pub use liveness::Liveness;
pub use planning::{plan, screen};
