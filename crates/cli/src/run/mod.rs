//! `consthoist run`: runs any build with consthoist inside it.
//!
//! ```text
//! make a temporary folder of stand-ins, which are links to this program   (folder.rs, role.rs)
//!   -> run the build, in an environment that leads to them                (environment.rs, child.rs)
//!        each stand-in finds the real tool, and runs `cc` before it       (stand_in.rs)
//!   -> take the folder's path out of any file that CMake or Meson wrote   (generated.rs)
//!   -> say what became of each image, or why none came through            (summary.rs, missed.rs)
//! ```
//!
//! | Tool | Is caught by |
//! |---|---|
//! | clang, ld.lld and GNU ld for Arm, by name | `PATH` |
//! | The link of GCC or clang, however the compiler is named | `COMPILER_PATH` (drivers.rs) |
//! | The assembler of each GCC for Arm on the `PATH` | `COMPILER_PATH` (drivers.rs) |
//! | The link of rustc | `RUSTC_WRAPPER` (cargo.rs) |
//! | What SCons runs, in an environment of its own | `SCONSFLAGS` (scons.rs) |
//!
//! GCC itself has no stand-in. Its compiles need only the assembler's, and makefiles look for its
//! headers and libraries beside the program that they find on the `PATH`.

mod cargo;
mod ccache;
mod child;
mod drivers;
mod environment;
mod folder;
mod generated;
mod missed;
mod probe;
mod role;
mod scons;
mod stand_in;
mod summary;

use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;
pub(crate) use child::{Supervisor, end_as};
use environment::Environment;
pub(crate) use folder::Journal;
use folder::RunFolder;
use role::Role;
pub(crate) use stand_in::{answer_as_stand_in, restart_without_stand_ins};

use crate::failure;
use crate::launch::{self, LaunchArgs};

const EXAMPLES: &str = "\
Examples:
  consthoist run make -j8
  consthoist run cmake --build build
  consthoist run cargo build --release
  consthoist run --no-ram-code ./build.sh

Only what the command builds can shrink, so start from a clean build.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    launch: LaunchArgs,
    /// The command that builds, and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &RunArgs) -> ExitCode {
    build(args).map_or_else(launch::failed, end_as)
}

/// Runs the build. The temporary folder is gone when this returns.
fn build(RunArgs { launch, command }: &RunArgs) -> Result<ExitStatus> {
    let (program, mut arguments) = (Path::new(&command[0]), command[1..].to_vec());
    let supervisor = Supervisor::new()?;
    let mut environment = Environment::without_stand_ins();
    let folder = RunFolder::create(&environment)?;
    let outer_journal = Journal::of_enclosing_run();
    let journal = outer_journal.clone().unwrap_or_else(|| folder.journal());
    folder.save_settings([launch.variables(), vec![journal.variable()]].concat())?;
    drivers::catch_assemblers(&mut environment, !launch.no_shared_pools)?;
    environment.enter(&folder)?;
    // A build tool that is named by its path passes its stand-in by.
    if let Some(role) = Role::on_path(program).filter(|_| program.components().count() > 1) {
        role.prepare_build_tool(&folder, &mut arguments, &mut environment);
    }

    let status = supervisor.run(environment.command(program).args(arguments))?;

    // The build has its result by now, which no failure of ours may change.
    let conclude = || {
        let build = journal.build()?;
        generated::forget_stand_ins(&folder, &build)?;
        // Within another run, that one speaks for both.
        if outer_journal.is_none() {
            summary::print(&build, &journal, status.success(), launch.quiet);
        }
        anyhow::Ok(())
    };
    if let Err(error) = conclude() {
        failure::say(&format!("consthoist: {error:#}"));
    }
    Ok(status)
}
