//! The options that several commands share.

use std::sync::Arc;

use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};
use consthoist::target::{Target, UnknownTarget, built_in_names, by_name};
use consthoist::{Backend, Goal, Options, Tuning};

/// The option of every command that needs a target.
#[derive(Args)]
pub(crate) struct TargetArg {
    #[arg(long, value_parser = target, help = format!(
        "The target, in place of the file's triple and features: {}, a variant such as riscv32im \
         or x86-64-v3, or a triple",
        built_in_names()
    ))]
    target: Option<NamedTarget>,
}

#[derive(Clone)]
struct NamedTarget {
    name: String,
    target: Arc<dyn Target>,
}

impl TargetArg {
    pub(crate) fn get(&self) -> Option<&dyn Target> {
        self.target.as_ref().map(|named| &*named.target)
    }
}

/// The option of every command that may put floats into a table.
#[derive(Args)]
pub(crate) struct RamCodeArg {
    /// Promise that all code runs where it was linked, and that constant data can always be read
    #[arg(long, env = "CONSTHOIST_NO_RAM_CODE", value_parser = FalseyValueParser::new())]
    pub(crate) no_ram_code: bool,
}

/// The options of every command that runs the pass.
#[derive(Args)]
pub(crate) struct PassArgs {
    #[command(flatten)]
    target: TargetArg,
    /// The back end that will compile the result [default: llc if the file has a triple, else simple]
    #[arg(long)]
    backend: Option<BackendName>,
    /// What to optimize for [default: size for optsize and minsize functions, else speed]
    #[arg(long = "for", value_name = "GOAL")]
    goal: Option<GoalName>,
    #[command(flatten)]
    ram_code: RamCodeArg,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendName {
    /// LLVM's back end, which itself shares equal constants and hoists them out of loops
    Llc,
    /// A back end that materializes each constant where it is used
    Simple,
}

#[derive(Clone, Copy, ValueEnum)]
enum GoalName {
    /// Minimize bytes of code
    Size,
    /// Minimize executed instructions. The llc back end weighs them against bytes; for simple, bytes only break ties
    Speed,
}

fn target(name: &str) -> Result<NamedTarget, UnknownTarget> {
    Ok(NamedTarget { name: name.to_owned(), target: by_name(name)?.into() })
}

impl PassArgs {
    /// What the user gave to `--target`.
    pub(crate) fn target_name(&self) -> Option<&str> {
        self.target.target.as_ref().map(|named| &*named.name)
    }

    pub(crate) fn options(&self) -> Options<'_> {
        let mut tuning = Tuning::default();
        tuning.no_ram_code = self.ram_code.no_ram_code;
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
            tuning,
        }
    }
}
