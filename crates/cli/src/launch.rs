//! `consthoist cc` and `consthoist-ld`: their options, and what they print.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Output};
use std::{env, io, panic};

use clap::Parser;
use clap::builder::FalseyValueParser;
use consthoist_launcher::{Launched, Launcher, LinkerSettings, Settings, StartError, assembler};

use crate::messages::Messages;
use crate::{failure, files, run};

const EXAMPLES: &str = "\
Examples:
  make CC=\"consthoist cc clang\"
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=\"consthoist;cc\" -DCMAKE_CXX_COMPILER_LAUNCHER=\"consthoist;cc\"";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct CcArgs {
    #[command(flatten)]
    launch: LaunchArgs,
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,
}

/// The options of `consthoist-ld`. All its arguments are the linker's, so these come only from the
/// environment.
#[derive(Parser)]
struct LinkerArgs {
    #[command(flatten)]
    launch: LaunchArgs,
    #[arg(long, env = "CONSTHOIST_LINKER")]
    linker: Option<PathBuf>,
    #[arg(long, env = "CONSTHOIST_MERGE", value_parser = FalseyValueParser::new())]
    merge: bool,
}

/// The options that `run`, `cc` and `consthoist-ld` share. Each is also an environment variable, which is
/// the only way to set it for the linker.
#[derive(clap::Args)]
pub(crate) struct LaunchArgs {
    /// Try more plans than the planner proposes, for smaller code in about twice the time
    #[arg(long, env = "CONSTHOIST_TUNE", value_parser = FalseyValueParser::new())]
    tune: bool,
    /// Promise that all code runs where it was linked, and that constant data can always be read
    #[arg(long, env = "CONSTHOIST_NO_RAM_CODE", value_parser = FalseyValueParser::new())]
    no_ram_code: bool,
    /// Do not share literal pools between the functions of a Cortex-M program
    #[arg(long, env = "CONSTHOIST_NO_SHARED_POOLS", value_parser = FalseyValueParser::new())]
    pub(crate) no_shared_pools: bool,
    /// Say that the build optimizes for size, where its objects do not tell, as those of rustc do not
    #[arg(long, env = "CONSTHOIST_FOR_SIZE", value_parser = FalseyValueParser::new())]
    for_size: bool,
    /// Do not say when consthoist cannot help
    #[arg(short, long, env = "CONSTHOIST_QUIET", value_parser = FalseyValueParser::new())]
    pub(crate) quiet: bool,
    /// Print the bytes of each output with and without consthoist
    #[arg(short, long, env = "CONSTHOIST_VERBOSE", value_parser = FalseyValueParser::new())]
    pub(crate) verbose: bool,
    /// Append the outcome for each output to this file, for `consthoist stats`
    #[arg(long, value_name = "FILE", env = "CONSTHOIST_LOG")]
    pub(crate) log: Option<PathBuf>,
    /// Keep the IR of each output in this folder, before and after, for `explain` and `check`
    #[arg(long, value_name = "FOLDER", env = "CONSTHOIST_KEEP")]
    keep: Option<PathBuf>,
    /// The folder of llvm-dis and llvm-as, for a link with LTO [default: those of the linker's version]
    #[arg(long, value_name = "FOLDER", env = "CONSTHOIST_LLVM_BIN")]
    llvm_bin: Option<PathBuf>,
}

pub(crate) fn cc(CcArgs { launch, command }: &CcArgs) -> ExitCode {
    launch.run(|launcher| launcher.compile(&command[0], &command[1..]))
}

pub(crate) fn ld(CcArgs { launch, command }: &CcArgs) -> ExitCode {
    let mut linker = LinkerSettings::default();
    linker.program = Some(command[0].clone().into());
    launch.run(|launcher| launcher.link(&linker, &command[1..]))
}

/// Runs `consthoist-ld` with the arguments of this process.
pub fn linker_main() -> ExitCode {
    if let Some(status) = as_lto_wrapper() {
        return status;
    }
    let LinkerArgs { launch, linker: program, merge } = LinkerArgs::parse_from(["consthoist-ld"]);
    let mut linker = LinkerSettings::default();
    (linker.program, linker.may_merge) = (program, merge);
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    launch.run(|launcher| launcher.link(&linker, &arguments))
}

/// If one of our links started this process as the stand-in for GCC's lto-wrapper, does that job
/// and returns the exit status.
pub(crate) fn as_lto_wrapper() -> Option<ExitCode> {
    let output = consthoist_launcher::answer_as_lto_wrapper()?;
    Some(output.map_or_else(|error| failure::report(&error.into()), |it| pass_on(&it)))
}

/// Prints the standard output of a command that has run for the user, and returns its exit status.
fn pass_on(output: &Output) -> ExitCode {
    match files::print(|out| out.write_all(&output.stdout)) {
        Err(error) if output.status.success() => failure::report(&error),
        _ => exit_code(output.status),
    }
}

/// If GCC started this process as the stand-in for its assembler, does that job and returns the
/// exit status.
pub(crate) fn as_assembler() -> Option<ExitCode> {
    Some(assembler::answer_as_stand_in()?.map_or_else(not_started, exit_code))
}

impl LaunchArgs {
    fn run(&self, launch: impl FnOnce(&Launcher<'_>) -> Result<Launched, StartError>) -> ExitCode {
        if let Some(status) = run::restart_without_stand_ins() {
            return status;
        }
        // Silence the default panic message: the launcher catches a panic, and says in one line
        // that the output is unchanged.
        panic::set_hook(Box::new(|_| {}));
        let observer = &Messages::new(self);
        match launch(&Launcher { settings: self.settings(), observer }) {
            Ok(Launched::Finished(output)) => pass_on(&output),
            Ok(Launched::Skipped(command)) => pass_through(command),
            Err(error) => not_started(error),
        }
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tune = self.tune;
        settings.no_ram_code = self.no_ram_code;
        settings.no_shared_pools = self.no_shared_pools;
        settings.is_built_for_size = self.for_size;
        settings.keep = self.keep.clone();
        settings.llvm_bin = self.llvm_bin.clone();
        settings.lto_wrapper_host = env::current_exe().ok();
        settings.assembler_host = env::current_exe().ok();
        settings
    }

    /// The environment variables that give these options to a command in any folder.
    pub(crate) fn variables(&self) -> Vec<(String, OsString)> {
        let switches = [
            ("TUNE", self.tune),
            ("NO_RAM_CODE", self.no_ram_code),
            ("NO_SHARED_POOLS", self.no_shared_pools),
            ("FOR_SIZE", self.for_size),
            ("QUIET", self.quiet),
            ("VERBOSE", self.verbose),
        ];
        let switches = switches.map(|(name, is_on)| (name, is_on.then(|| "1".into())));
        let paths = [("LOG", &self.log), ("KEEP", &self.keep), ("LLVM_BIN", &self.llvm_bin)];
        let absolute = |it: &PathBuf| path::absolute(it).unwrap_or(it.clone()).into_os_string();
        let paths = paths.map(|(name, path)| (name, path.as_ref().map(absolute)));
        let all = switches.into_iter().chain(paths);
        all.filter_map(|(name, value)| Some((format!("CONSTHOIST_{name}"), value?))).collect()
    }
}

/// Replaces this process by `command` on Unix, and runs it as a child elsewhere.
pub(crate) fn pass_through(mut command: Command) -> ExitCode {
    #[cfg(unix)]
    let status = Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let status = command.status();
    let program = command.get_program().into();
    status.map_or_else(|source| not_started(StartError::Spawn { program, source }), exit_code)
}

/// Reports an `error` on the way to running a program, and returns the exit status.
pub(crate) fn failed(error: anyhow::Error) -> ExitCode {
    error.downcast().map_or_else(|error| failure::report(&error), not_started)
}

/// Reports a program that cannot be run, with the exit status that a shell would give.
fn not_started(error: StartError) -> ExitCode {
    let exists = matches!(&error, StartError::Spawn { source, .. } if source.kind() != io::ErrorKind::NotFound);
    failure::show(&error.into());
    ExitCode::from(if exists { 126 } else { 127 })
}

/// The exit code that a shell would make of `status`.
pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or(std::os::unix::process::ExitStatusExt::signal(&status).map(|it| 128 + it));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
