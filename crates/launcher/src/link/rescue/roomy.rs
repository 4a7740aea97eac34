//! Links a program that overflows as if there were room for it, with everything at the address
//! that the user's script gives it.
//!
//! Under `--noinhibit-exec` both linkers pass over overlaps and failed `ASSERT`s, and GNU ld over
//! full regions too. For those ld.lld needs copies of the scripts. A script may compute addresses
//! from a region's length, so the copy keeps the true length, in a region that holds nothing:
//!
//! ```text
//! FLASH : ORIGIN = 0, LENGTH = 64K
//! end = LENGTH(FLASH);
//!
//! FLASH : ORIGIN = 0, LENGTH = 0xffffffff consthoist_FLASH : ORIGIN = 0, LENGTH = 64K
//! end = LENGTH(consthoist_FLASH);
//! ```

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use crate::link::arguments::joined;
use crate::link::line::{Input, LinkLine};
use crate::link::linker::{self, Family};
use crate::link::script::{self, Role};
use crate::link::{Link, rehearsal};

const LENIENT: [&str; 2] = ["--noinhibit-exec", "--no-fatal-warnings"];

/// A link that has run in `scratch`, and stands for the `strict` one in which these `regions` are
/// full.
pub(super) fn link(strict: Link, family: Family, regions: &[&str], scratch: &Path) -> Result<Link> {
    let folder = tempfile::tempdir_in(scratch)?.keep();
    let mut words = match family {
        Family::Gnu => strict.line.words(),
        Family::Lld(_) => with_roomy_scripts(&strict.line, regions, &folder)?,
    };
    words.extend(LENIENT.map(OsString::from));
    let mut roomy = Link::of(strict.linker.clone(), &words);
    let outcome = roomy.linker.run(&roomy.line, rehearsal::user_arguments(&roomy), &folder);
    outcome.context("with more room")?;
    roomy.image = linker::output_in(&folder, &roomy.line);
    roomy.stands_for = Some(Box::new(strict));
    Ok(roomy)
}

/// The words of `line`, with copies in `folder` for the scripts that limit the `regions`.
///
/// A copy is named as a file on the search path. flip-link then finds it, and can override it with
/// a file of that name in its own folder, as it does the original.
fn with_roomy_scripts(line: &LinkLine, regions: &[&str], folder: &Path) -> Result<Vec<OsString>> {
    let scripts = line.inputs().into_iter().flat_map(|it| &it.script).map(|it| &it.text[..]);
    let mut copier = Copier { regions: Regions::new(regions, scripts), folder, copies: 0 };
    let mut words = vec!["-L".into(), folder.into()];
    for (argument, input) in &line.arguments {
        match (input.as_ref().map(|it| copier.copy(it)).transpose()?.flatten(), &*argument.name) {
            (None, _) => words.extend_from_slice(&argument.words),
            (Some(name), "script") => words.push(joined("-T", name)),
            (Some(name), "default-script") => words.push(joined("--default-script=", name)),
            (Some(name), _) => words.push(folder.join(name).into()),
        }
    }
    Ok(words)
}

struct Copier<'a> {
    regions: Regions<'a>,
    folder: &'a Path,
    copies: usize,
}

impl Copier<'_> {
    /// The file name of a copy of `input`, if it is a script that needs one or includes one that does.
    fn copy(&mut self, input: &Input) -> Result<Option<String>> {
        let Some(script) = &input.script else { return Ok(None) };
        let mut edits = self.regions.edits(&script.text);
        let mut is_needed = !edits.is_empty();
        for word in &script.words {
            let Some(named) = &word.input else { continue };
            if let Some(name) = self.copy(named)? {
                edits.push((word.range.clone(), name.into()));
                is_needed = true;
            } else if word.role == Role::Input
                && !script.text[word.range.clone()].starts_with(b"-l")
            {
                // The linker would look for it beside the copy.
                edits.push((word.range.clone(), script::quoted(&named.path)));
            }
        }
        if !is_needed {
            return Ok(None);
        }
        self.copies += 1;
        let name = format!("consthoist-roomy-{}.ld", self.copies);
        fs::write(self.folder.join(&name), script::edited(&script.text, edits))?;
        Ok(Some(name))
    }
}

/// Maps each name of a full region, which may be an alias, to the region that keeps its length.
struct Regions<'a>(BTreeMap<&'a [u8], String>);

impl<'a> Regions<'a> {
    fn new(names: &[&'a str], scripts: impl Iterator<Item = &'a [u8]>) -> Regions<'a> {
        let mut keepers: BTreeMap<_, _> =
            names.iter().map(|name| (name.as_bytes(), format!("consthoist_{name}"))).collect();
        for text in scripts {
            for window in texts(text, &script::atoms(text)).windows(5) {
                if let [b"REGION_ALIAS", b"(", alias, b",", region] = *window
                    && let Some(keeper) = keepers.get(region)
                {
                    keepers.insert(alias, keeper.clone());
                }
            }
        }
        Regions(keepers)
    }

    fn edits(&self, text: &[u8]) -> Vec<(Range<usize>, Vec<u8>)> {
        let ranges = script::atoms(text);
        let atoms = texts(text, &ranges);
        let edit = |index: usize| {
            let keeper = self.0.get(atoms[index])?;
            if atoms[..index].ends_with(&[b"LENGTH", b"("]) {
                return Some((ranges[index].clone(), keeper.clone().into()));
            }
            let end = ranges[index + 1 + equals_of_length(&atoms[index + 1..])?].end;
            Some((end..end, format!(" 0xffffffff {keeper} : ORIGIN = 0, LENGTH =").into()))
        };
        (0..atoms.len()).filter_map(edit).collect()
    }
}

fn texts<'a>(text: &'a [u8], ranges: &[Range<usize>]) -> Vec<&'a [u8]> {
    ranges.iter().map(|it| script::unquoted(&text[it.clone()])).collect()
}

/// If the `atoms` after a name declare a region, the index of the `=` before its length.
fn equals_of_length(atoms: &[&[u8]]) -> Option<usize> {
    let attributes = match atoms {
        [b"(", ..] => atoms.iter().position(|it| *it == b")")? + 1,
        _ => 0,
    };
    matches!(atoms[attributes..], [b":", b"ORIGIN" | b"org" | b"o", b"=", ..]).then_some(())?;
    let length = atoms.windows(2).position(|it| matches!(it, [b"LENGTH" | b"len" | b"l", b"="]))?;
    Some(length + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_room(text: &str) -> String {
        let regions = Regions::new(&["ROM"], [text.as_bytes()].into_iter());
        String::from_utf8(script::edited(text.as_bytes(), regions.edits(text.as_bytes()))).unwrap()
    }

    #[test]
    fn only_the_full_region_grows_however_it_is_spelled() {
        for start in ["ROM : ORIGIN = 0, LENGTH =", "ROM(rx!w):o=MAX(1,2)+LENGTH(A),/* l = */l="] {
            let (before, after) = ("MEMORY { A : org = 0, len = 1 ", "8K-4 RAM : o = 2, l = 3 }");
            let added = " 0xffffffff consthoist_ROM : ORIGIN = 0, LENGTH =";
            assert_eq!(
                with_room(&[before, start, after].concat()),
                [before, start, added, after].concat()
            );
        }
    }

    #[test]
    fn expressions_see_the_true_length() {
        let text = "REGION_ALIAS(\"TEXT\", ROM) a=ORIGIN(ROM)+LENGTH(ROM)-LENGTH( TEXT )-LENGTH(RAM); .t : {} >ROM :code";
        let expected = text.replace("LENGTH(ROM)", "LENGTH(consthoist_ROM)");
        assert_eq!(with_room(text), expected.replace(" TEXT ", " consthoist_ROM "));
    }
}
