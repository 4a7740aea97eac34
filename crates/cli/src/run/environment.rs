//! The environment variables that lead a build to the stand-ins, and how to take them out again.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use super::folder::{RunFolder, Shelf, is_ours};
use super::{cargo, ccache, scons};

/// The environment of this process, with changes for a command that it will run.
#[derive(Default)]
pub(super) struct Environment {
    /// `None` removes a variable.
    changes: BTreeMap<String, Option<OsString>>,
}

impl Environment {
    pub(super) fn without_stand_ins() -> Environment {
        let mut environment = Environment::default();
        environment.hide_stand_ins();
        environment
    }

    /// Leads a build to the stand-ins in `folder`.
    pub(super) fn enter(&mut self, folder: &RunFolder) -> Result<()> {
        ccache::tell_builds_apart(folder, self)?;
        // Without a PATH, programs look in a default one, which ours would replace.
        if self.get("PATH").is_some() {
            self.prepend("PATH", folder.shelf(Shelf::Path));
        }
        self.prepend("COMPILER_PATH", folder.shelf(Shelf::Drivers));
        cargo::wrap_rustc(folder, self);
        scons::add_flag(folder, self);
        folder.settings()?.variables.into_iter().for_each(|(name, value)| self.set(&name, value));
        Ok(())
    }

    /// Undoes [`Environment::enter`] for every run that this process is within. The options stay.
    pub(super) fn hide_stand_ins(&mut self) {
        self.hide_from_path();
        self.remove_ours("COMPILER_PATH");
        self.remove_ours(ccache::EXTRA_FILES);
        cargo::unwrap_rustc(self);
        scons::remove_flag(self);
    }

    pub(super) fn hide_from_path(&mut self) {
        self.remove_ours("PATH");
    }

    pub(super) fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, value) in &self.changes {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub(super) fn get(&self, name: &str) -> Option<OsString> {
        self.changes.get(name).cloned().unwrap_or_else(|| env::var_os(name))
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.replace(name, Some(value.into()));
    }

    pub(super) fn replace(&mut self, name: &str, value: Option<OsString>) {
        self.changes.insert(name.to_owned(), value);
    }

    /// The entries of a variable such as `PATH`.
    pub(super) fn list(&self, name: &str) -> Vec<PathBuf> {
        self.get(name).iter().flat_map(env::split_paths).collect()
    }

    /// Each file in the folders of the `PATH`.
    pub(super) fn programs(&self) -> impl Iterator<Item = PathBuf> {
        let entries = self.list("PATH").into_iter().flat_map(fs::read_dir).flatten();
        entries.flatten().map(|entry| entry.path())
    }

    /// The first program called `name` in the folders of the variable `list`.
    pub(super) fn find(&self, list: &str, name: impl AsRef<Path>) -> Option<PathBuf> {
        find_all(self.list(list), name.as_ref()).next()
    }

    pub(super) fn prepend(&mut self, name: &str, entry: PathBuf) {
        self.set_list(name, [entry].into_iter().chain(self.list(name)).collect());
    }

    fn remove_ours(&mut self, name: &str) {
        let entries = self.list(name);
        if entries.iter().any(|it| is_ours(it)) {
            self.set_list(name, entries.into_iter().filter(|it| !is_ours(it)).collect());
        }
    }

    /// An empty list removes the variable, since an empty entry would mean the current folder.
    fn set_list(&mut self, name: &str, entries: Vec<PathBuf>) {
        // No entry holds a separator: each was split from a list, or is within a run's folder.
        self.replace(name, env::join_paths(&entries).ok().filter(|_| !entries.is_empty()));
    }
}

/// The programs called `name` in `folders`, other than stand-ins.
pub(super) fn find_all(folders: Vec<PathBuf>, name: &Path) -> impl Iterator<Item = PathBuf> {
    let others = folders.into_iter().filter(|it| !is_ours(it));
    others.flat_map(move |it| path::absolute(it.join(name))).flat_map(which::which)
}
