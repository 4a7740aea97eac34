//! The lines that end a run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use consthoist_launcher::Saving;

use super::folder::Journal;
use super::missed::{self, Machine};
use super::probe::is_probe;
use crate::failure;
use crate::printable::{count, first_few, printable};
use crate::stats::{self, Build, Record};

/// The note for a link by a clang that was not caught itself.
pub(super) const CLANG_PASSED_BY: &str = "clang is named by its path, so only its links came \
    through. To shrink its objects too, put `consthoist cc` before it; in CMake, give \
    -DCMAKE_C_COMPILER_LAUNCHER=\"consthoist;cc\"";
const NOT_CAUGHT: &str = "its linker was not caught, as when the build clears the environment, or \
    names the linker or clang by a path. Put `consthoist cc` before the command that links it";
const NOTHING_TO_LINK: &str =
    "it seems that nothing needed linking. If the build was up to date, clean it and run again";

const MOST_NOTES: usize = 5;
const MOST_ITEMS: usize = 3;
/// The most lines for links that could not gain, of which a build for the host may have hundreds.
const MOST_OTHER_IMAGES: usize = 10;

pub(super) fn print(build: &Build, journal: &Journal, has_succeeded: bool, is_quiet: bool) {
    let here = fs::canonicalize(".").unwrap_or_default();
    let summary = Summary::new(build, has_succeeded, &here);
    let mut remarks = Vec::new();
    if !is_quiet {
        remarks.extend(summary.notes(journal.notes()));
        remarks.extend(summary.what_is_left());
    }
    remarks.extend(summary.objects());
    if has_succeeded {
        remarks.extend(summary.missing_link(journal));
    }
    let most = if summary.has_firmware { usize::MAX } else { MOST_OTHER_IMAGES };
    if summary.images.len() > most {
        remarks.push(format!(
            "no link saved anything; these are the first of {}",
            summary.images.len()
        ));
    }
    let remarks = remarks.into_iter().map(|it| format!("consthoist: {it}"));
    let images = summary.images.iter().take(most).map(|it| summary.line(it));
    remarks.chain(images).for_each(|line| failure::say(&printable(line.as_bytes())));
}

struct Summary<'a> {
    build: &'a Build,
    /// The links to list, by name.
    images: Vec<&'a Record>,
    /// Whether the links were of a kind that could gain. If not, they may be the build's own tools.
    has_firmware: bool,
    here: &'a Path,
}

impl<'a> Summary<'a> {
    fn new(build: &'a Build, has_succeeded: bool, here: &'a Path) -> Summary<'a> {
        // A makefile that tries out a flag deletes what it has linked, and so does a step that fails.
        // But a script may also move its firmware away.
        let is_real = |it: &&Record| {
            !is_probe(it.name.as_ref())
                && (Path::new(&it.name).is_file() || has_succeeded && it.saved() > 0)
        };
        let could_gain = |it: &&Record| {
            it.saved() > 0
                || it.bytes.is_none()
                || missed::machine(it.name.as_ref()) == Some(Machine::Arm)
        };
        let mut images: Vec<_> = build.links.outputs.iter().filter(is_real).collect();
        let has_firmware = images.iter().any(could_gain);
        images.retain(|it| could_gain(it) || !has_firmware);
        images.sort_by_key(|it| &it.name);
        Summary { build, images, has_firmware, here }
    }

    fn name(&self, file: &Path) -> String {
        let file = cargo_copy(file).unwrap_or(file.to_owned());
        // A build may have reached the folder through `..` or a symbolic link.
        let folder = file.parent().and_then(|it| it.canonicalize().ok());
        let file = folder.zip(file.file_name()).map_or(file.clone(), |(it, name)| it.join(name));
        file.strip_prefix(self.here).unwrap_or(&file).display().to_string()
    }

    fn line(&self, image: &Record) -> String {
        let name = self.name(image.name.as_ref());
        let reason = image.details.unchanged.as_ref().map_or(String::new(), |it| format!(": {it}"));
        match image.bytes {
            Some(bytes) if image.details.would_not_have_fitted => {
                format!("{name}: {}, without which it would not fit", change(bytes, " of flash"))
            }
            Some(bytes) if bytes.saved() != 0 => format!("{name}: {}", change(bytes, " of flash")),
            Some(Saving { ours, .. }) if self.build.files.total.saved() > 0 => {
                format!("{name}: {} bytes of flash; the link itself saved nothing", grouped(ours))
            }
            Some(Saving { ours, .. }) => {
                format!("{name}: {} bytes of flash, unchanged{reason}", grouped(ours))
            }
            None => format!("{name}: unchanged{reason}"),
        }
    }

    /// The first few `notes`, without those that the line of an image repeats.
    fn notes(&self, mut notes: BTreeSet<String>) -> Vec<String> {
        if !self.build.files.outputs.is_empty() {
            notes.remove(CLANG_PASSED_BY);
        }
        let given_up = self.images.iter().filter(|it| it.bytes.is_none());
        let reasons: Vec<_> = given_up.filter_map(|it| it.details.unchanged.as_deref()).collect();
        let mut notes: Vec<_> =
            notes.into_iter().filter(|note| !reasons.iter().any(|it| note.contains(it))).collect();
        if notes.len() > MOST_NOTES + 1 {
            let more = notes.drain(MOST_NOTES..).count();
            notes.push(format!(
                "and {more} more; `--log FILE` and `consthoist stats` give them all"
            ));
        }
        notes
    }

    fn what_is_left(&self) -> Vec<String> {
        let details = || self.images.iter().map(|it| &it.details);
        let causes = stats::sum(details().flat_map(|it| &it.in_pools));
        let total = causes.iter().fold(0, |sum: u64, it| sum.saturating_add(it.bytes));
        let causes = first_few(
            causes.iter().map(|it| format!("{} ({})", it.what, grouped(it.bytes))),
            MOST_ITEMS,
        );
        let in_pools = (total > 0)
            .then(|| format!("{} bytes are still in literal pools: {causes}", grouped(total)));
        let advice = stats::sum(details().flat_map(|it| &it.advice)).into_iter().take(MOST_ITEMS);
        let advice = advice.map(|it| {
            format!("up to {} more bytes could be saved with {}", grouped(it.bytes), it.what)
        });
        in_pools.into_iter().chain(advice).collect()
    }

    /// What the compiles saved. A link starts from their objects, so its own saving comes on top.
    fn objects(&self) -> Option<String> {
        let files = &self.build.files;
        let smaller = files.outputs.iter().filter(|it| it.saved() > 0).count();
        let objects = count(files.outputs.iter().filter(|it| it.bytes.is_some()).count(), "object");
        (smaller > 0).then(|| {
            format!("{smaller} of {objects} shrank before the link: {}", change(files.total, ""))
        })
    }

    /// Says why no link came through, or none of firmware.
    fn missing_link(&self, journal: &Journal) -> Option<String> {
        if self.has_firmware {
            return None;
        }
        match (missed::new_image(self.here, journal.start()?), self.images.is_empty()) {
            (Some((machine, image)), no_link) if no_link || machine == Machine::Arm => {
                Some(format!("no link came through for {}: {NOT_CAUGHT}", self.name(&image)))
            }
            (None, true) => Some(format!("no link came through: {NOTHING_TO_LINK}")),
            _ => None,
        }
    }
}

/// The name under which Cargo delivers a program that rustc wrote as `deps/NAME-HASH` or
/// `examples/NAME-HASH`.
fn cargo_copy(file: &Path) -> Option<PathBuf> {
    let (name, _) =
        file.file_stem()?.to_str()?.rsplit_once('-').filter(|(_, hash)| hash.len() == 16)?;
    let folder = file.parent()?;
    let folder = if folder.ends_with("deps") { folder.parent()? } else { folder };
    let is_copy = |it: &PathBuf| {
        it.file_stem().and_then(|it| it.to_str()).is_some_and(|it| it.replace('-', "_") == name)
            && it.extension() == file.extension()
    };
    folder.read_dir().ok()?.flatten().map(|it| it.path()).find(is_copy)
}

/// As in `38,012 → 36,880 bytes of flash (−3.0%)`, where `of` is ` of flash`.
fn change(bytes: Saving, of: &str) -> String {
    let percent = 100.0 * bytes.saved().unsigned_abs() as f64 / bytes.plain as f64;
    let (sign, digits) =
        (if bytes.saved() < 0 { '+' } else { '−' }, if percent < 0.05 { 2 } else { 1 });
    format!(
        "{} → {} bytes{of} ({sign}{percent:.digits$}%)",
        grouped(bytes.plain),
        grouped(bytes.ours)
    )
}

/// As in `38,012`.
fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}
