//! Rewrites the user's link line to use our copies of its objects, which we may have edited.
//!
//! Each copy takes its original's position on the line, and an archive stays an archive with the
//! same symbol index. So the linker loads the same members in the same order.
//!
//! ld.lld's LTO is the exception. Which members it extracts, and when, depends on what the bitcode
//! referred to before optimization, and no native object can reproduce that. There the copies go
//! ahead of all other inputs, in the order in which the originals were loaded. The archives stay on
//! the line, with nothing left to supply.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use consthoist_objects::{Archive, FileKind, Member};

use super::arguments::joined;
use super::line::{Input, LinkLine};
use super::linker::Family;
use super::loaded::{Archives, LoadedObject, Origin, canonical_path};
use super::mirror;
use super::reports::{self, Purpose};
use super::substitutes::{self, Substitute, Substitutes};

pub(super) struct LineRewriter<'a> {
    line: &'a LinkLine,
    family: Family,
    archives: &'a Archives,
    /// Whether the link has ld.lld's LTO, so that the copies go first, in load order.
    replaces_bitcode: bool,
    /// The canonical paths of the files that the link line or a script names, except objects that
    /// are named twice.
    named: BTreeSet<PathBuf>,
    /// With GNU ld, each thin archive among the inputs, and the canonical paths of its members. GNU
    /// ld traces such members as if they were separate files.
    thin: Vec<(&'a Path, Archive, Vec<PathBuf>)>,
}

/// The result of writing copies for one link: its arguments, and the names of the copies.
pub(super) struct Copies {
    pub(super) arguments: Vec<OsString>,
    /// What the map will call each object.
    pub(super) names: Vec<Vec<u8>>,
    /// The copies of the objects of GCC's LTO, which the stand-in for lto-wrapper hands to the
    /// linker.
    pub(super) generated: Vec<PathBuf>,
}

impl<'a> LineRewriter<'a> {
    pub(super) fn new(
        line: &'a LinkLine,
        family: Family,
        archives: &'a Archives,
        replaces_bitcode: bool,
    ) -> LineRewriter<'a> {
        let mut inputs = line.inputs();
        let mut thin = Vec::new();
        if family == Family::Gnu {
            inputs.extend(line.named_by_patterns());
            for Input { path, .. } in inputs.iter().filter(|it| Archive::is_thin_file(&it.path)) {
                // A thin archive that holds another archive cannot be read, so its members are
                // never replaced.
                let Ok(archive) = Archive::read(path, |_, _| true) else { continue };
                let files = archive
                    .members
                    .iter()
                    .map(|it| canonical_path(&Archive::path_of_thin_member(path, &it.name)));
                thin.push((&**path, archive.clone(), files.collect::<Vec<_>>()));
            }
        }
        let members = thin.iter().flat_map(|(_, _, files)| files.clone());
        let mut named: BTreeSet<_> =
            inputs.iter().map(|it| canonical_path(&it.path)).chain(members).collect();
        // An object that is named twice is linked twice, and one edited copy cannot suit both
        // places.
        let mut seen = BTreeSet::new();
        let objects = line.inputs().into_iter().filter(|it| it.kind == FileKind::Object);
        for repeated in
            objects.map(|it| canonical_path(&it.path)).filter(|it| !seen.insert(it.clone()))
        {
            named.remove(&repeated);
        }
        LineRewriter { line, family, archives, replaces_bitcode, named, thin }
    }

    /// A rewriter for another `line` that loads the same objects.
    pub(super) fn for_line(&self, line: &'a LinkLine) -> LineRewriter<'a> {
        LineRewriter::new(line, self.family, self.archives, self.replaces_bitcode)
    }

    /// Whether a copy can take the place of this `object`. A linker also finds files in ways that we do not
    /// follow, such as its built-in search path.
    pub(super) fn can_replace(&self, object: &LoadedObject) -> bool {
        self.replaces_bitcode
            || object.origin == Origin::Generated
            || self.named.contains(&canonical_path(&object.path))
    }

    /// Writes copies of the `objects` into `folder`, and of the linker scripts that have to name
    /// them. Returns the link line that uses the copies.
    pub(super) fn write(
        &self,
        objects: &[LoadedObject],
        folder: &Path,
        purpose: Purpose,
    ) -> Result<Copies> {
        let mut copies = Copies { arguments: Vec::new(), names: Vec::new(), generated: Vec::new() };
        let mut files = BTreeMap::new();
        let paths = match self.replaces_bitcode {
            true => write_in_order(objects, folder, &mut copies.arguments)?,
            false => self.write_in_place(objects, folder, &mut files)?,
        };
        let substitutes = Substitutes {
            folder,
            files,
            drops_objects: self.replaces_bitcode,
            loads_patterns: self.family == Family::Gnu,
            thin_archives: self.thin.iter().map(|(path, ..)| *path).collect(),
            mismatched: substitutes::mismatched_patterns(self.line, objects, &paths),
        };
        for (object, path) in objects.iter().zip(paths) {
            copies.names.push(object.name_at(&path));
            copies.generated.extend(
                (object.origin == Origin::Generated && !self.replaces_bitcode).then_some(path),
            );
        }

        for (argument, input) in self.line.arguments.iter().filter(|(it, _)| purpose.needs(it)) {
            let words = &mut copies.arguments;
            match input.as_ref().map(|input| substitutes.of(input)).transpose()? {
                _ if argument.name == "whole-archive" && self.replaces_bitcode => {}
                _ if argument.name == "Map" && reports::map_file(self.line).is_some() => {
                    words.push(reports::map(folder))
                }
                None | Some(Substitute::Itself) => words.extend_from_slice(&argument.words),
                Some(Substitute::Nothing) => {}
                Some(Substitute::File(file)) if argument.is_one_of(&["", "library"]) => {
                    words.push(file.into())
                }
                // A wrapper that reads the scripts, as flip-link does, knows only this spelling.
                Some(Substitute::File(file)) if argument.name == "script" => {
                    words.push(joined("-T", file))
                }
                Some(Substitute::File(file)) => {
                    words.push(joined(&format!("--{}=", argument.name), file))
                }
            }
        }
        copies.arguments.extend((purpose != Purpose::Deliver).then(|| reports::map(folder)));
        Ok(copies)
    }

    /// Writes a copy of each replaceable file or archive, to take its original's position on the
    /// line. Returns the path to link for each object, and maps each original to its copy in
    /// `files`.
    fn write_in_place(
        &self,
        objects: &[LoadedObject],
        folder: &Path,
        files: &mut BTreeMap<PathBuf, PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let mut by_file: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
        for (index, object) in objects.iter().enumerate().filter(|(_, it)| self.can_replace(it)) {
            by_file.entry(canonical_path(&object.path)).or_default().push(index);
        }
        let mut paths: Vec<_> = objects.iter().map(|it| it.path.clone()).collect();
        for (file, indices) in by_file {
            let first = &objects[indices[0]];
            let copy = match first.origin {
                Origin::File => mirror::write(folder, &first.path, &first.content)?,
                // The map should show the object as one of GCC's temporary files, and not as a file
                // in the rehearsal's folder.
                Origin::Generated => mirror::write(
                    folder,
                    &env::temp_dir().join(first.path.file_name().unwrap_or_default()),
                    &first.content,
                )?,
                Origin::Member { .. } => {
                    let mut archive =
                        Archive { is_thin: false, ..self.archives[&first.path].clone() };
                    for object in indices.iter().map(|&index| &objects[index]) {
                        if let Origin::Member { index, .. } = object.origin {
                            archive.members[index].content = object.content.to_vec();
                        }
                    }
                    mirror::write(folder, &first.path, &archive.to_bytes())?
                }
            };
            indices.iter().for_each(|&index| paths[index] = copy.clone());
            files.insert(file, copy);
        }
        for (path, archive, originals) in &self.thin {
            let mut archive = archive.clone();
            for (member, original) in archive.members.iter_mut().zip(originals) {
                member.name =
                    files.get(original).unwrap_or(original).as_os_str().as_encoded_bytes().to_vec();
            }
            files.insert(canonical_path(path), mirror::write(folder, path, &archive.to_bytes())?);
        }
        Ok(paths)
    }
}

/// Writes copies of the `objects` and adds them to `arguments` in load order, with consecutive
/// members of one archive in a new archive. Returns the path of each object's file or archive.
fn write_in_order(
    objects: &[LoadedObject],
    folder: &Path,
    arguments: &mut Vec<OsString>,
) -> Result<Vec<PathBuf>> {
    let member = |object: &LoadedObject| match &object.origin {
        Origin::Member { name, .. } => {
            Some(Member { name: name.clone(), content: object.content.to_vec() })
        }
        _ => None,
    };
    let mut paths = Vec::new();
    arguments.push("--whole-archive".into());
    for run in
        objects.chunk_by(|a, b| matches!(a.origin, Origin::Member { .. }) && a.path == b.path)
    {
        let members: Vec<_> = run.iter().filter_map(member).collect();
        let archive =
            (!members.is_empty()).then(|| Archive { members, ..Archive::default() }.to_bytes());
        let copy =
            mirror::write(folder, &run[0].path, archive.as_deref().unwrap_or(&run[0].content))?;
        paths.extend(run.iter().map(|_| copy.clone()));
        arguments.push(copy.into());
    }
    arguments.push("--no-whole-archive".into());
    Ok(paths)
}
