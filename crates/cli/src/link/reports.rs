//! What a link writes and prints besides its image.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::arguments::{Argument, joined};
use super::line::Line;
use super::mirror;
use crate::process;

/// Options that report on the inputs or on the run. What the user's own link has said stays true.
const OF_INPUTS: [&str; 17] = [
    "dependency-file",
    "error-handling-script",
    "lto-obj-path",
    "print-archive-stats",
    "print-gc-sections",
    "print-icf-sections",
    "print-symbol-order",
    "reproduce",
    "save-temps",
    "stats-file",
    "time-trace",
    "time-trace-file",
    "trace",
    "trace-symbol",
    "verbose",
    "why-extract",
    "why-live",
];
/// Options that describe the image, on standard output unless a map has a file.
const OF_IMAGE: [&str; 4] = ["Map", "cref", "print-map", "print-memory-usage"];
/// Options that take away the symbols by which we compare images.
const STRIPPING: [&str; 3] = ["strip-all", "discard-all", "retain-symbols-file"];
const IMPORT_LIBRARY: &str = "out-implib";

/// Whether an option belongs in a link whose image may become the user's.
pub(super) fn is_for_delivery(argument: &Argument) -> bool {
    !argument.is_one_of(&OF_INPUTS) && !argument.is_one_of(&["output", IMPORT_LIBRARY])
}

/// Whether an option belongs in a link that we only look at.
pub(super) fn is_for_rehearsal(argument: &Argument) -> bool {
    is_for_delivery(argument) && !argument.is_one_of(&OF_IMAGE) && !argument.is_one_of(&STRIPPING)
}

/// The option that sends an import library into `folder`. Without one, the linker would warn.
pub(super) fn import_library(line: &Line, folder: &Path) -> Option<OsString> {
    line.has(IMPORT_LIBRARY).then(|| joined("--out-implib=", folder.join(IMPORT_LIBRARY)))
}

/// The option that sends a map into `folder`, if the user's goes to a file.
pub(super) fn map(line: &Line, folder: &Path) -> Option<OsString> {
    line.value("Map").filter(|it| is_kept(it)).map(|_| joined("--Map=", folder.join("Map")))
}

/// Replaces the user's reports on the image by those in `folder`, and the one in `stdout` by `printed`.
pub(super) fn deliver(
    line: &Line,
    folder: &Path,
    scratch: &Path,
    printed: &[u8],
    stdout: &mut Vec<u8>,
) -> Result<()> {
    let file = |name| line.value(name).filter(|it| is_kept(it));
    if let Some(map) = file("Map") {
        process::write(map, &mirror::with_own_paths(&fs::read(folder.join("Map"))?, scratch))?;
    }
    if let Some(library) = file(IMPORT_LIBRARY) {
        process::write(library, &fs::read(folder.join(IMPORT_LIBRARY))?)?;
    }
    // A linker says these things last, each time with the same first line.
    let printed = mirror::with_own_paths(&without_traced_symbols(printed), scratch);
    if let Some(start) = printed.lines().next().and_then(|first| stdout.find(first)) {
        stdout.splice(start.., printed);
    }
    Ok(())
}

fn is_kept(file: &Path) -> bool {
    file.is_file() && !file.starts_with("/dev")
}

fn without_traced_symbols(printed: &[u8]) -> Vec<u8> {
    let is_traced =
        |line: &&[u8]| line.contains_str(": reference to ") || line.contains_str(" definition of ");
    printed.lines_with_terminator().filter(|line| !is_traced(line)).flatten().copied().collect()
}
