//! The register pressure in a function of this IR.

use super::{Cfg, Live, LiveRanges, Loops};
use crate::{BlockId, Function, InstId, Opcode, Value};

/// The pressure at each instruction, indexed by [`InstId`].
///
/// `holder` names the value whose register is read when a value is used. That is the value itself,
/// unless the back end recomputes it, as it does a field's address. `registers` tells how many
/// registers a parameter or result takes.
pub fn pressure(
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    holder: impl Fn(Value) -> Value,
    registers: impl Fn(Value) -> u32,
) -> Vec<Live> {
    // Instructions and then parameters, numbered together.
    let first_param = function.inst_bound();
    let number = |value| match value {
        Value::Inst(inst) => Some(inst.index()),
        Value::Param(index) => Some(first_param + index as usize),
        _ => None,
    };
    let is_phi = |inst: InstId| function[inst].opcode == Opcode::Phi;
    let params = (0..function.params().len() as u32).map(Value::Param);
    let values = (0..first_param).map(InstId::new).map(Value::Inst).chain(params);
    let holders: Vec<_> = values.clone().map(|value| number(holder(value))).collect();
    let definitions = values.map(|value| match value {
        Value::Inst(inst) => {
            (function[inst].block, (!is_phi(inst)).then_some(inst), registers(value))
        }
        _ => (BlockId::ENTRY, None, registers(value)),
    });
    let mut ranges = LiveRanges::new(first_param, definitions);
    let mut read = |value, block, by| {
        if let Some(holder) = number(value).and_then(|number| holders[number]) {
            ranges.read(holder, block, by);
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
