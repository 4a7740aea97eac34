//! The native objects that stand for a link in which ld.lld has compiled bitcode.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::elf::Elf;
use consthoist_pools::note_unaligned;

use super::arguments::joined;
use super::linker::Family;
use super::loaded::LoadedObject;
use super::prevail::{self, Names};
use super::rehearsal::Rehearsal;
use super::{Context, Link};
use crate::measure::Capture;

/// The first version of ld.lld to name LTO's object after the output.
const NAMES_OBJECT: u32 = 18;

pub(super) struct BitcodeLink {
    /// The objects that were native all along, without the definitions that bitcode prevailed over.
    natives: Vec<LoadedObject>,
    /// The signatures of their comdat groups.
    groups: Names,
    weak_references: Names,
    /// The functions that may give up the alignment of their pools. `None` if the IR does not show that.
    unaligned: Option<Vec<String>>,
    /// What the linker calls each object that LTO makes.
    object_paths: Vec<PathBuf>,
    /// The option that hides what `--exclude-libs` hid of the bitcode.
    pub(super) hiding: Option<OsString>,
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
            (prevail::of_bitcode(&resolutions), real_names_of_weak(link, &generated));
        let (mut natives, mut groups) = (rehearsal.objects.clone(), Names::new());
        for native in &mut natives {
            prevail::weaken(&mut native.content, &weak_references)?;
            groups.extend(prevail::give_up(&mut native.content, &lost)?);
        }

        let object_paths = object_paths(&link.line.output, family, &resolutions, generated.len());
        let script = link.line.has("exclude-libs").then(|| context.scratch.join("excluded"));
        if let Some(script) = &script {
            fs::write(script, hiding_script(&generated, &Elf::parse(&rehearsal.image.bytes)?))?;
        }
        let hiding = script.map(|it| joined("--version-script=", it));
        let aligns_code = link.line.llvm_options().any(|it| it.starts_with("align-all-"));
        let unaligned = capture
            .filter(|_| link.shares_pools(context) && !aligns_code)
            .map(Capture::unaligned_functions);
        Ok(BitcodeLink { natives, groups, weak_references, unaligned, object_paths, hiding })
    }

    /// All objects in the order of loading, with the `generated` ones in the place of the bitcode.
    pub(super) fn objects_with(&self, generated: &[impl AsRef<[u8]>]) -> Result<Vec<LoadedObject>> {
        // A member that LTO's code calls comes just before the first object that does.
        let (mut objects, mut late): (Vec<_>, Vec<_>) =
            self.natives.iter().cloned().partition(|it| it.called_by_lto.is_none());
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
            let mut content = noted.unwrap_or_else(|| object.as_ref().to_vec()).into();
            prevail::keep_groups(&mut content, &self.groups)?;
            prevail::weaken(&mut content, &self.weak_references)?;
            objects.push(LoadedObject::generated(path.clone(), content));
        }
        Ok(objects)
    }
}

/// What the linker calls the `count` objects that it makes of bitcode. That of full LTO comes first, and then
/// one for each thin module, which the `resolutions` list.
fn object_paths(output: &Path, family: Family, resolutions: &[u8], count: usize) -> Vec<PathBuf> {
    if !matches!(family, Family::Lld(NAMES_OBJECT..)) {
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
    // The list does not say which modules are thin, if some are not.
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

/// A version script that hides what the plain `image` hides of the objects that LTO has `generated`. The
/// linker no longer knows which of their symbols came from an archive.
fn hiding_script(generated: &[Elf<'_>], image: &Elf<'_>) -> String {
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
