//! Computes the register pressure of a [`Function`], by giving its definitions and uses to
//! [`LiveRanges`].

use super::{Cfg, Live, LiveRanges, Loops};
use crate::{BlockId, Function, InstId, Opcode, Value};

/// The register pressure at each instruction, indexed by [`InstId`].
///
/// `holder` maps a value to the value whose register its uses read. That is the value itself,
/// unless the back end rematerializes it at each use: the uses of a field's address keep the
/// pointer live. `registers` tells how many registers a parameter or result occupies.
pub fn pressure(
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    holder: impl Fn(Value) -> Value,
    registers: impl Fn(Value) -> u32,
) -> Vec<Live> {
    const NO_VALUE: u32 = u32::MAX;
    // Values are numbered in one sequence: first the instructions, then the parameters.
    let first_param = function.inst_bound();
    let number = |value| match value {
        Value::Inst(inst) => inst.index() as u32,
        Value::Param(index) => first_param as u32 + index,
        _ => NO_VALUE,
    };
    let is_phi = |inst: InstId| function[inst].opcode == Opcode::Phi;
    let insts = || (0..first_param).map(InstId::new);
    let params = || (0..function.params().len() as u32).map(Value::Param);
    let mut holders = Vec::with_capacity(first_param + params().len());
    holders.extend(insts().map(|inst| number(holder(inst.into()))));
    holders.extend(params().map(|param| number(holder(param))));
    let results = insts().map(|inst| {
        (function[inst].block, (!is_phi(inst)).then_some(inst), registers(inst.into()))
    });
    let params = params().map(|param| (BlockId::ENTRY, None, registers(param)));
    let mut ranges = LiveRanges::new(first_param, results.chain(params));
    let mut read = |value, block, by| {
        if let Some(&holder) = holders.get(number(value) as usize).filter(|&&it| it != NO_VALUE) {
            ranges.read(holder as usize, block, by);
        }
    };
    for block in function.blocks().filter(|&block| cfg.is_reachable(block)) {
        for &inst in function.body(block) {
            if is_phi(inst) {
                let inputs = function.incoming(inst).filter(|&(_, from)| cfg.is_reachable(from));
                inputs.for_each(|(input, from)| read(input.value, from, None));
            } else {
                function.operands(inst).iter().for_each(|it| read(it.value, block, Some(inst)));
            }
        }
    }
    ranges.pressure(cfg, loops, |block| function.body(block).iter().copied())
}
