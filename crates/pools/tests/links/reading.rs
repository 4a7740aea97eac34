//! An independent reader of the literals that each function of an image loads. It uses neither the
//! crate's decoders nor its checker.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use consthoist_objects::elf::{Elf, Mapping, Section, Symbol};
use consthoist_test_linker::Trial;

const NOP: usize = 0xbf00;

/// A symbol's name, and its rank in address order among the symbols of that name.
pub(crate) type Name = (String, usize);

pub(crate) struct Image<'a> {
    pub(crate) file: Elf<'a>,
    /// The addresses of each function and variable.
    pub(crate) symbols: BTreeMap<Name, Range<usize>>,
    mappings: BTreeMap<usize, Mapping>,
}

/// The meaning of a word, independent of the layout.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Number(u32),
    /// The address of a function or variable, plus an offset.
    Address(Name, usize),
    /// The address of this string, which has no symbol.
    Text(Vec<u8>),
}

pub(crate) struct Function {
    pub(crate) name: Name,
    /// The addresses that the function's symbol covers, including any pool.
    pub(crate) extent: Range<usize>,
    /// The addresses of each instruction but `nop`.
    pub(crate) instructions: Vec<Range<usize>>,
    pub(crate) loads: Vec<Load>,
    /// The address after each call.
    pub(crate) return_addresses: Vec<usize>,
}

/// The addresses of an instruction, and of the literal that it reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Load {
    pub(crate) instruction: Range<usize>,
    pub(crate) literal: Range<usize>,
}

/// The plain image and the shared one.
pub(crate) fn images(trial: &Trial) -> [Image<'_>; 2] {
    [&trial.plain, &trial.shared].map(|it| Image::new(&it.image))
}

/// How many literal loads an image has, how many of them are 32-bit, and how many words they read.
#[derive(Debug, PartialEq)]
pub(crate) struct Counts {
    pub(crate) loads: usize,
    pub(crate) wide_loads: usize,
    pub(crate) words: usize,
}

/// The counts of the shared image.
pub(crate) fn counts(trial: &Trial) -> Counts {
    let functions = Image::new(&trial.shared.image).functions();
    let loads: Vec<_> = functions.into_iter().flat_map(|it| it.loads).collect();
    let words: BTreeSet<_> = loads.iter().flat_map(|it| it.literal.clone().step_by(4)).collect();
    let wide_loads = loads.iter().filter(|it| it.instruction.len() == 4).count();
    Counts { loads: loads.len(), wide_loads, words: words.len() }
}

impl<'a> Image<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Image<'a> {
        let (file, mut symbols) = (Elf::parse(bytes).unwrap(), BTreeMap::new());
        let mut sized: Vec<_> = file.symbols.iter().filter(|it| it.entry.st_size > 0).collect();
        sized.sort_by_key(|it| (it.name, it.start()));
        for namesakes in sized.chunk_by(|a, b| a.name == b.name) {
            let name = |it: &Symbol<'_>| it.name.escape_ascii().to_string();
            symbols.extend(
                namesakes
                    .iter()
                    .zip(0..)
                    .map(|(it, rank)| ((name(it), rank), it.start()..it.end())),
            );
        }
        let mappings =
            file.symbols.iter().filter_map(|it| Some((it.start(), it.mapping()?))).collect();
        Image { file, symbols, mappings }
    }

    /// All functions of the image, sorted by name.
    pub(crate) fn functions(&self) -> Vec<Function> {
        let is_code =
            |extent: &Range<usize>| self.section_at(extent.start).is_some_and(Section::holds_code);
        let functions = self.symbols.iter().filter(|it| is_code(it.1));
        functions.map(|(name, extent)| self.decode(name.clone(), extent.clone())).collect()
    }

    /// The first function of that `name`.
    pub(crate) fn function(&self, name: &str) -> Function {
        let name = (name.to_owned(), 0);
        self.decode(name.clone(), self.symbols[&name].clone())
    }

    /// The name of the function whose size covers `address`.
    pub(crate) fn function_at(&self, address: usize) -> Option<Name> {
        self.section_at(address).filter(|it| it.holds_code())?;
        self.symbols.iter().find(|it| it.1.contains(&address)).map(|it| it.0.clone())
    }

    /// For each function, the values that its loads read. `None` stands for a word outside the
    /// image.
    pub(crate) fn loaded_values(&self) -> Vec<(Name, Vec<Option<Value>>)> {
        let words = |loads: Vec<Load>| loads.into_iter().flat_map(|it| it.literal.step_by(4));
        let values = |it: Function| (it.name, words(it.loads).map(|at| self.value(at)).collect());
        self.functions().into_iter().map(values).collect()
    }

    pub(crate) fn value(&self, address: usize) -> Option<Value> {
        let word = self.word(address)?;
        Some(match self.symbols.iter().find(|it| it.1.contains(&(word as usize))) {
            Some((name, extent)) => Value::Address(name.clone(), word as usize - extent.start),
            None => self.offset_of(word as usize).map_or(Value::Number(word), |start| {
                Value::Text(
                    self.file.bytes[start..].iter().copied().take_while(|&it| it != 0).collect(),
                )
            }),
        })
    }

    pub(crate) fn word(&self, address: usize) -> Option<u32> {
        let section = self.section_at(address)?;
        section.word(address - section.address())
    }

    pub(crate) fn halfword(&self, address: usize) -> Option<u16> {
        Some(u16::from_le_bytes(*self.file.bytes[self.offset_of(address)?..].first_chunk()?))
    }

    /// Whether the mapping symbols say that an instruction is at `address`.
    pub(crate) fn is_code(&self, address: usize) -> bool {
        let mapping = self.mappings.range(..=address).next_back();
        self.section_at(address).is_some_and(Section::holds_code)
            && mapping.is_some_and(|it| *it.1 == Mapping::Thumb)
    }

    /// The file offset of the byte that is loaded at `address`.
    pub(crate) fn offset_of(&self, address: usize) -> Option<usize> {
        self.section_at(address).map(|it| it.header.sh_offset as usize + address - it.address())
    }

    pub(crate) fn code_size(&self) -> usize {
        self.file.sections.iter().filter(|it| it.holds_code()).map(|it| it.data.len()).sum()
    }

    fn section_at(&self, address: usize) -> Option<&Section<'a>> {
        let mut loaded = self.file.sections.iter().filter(|it| it.address() > 0);
        loaded.find(|it| (it.address()..it.address() + it.data.len()).contains(&address))
    }

    fn decode(&self, name: Name, extent: Range<usize>) -> Function {
        let halfword = |address| usize::from(self.halfword(address).unwrap());
        let (mut instructions, mut loads, mut return_addresses) = (vec![], vec![], vec![]);
        let mut address = extent.start;
        while address < extent.end {
            if !self.is_code(address) {
                address += 2;
                continue;
            }
            let first = halfword(address);
            let (next, second) = if first >= 0xe800 {
                (address + 4, halfword(address + 2))
            } else {
                (address + 2, 0)
            };
            let mut load = |adds: bool, distance: usize, size: usize| {
                let base = (address + 4) & !3;
                let start = if adds { base + distance } else { base - distance };
                loads.push(Load { instruction: address..next, literal: start..start + size });
            };
            match (first, second >> 8 & 0xf) {
                // `ldr`, `ldr.w`, and `vldr` of one word or two.
                (0x4800..=0x4fff, _) => load(true, 4 * (first & 0xff), 4),
                (0xf85f | 0xf8df, _) => load(first == 0xf8df, second & 0xfff, 4),
                (0xed1f | 0xed5f | 0xed9f | 0xeddf, kind @ (10 | 11)) => {
                    load(first & 0x80 != 0, 4 * (second & 0xff), 4 * (kind - 9))
                }
                // `blx` and `bl`.
                (0x4780..=0x47ff, _) => return_addresses.push(next),
                (0xf000..=0xf7ff, _) if second & 0xd000 == 0xd000 => return_addresses.push(next),
                _ => {}
            }
            instructions.extend((first != NOP).then_some(address..next));
            address = next;
        }
        Function { name, extent, instructions, loads, return_addresses }
    }
}
