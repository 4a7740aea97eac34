//! Tells `consthoist_pools` what it cannot read from the files of a link: the user's settings, and
//! what the command line and the scripts say.

use std::collections::BTreeSet;

use consthoist_pools::{Options, Packing, Position};

use super::loaded::LoadedObject;
use super::named_sections::NamedSections;
use super::relink::Relink;

pub(super) struct PoolOptions<'a> {
    no_ram_code: bool,
    named: NamedSections,
    /// The symbols that expressions in linker scripts refer to.
    operands: BTreeSet<&'a [u8]>,
    /// The symbols that linker scripts set to plain numbers.
    constants: BTreeSet<&'a [u8]>,
    /// For each object, whether a copy can take its place.
    replaceable: Vec<bool>,
    /// For each object, whether the build is known to have optimized it for size.
    built_for_size: Vec<bool>,
}

impl<'a> PoolOptions<'a> {
    pub(super) fn new(relink: &Relink<'a>, objects: &[LoadedObject]) -> PoolOptions<'a> {
        let (line, settings) = (&relink.link.line, &relink.context.launch.settings);
        let is_built_for_size = |it| settings.is_built_for_size && !is_prebuilt_rust(it);
        PoolOptions {
            no_ram_code: settings.no_ram_code,
            named: NamedSections::of(line),
            operands: line.script_operands(),
            constants: line.script_constants(),
            replaceable: objects.iter().map(|it| relink.rewriter.can_replace(it)).collect(),
            built_for_size: objects.iter().map(is_built_for_size).collect(),
        }
    }

    /// Calls `work` with the options for an attempt that leaves out the `excluded` functions.
    pub(super) fn with<T>(
        &self,
        packing: Packing,
        excluded: &BTreeSet<Position>,
        work: impl FnOnce(&Options<'_>) -> T,
    ) -> T {
        work(&Options {
            packing,
            no_ram_code: self.no_ram_code,
            is_named: &|name| self.named.contains(name),
            is_used_by_script: &|name| self.operands.contains(name),
            is_set_to_number: &|name| self.constants.contains(name),
            is_excluded: &|section, offsets| {
                let [start, end] =
                    [offsets.start, offsets.end].map(|offset| Position { section, offset });
                !self.replaceable[section.object] || excluded.range(start..end).next().is_some()
            },
            is_built_for_size: &|object| self.built_for_size[object],
        })
    }
}

/// Whether an object is from the libraries that come with rustc, which no profile of Cargo applies to.
fn is_prebuilt_rust(object: &LoadedObject) -> bool {
    object.path.components().any(|it| it.as_os_str() == "rustlib")
}
