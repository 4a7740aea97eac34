//! Finishes one object: makes its relocations, symbols and debug information follow the edits.

use std::collections::BTreeMap;

use consthoist_objects::InputSection;
use consthoist_objects::elf::{Editor, Elf, Sym};
use object::elf;

use super::pools::Filled;
use super::relocations::{self, Maps};
use super::symbols::defined;
use crate::Error;
use crate::dwarf::{self, DebugInfo, Patched};
use crate::layout::Draft;
use crate::offsets::OffsetMap;
use crate::program::Program;

pub(super) struct Rewriter<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) maps: &'a Maps<'a>,
    /// Which of the program's objects this is.
    pub(super) index: usize,
    pub(super) debug_info: Option<&'a DebugInfo>,
    pub(super) patched: &'a BTreeMap<usize, Patched>,
}

impl<'a> Rewriter<'a> {
    /// The new contents of the object. `editor` has its new global symbols, if there are any, and
    /// `code` its changed code sections.
    pub(super) fn finish(
        &self,
        editor: Option<Editor<'a>>,
        code: Vec<Filled<'_>>,
    ) -> Result<Vec<u8>, Error> {
        let idle_text = self.idle_text();
        if editor.is_none() && code.is_empty() && idle_text.is_none() {
            return Ok(self.file().bytes.to_vec());
        }
        let mut editor = editor.unwrap_or_else(|| Editor::new(self.file()));
        idle_text.into_iter().for_each(|it| editor.headers[it].sh_addralign = 1);
        let mapping_names = [b"$t", b"$d"].map(|it| editor.add_symbol_name(it));
        for section in code {
            let draft = section.draft;
            self.write_code(&mut editor, section);
            self.mark_data(&mut editor, draft, mapping_names);
        }
        for (section, map) in self.maps.of_object(self.index).iter().enumerate() {
            if map.is_none() || self.patched.contains_key(&section) {
                self.write_other(&mut editor, InputSection { object: self.index, section });
            }
        }
        Ok(editor.finish()?)
    }

    fn file(&self) -> &'a Elf<'a> {
        &self.program.objects[self.index]
    }

    fn write_code(&self, editor: &mut Editor<'_>, filled: Filled<'_>) {
        let Filled { draft: Draft { id, map, align, .. }, mut bytes, mut relocations } = filled;
        relocations.extend(relocations::follow(self.maps, *id, &mut bytes, |_| false));
        relocations.sort_by_key(|it| it.r_offset);
        self.move_symbols(editor, id.section, map);
        let header = &mut editor.headers[id.section];
        header.sh_addralign = align.map_or(header.sh_addralign, |it| it as u64);
        editor.set_data(id.section, bytes);
        editor.set_relocations(id.section, relocations);
    }

    /// Updates a section that has no draft, if it has been patched or refers to one that changes.
    fn write_other(&self, editor: &mut Editor<'_>, id: InputSection) {
        let patched = self.patched.get(&id.section);
        if patched.is_none() && !relocations::refers_into(self.maps, id) {
            return;
        }
        let old = || dwarf::contents(self.file(), id.section).map(|it| it.into_owned());
        let Some(mut bytes) = patched.map(|it| it.bytes.clone()).or_else(old) else { return };
        let is_return_address =
            |offset| self.debug_info.is_some_and(|it| it.is_return_address(id.section, offset));
        let relocations = relocations::follow(self.maps, id, &mut bytes, is_return_address);
        patched.into_iter().for_each(|it| self.move_symbols(editor, id.section, &it.map));
        editor.set_data(id.section, bytes);
        editor.set_relocations(id.section, relocations);
    }

    /// Moves the symbols of a `section` through its `map`. A function's size then covers the pool
    /// that follows it, whoever reads that.
    fn move_symbols(&self, editor: &mut Editor<'_>, section: usize, map: &OffsetMap) {
        for &index in &self.file().sections[section].symbols {
            let (old, new) = (&self.file().symbols[index], &mut editor.symbols[index]);
            let start = map.get(old.start());
            new.st_value = start as u64 + (old.entry.st_value - old.start() as u64);
            new.st_size = (map.get(old.end()) - start) as u64;
        }
    }

    /// Renews the mapping symbols of a `draft`, given the `st_name` of `$t` and of `$d`.
    fn mark_data(&self, editor: &mut Editor<'_>, draft: &Draft, [thumb, data]: [u32; 2]) {
        let mark = |(offset, st_name): (usize, u32)| Sym {
            st_name,
            ..defined(elf::STB_LOCAL, elf::STT_NOTYPE, draft.id, offset as u32)
        };
        let changes = draft.data.iter().flat_map(|it| [(it.start, data), (it.end, thumb)]);
        let mut marks =
            [(0, thumb)].into_iter().chain(changes).filter(|it| it.0 < draft.bytes.len());
        // Reuse the old symbols. Deleting one would renumber the others, so any that is left over
        // repeats the first.
        let old = self.program.section(draft.id).symbols.iter();
        for &index in old.filter(|&&it| self.file().symbols[it].mapping().is_some()) {
            editor.symbols[index] = mark(marks.next().unwrap_or((0, thumb)));
        }
        editor.symbols.extend(marks.map(mark));
    }

    /// The index of the empty `.text` that LLVM gives each object, and aligns to a word. Unless the
    /// linker discards it, it would add padding that the layout does not know of.
    fn idle_text(&self) -> Option<usize> {
        self.file().sections.iter().position(|it| {
            let has_label = || self.file().symbols_in(it).any(|it| it.mapping().is_none());
            it.name == b".text" && it.data.is_empty() && it.align() == 4 && !has_label()
        })
    }
}
