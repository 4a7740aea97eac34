//! What a link writes and prints besides its image.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_pools::ALIAS_PREFIX;

use super::arguments::{Argument, joined};
use super::line::Line;
use super::linker::{self, Image};
use super::mirror;
use crate::process;

/// Options that report on the inputs or on the run, or keep a cache. What the user's own link has said stays true.
const OF_INPUTS: [&str; 20] = [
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
    "stats",
    "thinlto-cache-dir",
    "thinlto-cache-policy",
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
/// Where a map of GNU ld turns from the inputs to the image.
const GNU_LAYOUT: &str = "\nMemory Configuration\n";

/// Whether an option belongs in a link whose image may become the user's.
pub(super) fn is_for_delivery(argument: &Argument) -> bool {
    !argument.is_one_of(&OF_INPUTS) && !argument.is_one_of(&["output", IMPORT_LIBRARY])
}

/// Whether an option belongs in a link that we only look at.
pub(super) fn is_for_rehearsal(argument: &Argument) -> bool {
    is_for_delivery(argument) && !argument.is_one_of(&OF_IMAGE) && !strips(argument)
}

pub(super) fn strips(argument: &Argument) -> bool {
    argument.is_one_of(&STRIPPING)
}

/// The option that sends an import library into `folder`. Without one, the linker would warn.
pub(super) fn import_library(line: &Line, folder: &Path) -> Option<OsString> {
    line.has(IMPORT_LIBRARY).then(|| joined("--out-implib=", folder.join(IMPORT_LIBRARY)))
}

/// The option that sends a map into `folder`, if the user's goes to a file.
pub(super) fn map(line: &Line, folder: &Path) -> Option<OsString> {
    line.value("Map").filter(|it| is_kept(it)).map(|_| joined("--Map=", folder.join("Map")))
}

/// Replaces the user's reports by those on `image`, in their files and in `stdout`.
pub(super) fn deliver(
    line: &Line,
    image: &Image,
    scratch: &Path,
    stdout: &mut Vec<u8>,
) -> Result<()> {
    let file = |name| line.value(name).filter(|it| is_kept(it));
    let output = linker::output_in(image.folder.path(), line);
    let [ours, users] = [&output, &line.output].map(|it| it.as_os_str().as_encoded_bytes());
    let as_of_user = |report: &[u8]| {
        mirror::with_own_paths(&without_our_symbols(report).replace(ours, users), scratch)
    };
    let read = |name| fs::read(image.folder.path().join(name));
    if let Some(map) = file("Map") {
        let new = as_of_user(&read("Map")?);
        // GNU ld starts with why it took each member of an archive, which only the user's own link knew.
        let old = fs::read(map)?;
        let parts = old.find(GNU_LAYOUT).zip(new.find(GNU_LAYOUT));
        process::write(
            map,
            &parts.map_or(new.clone(), |(end, start)| [&old[..end], &new[start..]].concat()),
        )?;
    }
    if let Some(library) = file(IMPORT_LIBRARY) {
        process::write(library, &read(IMPORT_LIBRARY)?)?;
    }
    // A linker says these things last, each time with the same first line.
    let printed = as_of_user(&image.stdout);
    let printed = &printed[printed.find(GNU_LAYOUT).map_or(0, |start| start + 1)..];
    if let Some(start) = printed.lines().next().and_then(|first| stdout.find(first)) {
        stdout.splice(start.., printed.iter().copied());
    }
    Ok(())
}

fn is_kept(file: &Path) -> bool {
    file.is_file() && !file.starts_with("/dev")
}

/// A `report` without the symbols that we have added or traced.
fn without_our_symbols(report: &[u8]) -> Vec<u8> {
    /// In a table of cross references, the further files of a symbol stand this far in.
    const CONTINUATION: [u8; 50] = [b' '; 50];
    let mut is_ours = false;
    let lines = report.lines_with_terminator().filter(|line| {
        let marks = [ALIAS_PREFIX, ": reference to ", " definition of "];
        is_ours = marks.iter().any(|it| line.contains_str(it))
            || is_ours && line.starts_with(&CONTINUATION);
        !is_ours
    });
    bstr::concat(lines)
}
