//! Finds the pool at the end of each section, if all of it may move.
//!
//! It may if loads of whole literals are the only way to it. So all data in the section has to be
//! accounted for, and each instruction that reads `pc` understood.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::thumb::{LoadForm, Operation};

use crate::code::{Code, Located};
use crate::literal::Literals;
use crate::place::{self, Load, Run, Unit};
use crate::program::{Placed, Program};
use crate::restrict::Restrictions;
use crate::{Obstacle, Packing};

/// Thumb-1 adds `pc` to an index at most so many bytes before it branches through a table.
const TABLE_SEQUENCE: usize = 8;

pub(crate) struct Pool {
    /// Where its mapping symbol stands.
    pub(crate) start: usize,
    /// How much of the section stays.
    pub(crate) cut: usize,
    /// The alignment that the section still needs.
    align: usize,
    /// Whether a call ends at the cut. Its return address has to lie within its function, or a backtrace
    /// would name the next one. So a word has to follow.
    pub(crate) ends_in_call: bool,
    pub(crate) loads: Vec<Load>,
}

/// For each section of [`Program::placed`], the pool that may move, or why it has none.
pub(crate) struct Pools(Vec<Result<Pool, Obstacle>>);

impl Pools {
    pub(crate) fn find(
        program: &Program<'_>,
        restrictions: &Restrictions,
        literals: &mut Literals<'_>,
        packing: Packing,
    ) -> Pools {
        let find = |(index, home): (usize, &Placed)| {
            restrictions.obstacle(index).map_or(Ok(()), Err)?;
            let code = program.code(home.id).ok_or(Obstacle::NotOnlyLoaded)?;
            let tail =
                code.data.last().filter(|it| it.end == home.size).ok_or(Obstacle::CodeFollows)?;
            let pool = Pool::at_end(program, home, code, tail.clone(), literals, packing);
            pool.filter(|it| restrictions.last_referenced(index) < it.cut)
                .ok_or(Obstacle::NotOnlyLoaded)
        };
        Pools(program.placed.iter().enumerate().map(find).collect())
    }

    pub(crate) fn get(&self, index: usize) -> Option<&Pool> {
        self.0[index].as_ref().ok()
    }

    /// Where the last function of each section in the `runs` is to end.
    pub(crate) fn function_ends(
        &self,
        program: &Program<'_>,
        runs: &[Run],
    ) -> BTreeMap<InputSection, usize> {
        let end = |index: usize| Some((program.placed[index].id, self.get(index)?.function_end()));
        runs.iter().flat_map(Run::sections).filter_map(end).collect()
    }

    /// Lets the `objects` keep their pools, since their debug information cannot follow.
    pub(crate) fn leave_out(&mut self, program: &Program<'_>, objects: &BTreeSet<usize>) {
        for (home, pool) in program.placed.iter().zip(&mut self.0) {
            if pool.is_ok() && objects.contains(&home.id.object) {
                *pool = Err(Obstacle::SizeRecorded);
            }
        }
    }

    /// The bytes of the literals that stay where they are, by cause.
    pub(crate) fn left_out(&self, program: &Program<'_>) -> BTreeMap<Obstacle, usize> {
        let mut bytes = BTreeMap::new();
        for (home, pool) in program.placed.iter().zip(&self.0) {
            let loads = program.code(home.id).into_iter().flat_map(literal_loads);
            let literals: BTreeMap<_, _> = loads.map(|it| (it.target, it.form.size())).collect();
            let (end, cause) = match pool {
                Ok(pool) => (pool.start, Obstacle::CodeFollows),
                Err(obstacle) => (home.size, *obstacle),
            };
            literals.range(..end).for_each(|(_, size)| *bytes.entry(cause).or_default() += size);
        }
        bytes
    }
}

impl Pool {
    /// `None` unless the data at the `tail` of a section may move.
    fn at_end(
        program: &Program<'_>,
        home: &Placed,
        code: &Code<'_>,
        tail: Range<usize>,
        literals: &mut Literals<'_>,
        packing: Packing,
    ) -> Option<Pool> {
        let section = program.section(home.id);
        // The first instruction after data stays even if it is padding, since it has a mapping symbol.
        let stays = |it: &&Located| {
            it.operation() != Operation::Nop || it.offset == 0 || code.is_data(it.offset - 1)
        };
        let last = code.instructions.iter().rfind(stays)?;
        let is_call = matches!(last.operation(), Operation::Call(_) | Operation::IndirectCall);
        let cut = match packing {
            Packing::Tight if is_call => last.end().next_multiple_of(4),
            Packing::Tight => last.end(),
            Packing::Loose => tail.start.next_multiple_of(4),
        };

        // The pool is that of the last function, and has no label.
        let owners =
            program.symbols_in(home.id).filter(|it| it.is_function() && it.end() == tail.end);
        let function = owners.map(|it| it.start()).min()?;
        let has_label = program.symbols_in(home.id).any(|it| it.start() >= last.end());
        let moving: Vec<_> = literal_loads(code).filter(|it| it.target >= tail.start).collect();
        let is_loaded = |offset| moving.iter().any(|it| it.target as u64 == offset);
        let is_accounted = only_literals(section.data, tail.clone(), &moving)
            && code.relocations_in(last.end()..usize::MAX).iter().all(|it| is_loaded(it.r_offset))
            && is_understood(code, tail.start);
        (section.align() >= 4 && cut < tail.end && !has_label && is_accounted).then_some(())?;

        let mut loads = Vec::new();
        for LiteralLoad { offset, form, target } in moving {
            let relocation =
                match code.relocations_in(target.saturating_sub(3)..target + form.size()) {
                    [] => None,
                    [only] if only.r_offset == target as u64 => Some(*only),
                    _ => return None,
                };
            // Thumb has no relocation for `vldr`.
            let may_move = !(program.keeps_relocations && matches!(form, LoadForm::Vldr(_)));
            (may_move && offset >= function && target % 4 == 0).then_some(())?;
            loads.push(Load {
                offset,
                form,
                literal: literals.add(home, target, form.size(), relocation)?,
            });
        }
        // Other data in the section needs the alignment too.
        let may_lose_alignment = packing == Packing::Tight && code.data.len() == 1 && !is_call;
        let ends_in_call = is_call && cut == last.end();
        let mut pool = Pool { start: tail.start, cut, align: home.align, ends_in_call, loads };
        if may_lose_alignment
            && place::stands_alone(&Unit { align: home.least_align, ..pool.unit() })
        {
            pool.align = home.least_align;
        }
        place::stands_alone(&pool.unit()).then_some(pool)
    }

    /// Where its function ends from now on, for symbols and debug information.
    pub(crate) fn function_end(&self) -> usize {
        self.cut + if self.ends_in_call { 4 } else { 0 }
    }

    /// Its section without it.
    pub(crate) fn unit(&self) -> Unit<'_> {
        Unit {
            size: self.cut,
            align: self.align,
            loads: &self.loads,
            needs_word: self.ends_in_call,
        }
    }
}

struct LiteralLoad {
    offset: usize,
    form: LoadForm,
    target: usize,
}

fn literal_loads<'c>(code: &'c Code<'_>) -> impl Iterator<Item = LiteralLoad> + 'c {
    code.instructions.iter().filter_map(|it| match it.operation() {
        Operation::Load(form, _) => {
            Some(LiteralLoad { offset: it.offset, form, target: it.data_target()? })
        }
        _ => None,
    })
}

/// Whether the `loads` read all of the `tail` but the padding that aligns a literal.
fn only_literals(data: &[u8], tail: Range<usize>, loads: &[LiteralLoad]) -> bool {
    let mut literals: Vec<_> = loads.iter().map(|it| (it.target, it.form.size())).collect();
    literals.sort_unstable();
    let mut end = tail.start;
    for (start, size) in literals {
        let gap = data.get(end..start).unwrap_or_default();
        if start >= tail.end || gap.len() >= size || gap.iter().any(|&byte| byte != 0) {
            return false;
        }
        end = end.max(start + size);
    }
    end == tail.end
}

/// Whether each use of `pc` and each stretch of data is explained, and only loads reach the `pool`.
fn is_understood(code: &Code<'_>, pool: usize) -> bool {
    let instructions = || code.instructions.iter();
    let tables: BTreeSet<_> = instructions()
        .filter(|it| it.operation() == Operation::TableJump)
        .map(Located::end)
        .collect();
    let targets: BTreeSet<_> = instructions().filter_map(Located::data_target).collect();
    let is_explained = |it: &Located| match (it.operation(), it.data_target()) {
        (Operation::ReadsPc, _) => {
            tables.range(it.offset..=it.offset + TABLE_SEQUENCE).next().is_some()
        }
        (operation, Some(target)) => {
            (target < pool || matches!(operation, Operation::Load(..)))
                && code.is_data(target)
                && code.relocation_at(it.offset).is_none()
        }
        _ => true,
    };
    // Data follows a branch through a table, or starts with something that is loaded.
    let is_table_or_pool = |data: &Range<usize>| {
        tables.range(data.start.saturating_sub(2)..=data.start).next().is_some()
            || targets.range(data.start..data.end.min(data.start + 8)).next().is_some()
    };
    instructions().all(is_explained) && code.data.iter().all(is_table_or_pool)
}
