//! Liveness, summed to register pressure.

use super::{Cfg, Loops};
use crate::{BlockId, Function, InstId, Opcode, Value};

/// No machine has more registers. Not tracking more into one block keeps the analysis linear.
const MOST_TRACKED: u32 = 64;
/// How many loops outwards a mention counts, for the same reason.
const MOST_LOOPS: usize = 8;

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
/// registers a parameter or result takes. A value takes none in a loop that does not
/// mention it, since it can wait on the stack meanwhile.
pub fn pressure(
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    holder: impl Fn(Value) -> Value,
    registers: impl Fn(Value) -> u32,
) -> Vec<Live> {
    let mut variables = Variables::new(function, holder, registers);
    variables.find_reads(function, cfg);
    let mut totals = Totals {
        blocks: vec![BlockTotal::default(); cfg.block_count()],
        freed: vec![0; function.inst_bound()],
        work: Vec::new(),
    };
    for (number, variable) in (1..).zip(&variables.all) {
        totals.add(number, variable, &variables.reads, cfg, loops);
    }
    let mut pressure = vec![Live::default(); function.inst_bound()];
    for block in function.blocks() {
        let mut before = totals.blocks[block.index()].live_in;
        for &inst in function.body(block) {
            let across = before.saturating_sub(totals.freed[inst.index()]);
            pressure[inst.index()] = Live { before, across };
            let result = &variables.all[inst.index()];
            before = across + if result.is_read() { result.size } else { 0 };
        }
    }
    // What a loop does not mention is put away before the branch into it.
    for (block, &branch) in
        function.blocks().filter_map(|block| Some((block, function.body(block).last()?)))
    {
        for header in
            function.successors(block).filter(|&next| loops.depth(next) > loops.depth(block))
        {
            let first =
                function.body(header).iter().find(|&&inst| function[inst].opcode != Opcode::Phi);
            let inside = first.map_or(u32::MAX, |inst| pressure[inst.index()].before);
            pressure[branch.index()].before = pressure[branch.index()].before.min(inside);
        }
    }
    pressure
}

/// An instruction's result or a parameter.
struct Variable {
    size: u32,
    /// The variable that is read in its place.
    holder: Option<u32>,
    /// Where it is defined. A parameter is defined before any block.
    home: Option<BlockId>,
    /// The last instruction there that reads it.
    last_at_home: Option<InstId>,
    /// The head of its list of reads in other blocks.
    reads: Option<u32>,
}

impl Variable {
    fn is_read(&self) -> bool {
        self.last_at_home.is_some() || self.reads.is_some()
    }
}

/// A block that needs a variable.
struct Read {
    block: BlockId,
    /// The last instruction that reads it, or `None` if a phi needs it at the block's end.
    last: Option<InstId>,
    next: Option<u32>,
}

/// Instructions and then parameters, numbered together.
struct Variables {
    all: Vec<Variable>,
    reads: Vec<Read>,
    first_param: usize,
}

impl Variables {
    fn new(
        function: &Function,
        holder: impl Fn(Value) -> Value,
        registers: impl Fn(Value) -> u32,
    ) -> Variables {
        let first_param = function.inst_bound();
        let insts =
            (0..first_param).map(InstId::new).map(|id| (Value::Inst(id), Some(function[id].block)));
        let params = (0..function.params().len() as u32).map(|index| (Value::Param(index), None));
        let mut all = Vec::with_capacity(insts.len() + params.len());
        for (value, home) in insts.chain(params) {
            let holder = number(holder(value), first_param).map(|number| number as u32);
            all.push(Variable {
                size: registers(value),
                holder,
                home,
                last_at_home: None,
                reads: None,
            });
        }
        Variables { all, reads: Vec::with_capacity(first_param), first_param }
    }

    fn find_reads(&mut self, function: &Function, cfg: &Cfg) {
        for block in function.blocks().filter(|&block| cfg.is_reachable(block)) {
            for &inst in function.body(block) {
                if function[inst].opcode == Opcode::Phi {
                    let inputs =
                        function.incoming(inst).filter(|&(_, from)| cfg.is_reachable(from));
                    inputs.for_each(|(input, from)| self.read(input.value, from, None));
                } else {
                    let operands = function.operands(inst).iter();
                    operands.for_each(|operand| self.read(operand.value, block, Some(inst)));
                }
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, value: Value, block: BlockId, by: Option<InstId>) {
        let holder = number(value, self.first_param).and_then(|number| self.all[number].holder);
        let Some(variable) = holder.map(|holder| &mut self.all[holder as usize]) else { return };
        match variable.reads.map(|head| &mut self.reads[head as usize]) {
            _ if by.is_some() && variable.home == Some(block) => variable.last_at_home = by,
            Some(read) if read.block == block && read.last.is_some() && by.is_some() => {
                read.last = by
            }
            _ => {
                let next = variable.reads.replace(self.reads.len() as u32);
                self.reads.push(Read { block, last: by, next });
            }
        }
    }
}

fn number(value: Value, first_param: usize) -> Option<usize> {
    match value {
        Value::Inst(inst) => Some(inst.index()),
        Value::Param(index) => Some(first_param + index as usize),
        _ => None,
    }
}

/// The live ranges of all variables, added up.
struct Totals {
    blocks: Vec<BlockTotal>,
    /// The registers that each instruction is the last to read.
    freed: Vec<u32>,
    work: Vec<BlockId>,
}

#[derive(Clone, Copy, Default)]
struct BlockTotal {
    /// The registers that are taken at its start.
    live_in: u32,
    /// How many variables have been followed into it.
    tracked: u32,
    /// If it heads a loop, the number of the last variable that the loop mentions.
    last_mentioned: u32,
    /// The number of the last variable found live at its start, and at its end.
    last_in: u32,
    last_out: u32,
}

impl Totals {
    /// Walks back from each read of a variable to its definition.
    fn add(&mut self, number: u32, variable: &Variable, reads: &[Read], cfg: &Cfg, loops: &Loops) {
        if variable.size == 0 {
            return;
        }
        let read = |index: Option<u32>| reads.get(index? as usize);
        let own_reads =
            || std::iter::successors(read(variable.reads), |earlier| read(earlier.next));
        for read in own_reads() {
            if read.last.is_none() {
                self.blocks[read.block.index()].last_out = number;
            }
            self.work.push(read.block);
        }
        if variable.reads.is_some() {
            for block in own_reads().map(|read| read.block).chain(variable.home) {
                let headers =
                    std::iter::successors(loops.innermost(block), |&inner| loops.enclosing(inner));
                headers
                    .take(MOST_LOOPS)
                    .for_each(|header| self.blocks[header.index()].last_mentioned = number);
            }
        }
        while let Some(block) = self.work.pop() {
            let header = loops.innermost(block);
            let is_idle =
                header.is_some_and(|header| self.blocks[header.index()].last_mentioned != number);
            let total = &mut self.blocks[block.index()];
            if Some(block) == variable.home
                || total.last_in == number
                || total.tracked == MOST_TRACKED
            {
                continue;
            }
            (total.last_in, total.tracked) = (number, total.tracked + 1);
            total.live_in += if is_idle { 0 } else { variable.size };
            for (_, from) in cfg.edges_in(block) {
                if std::mem::replace(&mut self.blocks[from.index()].last_out, number) != number {
                    self.work.push(from);
                }
            }
        }
        let elsewhere =
            own_reads().filter(|read| self.blocks[read.block.index()].last_in == number);
        let at_home = variable.home.map(|home| (home, variable.last_at_home));
        for (block, last) in elsewhere.map(|read| (read.block, read.last)).chain(at_home) {
            if let Some(last) = last.filter(|_| self.blocks[block.index()].last_out != number) {
                self.freed[last.index()] += variable.size;
            }
        }
    }
}
