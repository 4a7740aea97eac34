//! Works out which object files and archive members a link loaded, and in what order.
//!
//! The input is the linker's `--trace` output and, from ld.lld, its `--why-extract` report. The
//! output is the content of each native object; bitcode is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use bytes::Bytes;
use consthoist_objects::elf::Elf;
use consthoist_objects::{Archive, FileKind, Member};

use super::line::LinkLine;
use super::linker::Family;

#[derive(Clone)]
pub(super) struct LoadedObject {
    /// The path of the object file or its archive, as the linker spells it.
    pub(super) path: PathBuf,
    pub(super) origin: Origin,
    pub(super) content: Bytes,
    /// For an archive member that was extracted only because of code that LTO generated: the symbol
    /// that this code refers to.
    pub(super) called_by_lto: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    File,
    /// An archive member. `index` is its position in the filtered archive in [`Archives`].
    Member {
        name: Vec<u8>,
        index: usize,
    },
    /// An object that LTO generated.
    Generated,
}

/// The archives that supplied members, by path. Each keeps only the members whose names appear in
/// the trace.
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

    /// The object's name in a link map, if its file or archive is at `path`.
    pub(super) fn name_at(&self, path: &Path) -> Vec<u8> {
        let path = path.as_os_str().as_encoded_bytes();
        match &self.origin {
            Origin::Member { name, .. } => [path, b"(", name, b")"].concat(),
            _ => path.to_vec(),
        }
    }
}

/// A file in a trace, and the member if it is an archive.
type TraceEntry<'a> = (&'a Path, Option<&'a [u8]>);

/// The loaded objects in order, and their archives. `trace` is the output of `--trace`, and
/// `extractions` that of ld.lld's `--why-extract`.
pub(super) fn read(
    line: &LinkLine,
    family: Family,
    trace: &[u8],
    extractions: &[u8],
) -> Result<(Vec<LoadedObject>, Archives)> {
    // Binary inputs and `--just-symbols` files are not linked as objects, even if they are ELF.
    let raw = line.inputs().into_iter().filter(|it| it.kind == FileKind::Other).map(|it| &*it.path);
    let unlinked: BTreeSet<_> =
        raw.chain(line.options(&["just-symbols", "R"]).filter_map(|it| it.path())).collect();
    // Count how often the link line names each object. Twice is allowed, but the trace may repeat
    // it more often: for LTO without the plugin, collect2 links twice.
    let mut times_left: BTreeMap<&Path, usize> = BTreeMap::new();
    line.inputs().into_iter().for_each(|it| *times_left.entry(&it.path).or_default() += 1);
    let loaded: Vec<_> = trace.lines().filter_map(file_and_member).collect();
    let archives = archives(&loaded)?;
    let mut untaken: BTreeMap<TraceEntry<'_>, Vec<usize>> = BTreeMap::new();
    for (path, archive) in &archives {
        for (member, index) in archive.members.iter().zip(0..) {
            untaken.entry((path, Some(&member.name))).or_default().push(index);
        }
    }
    let extractions: Vec<_> = extractions.lines().filter_map(Extraction::read).collect();
    let causes: BTreeMap<_, _> = extractions.iter().map(|it| (it.member, it)).collect();
    // For each member name, the symbols that caused an extraction, reversed so that `pop` gives the
    // earliest.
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
        if let Some(same_named) = untaken.get_mut(&(path, member)) {
            let (members, reason) =
                (&archives[path].members, reasons.get_mut(&(path, member)).and_then(Vec::pop));
            for index in take_members(same_named, members, family, reason) {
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

fn archives(loaded: &[TraceEntry<'_>]) -> Result<Archives> {
    let members = || loaded.iter().filter_map(|&(path, member)| Some((path, member?)));
    // A line may spell one archive in several ways, and have members loaded through each.
    let canonical_paths: BTreeMap<_, _> =
        members().map(|(path, _)| (path, canonical_path(path))).collect();
    let read = |(&path, file): (&&Path, &PathBuf)| {
        let names: BTreeSet<_> =
            members().filter(|it| canonical_paths[it.0] == *file).map(|it| it.1).collect();
        let archive = Archive::read(path, |name, _| names.contains(name));
        Ok((path.to_owned(), archive.with_context(|| format!("cannot read {}", path.display()))?))
    };
    canonical_paths.iter().map(read).collect()
}

/// The path with symbolic links resolved, so that different spellings of one file compare equal.
pub(super) fn canonical_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A line of `--why-extract`.
struct Extraction<'a> {
    reference: &'a [u8],
    member: TraceEntry<'a>,
    symbol: &'a [u8],
}

impl<'a> Extraction<'a> {
    fn read(line: &'a [u8]) -> Option<Extraction<'a>> {
        let (reference, rest) = line.split_once_str("\t")?;
        let (member, symbol) = rest.split_once_str("\t")?;
        Some(Extraction { reference, member: file_and_member(member)?, symbol })
    }

    /// Whether the reference comes from an object that LTO generated. Such an object has `lto.` in
    /// its name, and no file on disk.
    fn is_by_lto(&self) -> bool {
        self.reference.contains_str("lto.") && file_and_member(self.reference).is_none()
    }
}

/// The extraction at the start of the chain of references that pulled in `member`.
fn first_cause<'a>(
    causes: &BTreeMap<TraceEntry<'a>, &'a Extraction<'a>>,
    member: TraceEntry<'a>,
) -> Option<&'a Extraction<'a>> {
    let earlier = |it: &&Extraction<'a>| causes.get(&file_and_member(it.reference)?).copied();
    // Members with the same name can make the chain look cyclic, so bound its length.
    iter::successors(causes.get(&member).copied(), earlier).take(causes.len()).last()
}

/// Removes from `same_named` and returns the indices of the members that one trace line stands for,
/// since an archive may have several `members` of one name. ld.lld says which `symbol` it loaded
/// the member for. GNU ld does not, so it is given all of them again and repeats its choice.
fn take_members(
    same_named: &mut Vec<usize>,
    members: &[Member],
    family: Family,
    symbol: Option<&[u8]>,
) -> Vec<usize> {
    if family == Family::Gnu || same_named.len() <= 1 {
        return std::mem::take(same_named);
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
        same_named.iter().position(defines).or_else(|| same_named.iter().position(is_bitcode));
    vec![same_named.remove(position.unwrap_or(0))]
}

/// Parses `FILE`, ld.lld's `ARCHIVE(MEMBER)` or GNU ld's `(ARCHIVE)MEMBER`. `None` for a line that
/// names no file, such as one printed by another option.
fn file_and_member(line: &[u8]) -> Option<TraceEntry<'_>> {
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
