//! Liveness: the live ranges of SSA values, summed to register pressure.
//!
//! Input: where each value is defined and read. Output: for each instruction, how many registers live
//! values occupy. A value that is read only in its own block needs no more than its last read. The
//! others are *global*, and are followed backwards from their reads, 64 at a time as bit sets.
//!
//! ```text
//! entry:  a = ...          0 live before it
//!         b = a + 1        1: a
//!         br next          2: a, b
//! next:   ret a * b        2: a, b
//! ```

use std::collections::BinaryHeap;

use super::{Cfg, Loops};
use crate::{BlockId, InstId};

/// No machine has more registers. A block with so many live values takes no further batch, which
/// keeps the analysis linear.
const MOST_TRACKED: u32 = 64;
/// In how many enclosing loops a definition or read counts as a mention, for the same reason.
const MOST_LOOPS: usize = 8;
/// Stands for no instruction, or the end of a list. An `Option` would make the tables half as large again.
const NONE: u32 = u32::MAX;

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
    /// The reads outside their variable's own block, as one linked list for each variable.
    reads: Vec<Read>,
    inst_bound: usize,
}

#[derive(Clone, Debug)]
struct Variable {
    /// How many registers it occupies.
    size: u32,
    /// The block that defines it.
    home: BlockId,
    /// The instruction that defines it. [`NONE`] for a phi or a parameter, which is live from the block's start.
    definition: u32,
    /// The last instruction in its own block that reads it, or [`NONE`].
    last_at_home: u32,
    /// The index of its latest [`Read`], or [`NONE`].
    reads: u32,
}

/// A block that needs a global variable.
#[derive(Clone, Debug)]
struct Read {
    block: BlockId,
    /// The block's last instruction that reads the variable. [`NONE`] if a phi needs it at the block's end.
    last: u32,
    /// The index of the variable's previous read, or [`NONE`].
    previous: u32,
}

fn index_or_none(inst: Option<InstId>) -> u32 {
    inst.map_or(NONE, |inst| inst.index() as u32)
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
            definition: index_or_none(definition),
            last_at_home: NONE,
            reads: NONE,
        };
        let variables = definitions.into_iter().map(variable).collect();
        LiveRanges { variables, reads: Vec::with_capacity(inst_bound), inst_bound }
    }

    /// Notes that `value` is read `by` an instruction of `block`, or else by a phi after it.
    /// The instructions of one block must come together, and in their order.
    #[inline(always)]
    pub fn read(&mut self, value: usize, block: BlockId, by: Option<InstId>) {
        let (variable, last) = (&mut self.variables[value], index_or_none(by));
        if by.is_some() && variable.home == block {
            variable.last_at_home = last;
        } else if let Some(read) = self.reads.get_mut(variable.reads as usize)
            && by.is_some()
            && read.block == block
            && read.last != NONE
        {
            read.last = last;
        } else {
            let previous = std::mem::replace(&mut variable.reads, self.reads.len() as u32);
            self.reads.push(Read { block, last, previous });
        }
    }

    /// The pressure at each instruction, given the `body` of each block.
    pub fn pressure<B: IntoIterator<Item = InstId>>(
        &self,
        cfg: &Cfg,
        loops: &Loops,
        body: impl Fn(BlockId) -> B,
    ) -> Vec<Live> {
        let mut blocks = vec![BlockTotal::default(); cfg.block_count()];
        let mut insts = vec![InstTotal::default(); self.inst_bound];
        // A batch visits as many blocks as its longest live range has, so long ranges share batches.
        let (mut globals, mut long) = (Vec::with_capacity(self.reads.len()), Vec::new());
        for variable in self.variables.iter().filter(|it| it.size > 0) {
            match (
                self.reads.get(variable.reads as usize),
                insts.get_mut(variable.last_at_home as usize),
            ) {
                (None, None) => continue,
                (None, Some(last)) => last.freed += variable.size,
                (Some(read), _) if is_far(variable.home, read.block) => long.push(variable),
                (Some(_), _) => globals.push(variable),
            }
            match insts.get_mut(variable.definition as usize) {
                Some(inst) => inst.taken += variable.size,
                None => blocks[variable.home.index()].live_in += variable.size,
            }
        }
        globals.append(&mut long);
        let (touched, worklist) = (Vec::with_capacity(blocks.len()), BinaryHeap::new());
        let mut walk = Walk {
            reads: &self.reads,
            cfg,
            loops,
            blocks: &mut blocks,
            insts: &mut insts,
            touched,
            worklist,
        };
        globals.chunks(Batch::BITS as usize).for_each(|batch| walk.add(batch));

        let mut pressure = vec![Live::default(); self.inst_bound];
        for block in (0..cfg.block_count()).map(BlockId::new) {
            let (mut before, mut last) = (blocks[block.index()].live_in, None);
            for inst in body(block).into_iter().map(InstId::index) {
                let InstTotal { taken, freed } = insts[inst];
                let across = before.saturating_sub(freed);
                pressure[inst] = Live { before, across };
                (before, last) = (across + taken, Some(inst));
            }
            // What a loop does not mention is spilled before the branch into it.
            let Some(branch) = last.map(|inst| &mut pressure[inst]) else { continue };
            let depth = loops.depth(block);
            for next in cfg.successors(block).filter(|&next| loops.depth(next) > depth) {
                branch.before = branch.before.min(blocks[next.index()].live_in);
            }
        }
        pressure
    }
}

fn is_far(definition: BlockId, read: BlockId) -> bool {
    definition.index().abs_diff(read.index()) > 16
}

/// The registers that an instruction's results take, and those that it is the last to read.
#[derive(Clone, Copy, Default)]
struct InstTotal {
    taken: u32,
    freed: u32,
}

#[derive(Clone, Copy, Default)]
struct BlockTotal {
    /// The registers that are occupied at the block's start.
    live_in: u32,
    /// How many variables of earlier batches are live there.
    tracked: u32,
    sets: Sets,
}

/// Some variables of one batch, a bit for each.
type Batch = u64;

/// What is known of the current batch in one block.
#[derive(Clone, Copy, Default)]
struct Sets {
    defined: Batch,
    live_in: Batch,
    live_out: Batch,
    /// The part of `live_in` that has not yet been passed on to the predecessors.
    pending: Batch,
    /// If the block is a loop's header, the variables that the loop defines or reads.
    mentioned: Batch,
    /// Whether the block is listed in [`Walk::touched`].
    is_touched: bool,
}

/// Walks back from the reads of global variables to their definitions, for a batch of them at a time.
struct Walk<'a> {
    reads: &'a [Read],
    cfg: &'a Cfg,
    loops: &'a Loops,
    blocks: &'a mut [BlockTotal],
    insts: &'a mut [InstTotal],
    /// The blocks whose sets are not empty.
    touched: Vec<BlockId>,
    /// The blocks with pending variables. Later blocks go first, so that variables mostly move together.
    worklist: BinaryHeap<BlockId>,
}

impl<'a> Walk<'a> {
    fn add(&mut self, batch: &[&Variable]) {
        let members = || (0..Batch::BITS).map(|index| 1 << index).zip(batch);
        for (bit, variable) in members() {
            self.touch(variable.home).sets.defined |= bit;
            self.mention(variable.home, bit);
            for read in self.reads_of(variable) {
                self.make_live(read.block, bit, read.last == NONE);
                self.mention(read.block, bit);
            }
        }
        while let Some(block) = self.worklist.pop() {
            let pending = std::mem::take(&mut self.blocks[block.index()].sets.pending);
            self.cfg
                .reachable_predecessors(block)
                .for_each(|from| self.make_live(from, pending, true));
        }
        members().for_each(|(bit, variable)| self.free_at_last_reads(variable, bit));
        self.add_to_totals(batch);
    }

    fn reads_of(&self, variable: &Variable) -> impl Iterator<Item = &'a Read> + use<'a> {
        let reads = self.reads;
        std::iter::successors(reads.get(variable.reads as usize), |later| {
            reads.get(later.previous as usize)
        })
    }

    #[inline(always)]
    fn touch(&mut self, block: BlockId) -> &mut BlockTotal {
        let total = &mut self.blocks[block.index()];
        if !std::mem::replace(&mut total.sets.is_touched, true) {
            self.touched.push(block);
        }
        total
    }

    /// Notes that the loops around `block` define or read the `variables`.
    #[inline(always)]
    fn mention(&mut self, block: BlockId, variables: Batch) {
        let mut header = self.loops.innermost(block);
        for _ in 0..MOST_LOOPS {
            let Some(inner) = header else { break };
            let mentioned = &mut self.touch(inner).sets.mentioned;
            if std::mem::replace(mentioned, *mentioned | variables) & variables == variables {
                break;
            }
            header = self.loops.enclosing(inner);
        }
    }

    /// Makes the `variables` live at the start of a block that does not define them, and perhaps `at_end`.
    #[inline(always)]
    fn make_live(&mut self, block: BlockId, variables: Batch, at_end: bool) {
        let BlockTotal { tracked, sets, .. } = self.touch(block);
        sets.live_out |= if at_end { variables } else { 0 };
        let new = variables & !sets.live_in & !sets.defined;
        if new != 0 && *tracked < MOST_TRACKED {
            let is_queued = sets.pending != 0;
            (sets.live_in, sets.pending) = (sets.live_in | new, sets.pending | new);
            if !is_queued {
                self.worklist.push(block);
            }
        }
    }

    /// Frees a variable's registers at its last read in each block that it does not outlive.
    fn free_at_last_reads(&mut self, variable: &Variable, bit: Batch) {
        let reads = self.reads_of(variable);
        let mut free = |block: BlockId, last: u32| {
            let sets = &self.blocks[block.index()].sets;
            if let Some(last) = self.insts.get_mut(last as usize) {
                let dies = (sets.live_in | sets.defined) & !sets.live_out & bit != 0;
                last.freed += if dies { variable.size } else { 0 };
            }
        };
        reads.for_each(|read| free(read.block, read.last));
        free(variable.home, variable.last_at_home);
    }

    /// Adds the batch to each block's total, and empties the sets for the next.
    fn add_to_totals(&mut self, batch: &[&Variable]) {
        let is_wide = |(index, it): (u32, &&Variable)| Batch::from(it.size > 1) << index;
        let wide: Batch = (0..).zip(batch).map(is_wide).sum();
        for &block in &self.touched {
            let header = self.loops.innermost(block);
            let mentioned = header.map_or(Batch::MAX, |it| self.blocks[it.index()].sets.mentioned);
            let total = &mut self.blocks[block.index()];
            let in_registers = total.sets.live_in & mentioned;
            total.tracked += total.sets.live_in.count_ones();
            total.live_in += in_registers.count_ones();
            let mut rest = in_registers & wide;
            while rest != 0 {
                total.live_in += batch[rest.trailing_zeros() as usize].size - 1;
                rest &= rest - 1;
            }
        }
        self.touched.drain(..).for_each(|block| self.blocks[block.index()].sets = Sets::default());
    }
}
