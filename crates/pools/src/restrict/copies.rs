//! Tells which code a program might copy elsewhere and run there.
//!
//! A call is relative, so from a copy it reaches only what was copied along. A function that has to make
//! such a call to distant code cannot run as a copy. Any other can, even one with a distant call on a path
//! for errors. Its neighbours may be copied with it, from before it or after it.

use std::collections::BTreeSet;

use consthoist_objects::thumb::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Position, Program};

/// How far from a function another may start and still be copied with it.
const NEIGHBOURHOOD: usize = 1024;
/// The same for two functions of one object, whose order the programmer controls.
const NEIGHBOURHOOD_IN_OBJECT: usize = 4096;
/// A longer chain of calls is taken to be able to run.
const DEEPEST_CALL: usize = 64;

/// The indices of the sections that copies of the functions with these `entries` would need.
pub(super) fn sections_needed(program: &Program<'_>, entries: &[Position]) -> BTreeSet<usize> {
    let mut needed = BTreeSet::new();
    let marked = entries.iter().filter_map(|&entry| marked_by(program, entry));
    for entry in entries.iter().copied().chain(marked).collect::<FxHashSet<_>>() {
        let Some(root) = program.index_of(entry.section) else { continue };
        let mut copy = Copy { program, root, can_run: FxHashMap::default() };
        if copy.can_run(entry, 0) {
            let running = copy.can_run.iter().filter(|(_, can_run)| **can_run);
            needed.extend(running.filter_map(|(entry, _)| program.index_of(entry.section)));
        }
    }
    needed
}

/// Whether the sections with these indices are near enough to be copied together.
pub(super) fn are_neighbours(program: &Program<'_>, a: usize, b: usize) -> bool {
    let (first, second) = (&program.placed[a.min(b)], &program.placed[a.max(b)]);
    let reach =
        if first.id.object == second.id.object { NEIGHBOURHOOD_IN_OBJECT } else { NEIGHBOURHOOD };
    first.region == second.region && second.address <= first.address + first.size + reach
}

/// A function that does nothing may only mark where the next one starts. Returns the entry of that.
fn marked_by(program: &Program<'_>, entry: Position) -> Option<Position> {
    let instructions = program.code(entry.section)?.instructions.iter();
    let first = instructions
        .filter(|it| it.offset >= entry.offset)
        .find(|it| it.operation() != Operation::Nop)?;
    let next = program.placed.get(program.index_of(entry.section)? + 1)?;
    let is_mark = first.operation() == Operation::Return
        && next.adjoins
        && next.id.object == entry.section.object;
    is_mark.then_some(Position { section: next.id, offset: 0 })
}

/// The largest copy that is likely to be made for the sake of one function.
struct Copy<'p, 'a> {
    program: &'p Program<'a>,
    /// The index of that function's section.
    root: usize,
    /// By their entries, the functions within the copy that have been looked at.
    can_run: FxHashMap<Position, bool>,
}

impl Copy<'_, '_> {
    /// Whether the function at `entry` is within the copy, and has a path that stays within it.
    fn can_run(&mut self, entry: Position, depth: usize) -> bool {
        let index = self.program.index_of(entry.section);
        if !index.is_some_and(|index| are_neighbours(self.program, self.root, index)) {
            return false;
        }
        if let Some(&known) = self.can_run.get(&entry) {
            return known;
        }
        // A recursive call is taken to run.
        self.can_run.insert(entry, true);
        let can_run = depth == DEEPEST_CALL || self.has_path(entry, depth);
        self.can_run.insert(entry, can_run);
        can_run
    }

    /// Whether a path from `entry` comes to an end, or may go on for ever, with no call that cannot run.
    /// All paths are walked, so that each function that they call is looked at.
    fn has_path(&mut self, entry: Position, depth: usize) -> bool {
        let program = self.program;
        let Some(code) = program.code(entry.section) else { return true };
        let (mut work, mut seen, mut ends) = (vec![entry.offset], FxHashSet::default(), false);
        let mut has_seen_table = false;
        while let Some(offset) = work.pop() {
            // A call that never returns may be the last instruction.
            let Some(located) = code.at(offset) else {
                ends = true;
                continue;
            };
            if !seen.insert(offset) {
                continue;
            }
            let position = Position { offset, ..entry };
            let mut goes_on = true;
            match located.operation() {
                operation @ (Operation::Jump(distance) | Operation::ConditionalJump(distance)) => {
                    goes_on = operation != Operation::Jump(distance);
                    match program.branch_target(position, distance) {
                        Some(target) if target.section == entry.section => {
                            ends |= target.offset <= offset;
                            work.push(target.offset);
                        }
                        target => ends |= self.can_call(position, target, depth),
                    }
                }
                Operation::Call(distance) => {
                    goes_on =
                        self.can_call(position, program.branch_target(position, distance), depth)
                }
                Operation::Return | Operation::IndirectJump => (ends, goes_on) = (true, false),
                // Any instruction of the section may be a case.
                Operation::TableJump => {
                    ends = true;
                    if !std::mem::replace(&mut has_seen_table, true) {
                        work.extend(code.instructions.iter().map(|it| it.offset));
                    }
                }
                Operation::IndirectCall | Operation::MayNotReturn => ends = true,
                _ => {}
            }
            work.extend((goes_on || located.is_conditional).then_some(located.end()));
        }
        ends
    }

    fn can_call(&mut self, call: Position, callee: Option<Position>, depth: usize) -> bool {
        let program = self.program;
        // A linker drops a call of a weak function that is missing.
        let relocation = || program.code(call.section)?.relocation_at(call.offset);
        let is_weak =
            |index: u32| program.objects[call.section.object].symbols[index as usize].is_weak();
        match callee {
            Some(callee) => self.can_run(callee, depth + 1),
            None => relocation().is_some_and(|it| is_weak(it.r_sym)),
        }
    }
}
