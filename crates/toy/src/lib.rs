//! A small compiler for RV64IM that embeds consthoist through its public API.
//!
//! [`compile`] is the whole pipeline, from source text to a [`Program`] that can be printed as
//! assembly or simulated. Each phase is one file. `docs/toy.md` describes the language.
//!
//! ```
//! let source = "fn main() { print(6 * 7); }";
//! let run = consthoist_toy::compile(source, true)?.program.run(1000);
//! assert_eq!((run.output.as_str(), run.fault), ("42\n", None));
//! # Ok::<(), consthoist_toy::Error>(())
//! ```

mod allocate;
mod assembly;
mod ast;
mod data;
mod error;
mod frame;
mod immediate;
mod interfere;
mod lex;
mod link;
mod lower;
mod machine;
mod parse;
mod prune;
mod runtime;
mod select;
mod simulate;
mod target;

use consthoist::Options;
use consthoist::ir::Module;

pub use error::{Error, Position};
pub use link::Program;
pub use simulate::{Fault, Run};

/// The longest source that [`compile`] accepts, in bytes.
pub const MAX_SOURCE: usize = 100_000;

/// A program as IR and as machine code.
#[derive(Debug)]
pub struct Compiled {
    /// The IR that the back end was given.
    pub module: Module,
    /// The machine code that the back end produced.
    pub program: Program,
}

/// Compiles `source`, with constant hoisting if `hoist` is set.
pub fn compile(source: &str, hoist: bool) -> Result<Compiled, Error> {
    let tree = parse::parse(lex::lex(source)?)?;
    let (mut module, layouts) = lower::lower(&tree)?;
    if hoist {
        let options = Options { target: Some(&target::Rv64), ..Options::default() };
        consthoist::hoist(&mut module, &options).expect("the options name a target");
    }
    let (data, mut routines) = (data::lay_out(&module), runtime::routines());
    for ((_, function), layout) in module.functions().zip(&layouts) {
        let mut routine = select::select(&module, &data, function, layout);
        prune::prune(&mut routine);
        let locations = allocate::allocate(&routine, interfere::Graph::new(&routine));
        frame::frame(&mut routine, &locations);
        routines.push(routine);
    }
    Ok(Compiled { program: link::link(routines, data.bytes)?, module })
}

/// Runs the code in the embedding guide as doctests. It is in this crate because a published crate
/// cannot include a file outside its folder.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct EmbeddingGuide;
