//! Decides which functions must be left as they are, and which places no literal load may cross.
//!
//! The input is the program's section names, symbols and relocations. The output is a
//! [`Restriction`] for each function. A *frozen* function keeps every byte. A *whole* one may shrink,
//! but keeps its own literals and hosts no others. Nothing is shared across a *boundary*.
//!
//! Firmware does more with code than call it. It copies functions to RAM, checksums them, and links
//! twice to learn their addresses. A checker of instructions cannot see that, so all the rules for
//! it are here, and they err on the safe side.
//!
//! | What the link shows | Rule |
//! |---|---|
//! | A section has a user-chosen name, or a script selects it | It is frozen, with a boundary on each side |
//! | A script's symbol, or any non-function symbol, lies between two functions | A boundary there |
//! | A relocation points into the middle of a function, and is no entry of its jump table | It is frozen, with a boundary on each side |
//! | A function's address [escapes](escape), and a [copy](copies) of it could run | It stays whole, as do the neighbours that the copy would call. These come no further apart, since the copy may have a fixed length |
//! | Code that takes such an address also takes that of another function | They may mark a range, so a boundary lies before the whole function, and before the other if that follows soon |
//! | A short-range branch or load targets another section | A boundary lies before the earlier function, so that the distance does not grow |
//!
//! Only relocations from objects that contain code count, whether their sections are live or
//! discarded. So a second link that differs only in a generated data table lays out the same code.

mod copies;
mod escape;
mod references;

use std::collections::BTreeSet;
use std::ops::{Index, Range};

use consthoist_objects::{Content, is_default_section};
use references::{Reference, Use};
use rustc_hash::FxHashSet;

use crate::program::Program;
use crate::{Obstacle, Options, Position, inline_assembly};

/// The restriction on each function, by its index.
pub(crate) struct Restrictions(Vec<Restriction>);

#[derive(Clone, Default)]
pub(crate) struct Restriction {
    /// Why the function is frozen, if it is.
    pub(crate) frozen: Option<Obstacle>,
    pub(crate) is_whole: bool,
    /// The next function of each copy that this one is part of, if others lie in between. The
    /// distance to it must not grow.
    pub(crate) copied_with: Vec<usize>,
    pub(crate) has_boundary_before: bool,
    /// Whether exceptions land in the function, at offsets that cannot be changed.
    pub(crate) has_landing_pads: bool,
    /// Whether its object lists it as having inline assembly.
    pub(crate) has_assembly: bool,
    /// The offsets that its tables of absolute addresses lead to.
    pub(crate) table_targets: Vec<usize>,
}

impl Index<usize> for Restrictions {
    type Output = Restriction;

    fn index(&self, function: usize) -> &Restriction {
        &self.0[function]
    }
}

impl Restrictions {
    pub(crate) fn new(program: &Program<'_>, options: &Options<'_>) -> Restrictions {
        // The extra entry takes a boundary after the last function.
        let mut restrictions =
            Restrictions(vec![Restriction::default(); program.functions.len() + 1]);
        restrictions.respect_names(program, options);
        restrictions.respect_symbols(program);
        restrictions.respect_folding(program);
        restrictions.respect_assembly(program);
        let references = references::to_code(program);
        let mut escaping: Vec<_> = references
            .iter()
            .filter_map(|it| restrictions.respect_reference(program, it))
            .collect();
        if !options.no_ram_code {
            escaping.extend(references::from_scripts(program, options.is_used_by_script));
            for copy in copies::functions_needed(program, &escaping) {
                restrictions.respect_copy(&copy);
            }
            let source = |it: &Reference| (it.from.section, program.function_at(it.from));
            let of_code = |it: &&Reference| {
                it.kind == Use::Address && program.section(it.from.section).holds_code()
            };
            let mut taken: Vec<_> = references.iter().filter(of_code).collect();
            taken.sort_by_key(|it| it.from);
            for of_one_function in taken.chunk_by(|a, b| source(a) == source(b)) {
                restrictions.respect_ranges(program, of_one_function);
            }
        }
        restrictions
    }

    fn respect_names(&mut self, program: &Program<'_>, options: &Options<'_>) {
        for placed in &program.placed {
            let name = program.section(placed.id).name;
            let mut symbols = program.symbols_in(placed.id).map(|it| it.name).chain([&b""[..]]);
            if !symbols.any(|symbol| is_default_section(name, symbol)) || (options.is_named)(name) {
                self.isolate(placed.functions.clone(), Obstacle::NamedSection);
            }
        }
        for (index, function) in program.functions.iter().enumerate() {
            if (options.is_excluded)(function.id, function.bytes.clone()) {
                self.freeze(index..index + 1, Obstacle::Excluded);
            }
        }
    }

    fn respect_symbols(&mut self, program: &Program<'_>) {
        let function_at = |(placed, offset): (usize, usize)| {
            let position = Position { section: program.placed[placed].id, offset };
            program.function_at(position).map(|index| (index, offset))
        };
        let symbols = program.image.symbols.iter();
        let labels =
            symbols.filter(|it| it.mapping().is_none() && !it.is_section() && !it.is_function());
        for (index, offset) in labels.filter_map(|it| function_at(program.section_of_symbol(it)?)) {
            let bytes = &program.functions[index].bytes;
            self.0[index].has_boundary_before |= offset == bytes.start;
            self.0[index + 1].has_boundary_before |= offset >= bytes.end;
        }
        // An absolute symbol has no section in the image, so only the link map shows where a script
        // defined it.
        let marks = program.placements.iter().filter(|it| it.content == Content::Mark);
        for (index, offset) in
            marks.filter_map(|it| function_at(program.section_at(it.output, it.address as usize)?))
        {
            self.0[index + usize::from(offset > 0)].has_boundary_before = true;
        }
    }

    /// Freezes the sections that identical code folding has merged, since they would no longer
    /// fold once changed. Folding shows as more function symbols at a section's start in the image
    /// than in its object.
    fn respect_folding(&mut self, program: &Program<'_>) {
        let symbols = program.objects.iter().flat_map(|it| &it.symbols);
        // Aliases that a linker script defines for a function do not count.
        let defined: FxHashSet<_> =
            symbols.filter(|it| it.is_function() && !it.is_undefined()).map(|it| it.name).collect();
        let mut functions = vec![0; program.placed.len()];
        for symbol in
            program.image.symbols.iter().filter(|it| it.is_function() && defined.contains(it.name))
        {
            if let Some((index, 0)) = program.section_of_symbol(symbol) {
                functions[index] += 1;
            }
        }
        for (placed, linked) in program.placed.iter().zip(functions) {
            let own =
                program.symbols_in(placed.id).filter(|it| it.is_function() && it.start() == 0);
            if linked > own.count() {
                self.freeze(placed.functions.clone(), Obstacle::Excluded);
            }
        }
    }

    fn respect_assembly(&mut self, program: &Program<'_>) {
        let noted: Vec<_> = program.objects.iter().map(inline_assembly::noted_functions).collect();
        for (restriction, function) in self.0.iter_mut().zip(&program.functions) {
            let mut symbols = function.symbols.iter().filter(|it| it.is_function());
            restriction.has_assembly =
                symbols.any(|it| noted[function.id.object].contains(it.name));
        }
    }

    /// Applies the rules for one `reference`. If a function's address escapes through it, returns
    /// that function's entry.
    fn respect_reference(
        &mut self,
        program: &Program<'_>,
        reference: &Reference,
    ) -> Option<Position> {
        let Reference { from, to, kind } = *reference;
        let index = program.function_at(to)?;
        let function = &program.functions[index];
        let section = program.placed[function.placed].functions.clone();
        let is_entry = || {
            to == function.entry()
                || function.symbols.iter().any(|it| it.is_function() && it.start() == to.offset)
        };
        match kind {
            Use::Harmless => {}
            Use::ShortReach => {
                let first = program.function_at(from)?.min(index);
                self.0[first].has_boundary_before = true;
            }
            Use::RecordsSize => self.freeze(section, Obstacle::SizeRecorded),
            Use::RecordsLandingPads => self.0[index].has_landing_pads = true,
            Use::FixedOffset => self.isolate(section, Obstacle::NotOnlyLoaded),
            Use::Address if is_entry() => return escape::escapes(program, reference).then_some(to),
            Use::Address if references::is_from_jump_table(program, reference) => {
                self.0[index].table_targets.push(to.offset)
            }
            Use::Address => self.isolate(index..index + 1, Obstacle::NotOnlyLoaded),
        }
        None
    }

    /// Keeps the `functions` of one copy whole, and notes the distances between them.
    fn respect_copy(&mut self, functions: &BTreeSet<usize>) {
        functions.iter().for_each(|&index| self.0[index].is_whole = true);
        for (&first, &next) in functions.iter().zip(functions.iter().skip(1)) {
            if next > first + 1 && !self.0[first].copied_with.contains(&next) {
                self.0[first].copied_with.push(next);
            }
        }
    }

    /// Puts boundaries at the likely ends of a copied range. If one function takes the addresses of
    /// several, any that is whole may start or end a range. The next one nearby may end it too,
    /// even if the code only compares its address, or if no copy of it could run.
    fn respect_ranges(&mut self, program: &Program<'_>, taken: &[&Reference]) {
        let functions: BTreeSet<_> =
            taken.iter().filter_map(|it| program.function_at(it.to)).collect();
        let mut start = None;
        for &index in functions.iter().filter(|_| functions.len() > 1) {
            let restriction = &mut self.0[index];
            restriction.has_boundary_before |= restriction.is_whole
                || start.is_some_and(|start| copies::are_neighbours(program, start, index));
            start = restriction.is_whole.then_some(index);
        }
    }

    fn freeze(&mut self, functions: Range<usize>, obstacle: Obstacle) {
        self.0[functions].iter_mut().for_each(|it| _ = it.frozen.get_or_insert(obstacle));
    }

    fn isolate(&mut self, functions: Range<usize>, obstacle: Obstacle) {
        self.0[functions.start].has_boundary_before = true;
        self.0[functions.end].has_boundary_before = true;
        self.freeze(functions, obstacle);
    }
}
