//! Runs the user's linker with all its outputs redirected to a scratch folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use consthoist_objects::{Layout, LinkMap};
use tempfile::TempDir;

use super::line::LinkLine;
use super::{gcc_lto, reports};
use crate::program::{self, Name};
use crate::response_file::{self, Quoting};
use crate::{llvm, process};

#[derive(Clone)]
pub(super) struct Linker {
    pub(super) program: PathBuf,
    /// The arguments that select which linker the program acts as, `-flavor` and `-fuse-ld=`. They
    /// have to come first.
    flavor: Vec<OsString>,
    /// The environment variables that GCC's driver sets for the linker.
    environment: Vec<(OsString, OsString)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    /// ld.lld, with its major version.
    Lld(u32),
    Gnu,
}

/// The outputs of one of our links.
pub(super) struct Image {
    pub(super) bytes: Vec<u8>,
    pub(super) layout: Layout,
    /// The bytes of flash, not counting fill up to a fixed address. A script that fills flash would
    /// otherwise hide every saving.
    pub(super) used_flash: u64,
    /// The link map, which is empty if none was asked for.
    pub(super) map: Vec<u8>,
    pub(super) stdout: Vec<u8>,
    /// The scratch folder that holds the link's files.
    pub(super) folder: TempDir,
}

impl Linker {
    pub(super) fn new(command: &Command, flavor: &[OsString]) -> Linker {
        // GCC's collect2 chooses the real linker by this option.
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

    pub(super) fn with_variable(mut self, name: &str, value: &str) -> Linker {
        self.environment.push((name.into(), value.into()));
        self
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

    /// False for the linkers for Mach-O, COFF and WebAssembly. They are told by name or flavor,
    /// since some of them also report themselves as LLD.
    pub(super) fn is_for_elf(&self) -> bool {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let has_other_flavor = matches!(&self.flavor[..], [option, flavor, ..]
            if option == "-flavor" && flavor != "gnu");
        !has_other_flavor
            && !["ld64", "lld-link", "link.exe", "wasm-ld"].iter().any(|it| name.starts_with(it))
    }

    /// How the program reads response files. GCC's collect2 reads them itself, whichever linker it
    /// then runs.
    pub(super) fn quoting(&self) -> Quoting {
        let has_flavor = self.flavor.first().is_some_and(|it| it == "-flavor");
        if has_flavor || Name::of(&self.program).is_lld() { Quoting::OF_LLD } else { Quoting::Gnu }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        program::claim(&mut command)
            .args(&self.flavor)
            .envs(self.environment.iter().cloned())
            .env_remove("LLD_REPRODUCE");
        command
    }

    /// Runs the linker with `words`, which must name no output, and returns its standard output.
    /// The output goes into `folder`.
    pub(super) fn run(
        &self,
        line: &LinkLine,
        mut words: Vec<OsString>,
        folder: &Path,
    ) -> Result<Vec<u8>> {
        process::create_folders(&folder.join("out"))?;
        words.extend(reports::import_library(line, folder));
        words.extend(["-o".into(), output_in(folder, line).into()]);
        let mut command = self.command();
        gcc_lto::redirect(self, folder, &mut words, &mut command);
        Ok(process::succeed(command.args(response_file::shorten(words, self.quoting(), folder)?))?
            .stdout)
    }

    /// Runs the linker as [`Linker::run`] does, and reads the image and map that it wrote.
    pub(super) fn link(
        &self,
        line: &LinkLine,
        words: Vec<OsString>,
        folder: TempDir,
    ) -> Result<Image> {
        let stdout = self.run(line, words, folder.path())?;
        let output = output_in(folder.path(), line);
        let read = || -> Result<_> {
            let mut bytes = fs::read(output)?;
            consthoist_pools::remove_aliases(&mut bytes)?;
            Ok((Layout::read(&bytes)?, bytes))
        };
        let map = fs::read(folder.path().join(reports::MAP)).unwrap_or_default();
        let (image, fills) = rayon::join(read, || LinkMap(&map).fills());
        let (layout, bytes) = image.context("cannot read the linked image")?;
        let is_stored = |name: &[u8]| layout.sections.get(name).is_some_and(|it| it.is_stored);
        let fill =
            fills.iter().filter(|it| is_stored(it.0)).fold(0, |sum, it| it.1.saturating_add(sum));
        Ok(Image {
            used_flash: layout.flash().saturating_sub(fill),
            layout,
            bytes,
            map,
            stdout,
            folder,
        })
    }

    /// The value of an environment variable as the linker will see it.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.environment.iter().rfind(|(it, _)| it == name);
        set.map(|(_, value)| value.clone()).or_else(|| env::var_os(name))
    }
}

/// The path of the output of a link in `folder`. It has the same file name as the user's output,
/// since a shared library may record that name.
pub(super) fn output_in(folder: &Path, line: &LinkLine) -> PathBuf {
    folder.join("out").join(line.output.file_name().unwrap_or_default())
}
