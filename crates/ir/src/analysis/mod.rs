//! Analyses of a function: dominators, loops, block frequencies and register pressure.
//!
//! The input is a control-flow graph, and each analysis answers queries by block or instruction.
//! All but [`pressure`] work on a bare [`Cfg`], so they also serve a compiler that has its own IR.
//! No analysis recurses, and each takes close to linear time on any graph.
//!
//! ```
//! use consthoist_ir::BlockId;
//! use consthoist_ir::analysis::{Cfg, DomTree, Loops, frequencies};
//!
//! let [entry, body, exit] = [0, 1, 2].map(BlockId::new);
//! let cfg = Cfg::new(3, [(entry, body), (body, body), (body, exit)]);
//! assert!(DomTree::new(&cfg).dominates(body, exit));
//! let frequency = frequencies(&cfg, &Loops::new(&cfg), |_| None);
//! assert!(frequency[body.index()] > frequency[exit.index()]);
//! ```

mod cfg;
mod dominators;
mod frequency;
mod liveness;
mod loops;
mod pressure;

pub use cfg::Cfg;
pub use dominators::DomTree;
pub use frequency::{frequencies, frequencies_of};
pub use liveness::{Live, LiveRanges};
pub use loops::Loops;
pub use pressure::pressure;
