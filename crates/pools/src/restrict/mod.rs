//! Decides which sections must be left unchanged, and which places no literal load may cross.
//!
//! The input is the program's section names, symbols and relocations. The output says, for each
//! code section, whether it *stays whole* (keeps its own pool and hosts no other literals), and
//! whether a *boundary* lies before it, across which nothing is shared.
//!
//! Firmware does more with code than call it. It copies functions to RAM, checksums them, and links
//! twice to learn their addresses. A checker of instructions cannot see that, so all the rules for
//! it are here, and they err on the safe side.
//!
//! | What the link shows | Rule |
//! |---|---|
//! | A section has a user-chosen name, or a script selects it | It stays whole, with a boundary on each side |
//! | A script's symbol, or any non-function symbol, lies between two sections | A boundary there |
//! | A relocation points into the middle of a function | Its section stays whole, with a boundary on each side |
//! | A function's address [escapes](escape), and a [copy](copies) of it could run | It stays whole, as do the neighbours that the copy would call. A boundary lies before each |
//! | Code that takes such an address also takes that of a function soon after it | The second may mark the end of the copied range, so a boundary lies before it |
//! | A short-range branch or load targets another section | A boundary lies before the earlier section, so that the distance cannot grow |
//!
//! Only relocations from objects that contain code count, whether their sections are live or
//! discarded. So a second link that differs only in a generated data table lays out the same code.

mod copies;
mod escape;
mod references;

use std::collections::BTreeSet;

use consthoist_objects::{Content, is_default_section};
use references::{Reference, Use};
use rustc_hash::FxHashSet;

use crate::program::{Position, Program};
use crate::{Obstacle, Options};

/// The restrictions on each section of [`Program::placed`], by index.
pub(crate) struct Restrictions(Vec<Restriction>);

#[derive(Clone, Default)]
struct Restriction {
    /// Why the section must stay whole, if it must.
    obstacle: Option<Obstacle>,
    has_boundary_before: bool,
    /// The highest offset in the section that any relocation targets.
    last_referenced: usize,
}

impl Restrictions {
    pub(crate) fn new(program: &Program<'_>, options: &Options<'_>) -> Restrictions {
        // The extra entry takes a boundary after the last section.
        let mut restrictions = Restrictions(vec![Restriction::default(); program.placed.len() + 1]);
        restrictions.respect_names(program, options);
        restrictions.respect_symbols(program);
        restrictions.respect_folding(program);
        let references = references::to_code(program);
        let mut escaping: Vec<_> = references
            .iter()
            .filter_map(|it| restrictions.respect_reference(program, it))
            .collect();
        if !options.no_ram_code {
            escaping.extend(references::from_scripts(program, options.is_used_by_script));
            for index in copies::sections_needed(program, &escaping) {
                restrictions.keep_whole(index, Obstacle::MayBeCopied);
                restrictions.0[index].has_boundary_before = true;
            }
            let by_source = references.chunk_by(|a, b| a.from.section == b.from.section);
            by_source
                .for_each(|of_one_section| restrictions.respect_ranges(program, of_one_section));
        }
        restrictions
    }

    pub(crate) fn obstacle(&self, index: usize) -> Option<Obstacle> {
        self.0[index].obstacle
    }

    pub(crate) fn has_boundary_before(&self, index: usize) -> bool {
        self.0[index].has_boundary_before
    }

    pub(crate) fn last_referenced(&self, index: usize) -> usize {
        self.0[index].last_referenced
    }

    fn respect_names(&mut self, program: &Program<'_>, options: &Options<'_>) {
        for (index, placed) in program.placed.iter().enumerate() {
            let name = program.section(placed.id).name;
            let mut symbols = program.symbols_in(placed.id).map(|it| it.name).chain([&b""[..]]);
            if !symbols.any(|symbol| is_default_section(name, symbol)) || (options.is_named)(name) {
                self.isolate(index, Obstacle::NamedSection);
            } else if (options.is_excluded)(placed.id) {
                self.keep_whole(index, Obstacle::Excluded);
            }
        }
    }

    fn respect_symbols(&mut self, program: &Program<'_>) {
        let symbols =
            program.image.symbols.iter().filter(|it| it.mapping().is_none() && !it.is_section());
        for (index, offset) in
            symbols.filter(|it| !it.is_function()).filter_map(|it| program.section_of_symbol(it))
        {
            self.0[index].has_boundary_before |= offset == 0;
            self.0[index + 1].has_boundary_before |= offset >= program.placed[index].size;
        }
        // An absolute symbol has no section in the image, so only the link map shows where a script
        // defined it.
        for mark in program.placements.iter().filter(|it| it.content == Content::Mark) {
            if let Some((index, offset)) = program.section_at(mark.output, mark.address as usize) {
                self.0[index + usize::from(offset > 0)].has_boundary_before = true;
            }
        }
    }

    /// Keeps whole the sections that identical code folding has merged, since they would no longer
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
        for (index, placed) in program.placed.iter().enumerate() {
            let own =
                program.symbols_in(placed.id).filter(|it| it.is_function() && it.start() == 0);
            if functions[index] > own.count() {
                self.keep_whole(index, Obstacle::Excluded);
            }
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
        let index = program.index_of(to.section)?;
        self.0[index].last_referenced = self.0[index].last_referenced.max(to.offset);
        let is_entry = || {
            to.offset == 0
                || program
                    .symbols_in(to.section)
                    .any(|it| it.is_function() && it.start() == to.offset)
        };
        match kind {
            Use::Harmless => {}
            Use::ShortReach => {
                let first = program.index_of(from.section)?.min(index);
                self.0[first].has_boundary_before = true;
            }
            Use::RecordsSize => self.keep_whole(index, Obstacle::SizeRecorded),
            Use::Address if is_entry() => return escape::escapes(program, reference).then_some(to),
            Use::Address if references::is_from_jump_table(program, reference) => {}
            Use::Address => self.isolate(index, Obstacle::NotOnlyLoaded),
        }
        None
    }

    /// Puts a boundary at the likely end of a copied range. Among the `references` from one code
    /// section, the address of a function that may be copied is a start, and the next address
    /// nearby may be the end. The other rules miss that end if the code only compares it, or if no
    /// copy of its function could run.
    fn respect_ranges(&mut self, program: &Program<'_>, references: &[Reference]) {
        let of_code = references
            .iter()
            .filter(|it| it.kind == Use::Address && program.section(it.from.section).holds_code());
        let mut start = None;
        for index in
            of_code.filter_map(|it| program.index_of(it.to.section)).collect::<BTreeSet<_>>()
        {
            self.0[index].has_boundary_before |=
                start.is_some_and(|start| copies::are_neighbours(program, start, index));
            start = (self.0[index].obstacle == Some(Obstacle::MayBeCopied)).then_some(index);
        }
    }

    fn keep_whole(&mut self, index: usize, obstacle: Obstacle) {
        self.0[index].obstacle.get_or_insert(obstacle);
    }

    fn isolate(&mut self, index: usize, obstacle: Obstacle) {
        self.keep_whole(index, obstacle);
        self.0[index..=index + 1].iter_mut().for_each(|it| it.has_boundary_before = true);
    }
}
