//! The `consthoist` command.

mod args;
mod cc;
mod check;
mod cost;
mod explain;
mod failure;
mod files;
mod hoist;
mod printable;
mod process;
mod tune;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command {
        None => hoist::run(&cli.hoist),
        Some(Command::Check(args)) => check::run(&args),
        Some(Command::Cost(args)) => cost::run(&args),
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Tune(args)) => tune::run(&args),
        Some(Command::Cc(args)) => return cc::run(&args),
        Some(Command::Completions { shell }) => files::print(|out| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "consthoist", &mut script);
            out.write_all(&script)
        }),
    };
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
