//! Builds costly constants once, where that pays, and derives their neighbours from them.
//!
//! [`hoist`] runs the pass on a [`Module`](ir::Module), parsed or built:
//!
//! ```
//! use consthoist::{Options, hoist, ir::Module};
//!
//! let mut module = Module::parse(
//!     r#"target triple = "aarch64"
//!        define i64 @f(i64 %x) {
//!          %a = xor i64 %x, 81985529216486895
//!          %b = mul i64 %a, 81985529216486903
//!          ret i64 %b
//!        }"#,
//! )?;
//! hoist(&mut module, &Options::default())?;
//! assert!(module.to_string().contains("%const.8 = add i64 %const, 8"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A compiler with its own IR fills a [`Problem`], calls [`plan`], and applies the [`Plan`].
//!
//! Inside, data goes one way:
//!
//! ```text
//! Module ─collect→ Problem ─screen, plan→ Plan ─rewrite→ Module
//! ```

mod backend;
mod classify;
mod collect;
mod constant;
mod cost;
mod embed;
mod error;
mod fitted;
mod kind;
mod limits;
mod options;
mod origin;
mod pass;
mod plan;
mod planner;
mod position;
mod problem;
mod rewrite;
mod search;
mod step_table;
mod summary;
mod survey;
mod targets;
mod term;
mod weighted_cost;

pub use constant::{Constant, Variable};
pub use consthoist_check::{CheckError, assumed_features, check, check_owned, check_with_features};
pub use consthoist_ir as ir;
pub use consthoist_target as target;
pub use cost::{FunctionCost, InstCost, cost};
pub use embed::{Liveness, PlanError, plan, screen};
pub use error::Error;
pub use options::{Backend, Barriers, Goal, Options, Settings, Sharing, Tuning};
pub use pass::{hoist, hoist_text, survey, survey_function};
pub use plan::{Barrier, Base, Decision, Plan, Reason, Shortfall};
pub use position::{Point, Site};
pub use problem::{Block, Problem, ProblemError, Step, Use};
pub use search::{Effort, Search, Size};
pub use summary::Summary;
pub use survey::Survey;
