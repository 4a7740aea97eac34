//! Finds which registers are sure to hold a constant before each instruction of a function.

use consthoist_objects::thumb::Registers;

use super::{BASE_REGISTERS, Flow};

/// For each register that can hold a base, the number of the instruction whose constant it holds on
/// every path.
pub(crate) type Held = [Option<u32>; BASE_REGISTERS as usize];

/// What is held before each instruction of the function `index`.
///
/// - `defines` gives the register in which an instruction completes a constant, if it does.
/// - `only_reads` gives registers that an instruction is known to leave as they are.
/// - `entries` are the instructions where control may arrive from elsewhere, holding nothing. So
///   does any instruction that cannot be reached otherwise, unless `is_padding`.
pub(crate) fn held_constants(
    flow: &Flow,
    index: usize,
    entries: &[usize],
    is_padding: impl Fn(usize) -> bool,
    defines: impl Fn(usize) -> Option<u16>,
    only_reads: impl Fn(usize) -> Registers,
) -> Vec<Held> {
    let graph = &flow.graphs[index];
    let (mut before, mut work) = (vec![None; graph.nodes.len()], Vec::new());
    let unreached =
        (0..graph.nodes.len()).filter(|&number| !is_padding(number)).map(|it| (it, false));
    for (start, is_entry) in
        graph.entries.iter().chain(entries).map(|&it| (it, true)).chain(unreached)
    {
        if is_entry || before[start].is_none() {
            work.push((start, Held::default()));
        }
        while let Some((number, arriving)) = work.pop() {
            let Some(mut held) = merge(&mut before[number], arriving) else { continue };
            let node = &graph.nodes[number];
            work.extend(node.is_conditional.then_some((number + 1, held)));

            let changed = flow.may_change(node) & !only_reads(number) | node.writes;
            (0..).zip(&mut held).filter(|it| changed >> it.0 & 1 == 1).for_each(|it| *it.1 = None);
            if let Some(register) = defines(number) {
                held[usize::from(register)] = Some(number as u32);
            }
            work.extend(graph.targets(node).iter().map(|&target| (target, held)));
            work.extend(node.falls_through.then_some((number + 1, held)));
        }
    }
    before.into_iter().map(Option::unwrap_or_default).collect()
}

/// Keeps in `known` only what the `arriving` path holds too. Returns the result if it has changed.
fn merge(known: &mut Option<Held>, mut arriving: Held) -> Option<Held> {
    for (new, old) in arriving.iter_mut().zip(known.iter().flatten()) {
        *new = new.filter(|_| new == old);
    }
    (known.replace(arriving) != Some(arriving)).then_some(arriving)
}
