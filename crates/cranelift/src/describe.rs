//! Describes a function to the planner, in two stages: its blocks and constants for the screen, and
//! its liveness only if it passes that.

use consthoist::target::{Cost, Imm, Target};
use consthoist::{Block, Constant, Liveness, Point, Problem, ProblemError, Step, Use};
use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{self, Function, Inst, Opcode};

use crate::operand::{for_each_operand, role};
use crate::values::{Values, integer_of, is_immediate};

/// A [`Problem`], and what its indices stand for.
pub(crate) struct Description {
    pub(crate) problem: Problem,
    /// For each use, its index among the values that its instruction reads.
    pub(crate) operands: Vec<usize>,
    /// The instructions of all blocks, end to end.
    insts: Vec<Inst>,
    /// For each block, the index of its first instruction.
    block_starts: Vec<usize>,
}

impl Description {
    /// The function's blocks and uses. All registers seem free, until [`add_liveness`](Self::add_liveness).
    pub(crate) fn new(function: &Function, target: &dyn Target) -> Description {
        let (dfg, layout) = (&function.dfg, &function.layout);
        let mut indices = SecondaryMap::with_default(usize::MAX);
        let count =
            layout.blocks().enumerate().map(|(index, block)| indices[block] = index).count();
        let mut description = Description {
            problem: Problem { blocks: Vec::with_capacity(count), uses: Vec::new() },
            operands: Vec::new(),
            insts: Vec::with_capacity(dfg.num_insts()),
            block_starts: Vec::with_capacity(count),
        };
        for block in layout.blocks() {
            let start = description.insts.len();
            description.block_starts.push(start);
            description.insts.extend(layout.block_insts(block));
            let insts = &description.insts[start..];
            let step = |&inst: &Inst| Step { live: 0, is_call: is_call(dfg.insts[inst].opcode()) };
            description.problem.blocks.push(Block {
                successors: function.block_successors(block).map(|next| indices[next]).collect(),
                steps: insts.iter().map(step).collect(),
                frequency: layout.is_cold(block).then_some(0.0),
                sealed: false,
            });
            if insts
                .iter()
                .filter_map(|&inst| integer_of(dfg, inst))
                .any(|imm| is_costly(target, imm))
            {
                description.add_uses(function, target, block);
            }
        }
        description
    }

    pub(crate) fn inst(&self, at: Point) -> Inst {
        self.insts[self.block_starts[at.block] + at.step]
    }

    /// Adds the uses of the last block: the constants that it both defines and reads, if it needs a
    /// costly one in a register. Other constants count as any value does. One from further up is shared
    /// already, and short instructions alone are not worth a change.
    fn add_uses(&mut self, function: &Function, target: &dyn Target, block: ir::Block) {
        let (dfg, uses, index) =
            (&function.dfg, &mut self.problem.uses, self.block_starts.len() - 1);
        let (first, mut needs_costly) = (uses.len(), false);
        for (step, &inst) in self.insts[self.block_starts[index]..].iter().enumerate() {
            for_each_operand(dfg, inst, |operand, value| {
                if let Some(definition) = dfg.value_def(value).inst()
                    && let Some(imm) = integer_of(dfg, definition)
                    && function.layout.inst_block(definition) == Some(block)
                    && let needs_register = !is_immediate(dfg, target, inst, operand, imm)
                    && (needs_register || is_large(imm))
                {
                    needs_costly = needs_costly || needs_register && is_costly(target, imm);
                    let (at, constant) =
                        (Point { block: index, step }, Constant::int(imm.signed(), imm.bits()));
                    uses.push(Use { at, constant, role: role(dfg, inst, operand) });
                    self.operands.push(operand);
                }
            });
        }
        if !needs_costly {
            uses.truncate(first);
            self.operands.truncate(first);
        }
    }

    /// Works out the register pressure at each step, and drops the uses that are part of an addressing mode.
    pub(crate) fn add_liveness(
        &mut self,
        function: &Function,
        target: &dyn Target,
    ) -> Result<(), ProblemError> {
        let (dfg, mut liveness) = (&function.dfg, Liveness::with_capacity(self.insts.len()));
        let values = Values::new(dfg, &self.insts, target);
        let all_uses = self.problem.uses.iter().copied().zip(self.operands.iter().copied());
        let mut later_uses = all_uses.clone().peekable();
        for (index, block) in function.layout.blocks().enumerate() {
            for &param in dfg.block_params(block) {
                liveness.parameter(param.index(), index, values.registers(param));
            }
            for step in 0..self.problem.blocks[index].steps.len() {
                let at = Point { block: index, step };
                for &result in dfg.inst_results(self.inst(at)) {
                    liveness.define(result.index(), at, values.registers(result));
                }
                for_each_operand(dfg, self.inst(at), |operand, value| {
                    // The planner accounts for the registers of its uses itself.
                    if later_uses
                        .next_if(|(item, index)| (item.at, *index) == (at, operand))
                        .is_none()
                    {
                        liveness.read(values.holder(value).index(), at);
                    }
                });
            }
        }
        (self.problem.uses, self.operands) =
            all_uses.filter(|(item, _)| !values.is_folded(self.inst(item.at))).unzip();
        liveness.fill(&mut self.problem)
    }
}

/// Whether materializing an integer takes more than one short instruction.
fn is_costly(target: &dyn Target, imm: Imm) -> bool {
    is_large(imm)
        && matches!(
            target.build(imm).cost,
            Cost { instructions: 2.., .. } | Cost { bytes: 9.., .. }
        )
}

/// An integer that is not large is cheap to materialize on every ISA, and is not reported if it is an immediate.
fn is_large(imm: Imm) -> bool {
    !imm.fits_signed(12)
}

fn is_call(opcode: Opcode) -> bool {
    opcode.is_call() && !opcode.is_return()
}
