//! What this program does when a build starts it under the name of another.

use std::env;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use consthoist_launcher::{StartError, gcc};

use super::drivers::{COLLECT2, GCC_LINKER, ParentClang};
use super::environment::{Environment, find_all};
use super::folder::{Journal, RunFolder, Settings, Shelf, is_ours};
use super::probe::is_probe;
use super::role::{Role, tool_name};
use super::{cargo, drivers, summary};
use crate::launch;

/// The variable that holds a fingerprint of the last call of a build tool, and how often it was made.
const LAST_CALL: &str = "CONSTHOIST_RUN_CALL";

/// If this process was started as a stand-in, does its job and returns the exit status.
pub(crate) fn answer_as_stand_in() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let called = PathBuf::from(arguments.next()?);
    let name = called.file_name()?;
    let (folder, shelf) = match RunFolder::holding(&called) {
        Some(found) => found,
        None => find_self(&called)?,
    };
    let is_called_by_path = called.is_absolute();
    if shelf == Shelf::Path && is_called_by_path {
        folder.visit();
    }
    let stand_in = StandIn { folder, name, is_called_by_path, arguments: arguments.collect() };
    Some(stand_in.command(shelf).map_or_else(launch::failed, launch::pass_through))
}

/// Within a run, `cc` and `consthoist-ld` must not reach a stand-in, which would do their work a
/// second time. If they might, this runs the same command without them, and returns its status.
pub(crate) fn restart_without_stand_ins() -> Option<ExitCode> {
    let environment = Some(Environment::without_stand_ins()).filter(Environment::is_changed)?;
    let mut command = environment.command(env::current_exe().ok()?);
    command.args(env::args_os().skip(1));
    Some(launch::pass_through(command))
}

/// Finds the stand-in that was `called` by its bare name, as a shell does it.
fn find_self(called: &Path) -> Option<(RunFolder, Shelf)> {
    Role::on_path(called)?;
    let folders = Environment::default().list("PATH");
    let mut ours = folders.iter().filter(|it| is_ours(it));
    RunFolder::holding(&ours.find_map(|it| which::which(it.join(called.file_name()?)).ok())?)
}

struct StandIn<'a> {
    folder: RunFolder,
    name: &'a OsStr,
    /// Whether the caller has looked us up, and so may also have written our path down.
    is_called_by_path: bool,
    arguments: Vec<OsString>,
}

impl StandIn<'_> {
    /// The command to run in our place.
    fn command(self, shelf: Shelf) -> Result<Command> {
        let hidden = Environment::without_stand_ins();
        let name = tool_name(self.name.as_ref()).unwrap_or_default();
        match (shelf, name, Role::on_path(self.name.as_ref())) {
            (Shelf::Rust, cargo::WRAPPER, _) => cargo::rustc_command(&self.folder, &self.arguments),
            (Shelf::Rust, ..) => self.shrink("ld", env::var_os(cargo::REAL_LINKER).map(Into::into)),
            (Shelf::Drivers, GCC_LINKER, _) => self.shrink("ld", drivers::linker_of_gcc(&hidden)),
            (Shelf::Drivers, COLLECT2, _) => self.for_collect2(&hidden),
            (Shelf::Drivers, ..) => self.shrink("ld", self.linker_of_clang(&hidden)),
            (.., Some(Role::Clang | Role::Linker)) => self.shrink("cc", self.later_on_path(0)),
            (.., role) => self.for_build_tool(role),
        }
    }

    fn for_collect2(&self, hidden: &Environment) -> Result<Command> {
        match hidden.find("COMPILER_PATH", self.name) {
            // Without collect2, GCC runs the linker itself.
            None => self.shrink("ld", drivers::linker_of_gcc(hidden)),
            real if self.is_probe() || gcc::has_fixed_linker_for_arm() => self.shrink("ld", real),
            real => self.plain(real, &Environment::default()),
        }
    }

    /// A build tool keeps us on its `PATH`. If it is only a shim, as those of pyenv are, it may look
    /// there for the real tool and come back with the same call. Each time we go one further.
    fn for_build_tool(mut self, role: Option<Role>) -> Result<Command> {
        let last = env::var(LAST_CALL).ok().filter(|_| self.is_called_by_path).unwrap_or_default();
        let passed =
            last.strip_prefix(&self.fingerprint()).and_then(|it| it.parse().ok()).unwrap_or(0);
        let mut environment = Environment::default();
        if let Some(role) = role {
            role.prepare_build_tool(&self.folder, &mut self.arguments, &mut environment);
        }
        environment.set(LAST_CALL, format!("{}{}", self.fingerprint(), passed + 1));
        self.plain(self.later_on_path(passed), &environment)
    }

    fn fingerprint(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (self.name, &self.arguments, env::current_dir().ok()).hash(&mut hasher);
        format!("{:x}:", hasher.finish())
    }

    /// The linker of our name that clang would have run in `environment`. If something else has
    /// got our path from clang, this takes the usual places.
    fn linker_of_clang(&self, environment: &Environment) -> Option<PathBuf> {
        let clang = ParentClang::find();
        if clang.as_ref().is_some_and(|it| !it.uses_lto()) && !self.is_probe() {
            Journal::of_enclosing_run().inspect(|it| _ = it.add_note(summary::CLANG_PASSED_BY));
        }
        let usual =
            || ["COMPILER_PATH", "PATH"].iter().find_map(|it| environment.find(it, self.name));
        clang.and_then(|it| it.linker(self.name, environment)).or_else(usual)
    }

    /// The program of our name that follows us on the `PATH`, after `passed` others. One
    /// that comes before us can only be a wrapper that has called us, such as ccache.
    fn later_on_path(&self, passed: usize) -> Option<PathBuf> {
        let folders = Environment::default().list("PATH");
        let ours = folders.iter().position(|it| *it == self.folder.shelf(Shelf::Path));
        find_all(folders[ours.unwrap_or(0)..].to_vec(), self.name.as_ref()).nth(passed)
    }

    /// Runs the `real` tool behind our `subcommand`.
    fn shrink(&self, subcommand: &str, real: Option<PathBuf>) -> Result<Command> {
        let mut environment = Environment::without_stand_ins();
        if self.is_probe() {
            return self.plain(real, &environment);
        }
        let Settings { program, variables } = self.folder.settings()?;
        for (name, value) in variables {
            environment.set(&name, environment.get(&name).unwrap_or(value));
        }
        let real = self.found(real)?;
        // A tool starts its messages with the name that it was called by.
        let is_first = environment.find("PATH", self.name).is_some_and(|it| it == real);
        let mut command = environment.command(program);
        command.args([subcommand, "--"]).arg(if is_first { self.name } else { real.as_ref() });
        command.args(&self.arguments);
        Ok(command)
    }

    fn plain(&self, real: Option<PathBuf>, environment: &Environment) -> Result<Command> {
        let mut command = environment.command(self.found(real)?);
        command.args(&self.arguments);
        Ok(command)
    }

    fn found(&self, real: Option<PathBuf>) -> Result<PathBuf, StartError> {
        let program = if self.name == GCC_LINKER { "GCC's linker".as_ref() } else { self.name };
        real.ok_or_else(|| StartError::Spawn {
            program: program.into(),
            source: ErrorKind::NotFound.into(),
        })
    }

    fn is_probe(&self) -> bool {
        let output = self.arguments.iter().skip_while(|it| *it != "-o").nth(1);
        let here = env::current_dir().unwrap_or_default();
        is_probe(&here.join(output.cloned().unwrap_or_default()))
    }
}
