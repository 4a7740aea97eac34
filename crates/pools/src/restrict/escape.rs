//! Escape analysis for function addresses. An address escapes if the program does more with it than
//! call it or compare it.
//!
//! An address stored in data always escapes. One that code materializes, by a literal load or by
//! `movw` and `movt`, is tracked through the registers that hold it, and into the callees that may
//! receive it as an argument.
//!
//! ```text
//! ldr r3, =erase     ldr r3, =erase     ldr r1, =erase
//! blx r3             cmp r0, r3         bl  memcpy
//! a long call        a comparison       escapes
//! ```

use consthoist_objects::thumb::{Operation, Registers, Width};
use rustc_hash::FxHashSet;

use super::references::Reference;
use crate::Position;
use crate::decode::LocatedInstruction;
use crate::flow::{ARGUMENTS, CALLER_SAVED};
use crate::program::Program;

const RESULTS: Registers = 0b11;
/// An address counts as escaping if tracking it takes more instructions, or deeper calls, than
/// these limits.
const MAX_STEPS: usize = 2000;
const MAX_CALL_DEPTH: usize = 6;

/// Whether the function address that a relocation yields may escape.
pub(super) fn escapes(program: &Program<'_>, &Reference { from, to, .. }: &Reference) -> bool {
    let Some(code) = program.code(from.section) else { return true };
    let producers: Vec<_> =
        code.at(from.offset).into_iter().chain(code.loads_of(from.offset)).collect();
    let is_harmless = |producer: &&LocatedInstruction| {
        let held = producer.instruction.writes;
        let is_whole =
            matches!(producer.operation(), Operation::Load(..) | Operation::MoveTop) && held != 0;
        let mut tracker = Tracker { program, function: to, steps_left: MAX_STEPS };
        let start = Position { offset: producer.end(), ..from };
        is_whole
            && tracker
                .follow(start, held, ARGUMENTS, 0)
                .is_some_and(|held_at_return| held_at_return & RESULTS == 0)
    };
    producers.is_empty() || !producers.iter().all(is_harmless)
}

struct Tracker<'p, 'a> {
    program: &'p Program<'a>,
    /// The entry of the function whose address is tracked.
    function: Position,
    steps_left: usize,
}

impl Tracker<'_, '_> {
    /// Tracks the address along every path from `start`, where the registers `held` contain it.
    /// Returns the registers that may still hold it on return, or `None` if it escapes.
    ///
    /// Unknown callees are assumed to read the registers in `arguments`.
    fn follow(
        &mut self,
        start: Position,
        held: Registers,
        arguments: Registers,
        depth: usize,
    ) -> Option<Registers> {
        (depth <= MAX_CALL_DEPTH).then_some(())?;
        let (mut work, mut seen, mut held_at_return) =
            (vec![(start, held)], FxHashSet::default(), 0);
        while let Some((position, held)) = work.pop() {
            if held == 0 || !seen.insert((position, held)) {
                continue;
            }
            self.steps_left = self.steps_left.checked_sub(1)?;
            // No instruction here: the previous one was a call that never returns.
            let Some(located) = self.program.code(position.section)?.at(position.offset) else {
                continue;
            };
            let (next, instruction) =
                (Position { offset: located.end(), ..position }, located.instruction);
            if located.is_conditional {
                work.push((next, held));
            }

            let (read, kept) = (instruction.reads & held, held & !instruction.writes);
            let target = |distance| self.program.branch_target(position, distance);
            match instruction.operation {
                Operation::Compare => work.push((next, held)),
                // A prologue's push is no use of the address: it saves the caller's registers, or
                // pushes a non-argument only to reserve stack.
                Operation::Prologue if read & arguments == 0 => work.push((next, held)),
                Operation::Move if read != 0 => work.push((next, held | instruction.writes)),
                Operation::IndirectCall => {
                    work.push((next, self.call_register(read, held, arguments, depth)?))
                }
                Operation::IndirectJump if instruction.width == Width::Narrow => {
                    held_at_return |= self.call_register(read, held, arguments, depth)?
                }
                _ if read != 0 => return None,
                Operation::TableJump | Operation::IndirectJump => return None,
                Operation::Return => held_at_return |= kept,
                Operation::Jump(distance) => match target(distance) {
                    Some(target) => work.push((target, held)),
                    None => held_at_return |= call_unknown(held, arguments)?,
                },
                Operation::ConditionalJump(distance) => {
                    work.extend([(target(distance)?, held), (next, held)])
                }
                Operation::Call(distance) => match target(distance) {
                    // A `bl` within the function is a call, or on Thumb-1 a long jump.
                    Some(target) if self.is_same_function(target, position) => {
                        let passed = self.follow(target, held, arguments, depth + 1)?;
                        held_at_return |= passed;
                        work.push((next, passed | held & !CALLER_SAVED))
                    }
                    Some(target) => {
                        let passed = self.follow(target, held & ARGUMENTS, arguments, depth + 1)?;
                        work.push((next, passed & CALLER_SAVED | kept & !ARGUMENTS))
                    }
                    None => work.push((next, call_unknown(held, arguments)?)),
                },
                _ => work.push((next, kept)),
            }
        }
        Some(held_at_return)
    }

    fn is_same_function(&self, a: Position, b: Position) -> bool {
        a.section == b.section && self.program.function_at(a) == self.program.function_at(b)
    }

    /// The registers that hold the address after an indirect call, or `None` if it escapes.
    /// `called` is the target register if that holds the tracked address, and otherwise empty.
    fn call_register(
        &mut self,
        called: Registers,
        held: Registers,
        arguments: Registers,
        depth: usize,
    ) -> Option<Registers> {
        let others = call_unknown(held & !called, arguments)?;
        // The target register is not an argument unless the function reads it, so track it into the
        // function. It may also survive the call: GCC reuses a caller-saved register that it knows
        // the callee preserves.
        let passed = self.follow(self.function, called & CALLER_SAVED, 0, depth + 1)?;
        Some(others | passed & CALLER_SAVED | called & !CALLER_SAVED)
    }
}

/// The registers that hold the address after a call of unknown code. `None` if it is passed as an
/// argument, and so escapes.
fn call_unknown(held: Registers, arguments: Registers) -> Option<Registers> {
    (held & arguments == 0).then_some(held & !CALLER_SAVED)
}
