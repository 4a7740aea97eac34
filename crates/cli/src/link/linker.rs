//! Runs the user's linker, with all that it writes in a folder of ours.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use object::File;

use super::line::Line;
use super::reports;
use crate::binary::Layout;
use crate::{llvm, process, response_file};

pub(super) struct Linker {
    pub(super) program: PathBuf,
    /// What makes the program act as ld.lld, which has to come first.
    pub(super) flavor: Vec<OsString>,
}

/// What a link has written.
pub(super) struct Image {
    pub(super) bytes: Vec<u8>,
    pub(super) layout: Layout,
    pub(super) stdout: Vec<u8>,
}

impl Linker {
    /// Whether it is ld.lld, under that name or as the system's `ld`.
    pub(super) fn is_lld(&self) -> bool {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (given, real) = (name(&self.program), name(&llvm::real_path(&self.program)));
        given.contains("ld.lld")
            || real == "lld" && (given == "ld" || given.ends_with("-ld") && given != "wasm-ld")
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flavor).env_remove("LLD_REPRODUCE");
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
        Ok(process::succeed(self.command().args(response_file::abridge(&words, folder)?))?.stdout)
    }

    /// The same, for a run that makes an image.
    pub(super) fn link(&self, line: &Line, words: Vec<OsString>, folder: &Path) -> Result<Image> {
        let stdout = self.run(line, words, folder)?;
        let bytes = fs::read(output_in(folder, line))?;
        let read = || Layout::read(&File::parse(&*bytes)?);
        Ok(Image { layout: read().context("cannot read the linked image")?, bytes, stdout })
    }
}

/// It has the name of the user's output, since a shared library may record that.
pub(super) fn output_in(folder: &Path, line: &Line) -> PathBuf {
    folder.join("out").join(line.output.file_name().unwrap_or_default())
}
