//! Reads the objects of a command line, and those members of its archives that they need.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use consthoist_objects::elf::Elf;
use consthoist_objects::{Archive, FileKind};

#[derive(Default)]
pub(crate) struct Loaded {
    pub(crate) objects: Vec<Vec<u8>>,
    /// The name of each object in `--trace` output and in the link map.
    pub(crate) names: Vec<String>,
    /// The lines for `--why-extract`: the referring object, the extracted member and the symbol.
    pub(crate) extractions: String,
}

/// An archive member that has not been extracted yet.
struct Lazy {
    name: String,
    content: Vec<u8>,
    /// The symbols that the archive's index lists for this member.
    symbols: Vec<Vec<u8>>,
}

/// Loads the objects among `paths`, and extracts archive members on demand. As with ld.lld, an
/// archive also resolves references from the objects that follow it.
pub(crate) fn all(paths: &[PathBuf]) -> Result<Loaded> {
    let (mut loaded, mut lazy) = (Loaded::default(), Vec::new());
    for path in paths {
        let content = fs::read(path).with_context(|| format!("cannot open {}", path.display()))?;
        if FileKind::of(&content) == FileKind::Archive {
            let Archive { members, index, .. } = Archive::read(path, |_, _| true)?;
            lazy.extend(members.into_iter().enumerate().map(|(number, member)| Lazy {
                name: format!("{}({})", path.display(), String::from_utf8_lossy(&member.name)),
                content: member.content,
                symbols: index.iter().filter(|it| it.1 == number).map(|it| it.0.clone()).collect(),
            }));
        } else {
            loaded.objects.push(content);
            loaded.names.push(path.display().to_string());
        }
        while let Some((user, member, symbol)) = next_needed(&loaded.objects, &lazy)? {
            let Lazy { name, content, .. } = lazy.remove(member);
            loaded.extractions += &format!("{}\t{name}\t{symbol}\n", loaded.names[user]);
            loaded.objects.push(content);
            loaded.names.push(name);
        }
    }
    Ok(loaded)
}

/// Finds the first undefined symbol that a `lazy` member defines. Returns the indices of the
/// referring object and of the member, and the symbol's name. Weak references extract nothing.
fn next_needed(objects: &[Vec<u8>], lazy: &[Lazy]) -> Result<Option<(usize, usize, String)>> {
    let objects: Vec<_> = objects.iter().map(|it| Elf::parse(it)).collect::<Result<_, _>>()?;
    let globals = || {
        let all = objects
            .iter()
            .enumerate()
            .flat_map(|(index, it)| it.symbols.iter().map(move |it| (index, it)));
        all.filter(|(_, it)| !it.is_local())
    };
    let is_defined = |name: &[u8]| globals().any(|(_, it)| it.name == name && !it.is_undefined());
    Ok(globals().filter(|(_, it)| !it.is_weak() && !is_defined(it.name)).find_map(
        |(user, symbol)| {
            let member =
                lazy.iter().position(|it| it.symbols.iter().any(|it| it == symbol.name))?;
            Some((user, member, String::from_utf8_lossy(symbol.name).into_owned()))
        },
    ))
}
