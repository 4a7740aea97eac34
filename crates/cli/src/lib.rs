//! The code of consthoist's programs. To embed the pass, use the `consthoist` crate instead.

mod args;
mod cc;
mod check;
mod command;
mod cost;
mod diff;
mod explain;
mod failure;
mod files;
mod hoist;
mod printable;
mod process;
mod tune;

pub use command::main;
