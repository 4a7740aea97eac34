//! Defines the command line, and dispatches to each subcommand.

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{check, cost, explain, failure, files, hoist, launch, long_line, run, stats, tune};

const EXAMPLES: &str = "\
Examples:
  consthoist run make                  Make the images of any build smaller
  consthoist in.ll -o out.ll           Rewrite a file
  consthoist --diff in.ll              See what would change
  consthoist check in.ll out.ll        Prove that the result is the same program
  consthoist explain in.ll             See why each constant was hoisted or left
  clang -O2 -S -emit-llvm a.c -o - | consthoist | llc -disable-constant-hoisting";

/// Builds costly constants once in LLVM .ll files, and derives their neighbours from them.
#[derive(Parser)]
#[command(name = "consthoist", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    hoist: hoist::HoistArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Run any build, and make the images that it links smaller
    Run(run::RunArgs),
    /// Prove that AFTER is BEFORE with constants hoisted, by folding them back
    Check(check::CheckArgs),
    /// Predict the machine code of each instruction and function
    #[command(
        after_help = "Examples:\n  consthoist cost in.ll\n  consthoist cost --json --target riscv32 in.ll"
    )]
    Cost(cost::CostArgs),
    /// Show why each costly constant is hoisted or left
    Explain(explain::ExplainArgs),
    /// Compile several plans for each function with llc, and keep the smallest
    Tune(tune::TuneArgs),
    /// Run a command of clang or of GCC for Arm, and make its output smaller
    Cc(launch::CcArgs),
    /// What `run` puts before a linker, which may have any name
    #[command(hide = true)]
    Ld(launch::CcArgs),
    /// Summarize what `run`, `cc` and consthoist-ld did in a build
    Stats(stats::StatsArgs),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(consthoist completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs `consthoist` with the arguments of this process.
pub fn main() -> ExitCode {
    if let Some(status) =
        launch::as_assembler().or_else(launch::as_lto_wrapper).or_else(run::answer_as_stand_in)
    {
        return status;
    }
    let line = match long_line::arguments() {
        Ok(line) => line,
        Err(error) => return failure::report(&error),
    };
    let cli = Cli::parse_from(&line.words);
    failure::fail_instead_of_aborting();
    let outcome = match cli.command {
        None => match cli.hoist.usage_error() {
            Some(message) => Cli::command().error(ErrorKind::ArgumentConflict, message).exit(),
            None => hoist::run(&cli.hoist),
        },
        Some(Command::Check(args)) => check::run(&args),
        Some(Command::Cost(args)) => cost::run(&args),
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Tune(args)) => tune::run(&args),
        Some(Command::Run(args)) => return run::run(&args),
        Some(Command::Cc(args)) if line.is_too_long() => return line.run_shortened(&args.command),
        Some(Command::Cc(args)) => return launch::cc(&args),
        Some(Command::Ld(args)) => return launch::ld(&args),
        Some(Command::Stats(args)) => stats::run(&args),
        Some(Command::Completions { shell }) => files::print(|out| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "consthoist", &mut script);
            out.write_all(&script)
        }),
    };
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
