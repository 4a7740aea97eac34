//! Handles a link's side outputs: the map, the import library and what the linker prints.
//!
//! This decides which of the user's options each of our links gets, and rewrites the user's reports
//! to describe the image that is delivered.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{ByteSlice, ByteVec};
use consthoist_pools::{ALIAS_PREFIX, remove_aliases};

use super::arguments::{Argument, joined};
use super::line::LinkLine;
use super::linker::{self, Image};
use super::mirror;
use crate::process;

/// Options that report on the inputs or on the run, or keep a cache. Our links omit them, since
/// what the user's own link reported remains true.
const RUN_REPORT_OPTIONS: [&str; 20] = [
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
/// Options that make a map, or add to it.
const MAP_OPTIONS: [&str; 3] = ["Map", "cref", "print-map"];
/// Options that strip the symbols by which we compare images.
const STRIPPING: [&str; 3] = ["strip-all", "discard-all", "retain-symbols-file"];
const IMPORT_LIBRARY: &str = "out-implib";
/// What the map is called in the folder of a link.
pub(super) const MAP: &str = "Map";
/// The heading in a GNU ld map that ends the part on the inputs, and starts the part on the image.
const GNU_LAYOUT: &str = "Memory Configuration";

/// What one of our links is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The link is only examined, and never delivered.
    Inspect,
    /// The link is a candidate, which may be delivered as it is. It keeps its symbols, and writes
    /// its map to a file.
    Propose,
    /// The link is final, and has just the symbols and the map that the user asked for.
    Deliver,
}

impl Purpose {
    /// Whether one of the user's options belongs in such a link.
    pub(super) fn needs(self, argument: &Argument) -> bool {
        let is_ours = argument.is_one_of(&RUN_REPORT_OPTIONS)
            || argument.is_one_of(&["output", IMPORT_LIBRARY]);
        let is_in_the_way =
            argument.is_one_of(&STRIPPING) || argument.is_one_of(&["Map", "print-map"]);
        let is_report = argument.is_one_of(&["cref", "print-memory-usage"]);
        match self {
            Purpose::Inspect => !is_ours && !is_in_the_way && !is_report,
            Purpose::Propose => !is_ours && !is_in_the_way,
            Purpose::Deliver => !is_ours,
        }
    }
}

/// Whether the winner has to be linked once more for [`Purpose::Deliver`], because the user asked
/// for something that a candidate link omits: stripping, or a map on standard output.
pub(super) fn needs_final_link(line: &LinkLine) -> bool {
    let has_any = |names| line.options(names).next().is_some();
    has_any(&STRIPPING)
        || line.has("print-map")
        || has_any(&MAP_OPTIONS) && map_file(line).is_none()
}

/// The file that the user's link has written its map to, or would have if it had not failed.
pub(super) fn map_file(line: &LinkLine) -> Option<PathBuf> {
    let (given, output) = (line.value("Map")?, line.output.as_os_str().as_encoded_bytes());
    let with_extension = |path: PathBuf| {
        [path.as_os_str(), ".map".as_ref()].into_iter().collect::<OsString>().into()
    };
    // GNU ld replaces a `%` by the output's path. If given a folder, it names the map after the
    // output.
    let derived = match given.as_os_str().as_encoded_bytes() {
        [] => Some(with_extension(line.output.clone())),
        name if name.contains(&b'%') => {
            let path = name.replacen("%", output, 1).into_path_buf().ok()?;
            Some(if name.ends_with(b"%") { with_extension(path) } else { path })
        }
        _ => line
            .output
            .file_name()
            .filter(|_| given.is_dir())
            .map(|name| with_extension(given.join(name))),
    };
    let written = derived.into_iter().chain([given.to_owned()]).find(|it| is_regular_file(it));
    written.or_else(|| is_yet_to_be_written(given).then(|| given.to_owned()))
}

/// The option that redirects the import library into `folder`, if the user asked for one. Simply
/// omitting the option would make the linker warn.
pub(super) fn import_library(line: &LinkLine, folder: &Path) -> Option<OsString> {
    line.has(IMPORT_LIBRARY).then(|| joined("--out-implib=", folder.join(IMPORT_LIBRARY)))
}

/// The option that sends the map into `folder`.
pub(super) fn map(folder: &Path) -> OsString {
    joined("--Map=", folder.join(MAP))
}

/// Replaces the user's reports by those on `image`, in their files and in `stdout`.
pub(super) fn deliver(
    line: &LinkLine,
    image: &Image,
    scratch: &Path,
    stdout: &mut Vec<u8>,
) -> Result<()> {
    let folder = image.folder.path();
    let output = linker::output_in(folder, line);
    let [ours, users] = [&output, &line.output].map(|it| it.as_os_str().as_encoded_bytes());
    let as_of_user = |report: &[u8]| {
        mirror::with_original_paths(&without_our_symbols(report).replace(ours, users), scratch)
    };
    if let Some(map) = map_file(line).filter(|_| !image.map.is_empty()) {
        let users = fs::read(&map).unwrap_or_default();
        process::write(&map, &with_references_of(&users, as_of_user(&image.map)))?;
    }
    if let Some(library) = line.value(IMPORT_LIBRARY)
        && (is_regular_file(library) || is_yet_to_be_written(library))
        && let Ok(mut symbols) = fs::read(folder.join(IMPORT_LIBRARY))
    {
        remove_aliases(&mut symbols)?;
        process::write(library, &symbols)?;
    }
    // The linker prints its reports last, and each starts with a fixed line. So replace the user's
    // `stdout` from the first line of our reports on.
    let printed = with_references_of(stdout, as_of_user(&image.stdout));
    let printed = &printed[find_line(&printed, GNU_LAYOUT).unwrap_or(0)..];
    if let Some(start) = printed.lines().next().and_then(|first| stdout.find(first)) {
        stdout.splice(start.., printed.iter().copied());
    }
    Ok(())
}

/// Replaces the `--cref` table in our `report` by the one in the `users` report. In ours, an object
/// also refers to the symbols whose addresses its pool holds for neighbouring functions.
fn with_references_of(users: &[u8], mut report: Vec<u8>) -> Vec<u8> {
    let table = |text: &[u8]| {
        let start = find_line(text, "Cross Reference Table")?;
        Some(
            start..text[start..].find("Memory region ").map_or(text.len(), |length| start + length),
        )
    };
    if let Some((old, new)) = table(users).zip(table(&report)) {
        report.splice(new, users[old].iter().copied());
    }
    report
}

/// Where `line` starts in a `report`, whose lines end in CRLF on Windows.
fn find_line(report: &[u8], line: &str) -> Option<usize> {
    report.find_iter(line).find(|&start| report[start..].lines().next() == Some(line.as_bytes()))
}

fn is_regular_file(file: &Path) -> bool {
    file.is_file() && !file.starts_with("/dev")
}

/// Whether `file` is a report that a failed link did not get to. `-` is standard output.
fn is_yet_to_be_written(file: &Path) -> bool {
    !file.exists() && !["", "-"].iter().any(|it| file == Path::new(it))
}

/// A `report` without the lines about alias symbols that pool sharing added, or about symbols that
/// we traced with `-y`.
fn without_our_symbols(report: &[u8]) -> Vec<u8> {
    /// The indentation of the lines that list a symbol's further files in a `--cref` table.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_references_are_kept_with_either_line_ending() {
        for end in ["\n", "\r\n"] {
            let report = |layout, symbol| [layout, "Cross Reference Table", symbol, ""].join(end);
            let merged =
                with_references_of(report("old", "a").as_bytes(), report("new", "b").into());
            assert_eq!(merged, report("new", "a").as_bytes());
        }
    }
}
