//! What stands for each input of the user's command once its objects are copies. A script that names
//! an object, or picks sections by the paths of files, gets a copy of its own that names ours.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::{Archive, FileKind};

use super::line::{Input, Line, Script, Word};
use super::loaded::{LoadedObject, Origin, identity};
use super::mirror;
use super::script::{self, Role};

/// The patterns in scripts that match the path of one of the `objects` but not that of its copy, or the reverse.
pub(super) fn misled_patterns<'a>(
    line: &'a Line,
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

/// What stands for an input on the route.
pub(super) enum Substitute {
    Itself,
    Nothing,
    File(PathBuf),
}

pub(super) struct Substitutes<'a> {
    /// Where the copies of scripts go.
    pub(super) folder: &'a Path,
    /// The copy of each object or archive, by its identity.
    pub(super) files: BTreeMap<PathBuf, PathBuf>,
    /// Whether objects and bitcode leave their places, since their copies come first.
    pub(super) drops_objects: bool,
    /// Whether the linker takes a pattern without wildcards for the name of an input, as GNU ld does.
    pub(super) loads_patterns: bool,
    /// Those whose copies are thin too.
    pub(super) thin_archives: Vec<&'a Path>,
    /// See [`misled_patterns`].
    pub(super) misled: BTreeSet<&'a [u8]>,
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
                self.files.get(&identity(&input.path)).cloned()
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

    /// `None` if the script serves as it is.
    fn rewrite(&self, script: &Script) -> Result<Option<Vec<u8>>> {
        let (mut text, mut end, mut is_needed) = (Vec::new(), 0, false);
        for Word { range, role, input } in &script.words {
            let word = &script.text[range.clone()];
            let input =
                input.as_ref().filter(|_| *role != Role::FilePattern || self.loads_patterns);
            let substitute = input.map(|it| self.of(it)).transpose()?;
            let is_thin = self.names_thin_archive(word);
            let is_misled = *role == Role::FilePattern && (is_thin || self.misled.contains(word));
            is_needed |= is_misled || !matches!(substitute, None | Some(Substitute::Itself));
            let new = match (substitute, input) {
                // A list of inputs must not be empty.
                (Some(Substitute::Nothing), _) => quoted(&mirror::write(
                    self.folder,
                    "empty.a".as_ref(),
                    &Archive::default().to_bytes(),
                )?),
                (Some(Substitute::File(file)), _) => quoted(&file),
                // The linker looks for it beside the script, which has moved.
                (_, Some(input)) if !word.starts_with(b"-l") && *role != Role::FilePattern => {
                    quoted(&input.path)
                }
                _ if is_misled && is_thin => script::with_prefix_on_both(mirror::ANY_PREFIX, word),
                _ if is_misled => script::with_prefix(mirror::ANY_PREFIX, word),
                _ => continue,
            };
            text.extend([&script.text[end..range.start], &new].concat());
            end = range.end;
        }
        text.extend(&script.text[end..]);
        Ok(is_needed.then_some(text))
    }
}

fn quoted(file: &Path) -> Vec<u8> {
    [b"\"", file.as_os_str().as_encoded_bytes(), b"\""].concat()
}
