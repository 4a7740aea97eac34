//! Measures consthoist against plain clang on firmware, and against LLVM's pass on C libraries.
//! `docs/benchmarks.md` gives the method.

mod build;
mod cache;
mod corpus;
pub(crate) mod cranelift;
pub(crate) mod executed;
mod firmware;
mod large_link;
mod size;
mod speed;
mod table;
mod unfitted;
mod vendors;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValuesParser;

use self::build::Builder;
use self::corpus::LIBRARIES;
use self::unfitted::UNFITTED;
use self::vendors::VENDORS;
use crate::machine;
use crate::tool::Tool;

const EXAMPLES: &str = "\
Examples:
  just bench                                 Everything
  just bench firmware lto -- --tune          Linked firmware through `consthoist cc --tune`
  just bench size --only stm32f1,lm4f        The size of the firmware
  just bench executed --backend simple       Executed instructions under a simple back end
  just bench size --targets riscv64 -- tune  The size after `consthoist tune`";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to measure [default: all]
    #[arg(value_name = "MEASURE")]
    measures: Vec<Measure>,
    /// The targets to compile for [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(machine::all().map(|it| it.name)))]
    targets: Vec<String>,
    /// The libraries to compile [default: all]
    #[arg(long, value_name = "LIBRARIES", value_delimiter = ',', value_parser = PossibleValuesParser::new(LIBRARIES.iter().chain(VENDORS.iter().chain(&UNFITTED).map(|it| &it.0)).map(|it| it.name)))]
    only: Vec<String>,
    /// Build the firmware that the launcher's search was fitted to, instead of the held-out firmware
    #[arg(long)]
    fitted: bool,
    /// The back end that consthoist plans for, and that llc stands in for
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// List this many functions that grow most
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    worst: usize,
    /// Arguments for consthoist
    #[arg(last = true, value_name = "ARGUMENT")]
    tool: Vec<String>,
}

impl Args {
    /// Puts `consthoist cc`, with the arguments for consthoist, before a compiler or a linker.
    fn launched(&self, command: Tool) -> Tool {
        // What is a subcommand for a file is an option for a build.
        let options = self.tool.iter().map(|it| if it == "tune" { "--tune" } else { it });
        command.under(Tool::consthoist().arg("cc").args(options))
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    /// Flash size of firmware built through `consthoist cc`, against plain clang
    Firmware,
    /// Flash size of firmware built with -flto through `consthoist cc`, against plain clang with -flto
    Lto,
    /// Flash size of Cortex-M firmware built with GCC and GNU ld through `consthoist cc`, against plain GCC
    Gcc,
    /// The time that `consthoist cc` adds to the link of a 2 MB image for Cortex-M4
    Link,
    /// Bytes of code
    Size,
    /// Instructions that a program executes, on the hosted targets
    Executed,
    /// The CPU time and memory of the pass itself
    Speed,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Backend {
    /// llc with its default optimizations
    #[default]
    Llc,
    /// llc without its own sharing of constants across blocks and hoisting out of loops
    Simple,
}

/// Whether `item` is among the `chosen`. An empty list selects everything.
fn is_chosen<T: PartialEq<U>, U>(chosen: &[T], item: U) -> bool {
    chosen.is_empty() || chosen.iter().any(|other| *other == item)
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let wants = |measure| is_chosen(&args.measures, measure);
    for measure in [Measure::Firmware, Measure::Lto, Measure::Gcc]
        .into_iter()
        .filter(|&measure| wants(measure))
    {
        firmware::report(args, measure)?;
    }
    if wants(Measure::Link) {
        large_link::report(args)?;
    }
    if ![Measure::Size, Measure::Executed, Measure::Speed].into_iter().any(wants) {
        return Ok(());
    }
    let builder = Builder::new(args)?;
    let modules = builder.modules()?;
    ensure!(!modules.is_empty(), "none of these libraries is built for these targets");
    let is_needed = |module: &&build::Module| {
        wants(Measure::Size) || wants(Measure::Executed) && module.is_run()
    };
    let builds = builder.compile(&modules.iter().filter(is_needed).collect::<Vec<_>>())?;
    if wants(Measure::Size) {
        size::report(&builds, args.worst)?;
        if args.tool.is_empty() && args.backend == Backend::Llc {
            size::report_predictions(&builds)?;
        }
    }
    if wants(Measure::Executed) {
        executed::report(&builds)?;
    }
    if wants(Measure::Speed) {
        speed::report(&builder, &modules)?;
    }
    Ok(())
}
