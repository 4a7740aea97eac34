//! Finds the code that a program might copy elsewhere, such as to RAM, and run there.
//!
//! The input is the entry points of the functions whose addresses escape. The output is the
//! functions that working copies of those functions would consist of.
//!
//! Calls are PC-relative, so from a copy they reach only code that was copied along. A function
//! that calls distant code on every path therefore cannot run as a copy. Any other can, even one
//! with a distant call on an error path. Nearby callees, before or after it, may be copied with it.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use consthoist_objects::thumb::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Position;
use crate::program::Program;

/// The largest gap in bytes between two functions that may still be copied together.
const NEIGHBOURHOOD: usize = 1024;
/// The largest such gap within one object, where the programmer controls the order of functions.
const NEIGHBOURHOOD_IN_OBJECT: usize = 4096;
/// The call depth at which the search stops, and assumes that the callee can run.
const MAX_CALL_DEPTH: usize = 64;

/// For each function at one of the `entries` that could run as a copy, the indices of the functions
/// that this copy would need.
pub(super) fn functions_needed(
    program: &Program<'_>,
    entries: &[Position],
) -> Vec<BTreeSet<usize>> {
    let mut by_function: BTreeMap<usize, Vec<Position>> = BTreeMap::new();
    let marked = entries.iter().filter_map(|&entry| function_after_marker(program, entry));
    for entry in entries.iter().copied().chain(marked) {
        program
            .function_at(entry)
            .into_iter()
            .for_each(|index| by_function.entry(index).or_default().push(entry));
    }
    let mut needed = Vec::new();
    for (root, entries) in by_function {
        let mut copy = RamCopy {
            program,
            root,
            can_run: FxHashMap::default(),
            expanded: FxHashSet::default(),
        };
        // Use `count` and not `any`: every entry must be walked, since each may need different
        // neighbours.
        if entries.into_iter().filter(|&entry| copy.can_run(entry, 0)).count() > 0 {
            let running = copy.can_run.iter().filter(|(_, can_run)| **can_run);
            needed.push(running.filter_map(|(&entry, _)| program.function_at(entry)).collect());
        }
    }
    needed
}

/// Whether the functions with these indices are near enough to be copied together.
pub(super) fn are_neighbours(program: &Program<'_>, a: usize, b: usize) -> bool {
    let (first, second) = (&program.functions[a.min(b)], &program.functions[a.max(b)]);
    let reach =
        if first.id.object == second.id.object { NEIGHBOURHOOD_IN_OBJECT } else { NEIGHBOURHOOD };
    program.placed[first.placed].region == program.placed[second.placed].region
        && second.address <= first.address + first.bytes.len() + reach
}

/// An empty function may serve only as a label for the start of the next one. If the function at
/// `entry` is empty, returns the entry of the adjacent function from the same object.
fn function_after_marker(program: &Program<'_>, entry: Position) -> Option<Position> {
    let code = program.code(entry.section)?;
    let mut instructions = iter::successors(code.at(entry.offset), |it| code.at(it.end()));
    let first = instructions.find(|it| it.operation() != Operation::Nop)?;
    let index = program.function_at(entry)? + 1;
    let next = program.functions.get(index)?;
    let is_mark = first.operation() == Operation::Return
        && program.adjoins_previous(index)
        && next.id.object == entry.section.object;
    is_mark.then(|| next.entry())
}

/// The largest copy that a program is likely to make to run one function: that function and its
/// neighbours.
struct RamCopy<'p, 'a> {
    program: &'p Program<'a>,
    /// The index of that function.
    root: usize,
    /// For each function entry visited so far, whether the function can run within the copy.
    can_run: FxHashMap<Position, bool>,
    /// The functions with a table jump whose instructions have all been queued as its possible
    /// targets.
    expanded: FxHashSet<usize>,
}

impl RamCopy<'_, '_> {
    /// Whether the function at `entry` is within the copy, and has a path that stays within it.
    fn can_run(&mut self, entry: Position, depth: usize) -> bool {
        let index = self.program.function_at(entry);
        if !index.is_some_and(|index| are_neighbours(self.program, self.root, index)) {
            return false;
        }
        if let Some(&known) = self.can_run.get(&entry) {
            return known;
        }
        // Assume that a recursive call can run.
        self.can_run.insert(entry, true);
        let can_run = depth == MAX_CALL_DEPTH || self.has_path(entry, depth);
        self.can_run.insert(entry, can_run);
        can_run
    }

    /// Whether some path from `entry` terminates, or may loop for ever, without a call that cannot
    /// run in the copy. Walks all paths even once the answer is known, so that `can_run` records
    /// every callee.
    fn has_path(&mut self, entry: Position, depth: usize) -> bool {
        let program = self.program;
        let Some((code, index)) = program.code(entry.section).zip(program.function_at(entry))
        else {
            return true;
        };
        let function = &program.functions[index];
        let (mut work, mut seen, mut ends) = (vec![entry.offset], FxHashSet::default(), false);
        while let Some(offset) = work.pop() {
            // Running off the end of the code means that the last call never returns.
            let Some(located) = code.at(offset).filter(|_| offset < function.bytes.end) else {
                ends = true;
                continue;
            };
            if !seen.insert(offset) {
                continue;
            }
            let position = Position { offset, ..entry };
            let mut falls_through = true;
            match located.operation() {
                operation @ (Operation::Jump(distance) | Operation::ConditionalJump(distance)) => {
                    falls_through = operation != Operation::Jump(distance);
                    match program.branch_target(position, distance) {
                        Some(target) if program.function_at(target) == Some(index) => {
                            ends |= target.offset <= offset;
                            work.push(target.offset);
                        }
                        target => ends |= self.can_call(position, target, depth),
                    }
                }
                Operation::Call(distance) => {
                    falls_through =
                        self.can_call(position, program.branch_target(position, distance), depth)
                }
                Operation::Return | Operation::IndirectJump => {
                    (ends, falls_through) = (true, false)
                }
                // Any instruction of the function may be a target of the table.
                Operation::TableJump => {
                    ends = true;
                    if self.expanded.insert(index) {
                        work.extend(program.instructions(function).iter().map(|it| it.offset));
                    }
                }
                Operation::IndirectCall | Operation::MayNotReturn | Operation::UnknownJump => {
                    ends = true
                }
                _ => {}
            }
            work.extend((falls_through || located.is_conditional).then_some(located.end()));
        }
        ends
    }

    fn can_call(&mut self, call: Position, callee: Option<Position>, depth: usize) -> bool {
        let program = self.program;
        // The linker turns a call of an undefined weak function into a no-op, which works in a copy
        // too.
        let relocation = || program.code(call.section)?.relocation_at(call.offset);
        let is_weak =
            |index: u32| program.objects[call.section.object].symbols[index as usize].is_weak();
        match callee {
            Some(callee) => self.can_run(callee, depth + 1),
            None => relocation().is_some_and(|it| is_weak(it.r_sym)),
        }
    }
}
