//! The user's link again, from native objects that we may have changed.
//!
//! Which members a linker takes from an archive, and in which order, depends on what the bitcode
//! referred to before it was optimized. So the route names each object that the user's link loaded, in
//! that order and ahead of all else. The archives stay on the line, with nothing left to supply.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::{Argument, joined};
use super::contents::{self, Kind};
use super::line::{Input, Line, Script, Word};
use super::mirror;
use super::natives::Native;
use super::script::{self, Role};

/// The arguments that link copies of the `natives` in the place of all objects and bitcode. The copies
/// and scripts go into `folder`. Only the options that are `wanted` stay.
pub(super) fn arguments(
    line: &Line,
    natives: &[Native],
    folder: &Path,
    is_wanted: impl Fn(&Argument) -> bool,
) -> Result<Vec<OsString>> {
    let mut words = vec!["--whole-archive".into()];
    for run in natives.chunk_by(|a, b| a.member.is_some() && a.path == b.path) {
        let members = run.iter().filter_map(|it| Some((it.member.as_deref()?, &*it.content)));
        let archive = run[0].member.is_some().then(|| contents::archive_of(members));
        words.push(
            mirror::write(folder, &run[0].path, archive.as_deref().unwrap_or(&run[0].content))?
                .into(),
        );
    }
    words.push("--no-whole-archive".into());

    let scripts = Scripts { misled: misled_patterns(line, natives, folder), folder };
    for (argument, input) in
        line.arguments.iter().filter(|(it, _)| is_wanted(it) && it.name != "whole-archive")
    {
        match input.as_ref().map(|input| scripts.substitute(input)).transpose()? {
            None | Some(Substitute::Itself) => words.extend_from_slice(&argument.words),
            Some(Substitute::Nothing) => {}
            Some(Substitute::File(file)) if argument.is_one_of(&["", "library"]) => {
                words.push(file.into())
            }
            Some(Substitute::File(file)) => {
                words.push(joined(&format!("--{}=", argument.name), file))
            }
        }
    }
    Ok(words)
}

/// The patterns in scripts that match the path of some file but not that of its copy, or the reverse.
fn misled_patterns<'a>(line: &'a Line, natives: &[Native], folder: &Path) -> BTreeSet<&'a [u8]> {
    let names = |native: &Native, path: &Path| {
        let path = path.display().to_string();
        match &native.member {
            Some(member) => vec![
                format!("{path}:{}", String::from_utf8_lossy(member)),
                format!("{path}:"),
                path,
            ],
            None => vec![format!(":{path}"), path],
        }
    };
    let both = |it: &Native| {
        names(it, &it.path).into_iter().zip(names(it, &mirror::path_in(folder, 0, &it.path)))
    };
    let pairs: BTreeSet<_> = natives.iter().flat_map(both).collect();
    let mut patterns: BTreeSet<_> = line.script_words(Role::FilePattern).collect();
    patterns.retain(|word| {
        script::pattern(word)
            .is_some_and(|it| pairs.iter().any(|(old, new)| it.matches(old) != it.matches(new)))
    });
    patterns
}

/// What stands for an input on the route.
enum Substitute {
    Itself,
    Nothing,
    File(PathBuf),
}

struct Scripts<'a> {
    misled: BTreeSet<&'a [u8]>,
    folder: &'a Path,
}

impl Scripts<'_> {
    fn substitute(&self, input: &Input) -> Result<Substitute> {
        Ok(match (input.kind, &input.script) {
            (_, Some(script)) => match self.rewrite(script)? {
                Some(text) => Substitute::File(mirror::write(self.folder, &input.path, &text)?),
                None => Substitute::Itself,
            },
            (Kind::Object | Kind::Bitcode, _) => Substitute::Nothing,
            _ => Substitute::Itself,
        })
    }

    /// `None` if the script serves as it is.
    fn rewrite(&self, script: &Script) -> Result<Option<Vec<u8>>> {
        let (mut text, mut end, mut is_needed) = (Vec::new(), 0, false);
        for Word { range, role, input } in &script.words {
            let word = &script.text[range.clone()];
            let substitute = input.as_ref().map(|it| self.substitute(it)).transpose()?;
            let is_misled = *role == Role::FilePattern && self.misled.contains(word);
            is_needed |= is_misled || !matches!(substitute, None | Some(Substitute::Itself));
            let new = match (substitute, input) {
                // A list of inputs must not be empty.
                (Some(Substitute::Nothing), _) => quoted(&mirror::write(
                    self.folder,
                    "empty.a".as_ref(),
                    &contents::archive_of([]),
                )?),
                (Some(Substitute::File(file)), _) => quoted(&file),
                // The linker looks for it beside the script, which has moved.
                (_, Some(input)) if !word.starts_with(b"-l") => quoted(&input.path),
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
