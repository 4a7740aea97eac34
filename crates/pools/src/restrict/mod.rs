//! The rules on which functions must stay whole, and which places no load may cross.
//!
//! Firmware does more with code than call it. It copies functions to RAM, sums them, and links twice to
//! learn their addresses. No checker of instructions sees that, so all rules for it stand here, and err
//! on the safe side.
//!
//! | What the link shows | Rule |
//! |---|---|
//! | A section has a name of the user's, or a script picks it out | It stays whole, with a boundary on each side |
//! | A script's symbol, or any that is no function, lies between two sections | A boundary |
//! | Something refers to a place within a function | Its section stays whole, with a boundary on each side |
//! | A function's address [escapes](escape), and a [copy](copies) of it could run | It stays whole, as do the neighbours that the copy would call. A boundary lies before each |
//! | Code that takes such an address also takes that of a function soon after it | That may end what is copied, so a boundary lies before it |
//! | A short branch or load leads to another section | A boundary lies before the first, so that the distance cannot grow |
//!
//! Only objects that hold code are asked, whether their sections are live or discarded. So a second link
//! that differs only in a generated table lays out the same code.

mod copies;
mod escape;
mod references;

use std::collections::BTreeSet;

use consthoist_objects::{Content, is_default_section};
use references::{Reference, Use};

use crate::program::{Position, Program};
use crate::{Obstacle, Options};

/// What holds for each section of [`Program::placed`].
pub(crate) struct Restrictions(Vec<Restriction>);

#[derive(Clone, Default)]
struct Restriction {
    /// Why it keeps its own words, and takes no others.
    obstacle: Option<Obstacle>,
    has_boundary_before: bool,
    /// The highest offset in it that a relocation leads to.
    last_referenced: usize,
}

impl Restrictions {
    pub(crate) fn new(program: &Program<'_>, options: &Options<'_>) -> Restrictions {
        // One more stands for what follows the last section.
        let mut restrictions = Restrictions(vec![Restriction::default(); program.placed.len() + 1]);
        restrictions.respect_names(program, options);
        restrictions.respect_symbols(program);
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
        for (index, home) in program.placed.iter().enumerate() {
            let name = program.section(home.id).name;
            let mut symbols = program.symbols_in(home.id).map(|it| it.name).chain([&b""[..]]);
            if !symbols.any(|symbol| is_default_section(name, symbol)) || (options.is_named)(name) {
                self.isolate(index, Obstacle::NamedSection);
            } else if (options.is_excluded)(home.id) {
                self.keep_whole(index, Obstacle::Excluded);
            }
        }
    }

    fn respect_symbols(&mut self, program: &Program<'_>) {
        let mut functions = vec![0; program.placed.len()];
        let symbols =
            program.image.symbols.iter().filter(|it| it.mapping().is_none() && !it.is_section());
        for symbol in symbols {
            let place =
                symbol.section().and_then(|output| program.place_of(output, symbol.start()));
            let Some((index, offset)) = place else { continue };
            if offset >= program.placed[index].size {
                self.0[index + 1].has_boundary_before = true;
            } else if symbol.is_function() {
                functions[index] += 1;
            } else if offset == 0 {
                self.0[index].has_boundary_before = true;
            }
        }
        // The image does not show where a script has defined an absolute symbol.
        for mark in program.placements.iter().filter(|it| it.content == Content::Mark) {
            if let Some((index, offset)) = program.place_of(mark.output, mark.address as usize) {
                self.0[index + usize::from(offset > 0)].has_boundary_before = true;
            }
        }
        // Functions that a section does not define are those of others, which the linker has folded into it.
        // It would not do so once the section has changed.
        for (index, home) in program.placed.iter().enumerate() {
            if functions[index] > program.symbols_in(home.id).filter(|it| it.is_function()).count()
            {
                self.keep_whole(index, Obstacle::Excluded);
            }
        }
    }

    /// Returns the entry of the function whose address escapes by this `reference`, if one does.
    fn respect_reference(
        &mut self,
        program: &Program<'_>,
        reference: &Reference,
    ) -> Option<Position> {
        let Reference { from, to, kind } = *reference;
        let index = program.index_of(to.section)?;
        self.0[index].last_referenced = self.0[index].last_referenced.max(to.offset);
        let is_entry = to.offset == 0
            || program.symbols_in(to.section).any(|it| it.is_function() && it.start() == to.offset);
        match kind {
            Use::Harmless => {}
            Use::ShortReach => {
                let first = program.index_of(from.section)?.min(index);
                self.0[first].has_boundary_before = true;
            }
            Use::RecordsSize => self.keep_whole(index, Obstacle::SizeRecorded),
            Use::Address if is_entry => return escape::escapes(program, reference).then_some(to),
            Use::Address if references::is_from_jump_table(program, reference) => {}
            Use::Address => self.isolate(index, Obstacle::NotOnlyLoaded),
        }
        None
    }

    /// The `references` of one section of code may give the start of what it copies, and the end. It may only
    /// compare the end, and that may be a function that no copy could run.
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
