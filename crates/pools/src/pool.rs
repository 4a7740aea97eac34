//! Finds the literal pool at the end of each code section, and decides whether it may move.
//!
//! The input is the program and its restrictions. The output is, for each section, either a
//! [`Pool`] with the loads that read it, or the [`Obstacle`] that keeps it in place.
//!
//! A pool may move only if loads of whole literals are the only references to it. To be sure of
//! that, all data in the section has to be accounted for, and every instruction that reads `pc`
//! understood.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::thumb::{LoadForm, Operation};

use crate::code::{Code, LocatedInstruction};
use crate::literal::Literals;
use crate::place::{self, Load, Run, Unit};
use crate::program::{PlacedSection, Program};
use crate::restrict::Restrictions;
use crate::{Obstacle, Packing};

/// In a Thumb-1 switch, the most bytes from the instruction that adds `pc` to the index to the end
/// of the table jump.
const MAX_TABLE_JUMP_SEQUENCE: usize = 8;

/// The movable pool at the end of a section. Offsets count from the start of the section.
pub(crate) struct Pool {
    /// The offset of the pool's `$d` mapping symbol.
    pub(crate) start: usize,
    /// The offset at which the section is truncated.
    pub(crate) cut: usize,
    /// The alignment that the section needs without the pool.
    align: usize,
    /// Whether the last instruction is a call that ends exactly at `cut`. Its return address has to
    /// lie within the function, or a backtrace would name the next one. So a word has to follow the
    /// call.
    pub(crate) ends_in_call: bool,
    pub(crate) loads: Vec<Load>,
}

/// For each section of [`Program::placed`], its movable pool, or the reason why it has none.
pub(crate) struct Pools(Vec<Result<Pool, Obstacle>>);

impl Pools {
    pub(crate) fn find(
        program: &Program<'_>,
        restrictions: &Restrictions,
        literals: &mut Literals<'_>,
        packing: Packing,
    ) -> Pools {
        let find = |(index, placed): (usize, &PlacedSection)| {
            restrictions.obstacle(index).map_or(Ok(()), Err)?;
            let code = program.code(placed.id).ok_or(Obstacle::NotOnlyLoaded)?;
            let tail =
                code.data.last().filter(|it| it.end == placed.size).ok_or(Obstacle::CodeFollows)?;
            let pool = Pool::at_end(program, placed, code, tail.clone(), literals, packing);
            pool.filter(|it| restrictions.last_referenced(index) < it.cut)
                .ok_or(Obstacle::NotOnlyLoaded)
        };
        Pools(program.placed.iter().enumerate().map(find).collect())
    }

    pub(crate) fn get(&self, index: usize) -> Option<&Pool> {
        self.0[index].as_ref().ok()
    }

    /// For each section in `runs` that is cut, the offset at which its last function will end.
    pub(crate) fn function_ends(
        &self,
        program: &Program<'_>,
        runs: &[Run],
    ) -> BTreeMap<InputSection, usize> {
        let end = |index: usize| Some((program.placed[index].id, self.get(index)?.function_end()));
        runs.iter().flat_map(Run::sections).filter_map(end).collect()
    }

    /// Pins the pools of these `objects`, whose debug information cannot be patched.
    pub(crate) fn leave_out(&mut self, program: &Program<'_>, objects: &BTreeSet<usize>) {
        for (placed, pool) in program.placed.iter().zip(&mut self.0) {
            if pool.is_ok() && objects.contains(&placed.id.object) {
                *pool = Err(Obstacle::SizeRecorded);
            }
        }
    }

    /// How many bytes of literals stay where they are, by cause.
    pub(crate) fn left_out(&self, program: &Program<'_>) -> BTreeMap<Obstacle, usize> {
        let mut bytes = BTreeMap::new();
        for (placed, pool) in program.placed.iter().zip(&self.0) {
            let (end, cause) = match pool {
                Ok(pool) => (pool.start, Obstacle::CodeFollows),
                Err(obstacle) => (placed.size, *obstacle),
            };
            let loads = program.code(placed.id).into_iter().flat_map(literal_loads);
            let literals: BTreeMap<_, _> =
                loads.filter(|it| it.target < end).map(|it| (it.target, it.form.size())).collect();
            literals.values().for_each(|size| *bytes.entry(cause).or_default() += size);
        }
        bytes
    }
}

impl Pool {
    /// Builds the pool from the data range `tail` that ends the section. `None` unless that data
    /// may move.
    fn at_end(
        program: &Program<'_>,
        placed: &PlacedSection,
        code: &Code<'_>,
        tail: Range<usize>,
        literals: &mut Literals<'_>,
        packing: Packing,
    ) -> Option<Pool> {
        let section = program.section(placed.id);
        // Trailing `nop`s are padding and go with the pool. One at the start of the section or just
        // after data stays, since a mapping symbol points at it.
        let stays = |it: &&LocatedInstruction| {
            it.operation() != Operation::Nop || it.offset == 0 || code.is_data(it.offset - 1)
        };
        let last = code.instructions.iter().rfind(stays)?;
        let is_call = matches!(last.operation(), Operation::Call(_) | Operation::IndirectCall);
        let cut = match packing {
            Packing::Tight if is_call => last.end().next_multiple_of(4),
            Packing::Tight => last.end(),
            Packing::Loose => tail.start.next_multiple_of(4),
        };

        // The pool must belong to the last function, and no symbol may point into it or its
        // padding.
        let owners =
            program.symbols_in(placed.id).filter(|it| it.is_function() && it.end() == tail.end);
        let function = owners.map(|it| it.start()).min()?;
        let has_label = program.symbols_in(placed.id).any(|it| it.start() >= last.end());
        let moving: Vec<_> = literal_loads(code).filter(|it| it.target >= tail.start).collect();
        let is_loaded = |offset| moving.iter().any(|it| it.target as u64 == offset);
        let is_accounted = holds_only_literals(section.data, tail.clone(), &moving)
            && code.relocations_in(last.end()..usize::MAX).iter().all(|it| is_loaded(it.r_offset))
            && is_fully_explained(code, tail.start);
        (section.align() >= 4 && cut < tail.end && !has_label && is_accounted).then_some(())?;

        let mut loads = Vec::new();
        for LiteralLoad { offset, form, target } in moving {
            let relocation =
                match code.relocations_in(target.saturating_sub(3)..target + form.size()) {
                    [] => None,
                    [only] if only.r_offset == target as u64 => Some(*only),
                    _ => return None,
                };
            // `--emit-relocs` needs a relocation for a load that leaves its section, and Thumb has
            // none for `vldr`.
            let may_move = !(program.keeps_relocations && matches!(form, LoadForm::Vldr(_)));
            (may_move && offset >= function && target % 4 == 0).then_some(())?;
            loads.push(Load {
                offset,
                form,
                literal: literals.add(placed, target, form.size(), relocation)?,
            });
        }
        // Any other data in the section still needs word alignment, as does the word after a final
        // call.
        let may_lose_alignment = packing == Packing::Tight && code.data.len() == 1 && !is_call;
        let ends_in_call = is_call && cut == last.end();
        let mut pool = Pool { start: tail.start, cut, align: placed.align, ends_in_call, loads };
        if may_lose_alignment
            && place::reaches_own_pool(&Unit { align: placed.align_without_pool, ..pool.unit() })
        {
            pool.align = placed.align_without_pool;
        }
        place::reaches_own_pool(&pool.unit()).then_some(pool)
    }

    /// The new end offset of the pool's function, for its symbol size and debug information.
    pub(crate) fn function_end(&self) -> usize {
        self.cut + if self.ends_in_call { 4 } else { 0 }
    }

    /// The pool's section without the pool, as input for the layout.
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

/// Whether `loads` read every byte of `tail`, apart from zero padding that aligns a literal.
fn holds_only_literals(data: &[u8], tail: Range<usize>, loads: &[LiteralLoad]) -> bool {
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

/// Whether every read of `pc` and every data range is a known idiom (a jump table, a literal load
/// or `adr`), and only literal loads refer to offsets from `pool` on.
fn is_fully_explained(code: &Code<'_>, pool: usize) -> bool {
    let instructions = || code.instructions.iter();
    let tables: BTreeSet<_> = instructions()
        .filter(|it| it.operation() == Operation::TableJump)
        .map(LocatedInstruction::end)
        .collect();
    let targets: BTreeSet<_> = instructions().filter_map(LocatedInstruction::data_target).collect();
    let is_explained = |it: &LocatedInstruction| match (it.operation(), it.data_target()) {
        (Operation::ReadsPc, _) => {
            tables.range(it.offset..=it.offset + MAX_TABLE_JUMP_SEQUENCE).next().is_some()
        }
        (operation, Some(target)) => {
            (target < pool || matches!(operation, Operation::Load(..)))
                && code.is_data(target)
                && code.relocation_at(it.offset).is_none()
        }
        _ => true,
    };
    // A data range must follow a table jump, or an instruction must refer to its first eight bytes.
    let is_table_or_pool = |data: &Range<usize>| {
        tables.range(data.start.saturating_sub(2)..=data.start).next().is_some()
            || targets.range(data.start..data.end.min(data.start + 8)).next().is_some()
    };
    instructions().all(is_explained) && code.data.iter().all(is_table_or_pool)
}
