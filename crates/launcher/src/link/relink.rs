//! Links other objects in the place of those that the user's link loaded or made.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use consthoist_objects::loads_the_same;
use object::{File, Object, ObjectSymbol, SymbolKind};

use super::arguments::{Argument, joined};
use super::linker::{Family, Image};
use super::natives::Native;
use super::prevail::{self, Names};
use super::rehearsal::{self, Rehearsal};
use super::{Link, reports, route};
use crate::process;

/// The first version of ld.lld to name LTO's object after the output.
const NAMES_OBJECT: u32 = 18;
/// The sections whose entries come in the order in which the linker first met their symbols.
const IN_ORDER_OF_SYMBOLS: [&str; 4] = [".dynsym", ".got", ".got.plt", ".toc"];

/// All the objects of a link, and what they give.
pub(super) struct Linked {
    pub(super) natives: Vec<Native>,
    pub(super) image: Image,
}

pub(super) struct Relink<'a> {
    pub(super) link: &'a Link,
    scratch: &'a Path,
    natives: Vec<Native>,
    /// The signatures of their comdat groups.
    groups: Names,
    weak_references: Names,
    /// What the linker calls the object that LTO made.
    object_path: PathBuf,
    /// Options that tell the linker what it knew in the user's link.
    reminders: Vec<OsString>,
}

impl<'a> Relink<'a> {
    pub(super) fn new(
        link: &'a Link,
        rehearsal: &Rehearsal,
        family: Family,
        scratch: &'a Path,
    ) -> Result<Relink<'a>> {
        let Rehearsal { image, natives, generated, .. } = rehearsal;
        let mut relink = Relink {
            link,
            scratch,
            natives: natives.clone(),
            groups: Names::new(),
            weak_references: Names::new(),
            object_path: "lto.tmp".into(),
            reminders: if family == Family::Gnu { Vec::new() } else { order_of_symbols(image)? },
        };
        if generated.is_empty() {
            return Ok(relink);
        }

        if matches!(family, Family::Lld(NAMES_OBJECT..)) {
            relink.object_path = link.line.output.clone();
            relink.object_path.as_mut_os_string().push(".lto.o");
        }
        let generated =
            generated.iter().map(|it| File::parse(&**it)).collect::<Result<Vec<_>, _>>()?;
        let lost = prevail::of_bitcode(&rehearsal.resolutions());
        relink.weak_references = real_names_of_weak(link, &generated);
        for native in &mut relink.natives {
            prevail::weaken(&mut native.content, &relink.weak_references)?;
            relink.groups.extend(prevail::give_up(&mut native.content, &lost)?);
        }
        if link.line.has("exclude-libs") {
            let script = scratch.join("excluded");
            fs::write(&script, hiding_script(&generated, &File::parse(&*image.bytes)?))?;
            relink.reminders.push(joined("--version-script=", script));
        }
        Ok(relink)
    }

    /// All objects of the link, with these in the place of its bitcode.
    pub(super) fn objects(&self, generated: &[impl AsRef<[u8]>]) -> Result<Vec<Native>> {
        // A member that LTO's code calls comes just before the first object that does.
        let (mut natives, mut late): (Vec<_>, Vec<_>) =
            self.natives.iter().cloned().partition(|it| it.called_by_lto.is_none());
        for (index, object) in generated.iter().enumerate() {
            let file = File::parse(object.as_ref())?;
            let is_called = |it: &mut Native| {
                it.called_by_lto
                    .as_ref()
                    .is_some_and(|name| file.symbol_by_name_bytes(name).is_some())
            };
            natives.extend(late.extract_if(.., |it| index + 1 == generated.len() || is_called(it)));

            let mut content = object.as_ref().to_vec().into();
            prevail::keep_groups(&mut content, &self.groups)?;
            prevail::weaken(&mut content, &self.weak_references)?;
            natives.push(Native {
                path: self.object_path.clone(),
                member: None,
                content,
                called_by_lto: None,
            });
        }
        Ok(natives)
    }

    /// Links the `natives`, which are the plain ones, and fails unless that gives the `plain` image.
    pub(super) fn reproduce(&self, natives: &[Native], plain: &Image) -> Result<Image> {
        let again = self.run(natives, reports::is_for_rehearsal)?;
        let mut outcome = is_the_same(&again, plain);
        // Hidden symbols have entries too, and an image does not show in which order they were met.
        let order = self.reminders.iter().filter(|it| it.as_encoded_bytes().starts_with(b"-y"));
        if outcome.is_err() && order.clone().next().is_some() {
            let words = rehearsal::own_words(self.link).into_iter().chain(order.cloned()).collect();
            let folder = tempfile::tempdir_in(self.scratch)?;
            outcome = is_the_same(&again, &self.link.linker.link(&self.link.line, words, folder)?);
        }
        outcome.map(|()| again).context("the link cannot be repeated from its objects")
    }

    /// Links a candidate for the user's output, with the reports on it. It keeps its symbols.
    pub(super) fn link(&self, natives: Vec<Native>) -> Result<Linked> {
        let image =
            self.run(&natives, |it| reports::is_for_delivery(it) && !reports::strips(it))?;
        Ok(Linked { natives, image })
    }

    /// Replaces the user's output and the reports on it.
    pub(super) fn deliver(
        &self,
        Linked { natives, image }: &Linked,
        stdout: &mut Vec<u8>,
    ) -> Result<()> {
        let line = &self.link.line;
        let strips = line.arguments.iter().any(|(it, _)| reports::strips(it));
        let stripped = strips.then(|| self.run(natives, reports::is_for_delivery)).transpose()?;
        if let Some(stripped) = &stripped {
            let is_same = loads_the_same(&stripped.bytes, &image.bytes)?;
            ensure!(is_same, "the link gives another image when it is repeated");
        }
        let output = stripped.as_ref().unwrap_or(image);
        process::write(&line.output, &output.bytes)?;
        reports::deliver(line, output, self.scratch, stdout)
    }

    fn run(&self, natives: &[Native], is_wanted: fn(&Argument) -> bool) -> Result<Image> {
        let (line, folder) = (&self.link.line, tempfile::tempdir_in(self.scratch)?);
        let mut words = route::arguments(line, natives, folder.path(), is_wanted)?;
        words.extend(self.reminders.iter().cloned());
        if line.options(&["Map"]).any(is_wanted) {
            words.extend(reports::map(line, folder.path()));
        }
        self.link.linker.link(line, words, folder)
    }
}

fn is_the_same(image: &Image, plain: &Image) -> Result<()> {
    image.layout.has_symbols_of(&plain.layout)?;
    ensure!(loads_the_same(&image.bytes, &plain.bytes)?, "other bytes would be loaded");
    Ok(())
}

/// The `__real_` names of the wrapped functions that are weak in the objects that LTO has `generated`.
fn real_names_of_weak(link: &Link, generated: &[File<'_>]) -> Names {
    let wrapped = link.line.options(&["wrap"]).filter_map(|it| it.value.as_ref()?.to_str());
    let is_weak = |name: &&str| {
        let mut symbols = generated.iter().filter_map(|file| file.symbol_by_name(name));
        symbols.any(|it| it.is_weak() && !it.is_undefined())
    };
    wrapped.filter(is_weak).map(|name| format!("__real_{name}").into()).collect()
}

/// ld.lld meets the symbols that it is asked to trace before all others. Their order matters to some
/// tables, and to a debugger where a function has several names.
fn order_of_symbols(plain: &Image) -> Result<Vec<OsString>> {
    let file = File::parse(&*plain.bytes)?;
    let functions = || file.symbols().filter(|it| it.kind() == SymbolKind::Text);
    let mut addresses: Vec<_> = functions().map(|it| it.address()).collect();
    addresses.sort_unstable();
    let shared: BTreeSet<_> =
        addresses.windows(2).filter(|it| it[0] == it[1]).map(|it| it[0]).collect();
    let has_tables =
        IN_ORDER_OF_SYMBOLS.iter().any(|name| plain.layout.sections.contains_key(name.as_bytes()));

    let symbols = file.symbols().filter(|it| has_tables || shared.contains(&it.address()));
    let (global, local): (Vec<_>, Vec<_>) = symbols.partition(|it| it.is_global());
    let names =
        global.iter().chain(&local).filter_map(|it| it.name().ok().filter(|it| !it.is_empty()));
    Ok(names.map(|name| joined("-y", name)).collect())
}

/// A version script that hides what the plain `image` hides of the objects that LTO has `generated`. The
/// linker no longer knows which of their symbols came from an archive.
fn hiding_script(generated: &[File<'_>], image: &File<'_>) -> String {
    fn exported<'a>(file: &File<'a>) -> BTreeSet<&'a str> {
        let symbols = file.symbols().filter(|it| it.is_global() && !it.is_undefined());
        symbols.filter_map(|it| it.name().ok()).collect()
    }
    let hidden = &generated.iter().flat_map(exported).collect() - &exported(image);
    let names: String = hidden.iter().map(|name| format!("\"{name}\"; ")).collect();
    format!("{{ local: {names} }};")
}
