//! Runs a compiler or a linker, and replaces its output by a smaller one.
//!
//! The user's command runs first and unchanged, so that its diagnostics, files and exit status are
//! what they would be without us. What it writes is called *plain* throughout this crate: the plain
//! object, the plain image. If anything fails after that, the build goes on with the files that it
//! has, and the [`Observer`] is told why. A link that fails only for lack of flash is the exception:
//! it succeeds if the smaller image fits.
//!
//! ```no_run
//! use consthoist_launcher::{Launched, Launcher, Observer, Report, Settings};
//!
//! struct Print;
//!
//! impl Observer for Print {
//!     fn report(&self, report: Report) {
//!         println!("{}: {:?}", report.output.display(), report.bytes);
//!     }
//!
//!     fn note(&self, line: &str) {
//!         eprintln!("{line}");
//!     }
//! }
//!
//! let launcher = Launcher { settings: Settings::default(), observer: &Print };
//! let status = match launcher.compile("clang".as_ref(), &["-Os".into(), "-c".into(), "main.c".into()])? {
//!     Launched::Finished(output) => output.status,
//!     Launched::Skipped(mut command) => command.status()?,
//! };
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each entry point that needs temporary files also catches `SIGINT` and `SIGTERM` for the rest of
//! the process. On either signal it stops its children, removes those files, and then takes the
//! signal's default action.

pub mod assembler;
mod cc;
pub mod files;
pub mod gcc;
mod keep;
mod launch;
mod link;
mod llvm;
mod measure;
mod messages;
mod process;
mod program;
mod report;
pub mod response_file;
mod temporary;
mod tune;

pub use launch::{Launched, Launcher, Settings, StartError};
pub use link::{LinkerSettings, answer_as_lto_wrapper};
pub use measure::Progress;
pub use program::Name as ProgramName;
pub use report::{Details, FunctionChange, Observer, Report, Saving, Step, Tally};
pub use tune::{TuneError, TuneSettings, Tuned, tune};
