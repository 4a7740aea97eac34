//! `consthoist tune`: chooses each function's plan by measuring it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Error, Result, bail};
use consthoist::target::{by_name, expand_name, for_triple};
use consthoist_launcher::{Progress, TuneError, TuneSettings};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::args::RamCodeArg;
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
    /// The triple, or a name such as riscv32im, to plan and compile for, in place of the file's
    #[arg(long, value_name = "TRIPLE", value_parser = triple)]
    target: Option<String>,
    /// The most plans to compile for one function
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(2..))]
    tries: u16,
    #[command(flatten)]
    ram_code: RamCodeArg,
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
            bail!(failure::no_target(&name, &consthoist::Error::NoTarget));
        };
        by_name(&triple).map_err(|error| failure::no_target(&name, &error.into()))?;
    }
    let mut flags = args.target.as_deref().map(target_flags).unwrap_or_default();
    flags.extend_from_slice(&args.llc_args);

    let style = ProgressStyle::with_template("{msg:12} {wide_bar} {percent}% {elapsed}")?;
    let progress = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
    progress.set_message("compiling");
    let show = |step| match step {
        Progress::Measuring { done, total } => {
            progress.set_message("measuring");
            progress.set_length(total as u64);
            progress.set_position(done as u64);
        }
        Progress::Confirming => progress.set_message("confirming"),
    };
    let settings = TuneSettings {
        llc: args.llc.as_deref(),
        llc_arguments: &flags,
        target: target.as_deref(),
        tries: args.tries.into(),
        no_ram_code: args.ram_code.no_ram_code,
    };
    let functions = module.functions().len();
    let tuned =
        consthoist_launcher::tune(module, &settings, &show).map_err(|error| match error {
            TuneError::NoCompiler(_) => {
                Error::from(error).context(format!("cannot measure {name}"))
            }
            _ => error.into(),
        })?;
    drop(progress);

    files::write(args.output.as_deref(), |out| out.write_all(&tuned.ir))?;
    let (before, after, changed) = (tuned.bytes.plain, tuned.bytes.ours, tuned.changed_functions);
    failure::say(&format!(
        "consthoist: {} before, {after} after: {} saved in {changed} of {}, by {}",
        count(before, "byte"),
        before - after,
        count(functions, "function"),
        tuned.llc.file_name().unwrap_or_default().display()
    ));
    Ok(())
}

/// The llc flags that select the target `name`. llc knows triples, but none of our short names.
fn target_flags(name: &str) -> Vec<OsString> {
    let (triple, cpu, features) = match for_triple(name, "", "") {
        Ok(_) => (name, "", String::new()),
        Err(_) => expand_name(name),
    };
    let flags = [("-mtriple", triple), ("-mcpu", cpu), ("-mattr", &features)];
    let given = flags.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(flag, value)| format!("{flag}={value}").into()).collect()
}
