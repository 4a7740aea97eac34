//! Tells whether a function's address escapes: whether the program does more with it than call it or
//! compare it.
//!
//! An address in data escapes. One that code builds is followed through the registers that hold it, and
//! into the functions that may get it as an argument.
//!
//! ```text
//! ldr r3, =erase     ldr r3, =erase     ldr r1, =erase
//! blx r3             cmp r0, r3         bl  memcpy
//! a long call        a comparison       escapes
//! ```

use consthoist_objects::thumb::{Operation, Registers};
use rustc_hash::FxHashSet;

use super::references::Reference;
use crate::code::Located;
use crate::program::{Position, Program};

const RESULTS: Registers = 0b11;
const ARGUMENTS: Registers = 0b1111;
/// The arguments, `ip` and `lr`.
const CALLER_SAVED: Registers = ARGUMENTS | 1 << 12 | 1 << 14;
/// An address escapes if following it takes more instructions than this, or deeper calls.
const MOST_STEPS: usize = 2000;
const DEEPEST_CALL: usize = 6;

pub(super) fn escapes(program: &Program<'_>, &Reference { from, to, .. }: &Reference) -> bool {
    let Some(code) = program.code(from.section) else { return true };
    let builders: Vec<_> =
        code.at(from.offset).into_iter().chain(code.loads_of(from.offset)).collect();
    let is_harmless = |builder: &&Located| {
        let held = builder.instruction.writes;
        let is_whole =
            matches!(builder.operation(), Operation::Load(..) | Operation::MoveTop) && held != 0;
        let mut tracker = Tracker { program, function: to, steps_left: MOST_STEPS };
        let start = Position { offset: builder.end(), ..from };
        is_whole
            && tracker.follow(start, held, ARGUMENTS, 0).is_some_and(|left| left & RESULTS == 0)
    };
    builders.is_empty() || !builders.iter().all(is_harmless)
}

struct Tracker<'p, 'a> {
    program: &'p Program<'a>,
    /// What the address leads to.
    function: Position,
    steps_left: usize,
}

impl Tracker<'_, '_> {
    /// Follows the address, which the registers `held` have at `start`, along every path. Returns the
    /// registers that may still hold it at a return, or `None` if it escapes.
    ///
    /// Code that cannot be seen is taken to read the `arguments`.
    fn follow(
        &mut self,
        start: Position,
        held: Registers,
        arguments: Registers,
        depth: usize,
    ) -> Option<Registers> {
        (depth <= DEEPEST_CALL).then_some(())?;
        let (mut work, mut seen, mut left) = (vec![(start, held)], FxHashSet::default(), 0);
        while let Some((position, held)) = work.pop() {
            if held == 0 || !seen.insert((position, held)) {
                continue;
            }
            self.steps_left = self.steps_left.checked_sub(1)?;
            // Data follows a call that never returns.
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
                // It saves its caller's registers, or pushes one that is no argument only to make room.
                Operation::Prologue if read & arguments == 0 => work.push((next, held)),
                Operation::Move if read != 0 => work.push((next, held | instruction.writes)),
                Operation::IndirectCall => {
                    work.push((next, self.call_register(read, held, arguments, depth)?))
                }
                Operation::IndirectJump if instruction.length == 2 => {
                    left |= self.call_register(read, held, arguments, depth)?
                }
                _ if read != 0 => return None,
                Operation::TableJump | Operation::IndirectJump => return None,
                Operation::Return => left |= kept,
                Operation::Jump(distance) => match target(distance) {
                    Some(target) => work.push((target, held)),
                    None => left |= call_unseen(held, arguments)?,
                },
                Operation::ConditionalJump(distance) => {
                    work.extend([(target(distance)?, held), (next, held)])
                }
                Operation::Call(distance) => match target(distance) {
                    // This is a call, or on Thumb-1 a long jump within the function.
                    Some(target) if target.section == position.section => {
                        let passed = self.follow(target, held, arguments, depth + 1)?;
                        left |= passed;
                        work.push((next, passed | held & !CALLER_SAVED))
                    }
                    Some(target) => {
                        let passed = self.follow(target, held & ARGUMENTS, arguments, depth + 1)?;
                        work.push((next, passed & CALLER_SAVED | kept & !ARGUMENTS))
                    }
                    None => work.push((next, call_unseen(held, arguments)?)),
                },
                _ => work.push((next, kept)),
            }
        }
        Some(left)
    }

    /// The registers that hold the address after a call through a register. `called` is that register if it
    /// holds the address itself.
    fn call_register(
        &mut self,
        called: Registers,
        held: Registers,
        arguments: Registers,
        depth: usize,
    ) -> Option<Registers> {
        let others = call_unseen(held & !called, arguments)?;
        // The called register is no argument, unless the function reads it. But GCC goes on using it if it
        // knows that the function leaves it alone.
        let passed = self.follow(self.function, called & CALLER_SAVED, 0, depth + 1)?;
        Some(others | passed & CALLER_SAVED | called & !CALLER_SAVED)
    }
}

/// The registers that hold the address after a call of code that cannot be seen.
fn call_unseen(held: Registers, arguments: Registers) -> Option<Registers> {
    (held & arguments == 0).then_some(held & !CALLER_SAVED)
}
