//! The planner's input: a function reduced to its control flow, its register pressure and its constants.

use std::collections::BTreeMap;

use consthoist_ir::BlockId;
use consthoist_ir::analysis::Cfg;
use consthoist_target::Role;

use crate::{Constant, Point};

/// An IR-independent description of one function, with only the facts that the planner needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problem {
    /// The blocks. The first is the entry. Uses in an unreachable block stay literals.
    pub blocks: Vec<Block>,
    /// The constant operands. Cheap ones may be left out.
    pub uses: Vec<Use>,
}

/// A basic block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The indices of all successor blocks, exception handlers included. If an edge is missing, a
    /// base may be placed where it does not dominate its use. Critical and repeated edges are
    /// allowed, and no edge is split.
    pub successors: Vec<usize>,
    /// One step for each instruction. The last stands for the terminator.
    ///
    /// Code may be inserted before any step, so leave out phis and whatever else must start its block.
    /// Instructions that must stay together, such as a comparison and the branch on its flags, are one step.
    pub steps: Vec<Step>,
    /// The block frequency: how often the block executes per call of the function. By default this
    /// is estimated from the loops.
    pub frequency: Option<f64>,
    /// Whether no code may be inserted into the block. Its uses then stay literals.
    pub sealed: bool,
}

/// One instruction, reduced to its register pressure and whether it is a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The register pressure: how many general-purpose registers hold live values just before the
    /// instruction, or across it if it is a call. The constants of [`Problem::uses`] do not count.
    /// If this is left at 0, all registers seem free and the plan may cause spills.
    /// [`Liveness`](crate::Liveness) computes it.
    pub live: u32,
    /// Whether only callee-saved registers survive the instruction. Set this for every call,
    /// including an operation that is lowered to a call of a run-time library.
    pub is_call: bool,
}

/// A constant operand. Each operand is a use of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// Where the constant is needed. For a phi's input or a block argument, that is at the
    /// terminator of the predecessor block.
    pub at: Point,
    /// The operand's value.
    pub constant: Constant,
    /// How the instruction uses the operand, which decides what the literal costs. `None` if the
    /// operand must stay a literal, such as a divisor that the back end turns into a
    /// multiplication. Any other operand may be replaced by a register.
    pub role: Option<Role>,
}

impl Use {
    /// The use's role, if a base may serve it. A switch case can be rebased only together with the
    /// switch's operand, so its constant must be relative to that operand.
    pub(crate) fn movable_role(&self) -> Option<Role> {
        self.role.filter(|&role| {
            role != Role::Case || matches!(self.constant, Constant::Relative { .. })
        })
    }
}

/// Why a [`Problem`] is malformed. A variant holds the index of the block, use or value at fault.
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
