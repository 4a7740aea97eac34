//! The native object files that a link has loaded, in their order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use object::{File, Object, ObjectSymbol};

use super::contents::{self, Kind, Member};
use super::line::Line;

#[derive(Clone)]
pub(super) struct Native {
    /// Of the file or its archive, as the linker spells it.
    pub(super) path: PathBuf,
    pub(super) member: Option<Vec<u8>>,
    pub(super) content: Vec<u8>,
}

/// A file in a trace, and the member if it is an archive.
type Loaded<'a> = (&'a Path, Option<&'a [u8]>);

/// The contents of an archive's members of one name.
type Namesakes = Vec<Vec<u8>>;

/// Reads what `--trace` and `--why-extract` have reported.
pub(super) fn read(line: &Line, trace: &[u8], extractions: &[u8]) -> Result<Vec<Native>> {
    let raw: BTreeSet<_> =
        line.inputs().into_iter().filter(|it| it.kind == Kind::Other).map(|it| &*it.path).collect();
    let loaded: Vec<_> =
        trace.lines().filter_map(file_and_member).filter(|(path, _)| !raw.contains(path)).collect();
    let mut members = members(&loaded)?;
    let mut reasons = reasons(extractions);
    let mut natives = Vec::new();
    for (path, member) in loaded {
        let content = match member {
            Some(name) => {
                let reason = reasons.get_mut(&(path, member)).and_then(Vec::pop);
                let namesakes = members.get_mut(&(path, name.to_vec()));
                namesakes
                    .and_then(|it| take(it, reason))
                    .with_context(|| format!("{} has changed", path.display()))?
            }
            None => fs::read(path)?,
        };
        if Kind::of(&content) == Kind::Object {
            natives.push(Native { path: path.to_owned(), member: member.map(Vec::from), content });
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

/// An archive may have several members of one name. The one that was loaded defines `symbol`.
fn take(namesakes: &mut Namesakes, symbol: Option<&[u8]>) -> Option<Vec<u8>> {
    let defines = |content: &Vec<u8>| {
        let is_it = |it: object::Symbol<'_, '_>| {
            it.is_global() && !it.is_undefined() && it.name_bytes().ok() == symbol
        };
        File::parse(&**content).is_ok_and(|file| file.symbols().any(is_it))
    };
    let index = match symbol {
        Some(_) if namesakes.len() > 1 => namesakes
            .iter()
            .position(defines)
            .or_else(|| namesakes.iter().position(|it| Kind::of(it) == Kind::Bitcode))?,
        _ => 0,
    };
    (index < namesakes.len()).then(|| namesakes.remove(index))
}

/// `None` for a line that some other option has printed.
fn file_and_member(line: &[u8]) -> Option<Loaded<'_>> {
    fn file(name: &[u8]) -> Option<&Path> {
        name.to_path().ok().filter(|file| file.is_file())
    }
    file(line).map(|file| (file, None)).or_else(|| {
        let line = line.strip_suffix(b")")?;
        line.find_iter("(").find_map(|at| Some((file(&line[..at])?, Some(&line[at + 1..]))))
    })
}
