//! The files that a link loads, and how to load the same again without their bitcode.
//!
//! Which members a linker takes from an archive, and in which order, depends on what the bitcode
//! referred to before it was optimized. So a second link is given each native file that the first
//! one took, in that order and ahead of all else. The archives stay, with nothing left to supply.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ReadCache, ReadRef};

/// Raw, and in the wrapper that Apple's tools use.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

#[derive(Default)]
pub(super) struct Inputs {
    /// The native object files, and archives of one member each.
    natives: Vec<PathBuf>,
    /// The object and bitcode files that the command line names.
    named: Vec<PathBuf>,
    /// Each archive of ours, and the one that its member came from.
    origins: Vec<(PathBuf, PathBuf)>,
    /// How many files were loaded, other than bitcode.
    count: usize,
}

impl Inputs {
    /// Reads what `--trace` printed, and copies the native members of archives into `folder`.
    pub(super) fn new(trace: &[u8], folder: &Path) -> Result<Inputs> {
        let (mut inputs, mut archives) = (Inputs::default(), BTreeMap::new());
        for (file, member) in loaded(trace) {
            let Some(member) = member else {
                let content = fs::read(file)?;
                let is_object = object::File::parse(&*content)
                    .is_ok_and(|it| it.kind() == ObjectKind::Relocatable);
                inputs.natives.extend(is_object.then(|| file.to_owned()));
                inputs.named.extend((is_object || is_bitcode(&content)).then(|| file.to_owned()));
                inputs.count += usize::from(!is_bitcode(&content));
                continue;
            };
            if !archives.contains_key(file) {
                archives.insert(
                    file,
                    members(file, |_| true)
                        .with_context(|| format!("cannot read {}", file.display()))?,
                );
            }
            let namesakes: Vec<_> =
                archives[file].iter().filter(|(name, _)| name == member).collect();
            if namesakes.iter().all(|(_, content)| is_bitcode(content)) {
                continue;
            }
            ensure!(
                namesakes.len() == 1,
                "{} has two members called {}",
                file.display(),
                member.as_bstr()
            );
            // The path ends as the archive's does, for the patterns in linker scripts.
            let parts = file.components().filter(|part| matches!(part, Component::Normal(_)));
            let copy = folder.join(inputs.count.to_string()).join(parts.collect::<PathBuf>());
            fs::create_dir_all(copy.parent().unwrap_or(folder))?;
            fs::write(&copy, archive_of(member, &namesakes[0].1))?;
            inputs.origins.push((copy.clone(), file.to_owned()));
            inputs.natives.push(copy);
            inputs.count += 1;
        }
        Ok(inputs)
    }

    /// `words` with `module` in the place of all bitcode. It comes first so that its definitions
    /// prevail, as they did. The linker puts its code last in any case.
    pub(super) fn replace(&self, words: &[OsString], module: &Path) -> Vec<OsString> {
        let mut replaced = vec![module.into(), "--whole-archive".into()];
        replaced.extend(self.natives.iter().map(OsString::from));
        replaced.push("--no-whole-archive".into());
        let named: BTreeSet<_> = self.named.iter().map(|file| file.as_os_str()).collect();
        let stays = |word: &&OsString| {
            !named.contains(word.as_os_str())
                && *word != "--whole-archive"
                && *word != "-whole-archive"
        };
        replaced.extend(words.iter().filter(stays).cloned());
        replaced
    }

    /// Whether the `trace` of such a link shows no other file than these and the module.
    pub(super) fn are_all_in(&self, trace: &[u8]) -> bool {
        loaded(trace).count() == self.count + 1
    }

    /// A report of such a link, with the user's archives in the place of ours.
    pub(super) fn with_own_names(&self, report: &[u8]) -> Vec<u8> {
        self.origins.iter().fold(report.to_vec(), |report, (copy, origin)| {
            report
                .replace(copy.as_os_str().as_encoded_bytes(), origin.as_os_str().as_encoded_bytes())
        })
    }
}

/// Each file in a trace, and the member if it is an archive. Other options print other lines.
fn loaded(trace: &[u8]) -> impl Iterator<Item = (&Path, Option<&[u8]>)> {
    trace.lines().filter_map(|line| {
        let whole = file_named(line).map(|file| (file, None));
        whole.or_else(|| {
            let line = line.strip_suffix(b")")?;
            line.find_iter("(")
                .find_map(|at| Some((file_named(&line[..at])?, Some(&line[at + 1..]))))
        })
    })
}

fn file_named(name: &[u8]) -> Option<&Path> {
    name.to_path().ok().filter(|file| file.is_file())
}

/// The content of `file` if that is bitcode, or else that of a member which is.
pub(super) fn bitcode_in(file: &Path) -> Option<Vec<u8>> {
    if is_bitcode(&start_of(file)?) {
        return fs::read(file).ok();
    }
    members(file, is_bitcode).ok()?.pop().map(|(_, content)| content)
}

fn start_of(file: &Path) -> Option<[u8; 4]> {
    let opened = ReadCache::new(File::open(file.is_file().then_some(file)?).ok()?);
    opened.read_bytes_at(0, 4).ok()?.try_into().ok()
}

fn is_bitcode(content: &[u8]) -> bool {
    BITCODE_MAGICS.iter().any(|magic| content.starts_with(magic))
}

/// The name and content of each member whose first four bytes are `wanted`.
fn members(archive: &Path, wanted: fn(&[u8]) -> bool) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let (opened, mut found) = (ReadCache::new(File::open(archive)?), Vec::new());
    for member in ArchiveFile::parse(&opened)?.members() {
        let member = member?;
        if member.is_thin() {
            let file = archive.with_file_name("").join(member.name().to_path()?);
            if start_of(&file).is_some_and(|start| wanted(&start)) {
                found.push((member.name().to_vec(), fs::read(file)?));
            }
        } else if opened.read_bytes_at(member.file_range().0, 4).is_ok_and(wanted) {
            found.push((member.name().to_vec(), member.data(&opened)?.to_vec()));
        }
    }
    Ok(found)
}

/// An archive of one member, in BSD's format, where a name of any length precedes the content.
fn archive_of(name: &[u8], content: &[u8]) -> Vec<u8> {
    const HEADERS: usize = 68;
    let mut name = name.to_vec();
    name.resize((HEADERS + name.len()).next_multiple_of(8) - HEADERS, 0);
    let (length, size) = (name.len(), name.len() + content.len());
    let headers = format!("!<arch>\n#1/{length:<13}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644);
    [headers.as_bytes(), &name, content, &b"\n"[..size % 2]].concat()
}
