//! The command line's grammar.

use std::sync::Arc;

use clap::{Args, Parser, Subcommand, ValueEnum};
use consthoist::target::{Target, UnknownTarget, by_name};
use consthoist::{Backend, Goal, Options};

const EXAMPLES: &str = "\
Examples:
  consthoist in.ll -o out.ll           Rewrite a file
  consthoist --diff in.ll              See what would change
  consthoist check in.ll out.ll        Prove that the result is the same program
  consthoist explain in.ll             See why each constant was hoisted or left
  make CC=\"consthoist cc clang\"        Use it in a build
  clang -O2 -S -emit-llvm a.c -o - | consthoist | llc -disable-constant-hoisting";

/// Builds costly constants once in LLVM .ll files, and derives their neighbours from them.
#[derive(Parser)]
#[command(name = "consthoist", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) hoist: crate::hoist::HoistArgs,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Prove that AFTER folds back to BEFORE
    Check(crate::check::CheckArgs),
    /// Predict the machine code of each instruction and function
    #[command(
        after_help = "Examples:\n  consthoist cost in.ll\n  consthoist cost --json --target riscv32 in.ll"
    )]
    Cost(crate::cost::CostArgs),
    /// Show why each costly constant is hoisted or left
    Explain(crate::explain::ExplainArgs),
    /// Compile several plans for each function with llc, and keep the smallest
    Tune(crate::tune::TuneArgs),
    /// Run a clang command with the pass in place of LLVM's
    Cc(crate::cc::CcArgs),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(consthoist completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// The option of every command that needs a target.
#[derive(Args)]
pub(crate) struct TargetArg {
    /// The target, in place of the file's triple and features: riscv64, riscv32, aarch64, thumbv7m,
    /// thumbv6m, x86_64, s390x, a variant such as riscv32im or x86-64-v3, or a triple
    #[arg(long, value_parser = target)]
    target: Option<Arc<dyn Target>>,
}

impl TargetArg {
    pub(crate) fn get(&self) -> Option<&dyn Target> {
        self.target.as_deref()
    }
}

/// The options of every command that runs the pass.
#[derive(Args)]
pub(crate) struct PassArgs {
    #[command(flatten)]
    target: TargetArg,
    /// What will compile the result [default: llc if the file has a triple, else simple]
    #[arg(long)]
    backend: Option<BackendName>,
    /// What to make small [default: size for optsize and minsize functions, else speed]
    #[arg(long = "for", value_name = "GOAL")]
    goal: Option<GoalName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendName {
    /// Shares equal constants and lifts them out of loops unaided
    Llc,
    /// Builds each constant where it is used
    Simple,
}

#[derive(Clone, Copy, ValueEnum)]
enum GoalName {
    /// Bytes of code
    Size,
    /// Instructions executed, and then bytes
    Speed,
}

fn target(name: &str) -> Result<Arc<dyn Target>, UnknownTarget> {
    by_name(name).map(Arc::from)
}

impl PassArgs {
    pub(crate) fn options(&self) -> Options<'_> {
        Options {
            target: self.target.get(),
            backend: self.backend.map(|name| match name {
                BackendName::Llc => Backend::Llc,
                BackendName::Simple => Backend::Simple,
            }),
            goal: self.goal.map(|name| match name {
                GoalName::Size => Goal::Size,
                GoalName::Speed => Goal::Speed,
            }),
            ..Options::default()
        }
    }
}
