//! The temporary folder of one run.
//!
//! ```text
//! path/      the stand-ins on the PATH
//! drivers/   those on the COMPILER_PATH
//! rust/      the wrapper of rustc, and the linkers that it names
//! scons/     a site folder for SCons
//! settings   the options, for a stand-in whose environment has been cleared
//! identity   what ccache has to know of the compilers and options
//! log        what became of each output, and `notes`, what was said on the way
//! visited    the folders from which a stand-in was called by its path
//! ```

use std::collections::BTreeSet;
use std::env;
use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::role::Role;
use super::{cargo, ccache, drivers, scons};
use crate::files;
use crate::stats::Build;

const PREFIX: &str = "consthoist-run-";
/// The variable that names the folder of the outermost run.
const JOURNAL: &str = "CONSTHOIST_RUN";
const SETTINGS: &str = "settings";
const VISITED: &str = "visited";

/// The folders within a run's folder, one for each way in which a tool is caught.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shelf {
    Path,
    Drivers,
    Rust,
    SCons,
}

impl Shelf {
    const ALL: [Shelf; 4] = [Shelf::Path, Shelf::Drivers, Shelf::Rust, Shelf::SCons];

    fn name(self) -> &'static str {
        match self {
            Shelf::Path => "path",
            Shelf::Drivers => "drivers",
            Shelf::Rust => "rust",
            Shelf::SCons => "scons",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    /// The path of `consthoist` under its own name.
    pub(super) program: OsString,
    /// The options of the run, as environment variables.
    pub(super) variables: Vec<(String, OsString)>,
}

pub(super) struct RunFolder {
    path: PathBuf,
    /// Whether this process made the folder, and so removes it.
    is_owned: bool,
}

impl RunFolder {
    /// Makes the folder, with a stand-in for each tool that the `environment` has on its `PATH`.
    pub(super) fn create(environment: &Environment) -> Result<RunFolder> {
        let parent = env::temp_dir();
        let create = || {
            let folder = RunFolder { path: first_free(&path::absolute(&parent)?)?, is_owned: true };
            folder.fill(environment)?;
            anyhow::Ok(folder)
        };
        create()
            .with_context(|| format!("cannot make a temporary folder in {}", files::name(&parent)))
    }

    fn fill(&self, environment: &Environment) -> Result<()> {
        env::join_paths([&self.path])?;
        Shelf::ALL.iter().try_for_each(|&shelf| fs::create_dir(self.shelf(shelf)))?;
        for program in environment.programs() {
            let Some((name, role)) = program.file_name().zip(Role::on_path(&program)) else {
                continue;
            };
            if which::which(&program).is_ok() {
                self.install(Shelf::Path, name)?;
                if role == Role::Linker && drivers::CAN_ASK_CLANG {
                    self.install(Shelf::Drivers, name)?;
                }
            }
        }
        for name in drivers::names() {
            self.install(Shelf::Drivers, format!("{name}{EXE_SUFFIX}").as_ref())?;
        }
        self.install(Shelf::Rust, format!("{}{EXE_SUFFIX}", cargo::WRAPPER).as_ref())?;
        Ok(scons::write_site(self)?)
    }

    /// The folder and shelf that hold the stand-in `program`, if it is one.
    pub(super) fn holding(program: &Path) -> Option<(RunFolder, Shelf)> {
        let parent = program.parent().filter(|it| is_ours(it))?;
        let shelf = Shelf::ALL.into_iter().find(|shelf| parent.ends_with(shelf.name()))?;
        Some((RunFolder { path: parent.parent()?.to_owned(), is_owned: false }, shelf))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn shelf(&self, shelf: Shelf) -> PathBuf {
        self.path.join(shelf.name())
    }

    /// Makes a stand-in unless it exists, and returns its path.
    pub(super) fn install(&self, shelf: Shelf, name: &OsStr) -> io::Result<PathBuf> {
        let stand_in = self.shelf(shelf).join(name);
        #[cfg(unix)]
        let outcome = std::os::unix::fs::symlink(env::current_exe()?, &stand_in);
        // Windows does not delete a program that is running, so link to a copy of this one.
        #[cfg(not(unix))]
        let outcome = {
            let copy = self.path.join("program");
            if !copy.exists() {
                fs::copy(env::current_exe()?, &copy)?;
            }
            fs::hard_link(copy, &stand_in)
        };
        match outcome {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => Ok(stand_in),
        }
    }

    /// Keeps these environment variables for the stand-ins.
    pub(super) fn save_settings(&self, variables: Vec<(String, OsString)>) -> Result<()> {
        let (file, program) = (self.path.join(SETTINGS), env::current_exe()?.into());
        let text = serde_json::to_vec(&Settings { program, variables })?;
        fs::write(&file, text).with_context(|| format!("cannot write {}", files::name(&file)))
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        let file = self.path.join(SETTINGS);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
        read().with_context(|| format!("cannot read {}", files::name(&file)))
    }

    pub(super) fn journal(&self) -> Journal {
        Journal(self.path.clone())
    }

    /// Records that the build works in the current folder.
    pub(super) fn visit(&self) {
        if let Ok(here) = env::current_dir() {
            _ = append_line(&self.path.join(VISITED), here.as_os_str().as_encoded_bytes());
        }
    }

    pub(super) fn visited(&self) -> BTreeSet<PathBuf> {
        let text = fs::read(self.path.join(VISITED)).unwrap_or_default();
        text.lines().map(|line| line.to_path_lossy().into_owned()).collect()
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if self.is_owned {
            _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// Whether `path` is a shelf of some run, or its file for ccache.
pub(super) fn is_ours(path: &Path) -> bool {
    let number = || path.parent()?.file_name()?.to_str()?.strip_prefix(PREFIX)?.parse::<u32>().ok();
    let mut names = Shelf::ALL.map(Shelf::name).into_iter().chain([ccache::IDENTITY]);
    number().is_some() && names.any(|name| path.ends_with(name))
}

/// Makes the first numbered folder that does not exist yet. A random name would defeat ccache,
/// which hashes `COMPILER_PATH`. A known name is safe, since nothing that exists is ever used.
fn first_free(parent: &Path) -> io::Result<PathBuf> {
    let builder = &mut DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    for number in 0..u32::MAX {
        let folder = parent.join(format!("{PREFIX}{number}"));
        match builder.create(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => return outcome.map(|()| folder),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// Appends in a single write, so that parallel jobs do not interleave their lines.
fn append_line(file: &Path, line: &[u8]) -> io::Result<()> {
    File::options().create(true).append(true).open(file)?.write_all(&[line, b"\n"].concat())
}

/// Where the compiles and links of a run leave their results, for its summary.
#[derive(Clone)]
pub(crate) struct Journal(PathBuf);

impl Journal {
    /// The journal of the run that this process is part of, if that has not ended.
    pub(crate) fn of_enclosing_run() -> Option<Journal> {
        env::var_os(JOURNAL).map(|it| Journal(it.into())).filter(|it| it.start().is_some())
    }

    pub(super) fn variable(&self) -> (String, OsString) {
        (JOURNAL.to_owned(), self.0.clone().into())
    }

    /// When the run began, by the clock that dates files.
    pub(super) fn start(&self) -> Option<SystemTime> {
        self.0.join(SETTINGS).metadata().ok()?.modified().ok()
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    pub(super) fn build(&self) -> Result<Build> {
        Build::read("the log of the run", &fs::read(self.log()).unwrap_or_default())
    }

    pub(crate) fn add_note(&self, line: &str) -> io::Result<()> {
        append_line(&self.0.join("notes"), line.as_bytes())
    }

    pub(super) fn notes(&self) -> BTreeSet<String> {
        let text = fs::read(self.0.join("notes")).unwrap_or_default();
        text.lines().map(|line| line.to_str_lossy().into_owned()).collect()
    }
}
