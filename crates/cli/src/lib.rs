//! The code of consthoist's programs. To embed the pass, use the `consthoist` crate instead.

mod args;
mod binary;
mod cc;
mod check;
mod command;
mod cost;
mod diff;
mod explain;
mod failure;
mod files;
mod hoist;
mod keep;
mod launch;
mod link;
mod llvm;
mod measure;
mod printable;
mod process;
mod response_file;
mod spelling;
mod stats;
mod tune;

pub use command::main;
pub use link::main as linker_main;
