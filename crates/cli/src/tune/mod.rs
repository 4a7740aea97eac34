//! `consthoist tune`: chooses each function's plan by measuring it.

mod llc;
mod sizes;
#[cfg(test)]
mod tests;
mod trial;
mod tuner;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use consthoist::target::by_name;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use llc::Llc;
pub(crate) use sizes::compile;
pub(crate) use tuner::{DEFAULT_TRIES, NO_OUTLINING, Tuner};

use crate::printable::count;
use crate::{failure, files};

const EXAMPLES: &str = "\
The result is meant for `llc -O2 -function-sections -disable-constant-hoisting`, and no function is
larger under that command. Only bytes count: the code may be slower.

Examples:
  consthoist tune in.ll -o out.ll
  consthoist tune in.ll --llc llc-22 -- -relocation-model=pic";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct TuneArgs {
    /// The .ll file to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The llc to measure with [default: an llc or llc-NN on the PATH that reads the file]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// The triple to plan and compile for, in place of the file's
    #[arg(long, value_name = "TRIPLE", value_parser = triple)]
    target: Option<String>,
    /// The most plans to compile for one function
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TRIES, value_parser = clap::value_parser!(u16).range(2..))]
    tries: u16,
    /// More arguments for llc
    #[arg(last = true)]
    llc_args: Vec<OsString>,
}

fn triple(name: &str) -> Result<String> {
    Ok(by_name(name).map(|_| name.to_owned())?)
}

pub(crate) fn run(args: &TuneArgs) -> Result<()> {
    let (module, name) = (files::load(&args.file)?, files::name(&args.file));
    let target = args.target.as_deref().map(by_name).transpose()?;
    if target.is_none() {
        let Some(triple) = module.triple() else {
            bail!(failure::untargeted(&name, &consthoist::Error::NoTarget));
        };
        by_name(&triple).map_err(|error| failure::untargeted(&name, &error.into()))?;
    }
    let mut flags: Vec<OsString> =
        args.target.iter().map(|triple| format!("-mtriple={triple}").into()).collect();
    flags.extend_from_slice(&args.llc_args);

    let style = ProgressStyle::with_template("{msg:12} {wide_bar} {percent}% {elapsed}")?;
    let progress = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
    progress.set_message("compiling");
    let (llc, before) = Llc::find(args.llc.as_deref(), &flags, module.source())
        .with_context(|| format!("cannot measure {name}"))?;
    let tuner = Tuner {
        whole: &|ir| compile(&mut llc.command(), ir),
        trial: &|ir| compile(llc.command().arg(NO_OUTLINING), ir),
        tries: args.tries,
        progress,
    };
    let tuned = tuner.run(&module, target.as_deref(), &before)?;

    files::write(args.output.as_deref(), |out| out.write_all(&tuned.ir))?;
    failure::say(&format!(
        "consthoist: {} before, {} after: {} saved in {} of {}, by {}",
        count(before.total, "byte"),
        tuned.bytes,
        before.total - tuned.bytes,
        tuned.functions,
        count(module.functions().len(), "function"),
        llc.name()
    ));
    Ok(())
}
