//! Spares the functions that the rest of the program may depend on in more ways than by calling them.

use object::elf;
use object::read::elf::SectionHeader;

use crate::elf::{Elf, LE, offset_of, word_at};
use crate::order::Order;
use crate::pool::Pool;
use crate::thumb;

/// The most sections that are taken for one block which a program may copy.
const LONGEST_BLOCK: usize = 16;
const BRANCHES: [elf::RelocationType; 5] = [
    elf::R_ARM_THM_PC22,
    elf::R_ARM_THM_JUMP24,
    elf::R_ARM_THM_JUMP19,
    elf::R_ARM_THM_PC11,
    elf::R_ARM_THM_PC9,
];

/// How one section in the order is referred to, and what it calls.
#[derive(Clone, Default)]
struct Usage {
    /// The offsets whose addresses are taken.
    taken: Vec<usize>,
    /// The offset of each call to another section, and that section. `None` if it is not in the order.
    calls: Vec<(usize, Option<usize>)>,
    /// Whether `.eh_frame` holds its size.
    is_measured: bool,
}

/// Takes the `pools` of such functions away, or gives them their alignment back.
pub(crate) fn spare(objects: &[Elf<'_>], order: &Order<'_>, pools: &mut [Option<Pool>]) {
    let usages = usages(objects, order);
    for (index, usage) in usages.iter().enumerate() {
        let own = pools[index].as_ref();
        if own.is_some_and(|pool| usage.is_measured || usage.taken.iter().any(|&it| it >= pool.cut))
        {
            pools[index] = None;
        }
        // A table of branches takes the addresses of places within a function, and not of the function.
        let home = &order.sections[index];
        let functions = objects[home.object].symbols_in(home.section).filter(|it| it.is_function());
        let taken =
            functions.map(|it| it.start()).filter(|it| usage.taken.binary_search(it).is_ok());
        let Some(start) = taken.max() else { continue };
        if let Some(pool) = &mut pools[index] {
            pool.align = home.align;
        }
        if let Some(end) = copyable_block(order, &usages, index, start) {
            pools[index..end].fill_with(|| None);
        }
    }
}

/// Where the shortest run of sections ends that starts with the function at `start` in `first`, and calls
/// nothing outside itself. That would run anywhere, so it may be copied to RAM.
fn copyable_block(
    order: &Order<'_>,
    usages: &[Usage],
    first: usize,
    start: usize,
) -> Option<usize> {
    let (mut index, mut end) = (first, first + 1);
    while index < end {
        (index == first || order.sections[index].adjoins).then_some(())?;
        for &(_, callee) in
            usages[index].calls.iter().filter(|(at, _)| index > first || *at >= start)
        {
            end = end.max(callee.filter(|it| (first..first + LONGEST_BLOCK).contains(it))? + 1);
        }
        index += 1;
    }
    Some(end)
}

fn usages(objects: &[Elf<'_>], order: &Order<'_>) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); order.sections.len()];
    for (usage, home) in usages.iter_mut().zip(&order.sections) {
        let object = &objects[home.object];
        let branches = object.sections[home.section]
            .relocations
            .iter()
            .filter(|it| BRANCHES.contains(&it.r_type(LE)));
        let callee = |branch| Some(order.resolve(home.object, object.target(branch))?.0);
        usage.calls = branches.map(|branch| (offset_of(branch), callee(branch))).collect();
    }
    for (index, object) in objects.iter().enumerate() {
        let loaded = object.sections.iter().filter(|it| it.has(elf::SHF_ALLOC));
        for section in loaded.filter(|it| it.header.sh_type(LE) != elf::SHT_ARM_EXIDX) {
            for relocation in section.relocations {
                let word = word_at(section.data, offset_of(relocation)).unwrap_or_default();
                let addend = match relocation.r_type(LE) {
                    kind if BRANCHES.contains(&kind) || kind == elf::R_ARM_NONE => continue,
                    elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => word,
                    elf::R_ARM_THM_MOVW_ABS_NC | elf::R_ARM_THM_MOVT_ABS => {
                        thumb::move_addend(word)
                    }
                    // The others are relative, and their addends make up for that.
                    _ => 0,
                };
                let Some((target, start)) = order.resolve(index, object.target(relocation)) else {
                    continue;
                };
                usages[target].is_measured |= section.name == b".eh_frame";
                usages[target].taken.push(start.saturating_add_signed(addend as i32 as isize) & !1);
            }
        }
    }
    usages.iter_mut().for_each(|usage| usage.taken.sort_unstable());
    usages
}
