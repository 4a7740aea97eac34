//! The live ranges of SSA values, summed to register pressure.

use super::{Cfg, Loops};
use crate::{BlockId, InstId};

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

/// Where each value of a function is defined and read. Values and instructions are numbered from 0.
///
/// A value takes no register in a loop that does not mention it, since it can wait on the stack.
#[derive(Clone, Debug)]
pub struct LiveRanges {
    variables: Vec<Variable>,
    reads: Vec<Read>,
    inst_bound: usize,
}

#[derive(Clone, Debug)]
struct Variable {
    size: u32,
    home: BlockId,
    /// `None` for a phi or a parameter, which is there from the start of its block.
    definition: Option<InstId>,
    /// The last instruction at home that reads it.
    last_at_home: Option<InstId>,
    /// The head of its list of reads in other blocks.
    reads: Option<u32>,
}

/// A block that needs a variable.
#[derive(Clone, Debug)]
struct Read {
    block: BlockId,
    /// The last instruction that reads it, or `None` if a phi needs it at the block's end.
    last: Option<InstId>,
    next: Option<u32>,
}

impl LiveRanges {
    /// Takes for each value its block, its instruction unless it is a phi or a parameter, and the
    /// registers that it fills. Every instruction's index is below `inst_bound`.
    pub fn new(
        inst_bound: usize,
        definitions: impl IntoIterator<Item = (BlockId, Option<InstId>, u32)>,
    ) -> LiveRanges {
        let variable = |(home, definition, size)| Variable {
            size,
            home,
            definition,
            last_at_home: None,
            reads: None,
        };
        let variables = definitions.into_iter().map(variable).collect();
        LiveRanges { variables, reads: Vec::with_capacity(inst_bound), inst_bound }
    }

    /// Notes that `value` is read `by` an instruction of `block`, or else by a phi after it.
    /// The instructions of one block must come together, and in their order.
    #[inline(always)]
    pub fn read(&mut self, value: usize, block: BlockId, by: Option<InstId>) {
        let variable = &mut self.variables[value];
        match variable.reads.map(|head| &mut self.reads[head as usize]) {
            _ if by.is_some() && variable.home == block => variable.last_at_home = by,
            Some(read) if read.block == block && read.last.is_some() && by.is_some() => {
                read.last = by
            }
            _ => {
                let next = variable.reads.replace(self.reads.len() as u32);
                self.reads.push(Read { block, last: by, next });
            }
        }
    }

    /// The pressure at each instruction, given the `body` of each block.
    pub fn pressure<B: IntoIterator<Item = InstId>>(
        &self,
        cfg: &Cfg,
        loops: &Loops,
        body: impl Fn(BlockId) -> B,
    ) -> Vec<Live> {
        let mut totals = Totals {
            blocks: vec![BlockTotal::default(); cfg.block_count()],
            taken: vec![0; self.inst_bound],
            freed: vec![0; self.inst_bound],
            work: Vec::new(),
        };
        for (number, variable) in (1..).zip(&self.variables) {
            totals.add(number, variable, &self.reads, cfg, loops);
        }
        let mut pressure = vec![Live::default(); self.inst_bound];
        for block in (0..cfg.block_count()).map(BlockId::new) {
            let (mut before, mut last) = (totals.blocks[block.index()].live_in, None);
            for inst in body(block).into_iter().map(InstId::index) {
                let across = before.saturating_sub(totals.freed[inst]);
                pressure[inst] = Live { before, across };
                (before, last) = (across + totals.taken[inst], Some(inst));
            }
            // What a loop does not mention is put away before the branch into it.
            let Some(branch) = last.map(|inst| &mut pressure[inst]) else { continue };
            for (_, next) in
                cfg.edges_out(block).filter(|&(_, next)| loops.depth(next) > loops.depth(block))
            {
                branch.before = branch.before.min(totals.blocks[next.index()].live_in);
            }
        }
        pressure
    }
}

/// The live ranges of all variables, added up.
struct Totals {
    blocks: Vec<BlockTotal>,
    /// The registers that each instruction's results take, and that it is the last to read.
    taken: Vec<u32>,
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
        if variable.size == 0 || variable.last_at_home.is_none() && variable.reads.is_none() {
            return;
        }
        match variable.definition {
            Some(inst) => self.taken[inst.index()] += variable.size,
            None => self.blocks[variable.home.index()].live_in += variable.size,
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
            for block in own_reads().map(|read| read.block).chain([variable.home]) {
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
            if block == variable.home || total.last_in == number || total.tracked == MOST_TRACKED {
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
        let at_home = [(variable.home, variable.last_at_home)];
        for (block, last) in elsewhere.map(|read| (read.block, read.last)).chain(at_home) {
            if let Some(last) = last.filter(|_| self.blocks[block.index()].last_out != number) {
                self.freed[last.index()] += variable.size;
            }
        }
    }
}
