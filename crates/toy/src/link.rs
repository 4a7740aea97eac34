//! Phase 9: linking. Concatenates the blocks of all routines, with as few jumps as their order
//! allows, and resolves branch targets.
//!
//! The input is the routines and the data, and the output a [`Program`]. If block 1 comes next:
//!
//! ```text
//! beq a0, a1, block1    becomes    bne a0, a1, block2
//! j   block2
//! ```

use std::collections::BTreeMap;

use crate::machine::{Inst, Routine};
use crate::parse::MAX_DEPTH;
use crate::{Error, Position};

/// The range of a branch, and that of a jump or call, in instructions.
const BRANCH_REACH: usize = 1 << 10;
const JUMP_REACH: usize = 1 << 18;

/// Machine code that can be [run](Program::run), and that displays as assembly.
#[derive(Debug)]
pub struct Program {
    /// The instructions. Execution starts at the first.
    pub(crate) insts: Vec<Inst>,
    /// Where each routine starts.
    pub(crate) symbols: BTreeMap<Box<str>, usize>,
    /// The arrays and strings.
    pub(crate) data: Vec<u8>,
}

pub(crate) fn link(routines: Vec<Routine>, data: Vec<u8>) -> Result<Program, Error> {
    let mut program = Program { insts: Vec::new(), symbols: BTreeMap::new(), data };
    for routine in routines {
        let mut blocks: Vec<_> = routine.blocks.into_iter().map(|block| block.insts).collect();
        thread_jumps(&mut blocks);
        fall_through(&mut blocks);
        program.symbols.insert(routine.name.into(), program.insts.len());
        append(&mut program.insts, blocks);
    }
    if program.insts.len() > JUMP_REACH {
        return Position::START.error(format!("the limit is {JUMP_REACH} machine instructions"));
    }
    Ok(program)
}

/// Threads jumps: redirects each edge past the blocks that hold only a jump, and clears the blocks
/// that become unreachable.
fn thread_jumps(blocks: &mut [Vec<Inst>]) {
    let onward = |&block: &usize| match blocks[block][..] {
        [Inst::Jump(next)] => Some(next),
        _ => None,
    };
    // An empty infinite loop has no final target, so the search is bounded.
    let end = |block| std::iter::successors(Some(block), onward).take(MAX_DEPTH).last();
    let ends: Vec<usize> = (0..blocks.len()).filter_map(end).collect();
    let (mut is_used, mut work) = (vec![false; blocks.len()], vec![0]);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut is_used[block], true) {
            blocks[block].iter_mut().for_each(|inst| inst.retarget(|target| ends[target]));
            work.extend(blocks[block].iter().filter_map(Inst::target));
        }
    }
    blocks.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used).for_each(|(b, _)| b.clear());
}

/// Drops each jump to the next block, after inverting any branch whose target is the next block.
fn fall_through(blocks: &mut [Vec<Inst>]) {
    let used: Vec<usize> = (0..blocks.len()).filter(|&block| !blocks[block].is_empty()).collect();
    for (&block, &next) in used.iter().zip(&used[1..]) {
        if let [.., Inst::Branch(condition, _, _, yes), Inst::Jump(no)] = &mut blocks[block][..]
            && *yes == next
        {
            *condition = condition.opposite();
            std::mem::swap(yes, no);
        }
        blocks[block].pop_if(|last| *last == Inst::Jump(next));
    }
}

/// Appends the blocks to `out` and resolves their targets. A branch that might be out of range
/// becomes the opposite branch around a jump.
fn append(out: &mut Vec<Inst>, blocks: Vec<Vec<Inst>>) {
    let worst_case_starts = starts(0, blocks.iter().map(|block| block.len() + 1));
    let is_far = |block: usize, inst: &Inst| {
        let distance =
            |target: usize| worst_case_starts[target].abs_diff(worst_case_starts[block + 1]);
        matches!(*inst, Inst::Branch(.., target) if distance(target) + 3 >= BRANCH_REACH)
    };
    let length = |(index, block): (usize, &Vec<Inst>)| {
        block.len() + block.iter().filter(|inst| is_far(index, inst)).count()
    };
    let exact_starts = starts(out.len(), blocks.iter().enumerate().map(length));
    for (index, block) in blocks.into_iter().enumerate() {
        for mut inst in block {
            if let Inst::Branch(condition, left, right, target) = inst
                && is_far(index, &inst)
            {
                out.push(Inst::Branch(condition.opposite(), left, right, out.len() + 2));
                inst = Inst::Jump(target);
            }
            inst.retarget(|target| exact_starts[target]);
            out.push(inst);
        }
    }
}

/// The running sums of `lengths` from `first`: where each item starts, and where the last ends.
fn starts(first: usize, lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut starts = vec![first];
    lengths.for_each(|length| starts.push(starts[starts.len() - 1] + length));
    starts
}
