//! The native object files that a link has loaded, in their order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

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
    let mut reasons = reasons(extractions);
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

/// The symbols for which members of each name were taken, last first.
fn reasons(extractions: &[u8]) -> BTreeMap<Loaded<'_>, Vec<&[u8]>> {
    let mut reasons: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in extractions.lines().rev() {
        if let [_, member, symbol] = line.splitn_str(3, "\t").collect::<Vec<_>>()[..] {
            file_and_member(member)
                .into_iter()
                .for_each(|it| reasons.entry(it).or_default().push(symbol));
        }
    }
    reasons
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
