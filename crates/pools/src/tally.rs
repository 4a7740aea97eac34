//! Counts what is left in the pools, and says why, so that a user can see what would help.

use std::collections::BTreeMap;

use consthoist_objects::Content;
use consthoist_objects::thumb::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Analysis, Freedom};
use crate::layout::{Draft, Planner};
use crate::literal::Literal;
use crate::producer::{Compiler, Goal, Producer};
use crate::program::Program;
use crate::restrict::Restrictions;
use crate::{AtStake, Obstacle, Options, Position};

/// A literal of the new image.
struct Word {
    /// `None` if it has a relocation that ties it to its place.
    literal: Option<Literal>,
    size: usize,
    readers: usize,
    /// What keeps it from being shared with an equal one, if there is such a one.
    obstacle: Obstacle,
}

/// The bytes of literals that the image will have after the `drafts`, by the reason why each is there.
pub(crate) fn left_in_pools(
    analysis: &Analysis<'_>,
    freedoms: &[Freedom],
    drafts: &[Draft],
) -> BTreeMap<Obstacle, usize> {
    let mut words = old_words(analysis, freedoms, drafts);
    words.extend(new_words(analysis, drafts));
    let mut copies: FxHashMap<Literal, usize> = FxHashMap::default();
    words.iter().filter_map(|it| it.literal).for_each(|it| *copies.entry(it).or_default() += 1);

    let mut bytes = BTreeMap::new();
    for Word { literal, size, readers, obstacle } in words {
        let cause = match (literal.map(|it| copies[&it]), readers) {
            (Some(1), 1) => Obstacle::UsedOnce,
            (Some(1), _) => Obstacle::OnlyCopy,
            _ => obstacle,
        };
        *bytes.entry(cause).or_default() += size;
    }
    bytes
}

/// The literals that stay where the compiler put them.
fn old_words(analysis: &Analysis<'_>, freedoms: &[Freedom], drafts: &[Draft]) -> Vec<Word> {
    let maps: FxHashMap<_, _> = drafts.iter().map(|it| (it.id, &it.map)).collect();
    let mut words: BTreeMap<Position, Word> = BTreeMap::new();
    for (index, function) in analysis.program.functions.iter().enumerate() {
        let obstacle = match freedoms[index] {
            Freedom::Frozen(obstacle) => obstacle,
            _ if analysis.restrictions[index].is_whole => Obstacle::MayBeCopied,
            Freedom::Rigid => Obstacle::Rigid,
            _ => Obstacle::OutOfReach,
        };
        for located in analysis.program.instructions(function) {
            let (Operation::Load(form, _), Some(offset)) =
                (located.operation(), located.data_target())
            else {
                continue;
            };
            if offset < function.bytes.end
                && maps.get(&function.id).is_none_or(|it| it.kept(offset).is_some())
            {
                let word = || Word {
                    literal: analysis.facts.literals.at(analysis.program, function, offset, form),
                    size: form.size(),
                    readers: 0,
                    obstacle,
                };
                words
                    .entry(Position { section: function.id, offset })
                    .or_insert_with(word)
                    .readers += 1;
            }
        }
    }
    words.into_values().collect()
}

/// The literals of the new pools.
fn new_words(analysis: &Analysis<'_>, drafts: &[Draft]) -> Vec<Word> {
    let (program, mut words) = (analysis.program, Vec::new());
    let mut readers: FxHashMap<usize, usize> = FxHashMap::default();
    drafts
        .iter()
        .flat_map(|it| &it.loads)
        .for_each(|it| *readers.entry(it.target).or_default() += 1);
    for draft in drafts {
        let functions =
            program.index_of(draft.id).map_or(0..0, |it| program.placed[it].functions.clone());
        let own = &program.functions[functions.clone()];
        for &(offset, literal) in &draft.literals {
            let host =
                functions.start + own.partition_point(|it| draft.map.get(it.bytes.end) <= offset);
            let is_whole = analysis.restrictions[host].is_whole;
            words.push(Word {
                literal: Some(literal),
                size: literal.size(),
                readers: readers.get(&(draft.address + offset)).copied().unwrap_or_default(),
                obstacle: if is_whole { Obstacle::MayBeCopied } else { Obstacle::OutOfReach },
            });
        }
    }
    words
}

/// The entries of the functions that the `drafts` edit.
pub(crate) fn changed_functions(program: &Program<'_>, drafts: &[Draft]) -> Vec<Position> {
    let mut changed = Vec::new();
    for draft in drafts {
        // An insertion belongs to the function before it.
        let offsets =
            draft.map.edits.iter().map(|it| it.offset.saturating_sub(usize::from(it.removed == 0)));
        let positions = offsets.map(|offset| Position { section: draft.id, offset });
        changed.extend(positions.filter_map(|it| program.function_at(it)));
    }
    changed.sort_unstable();
    changed.dedup();
    changed.into_iter().map(|it| program.functions[it].entry()).collect()
}

/// What other options or flags would save, on top of these `drafts`.
pub(crate) fn at_stake(
    analysis: &Analysis<'_>,
    options: &Options<'_>,
    drafts: &[Draft],
) -> AtStake {
    let program = analysis.program;
    let saving = |drafts: &[Draft]| {
        let padded = |size: usize, align: usize| size.next_multiple_of(align.min(4)) as isize;
        let of_section = |it: &Draft| {
            let old = program.section(it.id);
            padded(old.data.len(), old.align())
                - padded(it.bytes.len(), it.align.unwrap_or(old.align()))
        };
        drafts.iter().map(of_section).sum::<isize>().max(0) as usize
    };
    let (functions, saved) = (0..program.functions.len(), saving(drafts));
    let without_ram_code =
        functions.clone().any(|it| analysis.restrictions[it].is_whole).then(|| {
            let restrictions =
                &Restrictions::new(program, &Options { no_ram_code: true, ..*options });
            saving(
                &Planner::new(&Analysis { restrictions, ..*analysis }, options.packing).lay_out(),
            )
        });
    // Sums a `size` over the instructions of the objects whose producers are `chosen`.
    let bytes_in = |chosen: &dyn Fn(Producer) -> bool, size: &dyn Fn(Operation) -> usize| {
        let functions = functions.clone().filter(|&it| chosen(analysis.producer(it)));
        let instructions = functions.flat_map(|it| program.instructions(&program.functions[it]));
        instructions.map(|it| size(it.operation())).sum()
    };
    let of_pair = |operation| if operation == Operation::MoveTop { 8 } else { 0 };
    let of_constant = |operation| {
        if let Operation::Load(form, _) = operation { form.size() } else { of_pair(operation) }
    };
    let in_rust: usize = bytes_in(&|it| it.compiler == Some(Compiler::Rustc), &of_constant);
    AtStake {
        no_ram_code: without_ram_code.unwrap_or_default().saturating_sub(saved),
        function_sections: unused_functions(analysis),
        unknown_goal: bytes_in(&|it| it.compiler.is_some() && it.goal == Goal::Unknown, &of_pair),
        constants_in_rust: in_rust.saturating_sub(saved),
    }
}

/// The bytes of the functions that nothing refers to, and that `--gc-sections` cannot discard, since
/// they share a section with others.
fn unused_functions(analysis: &Analysis<'_>) -> usize {
    let program = analysis.program;
    let mut used = FxHashSet::default();
    for placement in program.placements {
        let Content::Input(id) = placement.content else { continue };
        let targets = program
            .section(id)
            .relocations
            .iter()
            .filter_map(|it| program.resolve(id.object, it.r_sym));
        used.extend(targets.filter_map(|it| program.function_at(it)));
    }
    used.extend(analysis.facts.flow.graphs.iter().flat_map(|it| it.callees()));
    let entry = program.image.header.e_entry as usize & !1;
    let shared = program
        .placed
        .iter()
        .filter(|it| it.functions.len() > 1)
        .flat_map(|it| it.functions.clone());
    let unused =
        shared.filter(|&it| !used.contains(&it) && analysis.producer(it).compiler.is_some());
    unused
        .map(|it| &program.functions[it])
        .filter(|it| it.address != entry)
        .map(|it| it.bytes.len())
        .sum()
}
