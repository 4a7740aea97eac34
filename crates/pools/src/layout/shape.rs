//! Cuts a function into the stretches that the layout moves, and finds where pools may go.
//!
//! The function's old pools and padding lie between the stretches, and are dropped. A new pool may go
//! where an old one was, and after the function. A long function also has
//! *islands*: sites after its unconditional branches. A site within a function has only as much
//! room as the short branches across it can spare.

use std::ops::Range;

use consthoist_objects::thumb::Operation;

use super::place::{Alignment, Bounds, UNLIMITED};
use crate::analysis::{Analysis, Freedom};
use crate::collect::{self, Constant};
use crate::decode::{Body, Code, LocatedInstruction};
use crate::program::Function;
use crate::{Obstacle, Packing, producer};

/// At most one island is chosen in each stretch of this many bytes. A narrow load reaches about
/// four times as far.
const ISLAND_SPACING: usize = 256;

pub(super) struct Shape {
    pub(super) freedom: Freedom,
    /// The offsets of each stretch in the old section, in ascending order. Never empty.
    pub(super) stretches: Vec<(Range<usize>, Bounds)>,
    pub(super) constants: Vec<Constant>,
}

impl Shape {
    /// The shape of the function `index` with this `freedom`. It is frozen if one of its literals
    /// cannot move.
    pub(super) fn new(
        analysis: &Analysis<'_>,
        index: usize,
        freedom: Freedom,
        packing: Packing,
    ) -> Shape {
        let frozen = |obstacle| {
            let bounds = Bounds::without_pool(entry_alignment(analysis, index, false, packing));
            let stretches = vec![(analysis.program.functions[index].bytes.clone(), bounds)];
            Shape { freedom: Freedom::Frozen(obstacle), stretches, constants: Vec::new() }
        };
        match freedom {
            Freedom::Frozen(obstacle) => frozen(obstacle),
            _ => Shape::editable(analysis, index, freedom, packing)
                .unwrap_or_else(|| frozen(Obstacle::NotOnlyLoaded)),
        }
    }

    fn editable(
        analysis: &Analysis<'_>,
        index: usize,
        freedom: Freedom,
        packing: Packing,
    ) -> Option<Shape> {
        let (function, body) =
            (&analysis.program.functions[index], analysis.facts.bodies[index].as_ref()?);
        let (code, is_rigid) = (analysis.program.code(function.id)?, freedom == Freedom::Rigid);
        let is_movable = |gap: &&Range<usize>| {
            !is_rigid || gap.end == function.bytes.end && has_literals(code, gap)
        };
        let gaps: Vec<_> = body.gaps.iter().filter(is_movable).cloned().collect();
        let constants = collect::constants(analysis, index, freedom, &gaps)?;

        let may_add_pools = freedom >= Freedom::AddLoads
            && !producer::is_execute_only(analysis.program.section(function.id));
        let sites = inner_sites(code, function, &gaps, may_add_pools);
        let aligned = if is_rigid { &[][..] } else { &body.aligned };
        let mut stretches = cut(function, &gaps, &sites, aligned);
        let may_shift = !is_rigid && !analysis.restrictions[index].is_whole && aligned.is_empty();
        stretches.first_mut()?.1.start = entry_alignment(analysis, index, may_shift, packing);
        let (last, bounds) = stretches.last_mut()?;
        set_end(analysis, index, body, last.end, bounds);
        if packing == Packing::Loose {
            bounds.end = Alignment::like(function.address + function.bytes.len(), 4);
        }
        Some(Shape { freedom, stretches, constants })
    }

    pub(super) fn entry(&self) -> Alignment {
        self.stretches[0].1.start
    }

    /// If these `bytes` are a load that falls short for the first time, notes that and returns true.
    pub(super) fn notes_short_load(&mut self, bytes: &Range<usize>) -> bool {
        let constant = self.constants.iter_mut().find(|it| it.first == *bytes);
        constant.is_some_and(|it| !std::mem::replace(&mut it.has_fallen_short, true))
    }
}

fn has_literals(code: &Code, gap: &Range<usize>) -> bool {
    code.readers_of(gap.clone()).next().is_some()
}

/// How the entry of the function `index` must be aligned. Nothing in an object tells whether a
/// function asked for the alignment that it has, so it keeps that, unless the object says otherwise.
/// `may_shift` says that nothing in the function depends on its address modulo four.
pub(super) fn entry_alignment(
    analysis: &Analysis<'_>,
    index: usize,
    may_shift: bool,
    packing: Packing,
) -> Alignment {
    let function = &analysis.program.functions[index];
    let (placed, own) =
        (&analysis.program.placed[function.placed], analysis.program.section(function.id).align());
    let modulus = if function.bytes.start == 0 { placed.align } else { own };
    let is_free = may_shift && function.is_unaligned;
    match (packing, function.bytes.start) {
        (Packing::Loose, _) => Alignment::like(function.address, modulus.max(4)),
        (_, 0) if is_free && placed.functions.len() == 1 => {
            Alignment::to(placed.least_align.max(2))
        }
        (_, start) if start > 0 && (is_free || may_shift && start % 4 == 2) => Alignment::to(2),
        (_, start) => Alignment::like(start, modulus),
    }
}

/// Says in `bounds` what may and must follow the last stretch of the function `index`, which ends at
/// the offset `end`.
fn set_end(analysis: &Analysis<'_>, index: usize, body: &Body, end: usize, bounds: &mut Bounds) {
    let (program, function) = (analysis.program, &analysis.program.functions[index]);
    let had_pool =
        program.code(function.id).is_some_and(|it| has_literals(it, &(end..function.bytes.end)));
    let last = program
        .instructions(function)
        .iter()
        .rfind(|it| it.offset < end)
        .filter(|it| it.end() == end);
    // A compiler ends a function with a call or a trap only if control does not come back.
    let stops = |it: &LocatedInstruction| {
        let is_trap = matches!(program.section(function.id).data[it.bytes()], [_, 0xde]);
        it.is_barrier() || !it.is_conditional && (it.is_call() || is_trap)
    };
    let may_host = last.is_none_or(stops)
        && !body.is_rigid
        && analysis.producer(index).compiler.is_some()
        && !producer::is_execute_only(program.section(function.id));
    bounds.room = (had_pool || may_host).then_some(UNLIMITED);
    // A return address has to lie within the function, or a backtrace would name the next one.
    if end < function.bytes.end && last.is_some_and(LocatedInstruction::is_call) {
        bounds.least_tail = 2;
    }
}

/// The parts of the `function` between its `gaps`, divided further at the `sites` and at the
/// `aligned` offsets.
fn cut(
    function: &Function<'_>,
    gaps: &[Range<usize>],
    sites: &[Site],
    aligned: &[usize],
) -> Vec<(Range<usize>, Bounds)> {
    let points =
        sites.iter().map(|it| it.offset).chain(aligned.iter().copied()).chain([function.bytes.end]);
    let mut cuts: Vec<_> = gaps.iter().cloned().chain(points.map(|it| it..it)).collect();
    cuts.sort_by_key(|it| (it.start, it.end));
    let (mut start, mut stretches) = (function.bytes.start, Vec::new());
    for cut in cuts {
        if start < cut.start {
            let modulus = if aligned.binary_search(&start).is_ok() { 4 } else { 2 };
            let room = sites
                .binary_search_by_key(&cut.start, |it| it.offset)
                .ok()
                .map(|it| sites[it].room());
            let bounds = Bounds { room, ..Bounds::without_pool(Alignment::like(start, modulus)) };
            stretches.push((start..cut.start, bounds));
        }
        start = start.max(cut.end);
    }
    stretches
}

/// A place for a pool within a function.
#[derive(Clone, Copy)]
struct Site {
    offset: usize,
    /// The size of the gap that is there now.
    old_size: usize,
    /// By how many bytes that gap may grow.
    slack: usize,
}

impl Site {
    /// The bytes of literals that fit, whether or not they need padding.
    fn room(&self) -> usize {
        (self.old_size + self.slack).saturating_sub(2).max(self.old_size & !3)
    }
}

/// The sites within a `function`, in ascending order: its old pools, and islands if one `may_add_pools`.
fn inner_sites(
    code: &Code,
    function: &Function<'_>,
    gaps: &[Range<usize>],
    may_add_pools: bool,
) -> Vec<Site> {
    let site = |gap: Range<usize>| Site { offset: gap.start, old_size: gap.len(), slack: 1 << 16 };
    let pools = gaps.iter().filter(|it| it.end < function.bytes.end && has_literals(code, it));
    let mut sites: Vec<_> = pools.cloned().map(site).collect();
    if may_add_pools && function.bytes.len() > 2 * ISLAND_SPACING {
        let pairs = code.instructions_in(&function.bytes).windows(2);
        let is_between_blocks = |pair: &&[LocatedInstruction]| {
            pair[0].is_barrier()
                && pair[0].end() == pair[1].offset
                && pair[1].operation() != Operation::Nop
        };
        let mut islands: Vec<_> =
            pairs.filter(is_between_blocks).map(|it| site(it[1].offset..it[1].offset)).collect();
        limit_slack(code, function, &mut islands, |slack, _| slack);
        let near_each_other =
            islands.chunk_by(|a, b| a.offset / ISLAND_SPACING == b.offset / ISLAND_SPACING);
        sites.extend(
            near_each_other
                .filter_map(|it| it.iter().max_by_key(|it| it.slack))
                .filter(|it| it.room() >= 8),
        );
        sites.sort_by_key(|it| it.offset);
    }
    limit_slack(code, function, &mut sites, |slack, crossed| slack / crossed);
    sites
}

/// Limits the slack of the `sites` to what each reference across them can spare. `share` is given
/// the slack of a reference and how many sites it crosses, and returns the part that each gets.
fn limit_slack(
    code: &Code,
    function: &Function<'_>,
    sites: &mut [Site],
    share: fn(usize, usize) -> usize,
) {
    if sites.is_empty() {
        return;
    }
    let mut limit = |from: usize, to: usize, reach: usize| {
        let index = |offset: usize| sites.partition_point(|it| it.offset <= offset);
        let crossed = index(from.min(to))..index(from.max(to));
        let slack = share(reach.saturating_sub(from.abs_diff(to)), crossed.len().max(1));
        sites[crossed].iter_mut().for_each(|it| it.slack = it.slack.min(slack));
    };
    for located in code.instructions_in(&function.bytes) {
        let is_load = matches!(located.operation(), Operation::Load(..));
        if let Some(target) =
            located.target().filter(|_| !is_load && code.relocation_at(located.offset).is_none())
        {
            limit(located.offset, target, located.instruction.reach());
        }
        for table in code.table_at(located.end()).into_iter() {
            table.entries.iter().for_each(|it| limit(located.end(), it.1, table.reach()));
        }
    }
}
