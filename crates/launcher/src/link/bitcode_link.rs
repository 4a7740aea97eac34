//! Turns a link with ld.lld's LTO into an equivalent link of native objects alone.
//!
//! The input is the [`Rehearsal`] and the objects that LTO generated, or variants of them. The
//! output is every object of the link in load order, patched so that symbols resolve as they did
//! with bitcode.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::elf::Elf;
use consthoist_pools::{note_assembly, note_unaligned};

use super::arguments::joined;
use super::linker::Family;
use super::loaded::LoadedObject;
use super::prevail::{self, Names};
use super::rehearsal::Rehearsal;
use super::{Context, Link};
use crate::measure::Capture;

/// The first version of ld.lld to name LTO's object after the output.
const FIRST_LLD_WITH_NAMED_OBJECT: u32 = 18;

pub(super) struct BitcodeLink {
    /// The inputs that were not bitcode, without the definitions over which bitcode prevailed.
    native_objects: Vec<LoadedObject>,
    /// The signatures of the COMDAT groups that remain in `native_objects`.
    groups: Names,
    /// The `__real_` symbols whose references have to be weak. See [`prevail::weaken`].
    weak_references: Names,
    /// The functions that need only 2-byte alignment apart from their literal pools. `None` if
    /// pools are not shared, the IR is not available, or an option aligns code.
    unaligned: Option<Vec<String>>,
    /// The functions with inline assembly that sharing pools must not edit.
    with_assembly: Vec<String>,
    /// What the linker calls each object that LTO makes.
    object_paths: Vec<PathBuf>,
    /// A `--version-script` option that hides the bitcode symbols which `--exclude-libs` hid.
    pub(super) version_script_option: Option<OsString>,
}

impl BitcodeLink {
    pub(super) fn new(
        link: &Link,
        rehearsal: &Rehearsal,
        family: Family,
        capture: Option<&Capture>,
        context: &Context<'_>,
    ) -> Result<BitcodeLink> {
        let generated =
            rehearsal.generated.iter().map(|it| Elf::parse(it)).collect::<Result<Vec<_>, _>>()?;
        let resolutions = rehearsal.resolutions();
        let (lost, weak_references) =
            (prevail::prevailing_in_bitcode(&resolutions), real_names_of_weak(link, &generated));
        let (mut native_objects, mut groups) = (rehearsal.objects.clone(), Names::new());
        for native in &mut native_objects {
            prevail::weaken(&mut native.content, &weak_references)?;
            groups.extend(prevail::drop_definitions(&mut native.content, &lost)?);
        }

        let object_paths = object_paths(&link.line.output, family, &resolutions, generated.len());
        let script = link.line.has("exclude-libs").then(|| context.scratch.join("excluded"));
        if let Some(script) = &script {
            fs::write(script, version_script(&generated, &Elf::parse(&rehearsal.image.bytes)?))?;
        }
        let version_script_option = script.map(|it| joined("--version-script=", it));
        let aligns_code = link.line.llvm_options().any(|it| it.starts_with("align-all-"));
        // Only sharing pools reads the notes, and a partial link would keep them in its output.
        let capture = capture.filter(|_| link.shares_pools(context));
        let unaligned = capture.filter(|_| !aligns_code).map(Capture::unaligned_functions);
        Ok(BitcodeLink {
            native_objects,
            groups,
            weak_references,
            unaligned,
            with_assembly: capture.map(Capture::assembly_functions).unwrap_or_default(),
            object_paths,
            version_script_option,
        })
    }

    /// All objects in the order of loading, with the `generated` ones in the place of the bitcode.
    pub(super) fn objects_with(&self, generated: &[impl AsRef<[u8]>]) -> Result<Vec<LoadedObject>> {
        // An archive member that was extracted only for LTO's code goes just before the first
        // generated object that refers to it.
        let (mut objects, mut late): (Vec<_>, Vec<_>) =
            self.native_objects.iter().cloned().partition(|it| it.called_by_lto.is_none());
        for (index, (object, path)) in generated.iter().zip(&self.object_paths).enumerate() {
            let names: BTreeSet<_> =
                Elf::parse(object.as_ref())?.symbols.iter().map(|it| it.name).collect();
            let is_called = |it: &mut LoadedObject| {
                it.called_by_lto.as_deref().is_some_and(|name| names.contains(name))
            };
            objects.extend(late.extract_if(.., |it| index + 1 == generated.len() || is_called(it)));

            let note =
                |names: &Vec<String>| note_unaligned(object.as_ref(), || names.clone()).transpose();
            let noted = self.unaligned.as_ref().and_then(note).transpose()?;
            let noted = noted.unwrap_or_else(|| object.as_ref().to_vec());
            let mut content = note_assembly(&noted, &self.with_assembly)?.unwrap_or(noted).into();
            prevail::keep_groups(&mut content, &self.groups)?;
            prevail::weaken(&mut content, &self.weak_references)?;
            objects.push(LoadedObject::generated(path.clone(), content));
        }
        Ok(objects)
    }
}

/// The names that the linker gives the `count` objects which LTO generates. The object of full LTO
/// comes first, and then one for each ThinLTO module listed in `resolutions`.
fn object_paths(output: &Path, family: Family, resolutions: &[u8], count: usize) -> Vec<PathBuf> {
    if !matches!(family, Family::Lld(FIRST_LLD_WITH_NAMED_OBJECT..)) {
        return vec!["lto.tmp".into(); count];
    }
    let concat = |parts: &[&OsStr]| PathBuf::from(parts.iter().copied().collect::<OsString>());
    let of_thin = |module: &Path| {
        // A member is named as in `lib.a(x.o at 8)`.
        let is_member = module.as_os_str().as_encoded_bytes().ends_with(b")");
        let name =
            if is_member { module.file_name() } else { module.file_stem() }.unwrap_or_default();
        module.with_file_name(concat(&[
            output.file_name().unwrap_or_default(),
            ".lto.".as_ref(),
            name,
            ".o".as_ref(),
        ]))
    };
    let modules = resolutions.lines().filter(|line| !line.starts_with(b"-r="));
    let thin: Vec<_> = modules.map(|line| of_thin(&line.to_path_lossy())).collect();
    let mut paths = vec![concat(&[output.as_os_str(), ".lto.o".as_ref()]); count];
    // If full and thin modules are mixed, the list does not tell them apart, so every object keeps
    // the default name.
    if count == thin.len() + 1 && count > 1 {
        paths.splice(1.., thin);
    }
    paths
}

/// The `__real_` names of the wrapped functions that are weak in the objects that LTO has `generated`.
fn real_names_of_weak(link: &Link, generated: &[Elf<'_>]) -> Names {
    let wrapped =
        link.line.options(&["wrap"]).filter_map(|it| Some(it.value.as_ref()?.as_encoded_bytes()));
    let is_weak = |name: &&[u8]| {
        let mut symbols = generated.iter().flat_map(|object| &object.symbols);
        symbols.any(|it| it.name == *name && it.is_weak() && !it.is_undefined())
    };
    wrapped.filter(is_weak).map(|name| [b"__real_", name].concat()).collect()
}

/// A version script that makes local each symbol which the `generated` objects export and the plain
/// `image` does not. It replaces `--exclude-libs`, since the linker no longer knows which of those
/// symbols came from an archive.
fn version_script(generated: &[Elf<'_>], image: &Elf<'_>) -> String {
    fn exported<'a>(file: &Elf<'a>) -> BTreeSet<&'a [u8]> {
        file.symbols
            .iter()
            .filter(|it| !it.is_local() && !it.is_undefined())
            .map(|it| it.name)
            .collect()
    }
    let hidden = &generated.iter().flat_map(exported).collect() - &exported(image);
    let names: String = hidden.iter().map(|name| format!("\"{}\"; ", name.as_bstr())).collect();
    format!("{{ local: {names} }};")
}
