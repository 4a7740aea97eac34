//! Everything that needs LLVM or qemu: `just conformance` and `just bench`.

mod conformance;
mod machine;
mod progress;
mod tool;
mod workspace;

use anyhow::Result;
use clap::Parser;

/// Judges consthoist by LLVM and qemu, and measures it against LLVM's pass.
#[derive(Parser)]
enum Command {
    /// Check that what consthoist writes is valid and means the same
    Conformance(conformance::Args),
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Conformance(args) => conformance::run(&args),
    }
}
