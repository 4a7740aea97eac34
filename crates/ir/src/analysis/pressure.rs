//! Liveness, summed to register pressure.

use super::Cfg;
use crate::{BlockId, Function, InstId, Opcode, Value};

/// No machine has more registers. Not tracking more values per block keeps the analysis linear.
const MOST_TRACKED: u32 = 64;

/// The registers that live values take around one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Live {
    /// Just before it, so with its operands.
    pub before: u32,
    /// Both before and after it, so without its result and the operands that it uses last.
    pub across: u32,
}

/// The pressure at each instruction, indexed by [`InstId`].
///
/// `holder` names the value whose register is read when a value is used. That is the value itself,
/// unless the back end recomputes it, as it does a field's address. `registers` tells how many
/// registers a parameter or result takes.
pub fn pressure(
    function: &Function,
    cfg: &Cfg,
    holder: impl Fn(Value) -> Value,
    registers: impl Fn(Value) -> u32,
) -> Vec<Live> {
    let params = (0..function.params().len() as u32).map(Value::Param);
    let sizes = (0..function.inst_bound())
        .map(|inst| Value::Inst(InstId::new(inst)))
        .chain(params)
        .map(registers)
        .collect();
    let variables = Variables { function, holder, sizes };
    let live_out = variables.live_out(cfg);
    let mut pressure = vec![Live::default(); function.inst_bound()];
    // The last block in which each variable was found live.
    let mut live_in: Vec<Option<BlockId>> = vec![None; variables.sizes.len()];
    let mut rest = &live_out[..];
    for block in function.blocks() {
        let (own, others) =
            rest.split_at(rest.iter().take_while(|&&(from, _)| from == block).count());
        rest = others;
        let mut total = 0;
        let revive = |variable: usize, live_in: &mut [Option<BlockId>]| {
            if live_in[variable].replace(block) == Some(block) {
                0
            } else {
                variables.sizes[variable]
            }
        };
        total +=
            own.iter().map(|&(_, variable)| revive(variable as usize, &mut live_in)).sum::<u32>();
        for &inst in function.body(block).iter().rev() {
            if live_in[inst.index()].take() == Some(block) {
                total -= variables.sizes[inst.index()];
            }
            let across = total;
            if function[inst].opcode != Opcode::Phi {
                let read = function
                    .operands(inst)
                    .iter()
                    .filter_map(|operand| variables.read_by(operand.value));
                total += read.map(|variable| revive(variable, &mut live_in)).sum::<u32>();
            }
            pressure[inst.index()] = Live { before: total, across };
        }
    }
    pressure
}

/// Instructions and then parameters, numbered together.
struct Variables<'f, H> {
    function: &'f Function,
    holder: H,
    sizes: Vec<u32>,
}

impl<H: Fn(Value) -> Value> Variables<'_, H> {
    fn read_by(&self, operand: Value) -> Option<usize> {
        let variable = match (self.holder)(operand) {
            Value::Inst(inst) => inst.index(),
            Value::Param(index) => self.function.inst_bound() + index as usize,
            _ => return None,
        };
        (self.sizes[variable] > 0).then_some(variable)
    }

    fn home(&self, variable: usize) -> BlockId {
        if variable < self.function.inst_bound() {
            self.function[InstId::new(variable)].block
        } else {
            BlockId::ENTRY
        }
    }

    /// Each variable with a block that needs it from outside, and whether that is at its end, for a phi.
    fn needs(&self, cfg: &Cfg) -> Vec<(u32, BlockId, bool)> {
        let function = self.function;
        let mut needs = Vec::new();
        for inst in function.insts().filter(|&inst| cfg.is_reachable(function[inst].block)) {
            let block = function[inst].block;
            if function[inst].opcode == Opcode::Phi {
                let inputs = function.incoming(inst).filter(|&(_, from)| cfg.is_reachable(from));
                needs.extend(inputs.filter_map(|(input, from)| {
                    Some((self.read_by(input.value)? as u32, from, true))
                }));
            } else {
                let read = function
                    .operands(inst)
                    .iter()
                    .filter_map(|operand| self.read_by(operand.value));
                needs.extend(
                    read.filter(|&variable| self.home(variable) != block)
                        .map(|variable| (variable as u32, block, false)),
                );
            }
        }
        needs.sort_unstable_by_key(|&(variable, ..)| variable);
        needs
    }

    /// The variables that are live at the end of each block, sorted by block.
    fn live_out(&self, cfg: &Cfg) -> Vec<(BlockId, u32)> {
        let mut live_out = Vec::new();
        // For each block, the last variable found live at its end, and how many were.
        let mut found = vec![(u32::MAX, 0); cfg.block_count()];
        let mut live_in = vec![u32::MAX; cfg.block_count()];
        let mut work = Vec::new();
        for (variable, block, at_end) in self.needs(cfg) {
            let home = self.home(variable as usize);
            work.push((block, at_end));
            while let Some((block, at_end)) = work.pop() {
                if at_end {
                    let (last, count) = &mut found[block.index()];
                    if std::mem::replace(last, variable) == variable || *count == MOST_TRACKED {
                        continue;
                    }
                    *count += 1;
                    live_out.push((block, variable));
                }
                if block != home
                    && std::mem::replace(&mut live_in[block.index()], variable) != variable
                {
                    work.extend(cfg.edges_in(block).map(|(_, from)| (from, true)));
                }
            }
        }
        live_out.sort_unstable_by_key(|&(block, _)| block);
        live_out
    }
}
