//! Splits a section into functions that can be edited and moved apart from each other.

use consthoist_objects::elf::Symbol;
use consthoist_objects::thumb::Operation;

use super::jump_table::LLVM_SEQUENCE;
use super::{Code, LocatedInstruction};

/// The offsets at which the functions of a section start, in ascending order and from 0. `symbols`
/// are the section's, sorted by offset.
///
/// A function symbol starts no function of its own if it lies within the size of another, or if
/// anything but a branch to an entry reaches across it. That happens in assembly, whose routines
/// share tails, and whose `ldr r0, =value` goes to one pool at the end of the section.
pub(crate) fn function_starts(code: &Code, symbols: &[&Symbol<'_>]) -> Vec<usize> {
    let functions = symbols.iter().filter(|it| it.is_function() && code.at(it.start()).is_some());
    let mut starts: Vec<_> =
        [0].into_iter().chain(functions.clone().map(|it| it.start())).collect();
    starts.dedup();
    if starts.len() == 1 || code.instructions.iter().any(|it| adds_pc(code, it)) {
        return vec![0];
    }

    // For each start, the index of the last start that the function there is tied to.
    let mut tied_to: Vec<_> = (0..starts.len()).collect();
    let mut tie = |a: usize, b: usize| {
        let [first, last] =
            [a.min(b), a.max(b)].map(|offset| starts.partition_point(|&it| it <= offset) - 1);
        tied_to[first] = tied_to[first].max(last);
    };
    functions.for_each(|it| tie(it.start(), it.end().saturating_sub(1).max(it.start())));
    for located in &code.instructions {
        let is_entry = |target: &usize| {
            located.data_target().is_none() && starts.binary_search(target).is_ok()
        };
        if let Some(target) = located.target().filter(|it| !is_entry(it))
            && code.relocation_at(located.offset).is_none()
        {
            tie(located.offset, target);
        }
    }

    let (mut free_from, mut separate) = (0, Vec::new());
    for (index, (start, last)) in starts.into_iter().zip(tied_to).enumerate() {
        separate.extend((index >= free_from).then_some(start));
        free_from = free_from.max(last + 1);
    }
    separate
}

/// Whether the instruction uses `pc` other than to find a jump table. Position-independent code adds
/// it to the distance of a static function, for which Clang leaves no relocation within a section.
fn adds_pc(code: &Code, located: &LocatedInstruction) -> bool {
    located.operation() == Operation::ReadsPc
        && code.table_at(located.offset + LLVM_SEQUENCE).is_none()
}
