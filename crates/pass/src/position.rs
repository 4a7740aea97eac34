//! The two ways to say where something is: in a [`Problem`](crate::Problem), and in our own IR.

use std::fmt;

use consthoist_ir::InstId;

/// The place just before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    /// The index of the block.
    pub block: usize,
    /// The index of the instruction among the block's steps.
    pub step: usize,
}

/// Reads `block 1, step 0`.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}, step {}", self.block, self.step)
    }
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The instruction.
    pub inst: InstId,
    /// The index of the operand.
    pub operand: usize,
}
