//! The `toy` command.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::{Args, Parser, ValueEnum};
use consthoist_toy::{Compiled, MAX_SOURCE, Run};

/// A small compiler for RV64IM that embeds consthoist
#[derive(Parser)]
#[command(name = "toy", version)]
enum Command {
    /// Print a program as assembly for a static Linux executable
    Build {
        #[command(flatten)]
        input: Input,
        /// What to print
        #[arg(long, value_enum, default_value_t = Emit::Asm)]
        emit: Emit,
    },
    /// Run a program in the simulator, and report the instructions executed
    Run {
        #[command(flatten)]
        input: Input,
        /// Print {"output": "...", "executed": N}
        #[arg(long)]
        json: bool,
        /// Stop the program after this many instructions
        #[arg(long, value_name = "N", default_value_t = 100_000_000)]
        limit: u64,
    },
}

#[derive(Args)]
struct Input {
    /// The source
    file: PathBuf,
    /// Turn constant hoisting off
    #[arg(long)]
    no_hoist: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// RISC-V assembly
    Asm,
    /// The IR that the back end is given
    Ir,
}

fn main() -> ExitCode {
    let Err(error) = execute(Command::parse()) else { return ExitCode::SUCCESS };
    // A reader that closes the pipe early, as `head` does, is not an error.
    if error.downcast_ref().is_some_and(|io: &io::Error| io.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn execute(command: Command) -> Result<()> {
    let mut out = io::stdout().lock();
    match command {
        Command::Build { input, emit: Emit::Asm } => write!(out, "{}", input.compile()?.program)?,
        Command::Build { input, emit: Emit::Ir } => write!(out, "{}", input.compile()?.module)?,
        Command::Run { input, json, limit } => {
            let Run { output, executed, fault } = input.compile()?.program.run(limit);
            if !json {
                out.write_all(output.as_bytes())?;
            }
            if let Some(fault) = fault {
                return Err(fault).context(input.file.display().to_string());
            }
            if json {
                let output = serde_json::Value::from(output);
                writeln!(out, r#"{{"output": {output}, "executed": {executed}}}"#)?;
            } else {
                eprintln!("{executed} instructions executed");
            }
        }
    }
    Ok(())
}

impl Input {
    fn compile(&self) -> Result<Compiled> {
        let name = self.file.display();
        let source = read(&self.file).with_context(|| format!("cannot read {name}"))?;
        consthoist_toy::compile(&source, !self.no_hoist).map_err(|error| anyhow!("{name}:{error}"))
    }
}

/// Reads and decodes a source file. It stops once it has enough bytes to show that the file is too
/// long, even in UTF-16.
fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(2 * MAX_SOURCE as u64 + 4).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
