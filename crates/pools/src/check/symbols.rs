//! Pairs the symbols of the two images, and verifies that each has moved with its section.

use consthoist_objects::{Content, Placement};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Image, Object, Symbol};
use super::map::{Map, Moved};
use super::{Both, Difference};

pub(super) struct Symbols<'a> {
    /// Namesakes are in the order of their old values.
    by_name: FxHashMap<&'a [u8], Vec<Both<&'a Symbol<'a>>>>,
    values: FxHashSet<Both<u32>>,
}

impl<'a> Symbols<'a> {
    pub(super) fn pair(
        objects: &[Object<'_>],
        images: &'a Both<Image<'a>>,
        map: &Map,
    ) -> Result<Symbols<'a>, Difference> {
        let Both { old, new } =
            images.as_ref().zip(map.veneers.as_ref()).map(|(image, veneers)| names(image, veneers));
        if old.len() != new.len() {
            return Err(Difference::Layout("the list of symbols".to_owned()));
        }
        let mut symbols = Symbols { by_name: FxHashMap::default(), values: FxHashSet::default() };
        for (old, new) in old.into_iter().zip(new) {
            let has_size = new.size == old.size || old.kind == elf::STT_FUNC;
            if (old.name, old.kind, old.section) != (new.name, new.kind, new.section) || !has_size {
                return Err(misplaced(old));
            }
            symbols.by_name.entry(old.name).or_default().push(Both { old, new });
            symbols.values.insert(Both { old: old.value, new: new.value });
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
        Ok(symbols)
    }

    /// The values of the symbols with this `name`.
    pub(super) fn values_of(&self, name: &[u8]) -> impl Iterator<Item = Both<u32>> {
        self.by_name.get(name).into_iter().flatten().map(|pair| pair.map(|it| it.value))
    }

    /// Whether some symbol has these values.
    pub(super) fn has_values(&self, values: Both<u32>) -> bool {
        self.values.contains(&values)
    }

    /// For a `symbol` of an object. Another definition may have prevailed, or a linker have dropped the name.
    fn has_moved_along(&self, symbol: &Symbol<'_>, home: &Moved) -> bool {
        let (namesakes, value) =
            (self.by_name.get(symbol.name).map_or(&[][..], |it| it), home.start.plus(symbol.value));
        let here = namesakes[namesakes.partition_point(|it| it.old.value < value.old)..].iter();
        let mut here = here
            .take_while(|it| it.old.value == value.old)
            .filter(|it| it.old.section == Some(home.output));
        here.all(|Both { old, new }| {
            // A function covers all that it has kept, and stays within its section.
            let (start, end) = (symbol.start(), symbol.start().saturating_add(new.size));
            let is_shortened =
                home.is_cut && new.size < old.size && (home.kept..=home.size.new).contains(&end);
            let is_whole = new.size == old.size && (!home.is_cut || end <= home.size.new);
            new.value == value.new
                && (!home.is_cut || start < home.kept)
                && (is_whole || is_shortened)
        })
    }
}

/// The symbols of the program, by name, and among namesakes by section and address.
fn names<'a>(image: &'a Image<'a>, veneers: &[Placement]) -> Vec<&'a Symbol<'a>> {
    let is_of_veneer = |symbol: &Symbol<'_>| {
        let holds =
            |it: &Placement| (it.address..it.address + it.size).contains(&symbol.start().into());
        symbol.kind == elf::STT_FUNC
            && veneers.iter().any(|it| symbol.section == Some(it.output) && holds(it))
    };
    let mut names: Vec<_> =
        image.symbols.iter().filter(|it| it.is_a_name() && !is_of_veneer(it)).collect();
    names.sort_by_key(|it| (it.name, it.section, it.value));
    names
}

fn misplaced(symbol: &Symbol<'_>) -> Difference {
    Difference::Layout(format!("`{}`", symbol.name.escape_ascii()))
}
