//! A small Arm linker and a generator of Thumb programs, so that link tests need no toolchain but
//! Rust.
//!
//! ```text
//! Items -assemble-> objects -link-> plain image -share-> new objects -link-> shared image
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Write a program | [`Item`], [`Op`], [`Tool`], [`assemble()`] |
//! | Get a random one | [`Program`] |
//! | Link it | [`link()`], or the binary `test-linker`, which stands in for ld.lld |
//! | Link it, share its pools and link again | [`Trial`] |
//!
//! ```
//! use consthoist_test_linker::{Program, Trial};
//!
//! let program = Program::from_seed(1);
//! let trial = Trial::run(program.objects, program.unused, &Default::default())?;
//! trial.check()?;
//! # Ok::<(), anyhow::Error>(())
//! ```

mod assemble;
mod encode;
mod generate;
mod link;
mod map;
mod relocate;
mod source;
mod trial;
mod write;

pub use assemble::assemble;
pub use encode::extents;
pub use generate::Program;
pub use link::{ENTRY, Linked, Unused, link};
pub use source::{Body, Item, Label, Memory, Op, Register, Tool, Word};
pub use trial::Trial;
