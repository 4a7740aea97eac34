//! Describes a function to the planner.

use consthoist::target::Target;
use consthoist::{Block, Liveness, Point, Problem, ProblemError, Step, Use};
use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{self, Function, Inst, Opcode};

use crate::operand::{operands_of, role};
use crate::values::Values;

/// What the indices of a [`Problem`] stand for.
pub(crate) struct Sites {
    /// The instructions of each block.
    steps: Vec<Vec<Inst>>,
    /// For each use, its place among the values that its instruction reads.
    pub(crate) operands: Vec<usize>,
}

impl Sites {
    pub(crate) fn inst(&self, at: Point) -> Inst {
        self.steps[at.block][at.step]
    }

    fn points(&self) -> impl Iterator<Item = (Point, Inst)> {
        self.steps.iter().enumerate().flat_map(|(block, insts)| {
            insts.iter().enumerate().map(move |(step, &inst)| (Point { block, step }, inst))
        })
    }
}

pub(crate) fn describe(
    function: &Function,
    target: &dyn Target,
) -> Result<(Problem, Sites), ProblemError> {
    let (dfg, layout) = (&function.dfg, &function.layout);
    let steps = layout.blocks().map(|block| layout.block_insts(block).collect()).collect();
    let mut sites = Sites { steps, operands: Vec::new() };
    let values = Values::new(function, target);
    let (mut uses, mut operands, mut liveness) = (Vec::new(), Vec::new(), Liveness::default());
    for (index, block) in layout.blocks().enumerate() {
        for &param in dfg.block_params(block) {
            liveness.parameter(param.index(), index, values.registers(param));
        }
    }
    for (at, inst) in sites.points() {
        for &result in dfg.inst_results(inst) {
            liveness.define(result.index(), at, values.registers(result));
        }
        for (operand, value) in operands_of(dfg, inst).enumerate() {
            match values.movable_constant(value, inst) {
                Some(_) if values.folded_base(inst).is_some() => {}
                Some(constant) => {
                    uses.push(Use { at, constant, role: role(dfg, inst, operand) });
                    operands.push(operand);
                }
                None => liveness.read(values.holder(value).index(), at),
            }
        }
    }
    sites.operands = operands;
    let mut problem = Problem { blocks: blocks(function), uses };
    liveness.fill(&mut problem)?;
    Ok((problem, sites))
}

fn blocks(function: &Function) -> Vec<Block> {
    let mut indices = SecondaryMap::with_default(usize::MAX);
    function.layout.blocks().enumerate().for_each(|(index, block)| indices[block] = index);
    let step = |inst| Step { live: 0, is_call: is_call(function.dfg.insts[inst].opcode()) };
    let describe = |block: ir::Block| Block {
        successors: function.block_successors(block).map(|next| indices[next]).collect(),
        steps: function.layout.block_insts(block).map(step).collect(),
        frequency: function.layout.is_cold(block).then_some(0.0),
        sealed: false,
    };
    function.layout.blocks().map(describe).collect()
}

fn is_call(opcode: Opcode) -> bool {
    opcode.is_call() && !opcode.is_return()
}
