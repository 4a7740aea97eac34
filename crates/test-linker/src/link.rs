//! The linker proper: objects in, an image and its placements out. It resolves symbols, collects
//! garbage, lays out the input sections in input order under a fixed memory map, and applies
//! relocations.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use consthoist_objects::elf::{Elf, Section, SectionHeader, Sym, Symbol};
use consthoist_objects::{Content, InputSection, Placement};
use object::elf;

use crate::{Tool, relocate, write};

/// The symbol at which a program starts.
pub const ENTRY: &str = "_start";
const FLASH: u64 = 0x0800_0000;
const RAM: u64 = 0x2000_0000;
/// The size of flash, and of RAM.
const MEMORY_SIZE: u64 = 1 << 20;
/// The output sections, in address order.
const OUTPUT_SECTIONS: [&str; 5] = [".text", ".ARM.exidx", ".rodata", ".data", ".bss"];
/// The input sections that survive garbage collection although nothing refers to them.
const GC_ROOTS: [&[u8]; 2] = [b".isr_vector", b".init_array"];

/// What becomes of the sections that a program cannot reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// They are linked like all others.
    Keep,
    /// They are dropped, as under `--gc-sections`.
    Discard,
}

/// The result of [`link`].
#[derive(Clone)]
pub struct Linked {
    /// An ELF file with symbols and attributes. It has no segments and no debug information.
    pub image: Vec<u8>,
    /// The image without its symbols.
    pub stripped: Vec<u8>,
    /// The placement of each non-empty input section, in address order.
    pub placements: Vec<Placement>,
    /// The input section of each placement, including those whose [`Content`] does not name one.
    pub(crate) sources: Vec<InputSection>,
}

/// Links all these `objects`. Strings are not merged, and the unwind index is not sorted.
pub fn link(objects: &[impl AsRef<[u8]>], unused: Unused) -> Result<Linked> {
    let objects: Vec<_> =
        objects.iter().map(|it| Elf::parse(it.as_ref())).collect::<Result<_, _>>()?;
    let mut linker =
        Linker { objects: &objects, globals: globals(&objects)?, places: BTreeMap::new() };
    let entry = *linker.globals.get(ENTRY.as_bytes()).context("there is no entry point")?;
    let live = linker.live_sections(entry, unused);
    let mut outputs = linker.lay_out(&live)?;
    linker.relocate(&mut outputs)?;

    let mut sources: Vec<_> = live.into_iter().filter(|&it| linker.size(it) > 0).collect();
    sources.sort_by_key(|it| linker.places[it]);
    let entry = linker.address(entry).map(u64::from).context("the entry point is not loaded")?;
    Ok(Linked {
        stripped: write::file(Tool::ASSEMBLER, Some(entry), outputs.clone(), &[]),
        image: write::file(Tool::ASSEMBLER, Some(entry), outputs, &linker.symbols()),
        placements: sources.iter().map(|&it| linker.placement(it)).collect(),
        sources,
    })
}

/// A symbol, and the index of its object.
type Definition<'a> = (usize, &'a Symbol<'a>);

/// The definition that prevails for each global name.
fn globals<'a>(objects: &'a [Elf<'a>]) -> Result<BTreeMap<&'a [u8], Definition<'a>>> {
    let mut globals: BTreeMap<_, Definition<'a>> = BTreeMap::new();
    for (index, object) in objects.iter().enumerate() {
        for symbol in object.symbols.iter().filter(|it| !it.is_local() && !it.is_undefined()) {
            match globals.get(symbol.name) {
                Some(_) if symbol.is_weak() => {}
                earlier => {
                    let is_free = earlier.is_none_or(|it| it.1.is_weak());
                    ensure!(is_free, "duplicate symbol: {}", symbol.name.escape_ascii());
                    globals.insert(symbol.name, (index, symbol));
                }
            }
        }
    }
    Ok(globals)
}

struct Linker<'a> {
    objects: &'a [Elf<'a>],
    globals: BTreeMap<&'a [u8], Definition<'a>>,
    /// For each live input section, the index of its output section, and its address.
    places: BTreeMap<InputSection, (usize, u64)>,
}

impl<'a> Linker<'a> {
    fn section(&self, id: InputSection) -> &'a Section<'a> {
        &self.objects[id.object].sections[id.section]
    }

    fn size(&self, id: InputSection) -> u64 {
        self.section(id).header.sh_size
    }

    /// The definition that symbol `index` of `object` resolves to.
    fn resolve(&self, object: usize, index: u32) -> Option<Definition<'a>> {
        let symbol = &self.objects[object].symbols[index as usize];
        if symbol.is_local() {
            Some((object, symbol))
        } else {
            self.globals.get(symbol.name).copied()
        }
    }

    fn address(&self, definition: Definition<'_>) -> Option<u32> {
        let is_absolute = definition.1.entry.st_shndx == elf::SHN_ABS;
        let start = if is_absolute { 0 } else { self.places.get(&section_of(definition)?)?.1 };
        Some(start.wrapping_add(definition.1.entry.st_value) as u32)
    }

    fn live_sections(&self, entry: Definition<'_>, unused: Unused) -> BTreeSet<InputSection> {
        let of_object = |object: usize| {
            (0..self.objects[object].sections.len())
                .map(move |section| InputSection { object, section })
        };
        let is_root = |&id: &InputSection| {
            unused == Unused::Keep || GC_ROOTS.contains(&self.section(id).name)
        };
        let roots = (0..self.objects.len()).flat_map(of_object).filter(is_root);
        let (mut work, mut live) =
            (Vec::from_iter(roots.chain(section_of(entry))), BTreeSet::new());
        while let Some(id) = work.pop() {
            if self.section(id).has(elf::SHF_ALLOC) && live.insert(id) {
                let relocations = self.section(id).relocations.iter();
                work.extend(
                    relocations.filter_map(|it| section_of(self.resolve(id.object, it.r_sym)?)),
                );
                // An `.ARM.exidx` section is live if the code section that it links to is.
                work.extend(
                    of_object(id.object)
                        .filter(|&it| self.section(it).header.sh_link as usize == id.section),
                );
            }
        }
        live
    }

    fn lay_out(&mut self, live: &BTreeSet<InputSection>) -> Result<Vec<write::Section>> {
        let (mut outputs, mut memory, mut address) = (Vec::new(), FLASH, FLASH);
        for name in OUTPUT_SECTIONS {
            if name == ".data" {
                (memory, address) = (RAM, RAM);
            }
            let inputs = live.iter().map(|&id| (id, self.section(id)));
            let inputs: Vec<_> = inputs.filter(|it| output_of(it.1) == name).collect();
            let Some(align) = inputs.iter().map(|it| it.1.align() as u64).max() else { continue };
            let (start, mut data) = (address.next_multiple_of(align), Vec::new());
            address = start;
            for &(id, section) in &inputs {
                let place = address.next_multiple_of(section.align() as u64);
                address = place + self.size(id);
                ensure!(address <= memory + MEMORY_SIZE, "{name} does not fit");
                self.places.insert(id, (outputs.len() + 1, place));
                data.resize((place - start) as usize, 0);
                data.extend(section.data);
                data.resize((address - start) as usize, 0);
            }
            let header = SectionHeader {
                sh_type: if name == ".bss" { elf::SHT_NOBITS } else { elf::SHT_PROGBITS },
                sh_flags: inputs[0].1.header.sh_flags
                    & (elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR),
                sh_addr: start,
                sh_addralign: align,
                ..Default::default()
            };
            outputs.push(write::Section {
                name: name.to_owned(),
                header,
                data,
                relocations: Vec::new(),
            });
        }
        Ok(outputs)
    }

    fn relocate(&self, outputs: &mut [write::Section]) -> Result<()> {
        for (&id, &(output, address)) in &self.places {
            let output = &mut outputs[output - 1];
            let bytes = &mut output.data[(address - output.header.sh_addr) as usize..]
                [..self.size(id) as usize];
            for it in self.section(id).relocations.iter().filter(|it| it.r_type != elf::R_ARM_NONE)
            {
                let symbol = &self.objects[id.object].symbols[it.r_sym as usize];
                let value = self.resolve(id.object, it.r_sym).and_then(|it| self.address(it));
                ensure!(
                    value.is_some() || symbol.is_weak(),
                    "undefined symbol: {}",
                    symbol.name.escape_ascii()
                );
                let field = bytes.get_mut(it.r_offset as usize..).unwrap_or_default();
                relocate::apply(it.r_type, field, (address + it.r_offset) as u32, value)?;
            }
        }
        Ok(())
    }

    /// The image's symbol table, with the local symbols first.
    fn symbols(&self) -> Vec<(&'a [u8], Sym)> {
        let objects = self.objects.iter().enumerate();
        let all =
            objects.flat_map(|(index, object)| object.symbols.iter().map(move |it| (index, it)));
        let locals =
            all.filter(|(_, it)| it.is_local() && it.section().is_some() && !it.is_section());
        let linked = |definition: Definition<'a>| {
            let st_value = self.address(definition)?.into();
            let section = section_of(definition).map(|it| self.places[&it].0 as u32);
            Some((definition.1.name, Sym { section, st_value, ..definition.1.entry.clone() }))
        };
        locals.chain(self.globals.values().copied()).filter_map(linked).collect()
    }

    fn placement(&self, id: InputSection) -> Placement {
        let (section, (output, address)) = (self.section(id), self.places[&id]);
        let content = match output_of(section) {
            ".ARM.exidx" => Content::UnwindIndex,
            _ if section.has(elf::SHF_MERGE) => Content::Other,
            _ => Content::Input(id),
        };
        Placement { output, address, size: self.size(id), content }
    }
}

fn section_of((object, symbol): Definition<'_>) -> Option<InputSection> {
    Some(InputSection { object, section: symbol.section()? })
}

fn output_of(section: &Section<'_>) -> &'static str {
    match section.header.sh_type {
        elf::SHT_ARM_EXIDX => ".ARM.exidx",
        elf::SHT_NOBITS => ".bss",
        _ if section.has(elf::SHF_EXECINSTR) => ".text",
        _ if section.has(elf::SHF_WRITE) => ".data",
        _ => ".rodata",
    }
}
