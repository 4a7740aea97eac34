//! Patches an ELF file without renumbering its sections, so that section indices stay valid even in
//! sections of unknown types.

use std::collections::BTreeMap;

use object::{Endian, elf};

use super::{Elf, Rel, SectionHeader, Sym, Symbol};
use crate::error::{Error, Result};

/// `SHT_LLVM_ADDRSIG`: the indices of the symbols whose addresses matter, which `--icf=safe` reads.
const ADDRESS_SIGNIFICANCE_TABLE: elf::SectionType = elf::SectionType(0x6fff_4c03);

/// Collects changes to a file. A section's new contents overwrite the old if they fit, and
/// otherwise are appended to the file.
///
/// ```no_run
/// use consthoist_objects::elf::{Editor, Elf};
///
/// let bytes = std::fs::read("main.o")?;
/// let object = Elf::parse(&bytes)?;
/// let mut editor = Editor::new(&object);
/// editor.headers[1].sh_addralign = 8;
/// std::fs::write("aligned.o", editor.finish()?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Editor<'a> {
    file: &'a Elf<'a>,
    /// The section header table. [`Editor::finish`] sets the offsets and sizes of changed sections.
    pub headers: Vec<SectionHeader>,
    /// The symbol table.
    pub symbols: Vec<Sym>,
    /// The new contents of the changed sections, by section index.
    contents: BTreeMap<usize, Vec<u8>>,
    /// The new relocations of sections, by the index of the section that they apply to.
    relocations: BTreeMap<usize, Vec<Rel>>,
}

impl<'a> Editor<'a> {
    /// Starts with no change.
    pub fn new(file: &'a Elf<'a>) -> Editor<'a> {
        Editor {
            file,
            headers: file.sections.iter().map(|it| it.header.clone()).collect(),
            symbols: file.symbols.iter().map(|it| it.entry.clone()).collect(),
            contents: BTreeMap::new(),
            relocations: BTreeMap::new(),
        }
    }

    /// Replaces the contents of `section` with uncompressed `data`, and clears `SHF_COMPRESSED` if
    /// it was set.
    pub fn set_data(&mut self, section: usize, data: Vec<u8>) {
        let Some(header) = self.headers.get_mut(section) else { return };
        if header.sh_flags.contains(elf::SHF_COMPRESSED) {
            header.sh_flags.0 &= !elf::SHF_COMPRESSED.0;
            header.sh_addralign = 1;
        }
        self.contents.insert(section, data);
    }

    /// Replaces the relocations of `section`. They are written as RELA if the old ones had explicit
    /// addends, and otherwise as REL.
    pub fn set_relocations(&mut self, section: usize, relocations: Vec<Rel>) {
        self.relocations.insert(section, relocations);
    }

    fn encode_relocations(&mut self, section: usize, relocations: &[Rel]) {
        let (Some(target), encoder) = (self.file.sections.get(section), self.file.encoder) else {
            return;
        };
        let table = match target.relocation_table {
            Some(table) => table,
            None if relocations.is_empty() => return,
            None => {
                let (sh_link, sh_info) = (self.file.symbol_table as u32, section as u32);
                let header = SectionHeader {
                    sh_flags: elf::SHF_INFO_LINK,
                    sh_link,
                    sh_info,
                    ..Default::default()
                };
                self.add_section(&[b".rel", target.name].concat(), header)
            }
        };
        // The old table may have been CREL, so reset the header to plain REL or RELA.
        let (usual, header) = (
            encoder.relocation_section_header(target.has_explicit_addends),
            &mut self.headers[table],
        );
        (header.sh_type, header.sh_entsize, header.sh_addralign) =
            (usual.sh_type, usual.sh_entsize, usual.sh_addralign);
        let mut data = Vec::new();
        relocations
            .iter()
            .for_each(|it| encoder.relocation(&mut data, target.has_explicit_addends, it));
        self.contents.insert(table, data);
    }

    /// Adds an empty section, and returns its index.
    pub fn add_section(&mut self, name: &[u8], header: SectionHeader) -> usize {
        let sh_name = self.add_name(self.file.layout.shstrtab_index as usize, name);
        self.headers.push(SectionHeader { sh_name, ..header });
        self.headers.len() - 1
    }

    /// Appends a `symbol`, and returns the index by which new relocations can refer to it.
    pub fn add_symbol(&mut self, name: &[u8], symbol: Sym) -> u32 {
        let st_name = self.add_symbol_name(name);
        self.symbols.push(Sym { st_name, ..symbol });
        self.symbols.len() as u32 - 1
    }

    /// Adds `name` to the string table, and returns the `st_name` of symbols that have it.
    pub fn add_symbol_name(&mut self, name: &[u8]) -> u32 {
        self.add_name(self.file.string_table, name)
    }

    /// Removes the `unwanted` symbols from a linked image, and zeroes their names in the string
    /// table. No other name may share those bytes through tail merging. A relocation against a
    /// removed symbol is redirected to the symbol whose old index `substitute` returns.
    pub fn remove_symbols(
        &mut self,
        unwanted: impl Fn(&Symbol<'_>) -> bool,
        substitute: impl Fn(&Symbol<'_>) -> usize,
    ) {
        let (file, mut new_indices) = (self.file, Vec::new());
        self.symbols.clear();
        for symbol in &file.symbols {
            new_indices.push(self.symbols.len() as u32);
            if unwanted(symbol) {
                let name =
                    self.data(file.string_table).iter_mut().skip(symbol.entry.st_name as usize);
                name.take(symbol.name.len()).for_each(|byte| *byte = 0);
            } else {
                self.symbols.push(symbol.entry.clone());
            }
        }

        let renumber = |relocation: &Rel| {
            let symbol = &file.symbols[relocation.r_sym as usize];
            let index =
                if unwanted(symbol) { substitute(symbol) } else { relocation.r_sym as usize };
            Rel { r_sym: new_indices.get(index).copied().unwrap_or_default(), ..relocation.clone() }
        };
        for (index, section) in file.sections.iter().enumerate() {
            self.set_relocations(index, section.relocations.iter().map(renumber).collect());
        }
    }

    /// Returns the bytes of the patched file.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let Elf { encoder, bytes: old, .. } = *self.file;
        self.put_locals_first();
        self.encode_symbols()?;
        for (section, relocations) in std::mem::take(&mut self.relocations) {
            self.encode_relocations(section, &relocations);
        }
        let mut bytes = old.to_vec();
        for (&index, data) in &self.contents {
            let header = self.headers.get_mut(index).ok_or(Error::Invalid("a table is missing"))?;
            let capacity = self.file.sections.get(index).map_or(0, |it| it.data.len());
            header.sh_offset = store(&mut bytes, header.sh_offset, capacity, data);
            header.sh_size = data.len() as u64;
        }

        let (mut layout, mut table, mut header) =
            (self.file.layout.clone(), Vec::new(), Vec::new());
        layout.section_num = self.headers.len() as u32;
        encoder.null_section_header(&mut table, &layout);
        self.headers.iter().skip(1).for_each(|it| encoder.section_header(&mut table, it));
        let capacity = self.file.sections.len() * encoder.section_header_size() as usize;
        layout.e_shoff = store(&mut bytes, layout.e_shoff, capacity, &table);
        let encoded = encoder.file_header(&mut header, &self.file.header, &layout);
        encoded.map_err(|_| Error::Invalid("it has too many segments"))?;
        store(&mut bytes, 0, header.len(), &header);
        Ok(bytes)
    }

    /// Moves local symbols before the others, as ELF demands, and renumbers every use of a symbol.
    fn put_locals_first(&mut self) {
        let is_global = |symbol: &Sym| symbol.st_info.st_bind() != elf::STB_LOCAL;
        let locals = self.symbols.iter().filter(|it| !is_global(it)).count();
        if let Some(table) = self.headers.get_mut(self.file.symbol_table) {
            table.sh_info = locals as u32;
        }
        if self.symbols.is_sorted_by_key(is_global) {
            return;
        }
        let mut next = [0, locals as u32];
        let take_index = |symbol: &Sym| {
            let next = &mut next[usize::from(is_global(symbol))];
            std::mem::replace(next, *next + 1)
        };
        let new_indices: Vec<_> = self.symbols.iter().map(take_index).collect();
        let renumber = |old: u32| new_indices.get(old as usize).copied().unwrap_or_default();
        self.symbols.sort_by_key(is_global);

        for (index, section) in self.file.sections.iter().enumerate() {
            let relocations =
                self.relocations.entry(index).or_insert_with(|| section.relocations.clone());
            relocations.iter_mut().for_each(|it| it.r_sym = renumber(it.r_sym));
            match section.header.sh_type {
                elf::SHT_GROUP => self.headers[index].sh_info = renumber(section.header.sh_info),
                ADDRESS_SIGNIFICANCE_TABLE => {
                    let (mut old, mut new) = (section.data, Vec::new());
                    while let Ok(symbol) = leb128::read::unsigned(&mut old) {
                        _ = leb128::write::unsigned(&mut new, renumber(symbol as u32).into());
                    }
                    self.contents.insert(index, new);
                }
                _ => {}
            }
        }
    }

    fn encode_symbols(&mut self) -> Result<()> {
        let Elf { encoder, symbol_table, shndx_table, .. } = *self.file;
        if symbol_table == 0 {
            return Err(Error::Invalid("it has no symbols"));
        }
        let (mut table, mut indices) = (Vec::new(), Vec::new());
        for symbol in &self.symbols {
            let index = encoder.symbol(&mut table, symbol).unwrap_or_default();
            indices.extend(encoder.endian().write_u32(index));
        }
        self.contents.insert(symbol_table, table);
        self.contents.extend((shndx_table != 0).then_some((shndx_table, indices)));
        Ok(())
    }

    fn add_name(&mut self, table: usize, name: &[u8]) -> u32 {
        let names = self.data(table);
        let start = names.len() as u32;
        names.extend(name.iter().chain(&[0]));
        start
    }

    fn data(&mut self, section: usize) -> &mut Vec<u8> {
        let old = self.file.sections.get(section).map_or(&[][..], |it| it.data);
        self.contents.entry(section).or_insert_with(|| old.to_vec())
    }
}

/// Writes `data` over the `capacity` bytes at `offset` if it fits, and otherwise appends it to the
/// file. Returns the offset used.
fn store(file: &mut Vec<u8>, offset: u64, capacity: usize, data: &[u8]) -> u64 {
    let old = file.get_mut(offset as usize..).and_then(|it| it.get_mut(..capacity));
    if let Some((start, rest)) = old.and_then(|it| it.split_at_mut_checked(data.len())) {
        start.copy_from_slice(data);
        rest.fill(0);
        return offset;
    }
    let start = file.len().next_multiple_of(8);
    file.resize(start, 0);
    file.extend(data);
    start as u64
}
