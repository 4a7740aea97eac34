//! Pairs the symbols of the two images, and verifies that each has moved with its section.

use consthoist_objects::{Content, InputSection, Placement};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Image, Object, Section, Symbol};
use super::map::{Map, MovedRange};
use super::{Both, Difference};

#[derive(Default)]
pub(super) struct Symbols<'a> {
    /// The paired symbols of each name, sorted by their old values.
    by_name: FxHashMap<&'a [u8], Vec<Both<&'a Symbol<'a>>>>,
    values: FxHashSet<Both<u32>>,
    /// For each name that `--wrap` may have redirected, the value of its wrapper.
    wrappers: FxHashMap<&'a [u8], Both<u32>>,
}

impl<'a> Symbols<'a> {
    pub(super) fn pair(
        objects: &[Object<'_>],
        images: &'a Both<Image<'a>>,
        map: &Map,
    ) -> Result<Symbols<'a>, Difference> {
        let Both { old, new } = images
            .as_ref()
            .zip(map.veneers.as_ref())
            .map(|(image, veneers)| program_symbols(image, veneers));
        if old.len() != new.len() {
            return Err(Difference::Layout("the list of symbols".to_owned()));
        }
        let mut symbols = Symbols::default();
        for (old, new) in old.into_iter().zip(new) {
            let has_size =
                new.size == old.size || [elf::STT_FUNC, elf::STT_NOTYPE].contains(&old.kind);
            if (old.name, old.kind, old.section) != (new.name, new.kind, new.section) || !has_size {
                return Err(misplaced(old));
            }
            symbols.by_name.entry(old.name).or_default().push(Both { old, new });
            let value = Both { old: old.value, new: new.value };
            symbols.values.insert(value);
            symbols.wrappers.extend(old.name.strip_prefix(b"__wrap_").map(|name| (name, value)));
        }
        symbols.by_name.values_mut().for_each(|namesakes| namesakes.sort_by_key(|it| it.old.value));

        for moved in &map.moved {
            let Content::Input(id) = moved.content else { continue };
            let object = &objects[id.object];
            for symbol in
                object.sections[id.section].symbols.iter().map(|&index| &object.symbols[index])
            {
                if symbol.kind != elf::STT_TLS && !symbols.has_moved_along(symbol, moved) {
                    return Err(misplaced(symbol));
                }
            }
        }
        symbols.verify_all_are_mapped(objects, &images.old, map).map(|()| symbols)
    }

    /// Fails if the image has a function or variable of an input section that the map omits, at an
    /// address that no mapped section covers. Otherwise the map could pass a section off as
    /// linker-generated.
    fn verify_all_are_mapped(
        &self,
        objects: &[Object<'_>],
        image: &Image<'_>,
        map: &Map,
    ) -> Result<(), Difference> {
        let is_unmapped = |linked: &Both<&Symbol<'_>>| {
            let has_bytes = |index: usize| {
                image.sections[index].has(elf::SHF_ALLOC) && !image.sections[index].bytes.is_empty()
            };
            [elf::STT_FUNC, elf::STT_OBJECT].contains(&linked.old.kind)
                && linked.old.section.is_some_and(has_bytes)
                && !map.has_old_address(linked.old.start())
        };
        for (object, file) in objects.iter().enumerate() {
            let is_left_out = |&(section, it): &(usize, &Section<'_>)| {
                !it.bytes.is_empty()
                    && !it.has(elf::SHF_MERGE)
                    && map.input(InputSection { object, section }).is_none()
            };
            let symbols = file
                .sections
                .iter()
                .enumerate()
                .filter(is_left_out)
                .flat_map(|(_, it)| &it.symbols);
            let mut linked =
                symbols.flat_map(|&index| self.by_name.get(file.symbols[index].name)).flatten();
            linked.find(|it| is_unmapped(it)).map_or(Ok(()), |it| Err(misplaced(it.old)))?;
        }
        Ok(())
    }

    /// The values of the symbols with this `name`.
    pub(super) fn values_of(&self, name: &[u8]) -> impl Iterator<Item = Both<u32>> {
        self.by_name.get(name).into_iter().flatten().map(|pair| pair.map(|it| it.value))
    }

    pub(super) fn value_of_wrapper(&self, name: &[u8]) -> Option<Both<u32>> {
        self.wrappers.get(name).copied()
    }

    /// Whether some symbol has this pair of old and new values.
    pub(super) fn has_values(&self, values: Both<u32>) -> bool {
        self.values.contains(&values)
    }

    /// Whether the image's copy of an object's `symbol` has moved with its section `moved`, and has
    /// a valid size. True also if there is no copy: another definition may have prevailed, or the
    /// linker dropped the name.
    fn has_moved_along(&self, symbol: &Symbol<'_>, moved: &MovedRange) -> bool {
        let namesakes = self.by_name.get(symbol.name).map_or(&[][..], |it| it);
        let [start, end] =
            [symbol.start(), symbol.start().saturating_add(symbol.size)].map(|it| moved.label(it));
        let value = start.plus(symbol.value - symbol.start());
        let here = namesakes[namesakes.partition_point(|it| it.old.value < value.old)..].iter();
        let mut here = here
            .take_while(|it| it.old.value == value.old)
            .filter(|it| it.old.section == Some(moved.output));
        here.all(|Both { old, new }| {
            let size =
                if moved.edits.is_some() { end.new.wrapping_sub(start.new) } else { old.size };
            (new.value, new.size) == (value.new, size)
        })
    }
}

/// The image's symbols apart from those of veneers, sorted by name, section and value.
fn program_symbols<'a>(image: &'a Image<'a>, veneers: &[Placement]) -> Vec<&'a Symbol<'a>> {
    let is_of_veneer = |symbol: &Symbol<'_>| {
        let holds =
            |it: &Placement| (it.address..it.address + it.size).contains(&symbol.start().into());
        symbol.kind == elf::STT_FUNC
            && veneers.iter().any(|it| symbol.section == Some(it.output) && holds(it))
    };
    let mut symbols: Vec<_> =
        image.symbols.iter().filter(|it| it.is_program_symbol() && !is_of_veneer(it)).collect();
    symbols.sort_by_key(|it| (it.name, it.section, it.value));
    symbols
}

fn misplaced(symbol: &Symbol<'_>) -> Difference {
    Difference::Layout(format!("`{}`", symbol.name.escape_ascii()))
}
