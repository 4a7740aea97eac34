//! The native objects that stand for a link in which ld.lld has compiled bitcode.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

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
    /// What the linker calls the object that LTO made.
    object_path: PathBuf,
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
        let (lost, weak_references) =
            (prevail::of_bitcode(&rehearsal.resolutions()), real_names_of_weak(link, &generated));
        let (mut natives, mut groups) = (rehearsal.objects.clone(), Names::new());
        for native in &mut natives {
            prevail::weaken(&mut native.content, &weak_references)?;
            groups.extend(prevail::give_up(&mut native.content, &lost)?);
        }

        let object_path = match family {
            Family::Lld(NAMES_OBJECT..) => [link.line.output.as_os_str(), ".lto.o".as_ref()]
                .into_iter()
                .collect::<OsString>()
                .into(),
            _ => "lto.tmp".into(),
        };
        let script = link.line.has("exclude-libs").then(|| context.scratch.join("excluded"));
        if let Some(script) = &script {
            fs::write(script, hiding_script(&generated, &Elf::parse(&rehearsal.image.bytes)?))?;
        }
        let hiding = script.map(|it| joined("--version-script=", it));
        let aligns_code = link.line.llvm_options().any(|it| it.starts_with("align-all-"));
        let unaligned = capture
            .filter(|_| link.shares_pools(context) && !aligns_code)
            .map(Capture::unaligned_functions);
        Ok(BitcodeLink { natives, groups, weak_references, unaligned, object_path, hiding })
    }

    /// All objects in the order of loading, with the `generated` ones in the place of the bitcode.
    pub(super) fn objects_with(&self, generated: &[impl AsRef<[u8]>]) -> Result<Vec<LoadedObject>> {
        // A member that LTO's code calls comes just before the first object that does.
        let (mut objects, mut late): (Vec<_>, Vec<_>) =
            self.natives.iter().cloned().partition(|it| it.called_by_lto.is_none());
        for (index, object) in generated.iter().enumerate() {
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
            objects.push(LoadedObject::generated(self.object_path.clone(), content));
        }
        Ok(objects)
    }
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
