//! Compares two images by what llvm-readelf prints of them. It knows the names that the generator gives.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::memory::Memory;
use crate::tool::Tool;

/// The output sections in which the order of all symbols is the program's business.
const ORDERED: [&str; 3] = ["boot", "table", "ramcode"];

struct Symbol {
    address: u64,
    /// Its type, binding and visibility.
    traits: String,
    section: String,
}

struct Image {
    sizes: BTreeMap<String, u64>,
    /// By their table and name.
    symbols: BTreeMap<(String, String), Symbol>,
}

/// Fails unless `ours` is smaller than `plain`, and has the same things in the same places.
pub(super) fn compare(plain: &Path, ours: &Path) -> Result<()> {
    Memory::of(ours)?.saving(Memory::of(plain)?)?;
    let (plain, ours) = (Image::read(plain)?, Image::read(ours)?);
    ensure!(ours.sizes.get("ramcode") <= plain.sizes.get("ramcode"), "more code runs from RAM");
    for key in plain.symbols.keys().chain(ours.symbols.keys()) {
        let [old, new] =
            [&plain, &ours].map(|it| it.symbols.get(key).map(|it| (&it.traits, &it.section)));
        ensure!(old == new, "{key:?} was {old:?} and is {new:?}");
    }
    for (first, a) in &plain.symbols {
        let is_mark = first.1.starts_with("mark_") || first.1.starts_with("__st");
        for (second, b) in &plain.symbols {
            let is_ordered = ORDERED.contains(&&*a.section) && a.section == b.section;
            let is_bound = is_ordered
                || is_mark && !second.1.starts_with("mark_") && !second.1.starts_with("__st");
            let is_kept = (a.address <= b.address)
                == (ours.symbols[first].address <= ours.symbols[second].address);
            ensure!(is_kept || !is_bound, "{second:?} has passed {first:?}");
        }
    }
    Ok(())
}

impl Image {
    fn read(file: &Path) -> Result<Image> {
        let text =
            Tool::new("llvm-readelf-22").flags("--sections --symbols --wide").arg(file).text()?;
        let mut image = Image { sizes: BTreeMap::new(), symbols: BTreeMap::new() };
        let (mut sections, mut table) = (BTreeMap::new(), "");
        let hex = |digits: &str| u64::from_str_radix(digits, 16);
        for line in text.lines() {
            let words: Vec<_> = line.split([' ', '[', ']']).filter(|it| !it.is_empty()).collect();
            match words[..] {
                ["Symbol", "table", name, ..] => table = name,
                [index, name, _, _, _, size, ..] if table.is_empty() && hex(size).is_ok() => {
                    sections.insert(index, name);
                    image.sizes.insert(name.to_owned(), hex(size)?);
                }
                [_, address, _, kind, binding, visibility, index, name]
                    if is_of_source(kind, name) =>
                {
                    let section = sections.get(index).copied().unwrap_or(index).to_owned();
                    let address =
                        hex(address).with_context(|| line.to_owned())? & !u64::from(kind == "FUNC");
                    let symbol = Symbol {
                        address,
                        traits: format!("{kind} {binding} {visibility}"),
                        section,
                    };
                    image.symbols.insert((table.to_owned(), name.to_owned()), symbol);
                }
                _ => {}
            }
        }
        ensure!(image.symbols.keys().any(|(_, name)| name == "run"), "llvm-readelf shows no `run`");
        Ok(image)
    }
}

/// The compiler names the others, and may make more or fewer.
fn is_of_source(kind: &str, name: &str) -> bool {
    ["FUNC", "OBJECT", "NOTYPE"].contains(&kind)
        && !["$", ".L", "OUTLINED_", "__Thumb"].iter().any(|it| name.starts_with(it))
}
