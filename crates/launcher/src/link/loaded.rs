//! The object files that a link has loaded, in their order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use bytes::Bytes;
use consthoist_objects::elf::Elf;
use consthoist_objects::{Archive, FileKind, Member};

use super::line::Line;
use super::linker::Family;

#[derive(Clone)]
pub(super) struct LoadedObject {
    /// Of the file or its archive, as the linker spells it.
    pub(super) path: PathBuf,
    pub(super) origin: Origin,
    pub(super) content: Bytes,
    /// If it was loaded only for code that LTO made: the symbol of that code's reference.
    pub(super) called_by_lto: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    File,
    /// With its index in the archive as that is in [`Archives`].
    Member {
        name: Vec<u8>,
        index: usize,
    },
    /// LTO has made it.
    Generated,
}

/// By its path, each archive with the members that have a name which was loaded.
pub(super) type Archives = BTreeMap<PathBuf, Archive>;

impl AsRef<[u8]> for LoadedObject {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

impl LoadedObject {
    pub(super) fn generated(path: PathBuf, content: Bytes) -> LoadedObject {
        LoadedObject { path, origin: Origin::Generated, content, called_by_lto: None }
    }

    /// What a map calls it, if its file or archive is at `path`.
    pub(super) fn name_at(&self, path: &Path) -> Vec<u8> {
        let path = path.as_os_str().as_encoded_bytes();
        match &self.origin {
            Origin::Member { name, .. } => [path, b"(", name, b")"].concat(),
            _ => path.to_vec(),
        }
    }
}

/// A file in a trace, and the member if it is an archive.
type Loaded<'a> = (&'a Path, Option<&'a [u8]>);

/// Reads what a link has reported: its `trace`, and from ld.lld the `extractions`.
pub(super) fn read(
    line: &Line,
    family: Family,
    trace: &[u8],
    extractions: &[u8],
) -> Result<(Vec<LoadedObject>, Archives)> {
    // Of these the linker takes the bytes or the symbols alone, whatever they look like.
    let raw = line.inputs().into_iter().filter(|it| it.kind == FileKind::Other).map(|it| &*it.path);
    let unlinked: BTreeSet<_> =
        raw.chain(line.options(&["just-symbols", "R"]).filter_map(|it| it.path())).collect();
    // A line may name an object twice. And for LTO without the plugin, collect2 links twice.
    let mut times_left: BTreeMap<&Path, usize> = BTreeMap::new();
    line.inputs().into_iter().for_each(|it| *times_left.entry(&it.path).or_default() += 1);
    let loaded: Vec<_> = trace.lines().filter_map(file_and_member).collect();
    let archives = archives(&loaded)?;
    let mut untaken: BTreeMap<Loaded<'_>, Vec<usize>> = BTreeMap::new();
    for (path, archive) in &archives {
        for (member, index) in archive.members.iter().zip(0..) {
            untaken.entry((path, Some(&member.name))).or_default().push(index);
        }
    }
    let extractions: Vec<_> = extractions.lines().filter_map(Extraction::read).collect();
    let causes: BTreeMap<_, _> = extractions.iter().map(|it| (it.member, it)).collect();
    // The symbols for which members of each name were taken, last first.
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    extractions.iter().rev().for_each(|it| reasons.entry(it.member).or_default().push(it.symbol));

    let mut objects = Vec::new();
    for (path, member) in loaded {
        let cause = first_cause(&causes, (path, member)).filter(|it| it.is_by_lto());
        let mut add = |origin, content: Vec<u8>| {
            let (is_native, called_by_lto) =
                (FileKind::of(&content) == FileKind::Object, cause.map(|it| it.symbol.into()));
            objects.extend(is_native.then(|| LoadedObject {
                path: path.into(),
                origin,
                content: content.into(),
                called_by_lto,
            }));
        };
        if let Some(namesakes) = untaken.get_mut(&(path, member)) {
            let (members, reason) =
                (&archives[path].members, reasons.get_mut(&(path, member)).and_then(Vec::pop));
            for index in take(namesakes, members, family, reason) {
                let Member { name, content } = members[index].clone();
                add(Origin::Member { name, index }, content);
            }
        } else if FileKind::of_file(path) == Some(FileKind::Object) && !unlinked.contains(path) {
            let times = times_left.entry(path).or_insert(1);
            if *times > 0 {
                *times -= 1;
                add(Origin::File, fs::read(path)?);
            }
        }
    }
    Ok((objects, archives))
}

fn archives(loaded: &[Loaded<'_>]) -> Result<Archives> {
    let members = || loaded.iter().filter_map(|&(path, member)| Some((path, member?)));
    // A line may spell one archive in several ways, and have members loaded through each.
    let identities: BTreeMap<_, _> = members().map(|(path, _)| (path, identity(path))).collect();
    let read = |(&path, file): (&&Path, &PathBuf)| {
        let names: BTreeSet<_> =
            members().filter(|it| identities[it.0] == *file).map(|it| it.1).collect();
        let archive = Archive::read(path, |name, _| names.contains(name));
        Ok((path.to_owned(), archive.with_context(|| format!("cannot read {}", path.display()))?))
    };
    identities.iter().map(read).collect()
}

/// The same for all paths of one file.
pub(super) fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A line of `--why-extract`.
struct Extraction<'a> {
    reference: &'a [u8],
    member: Loaded<'a>,
    symbol: &'a [u8],
}

impl<'a> Extraction<'a> {
    fn read(line: &'a [u8]) -> Option<Extraction<'a>> {
        let (reference, rest) = line.split_once_str("\t")?;
        let (member, symbol) = rest.split_once_str("\t")?;
        Some(Extraction { reference, member: file_and_member(member)?, symbol })
    }

    /// The linker has names for such objects, and no files.
    fn is_by_lto(&self) -> bool {
        self.reference.contains_str("lto.") && file_and_member(self.reference).is_none()
    }
}

/// The first of the extractions that led to `member`.
fn first_cause<'a>(
    causes: &BTreeMap<Loaded<'a>, &'a Extraction<'a>>,
    member: Loaded<'a>,
) -> Option<&'a Extraction<'a>> {
    let earlier = |it: &&Extraction<'a>| causes.get(&file_and_member(it.reference)?).copied();
    // Namesakes may seem to have caused each other.
    iter::successors(causes.get(&member).copied(), earlier).take(causes.len()).last()
}

/// An archive may have several `members` of one name. ld.lld says for which `symbol` it loaded one. GNU ld
/// does not, so it gets them all again, and chooses as it did.
fn take(
    namesakes: &mut Vec<usize>,
    members: &[Member],
    family: Family,
    symbol: Option<&[u8]>,
) -> Vec<usize> {
    if family == Family::Gnu || namesakes.len() <= 1 {
        return std::mem::take(namesakes);
    }
    let defines = |&index: &usize| {
        let object = Elf::parse(&members[index].content);
        object.is_ok_and(|it| {
            it.symbols
                .iter()
                .any(|it| Some(it.name) == symbol && !it.is_local() && !it.is_undefined())
        })
    };
    let is_bitcode = |&index: &usize| {
        symbol.is_some() && FileKind::of(&members[index].content) == FileKind::Bitcode
    };
    let position =
        namesakes.iter().position(defines).or_else(|| namesakes.iter().position(is_bitcode));
    vec![namesakes.remove(position.unwrap_or(0))]
}

/// `None` for a line that some other option has printed.
fn file_and_member(line: &[u8]) -> Option<Loaded<'_>> {
    fn file(name: &[u8]) -> Option<&Path> {
        name.to_path().ok().filter(|file| file.is_file())
    }
    let of_lld = || {
        let line = line.strip_suffix(b")")?;
        line.find_iter("(").find_map(|at| Some((file(&line[..at])?, Some(&line[at + 1..]))))
    };
    let of_gnu = || {
        let line = line.strip_prefix(b"(")?;
        line.find_iter(")").find_map(|at| Some((file(&line[..at])?, Some(&line[at + 1..]))))
    };
    file(line).map(|file| (file, None)).or_else(of_lld).or_else(of_gnu)
}
