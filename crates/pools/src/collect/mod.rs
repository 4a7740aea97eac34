//! Collects the constants of a function, and how far from each a base may lie.
//!
//! A constant is built by a literal load, by a wide move, or by `movw` and `movt`. If its register is
//! only used to address memory, any base will do from which the offsets still reach. And if some
//! register already holds such a base, the constant need not be built at all:
//!
//! ```text
//! ldr r3, =0x40001400        ldr r3, =0x40001400
//! str r0, [r3]               str r0, [r3]
//! ldr r2, =0x40001404
//! str r1, [r2]               str r1, [r3, #4]
//! ```
//!
//! A register that a debugger may read keeps its value, as does one that is set in an IT block.

mod bases;
mod constant;
mod users;

use std::ops::Range;

pub(crate) use bases::Bases;
pub(crate) use constant::{Constant, Source};
use consthoist_objects::thumb::{self, Operation};
use object::elf;

use crate::analysis::{Analysis, Freedom};
use crate::decode::{Code, LocatedInstruction};
use crate::flow::BASE_REGISTERS;
use crate::literal::{Address, Literal};
use crate::program::Function;

/// How many instructions after a `movw` its `movt` is looked for.
const MAX_PAIR_DISTANCE: usize = 32;

/// The constants of the function `index`, in the order of their instructions. Only loads from
/// within `gaps` count, since other literals stay where they are.
pub(crate) fn constants(
    analysis: &Analysis<'_>,
    index: usize,
    freedom: Freedom,
    gaps: &[Range<usize>],
) -> Option<Vec<Constant>> {
    let (program, function) = (analysis.program, &analysis.program.functions[index]);
    let collector = Collector {
        analysis,
        index,
        function,
        code: program.code(function.id)?,
        instructions: program.instructions(function),
        bytes: program.section(function.id).data,
    };
    let mut found = Vec::new();
    let is_label = analysis.may_add_loads(index, freedom).then(|| collector.labels());
    for (number, located) in collector.instructions.iter().enumerate() {
        match (located.operation(), &is_label) {
            (Operation::Load(form, _), _) => {
                let target = located.data_target()?;
                if gaps
                    .get(gaps.partition_point(|it| it.end <= target))
                    .is_some_and(|it| it.contains(&target))
                {
                    let literal = analysis.facts.literals.at(program, function, target, form)?;
                    found.push((number, Constant::new(located, Source::Load(form), literal)));
                }
            }
            (Operation::MoveWide(value), Some(is_label)) => {
                found.extend(collector.moved(number, value, is_label))
            }
            _ => {}
        }
    }
    if freedom > Freedom::Rigid {
        users::find_bases(&collector, &mut found, analysis.may_widen(index, freedom));
    }
    Some(found.into_iter().map(|it| it.1).collect())
}

struct Collector<'a> {
    analysis: &'a Analysis<'a>,
    index: usize,
    function: &'a Function<'a>,
    code: &'a Code,
    instructions: &'a [LocatedInstruction],
    /// The contents of the function's section.
    bytes: &'a [u8],
}

/// A constant, with the number of the instruction that completes it.
type Numbered = (usize, Constant);

impl Collector<'_> {
    /// The instructions that tables of absolute addresses lead to.
    fn table_targets(&self) -> Vec<usize> {
        let offsets = self.analysis.restrictions[self.index].table_targets.iter();
        offsets
            .filter_map(|offset| {
                self.instructions.binary_search_by_key(offset, |it| it.offset).ok()
            })
            .collect()
    }

    /// For each instruction, whether a branch or a table leads to it.
    fn labels(&self) -> Vec<bool> {
        let (graph, mut is_label) =
            (&self.analysis.facts.flow.graphs[self.index], vec![false; self.instructions.len()]);
        let targets = graph.nodes.iter().flat_map(|it| graph.targets(it)).copied();
        targets.chain(self.table_targets()).for_each(|it| is_label[it] = true);
        is_label
    }

    /// The constant that the wide move `number` builds from `value`, alone or with a `movt`.
    fn moved(&self, number: usize, value: u32, is_label: &[bool]) -> Option<Numbered> {
        let (low, nodes) =
            (&self.instructions[number], &self.analysis.facts.flow.graphs[self.index].nodes);
        let register = low.instruction.writes;
        (register.trailing_zeros() <= BASE_REGISTERS.into() || register == 1 << 14).then_some(())?;
        let later = (number + 1..self.instructions.len()).take(MAX_PAIR_DISTANCE);
        let mut same_block = later.take_while(|&it| nodes[it - 1].is_straight() && !is_label[it]);
        let next_use = same_block.find(|&it| {
            (nodes[it].reads | self.instructions[it].instruction.writes) & register != 0
        });
        let is_top = |&it: &usize| {
            let top = &self.instructions[it];
            top.operation() == Operation::MoveTop && !top.is_conditional && !low.is_conditional
        };
        let low_relocation = self.code.relocation_at(low.offset);
        let Some(last) = next_use.filter(is_top) else {
            let lone = Constant::new(low, Source::Move, Literal::number(value));
            return low_relocation.is_none().then_some((number, lone));
        };

        let top = &self.instructions[last];
        let section = self.analysis.program.section(self.function.id);
        let half = |word: Option<u32>| word.map(thumb::move_immediate);
        let join = |low: u32, top: i16| (top as u32) << 16 | low & 0xffff;
        let literal = match (low_relocation, self.code.relocation_at(top.offset)) {
            (None, None) => Literal::number(join(value, half(section.word(top.offset))?)),
            (Some(a), Some(b))
                if (a.r_type, b.r_type, a.r_sym)
                    == (elf::R_ARM_THM_MOVW_ABS_NC, elf::R_ARM_THM_MOVT_ABS, b.r_sym)
                    && half(section.word(top.offset)) == Some(value as i16) =>
            {
                let address = Address {
                    object: self.function.id.object,
                    symbol: a.r_sym as usize,
                    addend: value as i16 as u32,
                };
                self.analysis.facts.literals.of_address(address)?
            }
            _ => return None,
        };
        Some((last, Constant::new(low, Source::MovePair(top.bytes()), literal)))
    }
}
