//! Finds where the linker has put each section of code, by the symbols of its functions.

use std::collections::BTreeSet;

use object::elf;
use object::read::elf::Sym;
use rustc_hash::FxHashMap;

use crate::elf::{Elf, LE, Symbol};

/// What compilers put between `.text` and the name of a function.
const TEMPERATURES: [&str; 5] = [".unlikely", ".startup", ".exit", ".hot", ".split"];

/// A section of code that the image holds.
pub(crate) struct Placed {
    pub(crate) object: usize,
    pub(crate) section: usize,
    /// The section of the image.
    pub(crate) output: usize,
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) align: usize,
    /// Whether it has a name of the user's.
    pub(crate) is_named: bool,
    /// Whether it may share with the section before it: nothing lies between them, not even a symbol.
    pub(crate) adjoins: bool,
    /// Whether something else than its own alignment has aligned it.
    pub(crate) is_pushed: bool,
}

pub(crate) struct Order<'a> {
    /// By output section and address. One that cannot be told from another is left out.
    pub(crate) sections: Vec<Placed>,
    /// The index in those, by object and section.
    indices: FxHashMap<(usize, usize), usize>,
    /// The symbols of the image, by name.
    linked: FxHashMap<&'a [u8], Vec<&'a Symbol<'a>>>,
}

impl<'a> Order<'a> {
    pub(crate) fn new(
        objects: &[Elf<'_>],
        image: &'a Elf<'a>,
        is_named: &dyn Fn(&[u8]) -> bool,
    ) -> Order<'a> {
        let mut order = Order {
            sections: Vec::new(),
            indices: FxHashMap::default(),
            linked: FxHashMap::default(),
        };
        let symbols = || {
            image.symbols.iter().filter(|it| it.mapping().is_none() && !it.entry.is_undefined(LE))
        };
        symbols().for_each(|symbol| order.linked.entry(symbol.name).or_default().push(symbol));

        let (owners, mut found) = (owners(objects), Vec::new());
        for (index, object) in objects.iter().enumerate() {
            let prevails =
                |it: &&Symbol<'_>| it.entry.is_local() || owners.get(it.name) == Some(&index);
            for (number, section) in object.sections.iter().enumerate() {
                let mut functions =
                    object.symbols_in(number).filter(|it| it.is_function()).filter(prevails);
                let Some((output, address)) = functions.find_map(|it| order.section_of(it)) else {
                    continue;
                };
                found.extend((section.has(elf::SHF_EXECINSTR) && !section.data.is_empty()).then(
                    || Placed {
                        object: index,
                        section: number,
                        output,
                        address,
                        size: section.data.len(),
                        align: section.align(),
                        is_named: !has_default_name(object, number) || is_named(section.name),
                        adjoins: false,
                        is_pushed: false,
                    },
                ));
            }
        }

        // A script's symbols have no type.
        let marks = symbols().filter(|it| it.entry.st_type() == elf::STT_NOTYPE).map(Symbol::start);
        order.sections = join(unambiguous(found), &marks.collect());
        let keys = order.sections.iter().map(|it| (it.object, it.section));
        order.indices = keys.zip(0..).collect();
        order
    }

    /// The index of the section that holds `symbol` of an `object`, and the symbol's offset in that.
    pub(crate) fn resolve(&self, object: usize, symbol: &Symbol<'_>) -> Option<(usize, usize)> {
        if symbol.entry.is_local() {
            return Some((*self.indices.get(&(object, symbol.section?))?, symbol.start()));
        }
        let linked = self.linked.get(symbol.name)?.iter().find(|it| was_global(it))?;
        let place = (linked.section?, linked.start());
        let index =
            self.sections.partition_point(|it| (it.output, it.address) <= place).checked_sub(1)?;
        let Placed { output, address, size, .. } = self.sections[index];
        (output == place.0 && place.1 < address + size).then(|| (index, place.1 - address))
    }

    /// The output section and the address of the section that defines `function`.
    fn section_of(&self, function: &Symbol<'_>) -> Option<(usize, usize)> {
        let is_it = |it: &&&Symbol<'_>| {
            let is_in_scope = match function.entry.is_local() {
                true => {
                    it.entry.is_local() && function.file.is_none_or(|file| it.file == Some(file))
                }
                false => was_global(it),
            };
            is_in_scope && it.entry.st_size(LE) == function.entry.st_size(LE)
        };
        let mut namesakes = self.linked.get(function.name)?.iter().filter(is_it);
        let linked = namesakes.next().filter(|_| namesakes.next().is_none())?;
        Some((linked.section?, linked.start().checked_sub(function.start())?))
    }
}

/// A linker makes hidden symbols local.
fn was_global(linked: &Symbol<'_>) -> bool {
    !linked.entry.is_local() || linked.entry.st_visibility() != elf::STV_DEFAULT
}

/// The object whose definition of each global function counts: the first strong one, or else the first.
fn owners<'a>(objects: &[Elf<'a>]) -> FxHashMap<&'a [u8], usize> {
    let mut owners = FxHashMap::default();
    for is_weak in [false, true] {
        for (index, object) in objects.iter().enumerate() {
            let defined =
                object.symbols.iter().filter(|it| it.section.is_some() && !it.entry.is_local());
            for symbol in defined.filter(|it| it.is_function() && it.entry.is_weak() == is_weak) {
                owners.entry(symbol.name).or_insert(index);
            }
        }
    }
    owners
}

/// Sorts the sections, and drops those that overlap, as they do where a linker folds equal code.
fn unambiguous(mut sections: Vec<Placed>) -> Vec<Placed> {
    sections.sort_by_key(|it| (it.output, it.address));
    let overlap = |a: &Placed, b: &Placed| a.output == b.output && b.address < a.address + a.size;
    let alone: Vec<bool> =
        sections.chunk_by(overlap).flat_map(|it| vec![it.len() == 1; it.len()]).collect();
    sections
        .into_iter()
        .zip(alone)
        .filter_map(|(section, is_alone)| is_alone.then_some(section))
        .collect()
}

fn join(mut sections: Vec<Placed>, marks: &BTreeSet<usize>) -> Vec<Placed> {
    for index in 1..sections.len() {
        let Placed { output, address, size, is_named, .. } = sections[index - 1];
        let (end, next) = (address + size, &mut sections[index]);
        let is_packed = next.address == end.next_multiple_of(next.align);
        next.is_pushed = !is_packed && next.address == end.next_multiple_of(4);
        next.adjoins = (is_packed || next.is_pushed)
            && (next.output == output && !is_named && !next.is_named)
            && marks.range(end..=next.address).next().is_none();
    }
    sections
}

/// Whether a compiler would call the section that, with or without a section for each function.
fn has_default_name(object: &Elf<'_>, section: usize) -> bool {
    let Some(rest) = object.sections[section].name.strip_prefix(b".text") else { return false };
    let without_temperature = TEMPERATURES.iter().filter_map(|it| rest.strip_prefix(it.as_bytes()));
    without_temperature.chain([rest]).any(|rest| {
        let name = &rest[rest.iter().take_while(|&&byte| byte == b'.').count()..];
        // An optimizer's copy of a function has a suffix.
        let is_named_so =
            |it: &Symbol<'_>| matches!(it.name.strip_prefix(name), Some([] | [b'.', ..]));
        name.is_empty() || object.symbols_in(section).any(is_named_so)
    })
}
