//! Links another object in the place of the one that LTO made, and proves that nothing else differs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::{File, Object, ObjectSymbol};

use super::arguments::{Argument, joined};
use super::linker::Image;
use super::natives::Native;
use super::prevail::{self, Names};
use super::rehearsal::{self, Rehearsal};
use super::{Link, reports, route};
use crate::{binary, process};

/// The first version of ld.lld to name LTO's object after the output.
const NAMES_OBJECT: u32 = 18;
/// The sections whose entries come in the order in which the linker first met their symbols.
const IN_ORDER_OF_SYMBOLS: [&str; 4] = [".dynsym", ".got", ".got.plt", ".toc"];

pub(super) struct Relink<'a> {
    link: &'a Link,
    scratch: &'a Path,
    natives: Vec<Native>,
    /// The signatures of their comdat groups.
    groups: Names,
    weak_references: Names,
    /// What the linker calls the object that LTO made.
    object_path: PathBuf,
    /// Options that tell the linker what it knew from the bitcode.
    reminders: Vec<OsString>,
}

impl<'a> Relink<'a> {
    /// `object` is what LTO made in the `rehearsal`, by this `version` of the linker.
    pub(super) fn new(
        link: &'a Link,
        rehearsal: &Rehearsal,
        object: &[u8],
        version: u32,
        scratch: &'a Path,
    ) -> Result<Relink<'a>> {
        let (mut natives, mut groups) = (rehearsal.natives.clone(), Names::new());
        let lost = prevail::of_bitcode(&rehearsal.resolutions()?);
        let weak_references = real_names_of_weak(link, object)?;
        for native in &mut natives {
            prevail::weaken(&mut native.content, &weak_references)?;
            groups.extend(prevail::give_up(&mut native.content, &lost)?);
        }
        let mut object_path = OsString::from("lto.tmp");
        if version >= NAMES_OBJECT {
            object_path = [link.line.output.as_os_str(), ".lto.o".as_ref()].into_iter().collect();
        }
        let mut reminders = order_of_symbols(&rehearsal.image)?;
        if link.line.has("exclude-libs") {
            let script = scratch.join("excluded");
            fs::write(&script, hiding_script(object, &rehearsal.image.bytes)?)?;
            reminders.push(joined("--version-script=", script));
        }
        Ok(Relink {
            link,
            scratch,
            natives,
            groups,
            weak_references,
            object_path: object_path.into(),
            reminders,
        })
    }

    /// Links `object`, which is the plain one, and fails unless that gives the `plain` image.
    pub(super) fn reproduce(&self, object: &[u8], plain: &Image) -> Result<Image> {
        let again = self.rehearse(object)?;
        let mut outcome = is_the_same(&again, plain);
        // Hidden symbols have entries too, and an image does not show in which order they were met.
        let order: Vec<_> = self
            .reminders
            .iter()
            .filter(|it| it.as_encoded_bytes().starts_with(b"-y"))
            .cloned()
            .collect();
        if outcome.is_err() && !order.is_empty() {
            let (folder, words) =
                (tempfile::tempdir_in(self.scratch)?, rehearsal::own_words(self.link));
            outcome = is_the_same(
                &again,
                &self.link.linker.link(&self.link.line, [words, order].concat(), folder.path())?,
            );
        }
        outcome.map(|()| again).context("the link cannot be repeated from LTO's object")
    }

    pub(super) fn rehearse(&self, object: &[u8]) -> Result<Image> {
        let folder = tempfile::tempdir_in(self.scratch)?;
        let words = self.arguments(object, folder.path(), reports::is_for_rehearsal)?;
        self.link.linker.link(&self.link.line, words, folder.path())
    }

    /// Replaces the user's output and the reports on it, once it has proved to be the `rehearsed` image.
    pub(super) fn deliver(
        &self,
        object: &[u8],
        rehearsed: &Image,
        stdout: &mut Vec<u8>,
    ) -> Result<()> {
        let (line, folder) = (&self.link.line, tempfile::tempdir_in(self.scratch)?);
        let mut words = self.arguments(object, folder.path(), reports::is_for_delivery)?;
        words.extend(reports::map(line, folder.path()));
        let image = self.link.linker.link(line, words, folder.path())?;
        ensure!(
            binary::loads_the_same(&image.bytes, &rehearsed.bytes)?,
            "the link gives another image when it is repeated"
        );
        process::write(&line.output, &image.bytes)?;
        if let Some(file) = line.value("lto-obj-path").filter(|it| it.is_file()) {
            process::write(file, object)?;
        }
        reports::deliver(line, folder.path(), self.scratch, &image.stdout, stdout)
    }

    fn arguments(
        &self,
        object: &[u8],
        folder: &Path,
        is_wanted: fn(&Argument) -> bool,
    ) -> Result<Vec<OsString>> {
        let mut generated =
            Native { path: self.object_path.clone(), member: None, content: object.to_vec() };
        prevail::keep_groups(&mut generated.content, &self.groups)?;
        prevail::weaken(&mut generated.content, &self.weak_references)?;
        let natives: Vec<_> = self.natives.iter().chain([&generated]).collect();
        Ok([
            route::arguments(&self.link.line, &natives, folder, is_wanted)?,
            self.reminders.clone(),
        ]
        .concat())
    }
}

fn is_the_same(image: &Image, plain: &Image) -> Result<()> {
    image.layout.has_symbols_of(&plain.layout)?;
    ensure!(binary::loads_the_same(&image.bytes, &plain.bytes)?, "other bytes would be loaded");
    Ok(())
}

/// The `__real_` names of the wrapped functions that are weak in LTO's `object`.
fn real_names_of_weak(link: &Link, object: &[u8]) -> Result<Names> {
    let file = File::parse(object)?;
    let wrapped = link.line.options(&["wrap"]).filter_map(|it| it.value.as_ref()?.to_str());
    let is_weak = |name: &&str| {
        file.symbol_by_name(name).is_some_and(|it| it.is_weak() && !it.is_undefined())
    };
    Ok(wrapped.filter(is_weak).map(|name| format!("__real_{name}").into()).collect())
}

/// A linker meets the symbols that it is asked to trace before all others.
fn order_of_symbols(plain: &Image) -> Result<Vec<OsString>> {
    if !IN_ORDER_OF_SYMBOLS.iter().any(|name| plain.layout.sections.contains_key(name.as_bytes())) {
        return Ok(Vec::new());
    }
    let file = File::parse(&*plain.bytes)?;
    let (global, local): (Vec<_>, Vec<_>) = file.symbols().partition(|it| it.is_global());
    let names =
        global.iter().chain(&local).filter_map(|it| it.name().ok().filter(|it| !it.is_empty()));
    Ok(names.map(|name| joined("-y", name)).collect())
}

/// A version script that hides what the plain `image` hides of the `object`. The linker no longer knows
/// which of its symbols came from an archive.
fn hiding_script(object: &[u8], image: &[u8]) -> Result<String> {
    fn defined<'a>(file: &File<'a>, is_global: bool) -> BTreeSet<&'a str> {
        let symbols = file.symbols().filter(|it| it.is_global() == is_global && !it.is_undefined());
        symbols.filter_map(|it| it.name().ok()).collect()
    }
    let (object, image) = (File::parse(object)?, File::parse(image)?);
    let hidden = &defined(&object, true) - &defined(&image, true);
    Ok(format!(
        "{{ local: {} }};",
        hidden.iter().map(|name| format!("\"{name}\"; ")).collect::<String>()
    ))
}
