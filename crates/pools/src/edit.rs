//! Changes an object without renumbering anything in it, so that sections of any kind stay right.
//!
//! New symbols are global, and so come last. What changes is appended to the file.

use std::collections::BTreeMap;

use object::elf::{self, Rel32, SectionHeader32, Sym32};
use object::{LittleEndian, U32, bytes_of, bytes_of_slice};

use crate::elf::{Elf, LE};

pub(crate) struct Editor<'a> {
    object: &'a Elf<'a>,
    pub(crate) headers: Vec<SectionHeader32<LittleEndian>>,
    pub(crate) symbols: Vec<Sym32<LittleEndian>>,
    /// Of the sections that have changed.
    contents: BTreeMap<usize, Vec<u8>>,
}

impl<'a> Editor<'a> {
    pub(crate) fn new(object: &'a Elf<'a>) -> Editor<'a> {
        Editor {
            object,
            headers: object.sections.iter().map(|it| *it.header).collect(),
            symbols: object.symbols.iter().map(|it| *it.entry).collect(),
            contents: BTreeMap::new(),
        }
    }

    /// The `data` is not compressed, whatever the section was.
    pub(crate) fn set_data(&mut self, section: usize, data: Vec<u8>) {
        let header = &mut self.headers[section];
        let flags = header.sh_flags.get_u64(LE);
        if flags.contains(elf::SHF_COMPRESSED) {
            header
                .sh_flags
                .set_u64_truncate(LE, elf::SectionFlags(flags.0 & !elf::SHF_COMPRESSED.0));
            header.sh_addralign.set(LE, 1);
        }
        self.contents.insert(section, data);
    }

    pub(crate) fn set_relocations(&mut self, section: usize, relocations: &[Rel32<LittleEndian>]) {
        let table = match self.object.sections[section].relocation_table {
            Some(table) => table,
            None if relocations.is_empty() => return,
            None => self.add_relocation_table(section),
        };
        self.contents.insert(table, bytes_of_slice(relocations).to_vec());
    }

    /// Adds a global `symbol` in the section of the one at the index `beside`, and returns its index.
    pub(crate) fn add_symbol(
        &mut self,
        name: &[u8],
        mut symbol: Sym32<LittleEndian>,
        beside: usize,
    ) -> u32 {
        symbol.st_name.set(LE, self.add_name(self.object.symbol_names, name));
        symbol.st_shndx = self.symbols[beside].st_shndx;
        if self.object.large_indices != 0 {
            let indices = self.data(self.object.large_indices);
            let index = crate::elf::word_at(indices, beside * 4).unwrap_or_default();
            indices.extend(index.to_le_bytes());
        }
        self.symbols.push(symbol);
        self.symbols.len() as u32 - 1
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.contents.insert(self.object.symbol_table, bytes_of_slice(&self.symbols).to_vec());
        let added: usize = self.contents.values().map(|data| data.len() + 8).sum();
        let mut bytes =
            Vec::with_capacity(self.object.bytes.len() + added + size_of_val(&*self.headers) + 8);
        bytes.extend(self.object.bytes);
        let mut append = |data: &[u8]| {
            let start = bytes.len().next_multiple_of(8);
            bytes.resize(start, 0);
            bytes.extend(data);
            start as u32
        };
        for (&section, data) in &self.contents {
            self.headers[section].sh_offset.set(LE, append(data));
            self.headers[section].sh_size.set(LE, data.len() as u32);
        }

        let (mut header, count) = (*self.object.header, self.headers.len());
        let short_count = u16::try_from(count).ok().filter(|&it| it < elf::SHN_LORESERVE);
        header.e_shnum.set(LE, short_count.unwrap_or(0));
        self.headers[0].sh_size.set(LE, if short_count.is_some() { 0 } else { count as u32 });
        header.e_shoff.set(LE, append(bytes_of_slice(&self.headers)));
        bytes[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        bytes
    }

    fn add_relocation_table(&mut self, section: usize) -> usize {
        let name = [b".rel", self.object.sections[section].name].concat();
        let number = |value: usize| U32::new(LE, value as u32);
        let header = SectionHeader32 {
            sh_name: U32::new(LE, self.add_name(self.object.section_names, &name)),
            sh_type: U32::new(LE, elf::SHT_REL),
            sh_flags: U32::new_u64_truncate(LE, elf::SHF_INFO_LINK),
            sh_addr: number(0),
            sh_offset: number(0),
            sh_size: number(0),
            sh_link: number(self.object.symbol_table),
            sh_info: number(section),
            sh_addralign: number(4),
            sh_entsize: number(size_of::<Rel32<LittleEndian>>()),
        };
        self.headers.push(header);
        self.headers.len() - 1
    }

    fn add_name(&mut self, table: usize, name: &[u8]) -> u32 {
        let names = self.data(table);
        let start = names.len() as u32;
        names.extend(name.iter().chain(&[0]));
        start
    }

    fn data(&mut self, section: usize) -> &mut Vec<u8> {
        self.contents.entry(section).or_insert_with(|| self.object.sections[section].data.to_vec())
    }
}
