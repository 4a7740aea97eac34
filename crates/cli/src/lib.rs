//! The code of consthoist's programs. To embed the pass, use the `consthoist` crate instead.

mod ancestors;
mod args;
mod check;
mod command;
mod cost;
mod diff;
mod explain;
mod failure;
mod files;
mod hoist;
mod launch;
mod long_line;
mod messages;
mod printable;
mod run;
mod spelling;
mod stats;
mod tune;

pub use command::main;
pub use launch::linker_main;
