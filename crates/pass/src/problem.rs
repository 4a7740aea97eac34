//! The planner's input: a function reduced to its control flow, its register pressure and its constants.

use std::collections::BTreeMap;

use consthoist_ir::BlockId;
use consthoist_ir::analysis::Cfg;
use consthoist_target::Role;

use crate::{Constant, Point};

/// One function, with no instructions in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problem {
    /// The blocks. The first is the entry. The uses of an unreachable one stay as they are.
    pub blocks: Vec<Block>,
    /// The constant operands. Cheap ones may be left out.
    pub uses: Vec<Use>,
}

/// A basic block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The indices of all blocks that it may branch to, exception handlers included. A missing edge can
    /// put a base where it does not reach its use. Critical and repeated edges are fine, and none is split.
    pub successors: Vec<usize>,
    /// One for each instruction. The last stands for the terminator.
    ///
    /// Code may be inserted before any step, so leave out phis and whatever else must start its block.
    /// Instructions that must stay together, such as a comparison and the branch on its flags, are one step.
    pub steps: Vec<Step>,
    /// How often it runs for each call of the function. By default this is estimated from the loops.
    pub frequency: Option<f64>,
    /// Whether nothing may be inserted into it. Its uses then stay as they are.
    pub sealed: bool,
}

/// What one instruction does to the registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The general-purpose registers that the function's own values take just before it, or across it
    /// if it is a call. The constants of [`Problem::uses`] do not count. With 0, all registers seem free
    /// and you may have to spill. [`Liveness`](crate::Liveness) works it out.
    pub live: u32,
    /// Whether only callee-saved registers survive it, as they do a call, if only of a run-time library.
    pub is_call: bool,
}

/// A constant operand. Each operand is a use of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// Where it is needed. For a phi's input or a block argument, that is at the terminator of the
    /// block that it comes from.
    pub at: Point,
    /// Its value.
    pub constant: Constant,
    /// What it is to its instruction, which decides what the literal costs. `None` if it must stay a
    /// literal, as a divisor that becomes a factor must. Any other may become a register.
    pub role: Option<Role>,
}

impl Use {
    /// The use's role, if a base may serve it. A case can move only together with its switch's operand.
    pub(crate) fn movable_role(&self) -> Option<Role> {
        self.role.filter(|&role| {
            role != Role::Case || matches!(self.constant, Constant::Relative { .. })
        })
    }
}

/// Why a [`Problem`] describes no function. Each variant holds the index of the block or use at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ProblemError {
    #[error("there is no entry block")]
    NoBlocks,
    #[error("block {0} has no steps, but needs one for its terminator")]
    NoSteps(usize),
    #[error("block {0} has a successor that does not exist")]
    UnknownSuccessor(usize),
    #[error("the frequency of block {0} is negative or not finite")]
    BadFrequency(usize),
    #[error("use {0} is at a block or step that does not exist")]
    UnknownPoint(usize),
    #[error("the width of use {0} is not between 1 and 128 bits, or for a float 32 or 64")]
    BadWidth(usize),
    #[error("use {0} is a case of another operand than an earlier case of its switch")]
    MixedSwitch(usize),
    #[error("value {0} is defined or read at a block or step that does not exist")]
    MisplacedValue(usize),
    #[error("value {0} is defined twice")]
    RedefinedValue(usize),
}

impl Problem {
    pub(crate) fn steps(&self) -> usize {
        self.blocks.iter().map(|block| block.steps.len()).sum()
    }

    pub(crate) fn contains(&self, at: Point) -> bool {
        self.blocks.get(at.block).is_some_and(|block| at.step < block.steps.len())
    }

    pub(crate) fn cfg(&self) -> Cfg {
        let edges = self.blocks.iter().enumerate().flat_map(|(from, block)| {
            block.successors.iter().map(move |&to| (BlockId::new(from), BlockId::new(to)))
        });
        Cfg::new(self.blocks.len(), edges)
    }

    pub(crate) fn validate(&self) -> Result<(), ProblemError> {
        let require = |holds: bool, error| if holds { Ok(()) } else { Err(error) };
        require(!self.blocks.is_empty(), ProblemError::NoBlocks)?;
        for (index, block) in self.blocks.iter().enumerate() {
            require(!block.steps.is_empty(), ProblemError::NoSteps(index))?;
            require(
                block.successors.iter().all(|&to| to < self.blocks.len()),
                ProblemError::UnknownSuccessor(index),
            )?;
            require(
                block.frequency.is_none_or(|runs| runs.is_finite() && runs >= 0.0),
                ProblemError::BadFrequency(index),
            )?;
        }
        let mut operands = BTreeMap::new();
        for (index, Use { at, constant, role }) in self.uses.iter().enumerate() {
            require(self.contains(*at), ProblemError::UnknownPoint(index))?;
            if let Constant::Relative { root, .. } = constant {
                require(self.contains(root.since()), ProblemError::UnknownPoint(index))?;
            }
            let has_width = match *constant {
                Constant::Int { bits, .. } => (1..=128).contains(&bits),
                Constant::Float { bits, .. } => matches!(bits, 32 | 64),
                _ => true,
            };
            require(has_width, ProblemError::BadWidth(index))?;
            let operand =
                if let Constant::Relative { root, .. } = constant { Some(root) } else { None };
            let is_mixed =
                *role == Some(Role::Case) && *operands.entry(at).or_insert(operand) != operand;
            require(!is_mixed, ProblemError::MixedSwitch(index))?;
        }
        Ok(())
    }
}
