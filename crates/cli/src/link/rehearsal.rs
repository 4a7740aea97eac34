//! The user's link once more, with its symbols, and with the linker's record of how it went.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::arguments::joined;
use super::linker::{self, Image};
use super::natives::{self, Native};
use super::tools::Tools;
use super::{Link, reports};
use crate::binary::{self, Frames, Product};

/// Only verifies a module. It leaves that as it is, and the level of code generation as the user set it.
pub(super) const NO_OPTIMIZING: &str = "--lto-newpm-passes=verify";

pub(super) struct Rehearsal {
    pub(super) image: Image,
    pub(super) natives: Vec<Native>,
    folder: TempDir,
    /// The names of the files that `--save-temps` leaves start with this.
    stem: PathBuf,
}

impl Rehearsal {
    /// Fails unless that gives what the user's own run has written.
    pub(super) fn new(link: &Link, scratch: &Path, tools: &Tools) -> Result<Rehearsal> {
        let (line, folder) = (&link.line, tempfile::tempdir_in(scratch)?);
        let extractions = folder.path().join("extractions");
        let mut words = own_words(link);
        words.extend(["--trace", "--no-demangle"].map(OsString::from));
        words.push(joined("--why-extract=", &extractions));
        words.extend(tools.saving_module().into_iter().chain(leaving_object(folder.path())));
        let image = link.linker.link(line, words, folder.path())?;
        ensure!(
            binary::loads_the_same(&image.bytes, &fs::read(&line.output)?)?,
            "the link gives another image when it is repeated"
        );
        let natives = natives::read(line, &image.stdout, &fs::read(extractions)?)?;
        Ok(Rehearsal { image, natives, stem: linker::output_in(folder.path(), line), folder })
    }

    /// The whole program as it was just before code generation. `None` if the linker took no bitcode.
    pub(super) fn bitcode(&self) -> Option<PathBuf> {
        Some(self.saved(".0.5.precodegen.bc")).filter(|file| file.exists())
    }

    /// The code that was made of that.
    pub(super) fn generated(&self) -> Result<Product> {
        generated(self.folder.path())
    }

    /// The record of which definitions prevailed.
    pub(super) fn resolutions(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.saved(".resolution.txt"))?)
    }

    fn saved(&self, suffix: &str) -> PathBuf {
        [self.stem.as_os_str(), suffix.as_ref()].into_iter().collect::<OsString>().into()
    }
}

/// The user's arguments, without those that write or print.
pub(super) fn own_words(link: &Link) -> Vec<OsString> {
    let arguments =
        link.line.arguments.iter().map(|(it, _)| it).filter(|it| reports::is_for_rehearsal(it));
    arguments.flat_map(|it| it.words.clone()).collect()
}

/// Asks the linker for the list of them, and to stop before it optimizes anything.
pub(super) fn has_thin_modules(link: &Link, scratch: &Path) -> Result<bool> {
    let folder = tempfile::tempdir_in(scratch)?;
    let (folder, list) = (folder.path(), folder.path().join("thin"));
    // The linker leaves an index for each module, at the module's own path from here, which may start with `..`.
    let deep = folder.join(["up"; 32].join("/") + "/");
    let mut words = own_words(link);
    words.extend([
        joined("--thinlto-index-only=", &list),
        joined("--thinlto-prefix-replace=;", &deep),
    ]);
    words.extend(["--plugin-opt=emit-llvm", NO_OPTIMIZING].map(OsString::from));
    link.linker.run(&link.line, words, folder)?;
    Ok(fs::metadata(list).is_ok_and(|list| list.len() > 0))
}

/// The options that make LTO leave its object in `folder`, with a remark on each function's frame.
pub(super) fn leaving_object(folder: &Path) -> [OsString; 5] {
    [
        joined("--lto-obj-path=", folder.join("object")),
        "--opt-remarks-filename".into(),
        folder.join("remarks").into(),
        "--opt-remarks-passes".into(),
        "prologepilog".into(),
    ]
}

/// What those options have left.
pub(super) fn generated(folder: &Path) -> Result<Product> {
    let read = |name| fs::read(folder.join(name)).context("the linker has generated no code");
    Ok(Product::read(read("object")?)?.with_frames(&frames(&read("remarks")?)))
}

/// Each remark has a line `Function: NAME`, and a later one `- NumStackBytes: 'BYTES'`.
fn frames(remarks: &[u8]) -> Frames {
    fn field<'a>(remark: &'a [u8], key: &str) -> Option<&'a [u8]> {
        Some(remark.split_once_str(key)?.1.lines().next()?.trim_with(|it| " '\"".contains(it)))
    }
    let frame = |remark| {
        let bytes = field(remark, "NumStackBytes:")?.to_str().ok()?.parse().ok()?;
        Some((field(remark, "\nFunction:")?.into(), bytes))
    };
    remarks.split_str("\n--- ").filter_map(frame).collect()
}
