//! What a link writes and prints besides its image.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{ByteSlice, ByteVec};
use consthoist_pools::{ALIAS_PREFIX, remove_aliases};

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
/// Options that make a map, or add to it.
const OF_MAP: [&str; 3] = ["Map", "cref", "print-map"];
/// Options that take away the symbols by which we compare images.
const STRIPPING: [&str; 3] = ["strip-all", "discard-all", "retain-symbols-file"];
const IMPORT_LIBRARY: &str = "out-implib";
/// What the map is called in the folder of a link.
pub(super) const MAP: &str = "Map";
/// Where a map of GNU ld turns from the inputs to the image.
const GNU_LAYOUT: &str = "\nMemory Configuration\n";

/// What one of our links is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// We only look at it.
    Inspect,
    /// We look at it, and may deliver it as it is. It has symbols and a map in a file.
    Propose,
    /// It is delivered, with just the symbols and the map that the user asked for.
    Deliver,
}

impl Purpose {
    /// Whether one of the user's options belongs in such a link.
    pub(super) fn needs(self, argument: &Argument) -> bool {
        let is_ours =
            argument.is_one_of(&OF_INPUTS) || argument.is_one_of(&["output", IMPORT_LIBRARY]);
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

/// Whether a link that is proposed lacks something that the user asked for: that it strips its image, or
/// prints its map.
pub(super) fn needs_own_delivery(line: &Line) -> bool {
    let has_any = |names| line.options(names).next().is_some();
    has_any(&STRIPPING) || line.has("print-map") || has_any(&OF_MAP) && map_file(line).is_none()
}

/// The file that the user's link has written its map to.
pub(super) fn map_file(line: &Line) -> Option<PathBuf> {
    let (given, output) = (line.value("Map")?, line.output.as_os_str().as_encoded_bytes());
    let with_extension = |path: PathBuf| {
        [path.as_os_str(), ".map".as_ref()].into_iter().collect::<OsString>().into()
    };
    // GNU ld puts the output's path in the place of a `%`, and its name into a folder.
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
    derived.into_iter().chain([given.to_owned()]).find(|it| is_kept(it))
}

/// The option that sends an import library into `folder`. Without one, the linker would warn.
pub(super) fn import_library(line: &Line, folder: &Path) -> Option<OsString> {
    line.has(IMPORT_LIBRARY).then(|| joined("--out-implib=", folder.join(IMPORT_LIBRARY)))
}

/// The option that sends the map into `folder`.
pub(super) fn map(folder: &Path) -> OsString {
    joined("--Map=", folder.join(MAP))
}

/// Replaces the user's reports by those on `image`, in their files and in `stdout`.
pub(super) fn deliver(
    line: &Line,
    image: &Image,
    scratch: &Path,
    stdout: &mut Vec<u8>,
) -> Result<()> {
    let folder = image.folder.path();
    let output = linker::output_in(folder, line);
    let [ours, users] = [&output, &line.output].map(|it| it.as_os_str().as_encoded_bytes());
    let as_of_user = |report: &[u8]| {
        mirror::with_own_paths(&without_our_symbols(report).replace(ours, users), scratch)
    };
    if let Some(map) = map_file(line).filter(|_| !image.map.is_empty()) {
        process::write(&map, &with_references_of(&fs::read(&map)?, as_of_user(&image.map)))?;
    }
    if let Some(library) = line.value(IMPORT_LIBRARY).filter(|it| is_kept(it)) {
        let mut symbols = fs::read(folder.join(IMPORT_LIBRARY))?;
        remove_aliases(&mut symbols)?;
        process::write(library, &symbols)?;
    }
    // A linker says these things last, each time with the same first line.
    let printed = with_references_of(stdout, as_of_user(&image.stdout));
    let printed = &printed[printed.find(GNU_LAYOUT).map_or(0, |start| start + 1)..];
    if let Some(start) = printed.lines().next().and_then(|first| stdout.find(first)) {
        stdout.splice(start.., printed.iter().copied());
    }
    Ok(())
}

/// Gives a `report` the table of cross references from the `users`. In ours, an object also refers to the
/// symbols whose addresses it holds for its neighbours.
fn with_references_of(users: &[u8], mut report: Vec<u8>) -> Vec<u8> {
    let table = |text: &[u8]| {
        let start = text.find("Cross Reference Table\n")?;
        Some(
            start..text[start..].find("Memory region ").map_or(text.len(), |length| start + length),
        )
    };
    if let Some((old, new)) = table(users).zip(table(&report)) {
        report.splice(new, users[old].iter().copied());
    }
    report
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
