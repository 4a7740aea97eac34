//! The live ranges of SSA values, summed to register pressure.

use std::collections::BinaryHeap;

use super::{Cfg, Loops};
use crate::{BlockId, InstId};

/// No machine has more registers. Following no further batch into a block that has as many
/// keeps the analysis linear.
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

    /// Whether the last read of a variable is many blocks away from its definition.
    fn is_long(&self, variable: &Variable) -> bool {
        const MANY_BLOCKS: usize = 16;
        let last_read =
            variable.reads.map_or(variable.home, |head| self.reads[head as usize].block);
        last_read.index().abs_diff(variable.home.index()) > MANY_BLOCKS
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
            insts: vec![InstTotal::default(); self.inst_bound],
        };
        let mut travellers = Vec::with_capacity(self.reads.len());
        for variable in self.variables.iter().filter(|it| it.size > 0) {
            match (variable.reads, variable.last_at_home) {
                (None, None) => continue,
                (None, Some(last)) => totals.insts[last.index()].freed += variable.size,
                (Some(_), _) => travellers.push(variable),
            }
            match variable.definition {
                Some(inst) => totals.insts[inst.index()].taken += variable.size,
                None => totals.blocks[variable.home.index()].live_in += variable.size,
            }
        }
        let mut walk =
            Walk { ranges: self, cfg, loops, totals, touched: Vec::new(), work: BinaryHeap::new() };
        // A batch costs as many blocks as its longest live range, so long ranges share batches.
        travellers.sort_by_key(|variable| self.is_long(variable));
        travellers.chunks(Batch::BITS as usize).for_each(|batch| walk.add(batch));
        let totals = walk.totals;

        let mut pressure = vec![Live::default(); self.inst_bound];
        for block in (0..cfg.block_count()).map(BlockId::new) {
            let (mut before, mut last) = (totals.blocks[block.index()].live_in, None);
            for inst in body(block).into_iter().map(InstId::index) {
                let InstTotal { taken, freed } = totals.insts[inst];
                let across = before.saturating_sub(freed);
                pressure[inst] = Live { before, across };
                (before, last) = (across + taken, Some(inst));
            }
            // What a loop does not mention is put away before the branch into it.
            let Some(branch) = last.map(|inst| &mut pressure[inst]) else { continue };
            let depth = loops.depth(block);
            for (_, next) in cfg.edges_out(block).filter(|&(_, next)| loops.depth(next) > depth) {
                branch.before = branch.before.min(totals.blocks[next.index()].live_in);
            }
        }
        pressure
    }
}

/// The live ranges of all variables, added up.
struct Totals {
    blocks: Vec<BlockTotal>,
    insts: Vec<InstTotal>,
}

/// The registers that an instruction's results take, and that it is the last to read.
#[derive(Clone, Copy, Default)]
struct InstTotal {
    taken: u32,
    freed: u32,
}

#[derive(Clone, Copy, Default)]
struct BlockTotal {
    /// The registers that are taken at its start.
    live_in: u32,
    /// How many variables of earlier batches have been followed into it.
    tracked: u32,
    sets: Sets,
}

/// Some variables of one batch, a bit for each.
type Batch = u64;

/// What a block has of the current batch.
#[derive(Clone, Copy, Default)]
struct Sets {
    defined: Batch,
    live_in: Batch,
    live_out: Batch,
    /// The part of `live_in` that its predecessors have yet to hear of.
    pending: Batch,
    /// If it heads a loop, what that mentions.
    mentioned: Batch,
    is_touched: bool,
}

/// Walks back from the reads of variables to their definitions, for a batch of them at a time.
struct Walk<'a> {
    ranges: &'a LiveRanges,
    cfg: &'a Cfg,
    loops: &'a Loops,
    totals: Totals,
    /// The blocks whose sets are not empty.
    touched: Vec<BlockId>,
    /// Those with pending variables. Later blocks go first, so that variables mostly travel together.
    work: BinaryHeap<BlockId>,
}

impl<'a> Walk<'a> {
    fn add(&mut self, batch: &[&Variable]) {
        let members = || (0..Batch::BITS).map(|index| 1 << index).zip(batch);
        for (bit, variable) in members() {
            self.sets(variable.home).defined |= bit;
            self.mention(variable.home, bit);
            for read in self.reads_of(variable) {
                self.sets(read.block).live_out |= if read.last.is_none() { bit } else { 0 };
                self.mention(read.block, bit);
                self.enter(read.block, bit);
            }
        }
        while let Some(block) = self.work.pop() {
            let pending = std::mem::take(&mut self.totals.blocks[block.index()].sets.pending);
            for (_, from) in self.cfg.edges_in(block) {
                self.sets(from).live_out |= pending;
                self.enter(from, pending);
            }
        }
        members().for_each(|(bit, variable)| self.free(variable, bit));
        self.count(batch);
    }

    fn reads_of(&self, variable: &Variable) -> impl Iterator<Item = &'a Read> + use<'a> {
        let reads = &self.ranges.reads;
        let read = |index: Option<u32>| reads.get(index? as usize);
        std::iter::successors(read(variable.reads), move |later| read(later.next))
    }

    fn sets(&mut self, block: BlockId) -> &mut Sets {
        let sets = &mut self.totals.blocks[block.index()].sets;
        if !std::mem::replace(&mut sets.is_touched, true) {
            self.touched.push(block);
        }
        sets
    }

    fn mention(&mut self, block: BlockId, variables: Batch) {
        let loops = self.loops;
        let headers =
            std::iter::successors(loops.innermost(block), |&inner| loops.enclosing(inner));
        for header in headers.take(MOST_LOOPS) {
            let mentioned = &mut self.sets(header).mentioned;
            if std::mem::replace(mentioned, *mentioned | variables) & variables == variables {
                break;
            }
        }
    }

    /// Makes `variables` live at the start of a touched block, unless it defines them.
    fn enter(&mut self, block: BlockId, variables: Batch) {
        let BlockTotal { tracked, sets, .. } = &mut self.totals.blocks[block.index()];
        let new = variables & !sets.live_in & !sets.defined;
        if new != 0 && *tracked < MOST_TRACKED {
            if sets.pending == 0 {
                self.work.push(block);
            }
            (sets.live_in, sets.pending) = (sets.live_in | new, sets.pending | new);
        }
    }

    /// Frees a variable's registers at its last read in each block that it does not outlive.
    fn free(&mut self, variable: &Variable, bit: Batch) {
        let elsewhere = self.reads_of(variable).map(|read| (read.block, read.last));
        for (block, last) in elsewhere.chain([(variable.home, variable.last_at_home)]) {
            let sets = &self.totals.blocks[block.index()].sets;
            let dies = (sets.live_in | sets.defined) & !sets.live_out & bit != 0;
            if let Some(last) = last.filter(|_| dies) {
                self.totals.insts[last.index()].freed += variable.size;
            }
        }
    }

    /// Adds the batch to each block's total, and empties its sets.
    fn count(&mut self, batch: &[&Variable]) {
        let is_wide = |(index, it): (u32, &&Variable)| Batch::from(it.size > 1) << index;
        let (wide, blocks): (Batch, _) =
            ((0..).zip(batch).map(is_wide).sum(), &mut self.totals.blocks);
        for &block in &self.touched {
            let header = self.loops.innermost(block);
            let busy = header.map_or(Batch::MAX, |header| blocks[header.index()].sets.mentioned);
            let total = &mut blocks[block.index()];
            total.tracked += total.sets.live_in.count_ones();
            total.live_in += (total.sets.live_in & busy).count_ones();
            let mut rest = total.sets.live_in & busy & wide;
            while rest != 0 {
                total.live_in += batch[rest.trailing_zeros() as usize].size - 1;
                rest &= rest - 1;
            }
        }
        self.touched.drain(..).for_each(|block| blocks[block.index()].sets = Sets::default());
    }
}
