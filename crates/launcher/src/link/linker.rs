//! Runs the user's linker, with all that it writes in a folder of ours.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use consthoist_objects::{Layout, LinkMap};
use tempfile::TempDir;

use super::line::Line;
use super::{gcc_lto, reports};
use crate::{llvm, process, response_file};

pub(super) struct Linker {
    pub(super) program: PathBuf,
    /// What says which linker the program is to be, and has to come first.
    flavor: Vec<OsString>,
    /// What GCC's driver tells it.
    environment: Vec<(OsString, OsString)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    /// With its major version.
    Lld(u32),
    Gnu,
}

/// What a link has written.
pub(super) struct Image {
    pub(super) bytes: Vec<u8>,
    pub(super) layout: Layout,
    /// Its bytes of flash, less those that only fill up to an address. A script may make that fixed.
    pub(super) used: u64,
    /// Empty if none was asked for.
    pub(super) map: Vec<u8>,
    pub(super) stdout: Vec<u8>,
    /// With all its other files.
    pub(super) folder: TempDir,
}

impl Linker {
    pub(super) fn new(command: &Command, flavor: &[OsString]) -> Linker {
        // GCC's collect2 takes this for the name of the linker.
        let choice =
            command.get_args().filter(|it| it.as_encoded_bytes().starts_with(b"-fuse-ld="));
        let environment =
            command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        Linker {
            program: command.get_program().into(),
            flavor: flavor.iter().cloned().chain(choice.map(OsString::from)).collect(),
            environment: environment.collect(),
        }
    }

    pub(super) fn family(&self) -> Result<Family> {
        let ask = || process::capture(self.command().arg("--version")).map(|it| it.stdout);
        let answer = self.is_for_elf().then(ask).transpose()?.unwrap_or_default();
        let gnu = answer.contains_str("GNU ld").then_some(Family::Gnu);
        llvm::version_after("LLD ", &answer)
            .map(Family::Lld)
            .or(gnu)
            .context("the linker is neither ld.lld nor GNU ld")
    }

    /// Whether it is not one of the linkers for Mach-O, COFF and WebAssembly, some of which say that they are LLD.
    pub(super) fn is_for_elf(&self) -> bool {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        !["ld64", "lld-link", "link.exe", "wasm-ld"].iter().any(|it| name.starts_with(it))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.flavor)
            .envs(self.environment.iter().cloned())
            .env_remove("LLD_REPRODUCE");
        command
    }

    /// Runs it with `words`, which name no output, and returns what it has printed.
    pub(super) fn run(
        &self,
        line: &Line,
        mut words: Vec<OsString>,
        folder: &Path,
    ) -> Result<Vec<u8>> {
        process::create_folders(&folder.join("out"))?;
        words.extend(reports::import_library(line, folder));
        words.extend(["-o".into(), output_in(folder, line).into()]);
        let mut command = self.command();
        gcc_lto::redirect(self, folder, &mut words, &mut command);
        Ok(process::succeed(command.args(response_file::abridge(&words, folder)?))?.stdout)
    }

    /// The same, for a run that makes an image.
    pub(super) fn link(&self, line: &Line, words: Vec<OsString>, folder: TempDir) -> Result<Image> {
        let stdout = self.run(line, words, folder.path())?;
        let read = || -> Result<_> {
            let mut bytes = fs::read(output_in(folder.path(), line))?;
            consthoist_pools::remove_aliases(&mut bytes)?;
            Ok((Layout::read(&bytes)?, bytes))
        };
        let (layout, bytes) = read().context("cannot read the linked image")?;
        let map = fs::read(folder.path().join(reports::MAP)).unwrap_or_default();
        let fill =
            LinkMap(&map).fill(|name| layout.sections.get(name).is_some_and(|it| it.is_stored));
        Ok(Image { used: layout.flash().saturating_sub(fill), layout, bytes, map, stdout, folder })
    }

    /// The value that a variable has when it runs.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.environment.iter().rfind(|(it, _)| it == name);
        set.map(|(_, value)| value.clone()).or_else(|| env::var_os(name))
    }
}

/// It has the name of the user's output, since a shared library may record that.
pub(super) fn output_in(folder: &Path, line: &Line) -> PathBuf {
    folder.join("out").join(line.output.file_name().unwrap_or_default())
}
