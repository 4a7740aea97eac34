//! Finds which registers are sure to hold a constant before each instruction of a function.

use std::num::NonZeroU16;

use consthoist_objects::thumb::Registers;

use super::{BASE_REGISTERS, Flow};

/// Identifies a constant within its function. Each instruction has twelve, so it is kept small.
pub(crate) type ConstantId = NonZeroU16;

/// For each register that can hold a base, the constant that it holds on every path.
pub(crate) type Held = [Option<ConstantId>; BASE_REGISTERS as usize];

/// What is held before each instruction of the function `index`.
///
/// - `defines` gives the constant that an instruction completes, if any, and its register.
/// - `only_reads` gives registers that an instruction is known to leave as they are.
/// - `entries` are the instructions where control may arrive from elsewhere, holding nothing. So
///   does any instruction that cannot be reached otherwise, unless `is_padding`.
pub(crate) fn held_constants(
    flow: &Flow,
    index: usize,
    entries: &[usize],
    is_padding: impl Fn(usize) -> bool,
    defines: impl Fn(usize) -> Option<(ConstantId, u16)>,
    only_reads: impl Fn(usize) -> Registers,
) -> Vec<Held> {
    let graph = &flow.graphs[index];
    let (mut before, mut work) = (vec![None; graph.nodes.len()], Vec::new());
    let unreached =
        (0..graph.nodes.len()).filter(|&number| !is_padding(number)).map(|it| (it, false));
    for (start, is_entry) in
        graph.entries.iter().chain(entries).map(|&it| (it, true)).chain(unreached)
    {
        let mut next = (is_entry || before[start].is_none()).then_some((start, Held::default()));
        while let Some((number, arriving)) = next.take().or_else(|| work.pop()) {
            let Some(mut held) = merge(&mut before[number], arriving) else { continue };
            let node = &graph.nodes[number];
            if node.is_conditional {
                work.push((number + 1, held));
            }

            let changed = flow.may_change(node) & !only_reads(number) | node.writes;
            held = std::array::from_fn(|it| held[it].filter(|_| changed >> it & 1 == 0));
            if let Some((constant, register)) = defines(number) {
                held[usize::from(register)] = Some(constant);
            }
            graph.targets(node).iter().for_each(|&target| work.push((target, held)));
            next = node.falls_through.then_some((number + 1, held));
        }
    }
    before.into_iter().map(Option::unwrap_or_default).collect()
}

/// Keeps in `known` only what the `arriving` path holds too. Returns the result if it has changed.
fn merge(known: &mut Option<Held>, arriving: Held) -> Option<Held> {
    let Some(old) = known else { return Some(*known.insert(arriving)) };
    let common = std::array::from_fn(|it| old[it].filter(|_| old[it] == arriving[it]));
    (std::mem::replace(old, common) != common).then_some(common)
}
