//! The checks and benchmarks that need LLVM or qemu, and so are not Cargo tests: `just conformance`
//! and `just bench`.

mod compare;
mod conformance;
mod machine;
mod memory;
mod progress;
#[path = "../../pass/benches/shapes/mod.rs"]
mod shapes;
mod tool;
mod workspace;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;

/// Judges consthoist by LLVM and qemu, and measures it against LLVM's pass.
#[derive(Parser)]
enum Command {
    /// Check that what consthoist writes is valid and means the same
    Conformance(conformance::Args),
    /// Measure consthoist against LLVM's pass on C libraries
    Compare(compare::Args),
    /// Measure consthoist-cranelift against Cranelift alone, on the same libraries
    Cranelift(compare::cranelift::Args),
    /// Check that a Cortex-M image with shared pools debugs as the plain image does
    Images { plain: PathBuf, ours: PathBuf },
    /// Write the huge functions of the scaling benchmarks as .ll files
    Shapes { folder: PathBuf },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Conformance(args) => conformance::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Cranelift(args) => compare::cranelift::run(&args),
        Command::Images { plain, ours } => conformance::compare_images(&plain, &ours)
            .map(|count| println!("{count} instructions are described as before")),
        Command::Shapes { folder } => write_shapes(&folder),
    }
}

fn write_shapes(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for blocks in [10_000, 100_000] {
        for (name, text) in shapes::all(blocks) {
            fs::write(folder.join(format!("{name}-{blocks}.ll")), text)?;
        }
    }
    Ok(())
}
