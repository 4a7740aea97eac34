//! The native object files that a link has loaded, in their order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use bytes::Bytes;
use object::{File, Object, ObjectSymbol};

use super::contents::{self, Kind, Member};
use super::line::Line;
use super::linker::Image;

#[derive(Clone)]
pub(super) struct Native {
    /// Of the file or its archive, as the linker spells it.
    pub(super) path: PathBuf,
    pub(super) member: Option<Vec<u8>>,
    pub(super) content: Bytes,
    /// If it was loaded only for code that LTO made: the symbol of that code's reference.
    pub(super) called_by_lto: Option<Vec<u8>>,
}

impl AsRef<[u8]> for Native {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

/// A file in a trace, and the member if it is an archive.
type Loaded<'a> = (&'a Path, Option<&'a [u8]>);

/// The contents of an archive's members of one name.
type Namesakes = Vec<Vec<u8>>;

/// Reads what the link of `image` has reported: its trace, and from ld.lld the `extractions`.
pub(super) fn read(line: &Line, image: &Image, extractions: &[u8]) -> Result<Vec<Native>> {
    let raw: BTreeSet<_> =
        line.inputs().into_iter().filter(|it| it.kind == Kind::Other).map(|it| &*it.path).collect();
    let loaded = image.stdout.lines().filter_map(file_and_member);
    let loaded: Vec<_> = loaded.filter(|(path, _)| !raw.contains(path)).collect();
    let mut members = members(&loaded)?;
    let extractions: Vec<_> = extractions.lines().filter_map(Extraction::read).collect();
    let causes: BTreeMap<_, _> = extractions.iter().map(|it| (it.member, it)).collect();
    // The symbols for which members of each name were taken, last first.
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    extractions.iter().rev().for_each(|it| reasons.entry(it.member).or_default().push(it.symbol));

    let mut natives = Vec::new();
    for (path, member) in loaded {
        let content = match member {
            Some(name) => {
                let reason = reasons.get_mut(&(path, member)).and_then(Vec::pop);
                let namesakes = members.get_mut(&(path, name.to_vec()));
                namesakes
                    .and_then(|it| take(it, reason, image))
                    .with_context(|| format!("{} has changed", path.display()))?
            }
            None if contents::kind(path) == Some(Kind::Object) => fs::read(path)?,
            None => continue,
        };
        if Kind::of(&content) == Kind::Object {
            natives.push(Native {
                path: path.to_owned(),
                member: member.map(Vec::from),
                content: content.into(),
                called_by_lto: first_cause(&causes, (path, member))
                    .filter(|it| it.is_by_lto())
                    .map(|it| it.symbol.into()),
            });
        }
    }
    Ok(natives)
}

/// The contents of the members that have a name which was loaded.
fn members<'a>(loaded: &[Loaded<'a>]) -> Result<BTreeMap<(&'a Path, Vec<u8>), Namesakes>> {
    let mut names: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for &(path, member) in loaded {
        member.into_iter().for_each(|name| _ = names.entry(path).or_default().insert(name));
    }
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, names) in names {
        let members = contents::members(path, |name, _| names.contains(name));
        for Member { name, content } in
            members.with_context(|| format!("cannot read {}", path.display()))?
        {
            found.entry((path, name)).or_default().push(content);
        }
    }
    Ok(found)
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

/// An archive may have several members of one name. The one that was loaded defines the `symbol` for which
/// it was. Where the linker does not say, it defines something that the `image` has.
fn take(namesakes: &mut Namesakes, symbol: Option<&[u8]>, image: &Image) -> Option<Vec<u8>> {
    let is_wanted =
        |name: &[u8]| symbol.map_or_else(|| image.layout.has_symbol(name), |it| it == name);
    let defines = |content: &Vec<u8>| {
        let is_it = |it: object::Symbol<'_, '_>| {
            it.is_global() && !it.is_undefined() && it.name_bytes().is_ok_and(is_wanted)
        };
        File::parse(&**content).is_ok_and(|file| file.symbols().any(is_it))
    };
    let bitcode = || namesakes.iter().position(|it| Kind::of(it) == Kind::Bitcode);
    let index = if namesakes.len() > 1 {
        namesakes.iter().position(defines).or_else(bitcode)
    } else {
        None
    };
    (!namesakes.is_empty()).then(|| namesakes.remove(index.unwrap_or(0)))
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
