//! Decides what replaces each input on the link line once the objects are copies. A linker script
//! that names an object, or selects sections by file path, is itself copied and edited to refer to
//! our copies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::{Archive, FileKind};

use super::line::{Input, LinkLine, Script, ScriptWord};
use super::loaded::{LoadedObject, Origin, canonical_path};
use super::mirror;
use super::script::{self, Role, quoted};

/// The patterns in scripts that match the path of one of the `objects` but not that of its copy, or the reverse.
pub(super) fn mismatched_patterns<'a>(
    line: &'a LinkLine,
    objects: &[LoadedObject],
    copies: &[PathBuf],
) -> BTreeSet<&'a [u8]> {
    let names = |object: &LoadedObject, path: &Path| {
        let path = path.display().to_string();
        match &object.origin {
            Origin::Member { name, .. } => {
                vec![format!("{path}:{}", String::from_utf8_lossy(name)), format!("{path}:"), path]
            }
            _ => vec![format!(":{path}"), path],
        }
    };
    let both = |(it, copy): (&LoadedObject, &PathBuf)| {
        names(it, &it.path).into_iter().zip(names(it, copy))
    };
    let pairs: BTreeSet<_> = objects.iter().zip(copies).flat_map(both).collect();
    let mut patterns: BTreeSet<_> = line.script_words(Role::FilePattern).collect();
    patterns.retain(|word| {
        script::pattern(word)
            .is_some_and(|it| pairs.iter().any(|(old, new)| it.matches(old) != it.matches(new)))
    });
    patterns
}

/// What replaces one input on the rewritten link line.
pub(super) enum Substitute {
    Itself,
    Nothing,
    File(PathBuf),
}

pub(super) struct Substitutes<'a> {
    /// Where the copies of scripts go.
    pub(super) folder: &'a Path,
    /// The copy of each object or archive, by the canonical path of its original.
    pub(super) files: BTreeMap<PathBuf, PathBuf>,
    /// Whether objects and bitcode are removed from their positions, since their copies come first
    /// on the line.
    pub(super) drops_objects: bool,
    /// Whether the linker takes a pattern without wildcards for the name of an input, as GNU ld does.
    pub(super) loads_patterns: bool,
    /// The thin archives whose copies are thin too.
    pub(super) thin_archives: Vec<&'a Path>,
    /// See [`mismatched_patterns`].
    pub(super) mismatched: BTreeSet<&'a [u8]>,
}

impl Substitutes<'_> {
    pub(super) fn of(&self, input: &Input) -> Result<Substitute> {
        let file = match (input.kind, &input.script) {
            (_, Some(script)) => self
                .rewrite(script)?
                .map(|text| mirror::write(self.folder, &input.path, &text))
                .transpose()?,
            (FileKind::Object | FileKind::Bitcode, _) if self.drops_objects => {
                return Ok(Substitute::Nothing);
            }
            (FileKind::Object | FileKind::Archive, _) => {
                self.files.get(&canonical_path(&input.path)).cloned()
            }
            _ => None,
        };
        Ok(file.map_or(Substitute::Itself, Substitute::File))
    }

    /// Whether a script's `word` is a pattern `ARCHIVE:MEMBER` for a thin archive, whose copy lists the
    /// copies of its members.
    fn names_thin_archive(&self, word: &[u8]) -> bool {
        let archive =
            script::unquoted(word).split_once_str(":").and_then(|it| script::pattern(it.0));
        archive.is_some_and(|it| self.thin_archives.iter().any(|path| it.matches_path(path)))
    }

    /// The script's text with its file names and patterns adapted to the copies. `None` if it needs
    /// no change.
    fn rewrite(&self, script: &Script) -> Result<Option<Vec<u8>>> {
        let (mut edits, mut is_needed) = (Vec::new(), false);
        for ScriptWord { range, role, input } in &script.words {
            let word = &script.text[range.clone()];
            let input =
                input.as_ref().filter(|_| *role != Role::FilePattern || self.loads_patterns);
            let substitute = input.map(|it| self.of(it)).transpose()?;
            let is_thin = self.names_thin_archive(word);
            let needs_prefix =
                *role == Role::FilePattern && (is_thin || self.mismatched.contains(word));
            is_needed |= needs_prefix || !matches!(substitute, None | Some(Substitute::Itself));
            let new = match (substitute, input) {
                // `INPUT` and `GROUP` must not be empty, so name an empty archive instead.
                (Some(Substitute::Nothing), _) => quoted(&mirror::write(
                    self.folder,
                    "empty.a".as_ref(),
                    &Archive::default().to_bytes(),
                )?),
                (Some(Substitute::File(file)), _) => quoted(&file),
                // The linker looks for an input beside the script, and the script's copy is
                // elsewhere. An `INCLUDE` keeps its name, by which a wrapper may supply another file.
                (_, Some(input)) if !word.starts_with(b"-l") && *role == Role::Input => {
                    quoted(&input.path)
                }
                _ if needs_prefix && is_thin => {
                    script::with_prefix_on_both(mirror::ANY_PREFIX, word)
                }
                _ if needs_prefix => script::with_prefix(mirror::ANY_PREFIX, word),
                _ => continue,
            };
            edits.push((range.clone(), new));
        }
        Ok(is_needed.then(|| script::edited(&script.text, edits)))
    }
}
