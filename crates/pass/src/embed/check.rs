//! Proves that a [`Plan`] can be applied to its [`Problem`], and that every use keeps its value.
//!
//! The input is the problem and the plan, and the output is the first violation found, if any:
//!
//! ```text
//! base 0x12340, use 0x12348 derived by Add(8)    ->    Ok, if the base dominates the use
//! base 0x12340, use 0x12348 derived by Add(4)    ->    PlanError::WrongValue
//! ```
//!
//! To be an independent check, this module shares no code with the planner but the dominator tree.

use std::collections::BTreeMap;

use consthoist_ir::BlockId;
use consthoist_ir::analysis::DomTree;
use consthoist_target::{Derivation, Imm, Role};

use crate::{Constant, Decision, Plan, Point, Problem, ProblemError, Variable};

/// Why a [`Plan`] does not fit a [`Problem`]. A variant holds the index of the base or use at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum PlanError {
    #[error(transparent)]
    InvalidProblem(#[from] ProblemError),
    #[error("the plan does not have one decision for each use")]
    WrongLength,
    #[error("base {0} is built where no code can go")]
    MisplacedBase(usize),
    #[error("base {0} is built where its variable does not exist")]
    EarlyBase(usize),
    #[error("base {0} has no use")]
    UnusedBase(usize),
    #[error("use {0} must stay a literal")]
    MustStayLiteral(usize),
    #[error("use {0} has a base that does not exist")]
    UnknownBase(usize),
    #[error("use {0} is computed where no code can go")]
    MisplacedUse(usize),
    #[error("use {0} can be reached before its base is built or its value computed")]
    NotDominated(usize),
    #[error("use {0} gets another value from its base")]
    WrongValue(usize),
    #[error("use {0} is a case that does not move together with the others of its switch")]
    SplitSwitch(usize),
}

impl Plan {
    /// Proves that applying the plan to the function that `problem` describes changes no value.
    ///
    /// Every plan from [`plan`](crate::plan) passes. Call this after editing one, or after the
    /// function has changed and been described anew.
    pub fn check(&self, problem: &Problem) -> Result<(), PlanError> {
        problem.validate()?;
        let require = |holds: bool, error| if holds { Ok(()) } else { Err(error) };
        let tree = DomTree::new(&problem.cfg());
        let can_insert_at = |at: Point| problem.contains(at) && !problem.blocks[at.block].sealed;
        let dominates = |above: Point, below: Point| match above.block == below.block {
            true => above.step <= below.step,
            false => tree.dominates(BlockId::new(above.block), BlockId::new(below.block)),
        };

        require(self.decisions.len() == problem.uses.len(), PlanError::WrongLength)?;
        for (index, base) in self.bases.iter().enumerate() {
            require(can_insert_at(base.at), PlanError::MisplacedBase(index))?;
            if let Constant::Relative { root, .. } = base.constant {
                let exists = problem.contains(root.since()) && dominates(root.since(), base.at);
                require(exists, PlanError::EarlyBase(index))?;
            }
        }
        let mut is_used = vec![false; self.bases.len()];
        for (index, (item, decision)) in problem.uses.iter().zip(&self.decisions).enumerate() {
            let Decision::Hoisted { base: number, derivation, at } = *decision else { continue };
            let base = self.bases.get(number).ok_or(PlanError::UnknownBase(index))?;
            is_used[number] = true;
            let is_case = item.role == Some(Role::Case);
            let is_movable = item.role.is_some() && (!is_case || variable(item.constant).is_some());
            require(is_movable, PlanError::MustStayLiteral(index))?;
            require(can_insert_at(at), PlanError::MisplacedUse(index))?;
            require(
                dominates(base.at, at) && dominates(at, item.at),
                PlanError::NotDominated(index),
            )?;
            let is_right = if is_case { keeps_cases_distinct } else { derives };
            require(
                is_right(base.constant, derivation, item.constant),
                PlanError::WrongValue(index),
            )?;
        }
        self.check_switches(problem)?;
        is_used
            .iter()
            .position(|used| !used)
            .map_or(Ok(()), |base| Err(PlanError::UnusedBase(base)))
    }

    /// Checks that all cases of a switch are hoisted alike or not at all, since the switch has only
    /// one operand.
    fn check_switches(&self, problem: &Problem) -> Result<(), PlanError> {
        let mut operands = BTreeMap::new();
        for (index, (item, decision)) in problem.uses.iter().zip(&self.decisions).enumerate() {
            let operand = Some(decision).filter(|it| matches!(it, Decision::Hoisted { .. }));
            if item.role == Some(Role::Case)
                && *operands.entry(item.at).or_insert(operand) != operand
            {
                return Err(PlanError::SplitSwitch(index));
            }
        }
        Ok(())
    }
}

fn variable(constant: Constant) -> Option<Variable> {
    if let Constant::Relative { root, .. } = constant { Some(root) } else { None }
}

/// Whether a switch can test `base` in place of its operand. Adding an offset to the operand and
/// rotating the sum maps distinct values to distinct values, so the cases stay distinct.
fn keeps_cases_distinct(base: Constant, derivation: Derivation, case: Constant) -> bool {
    let Some(root) = variable(base).filter(|&root| variable(case) == Some(root)) else {
        return false;
    };
    derivation == Derivation::Same || matches!(derivation, Derivation::Lshr(by) if by < root.bits())
}

/// Whether `derivation` computes `wanted` from `base`.
fn derives(base: Constant, derivation: Derivation, wanted: Constant) -> bool {
    let result = match (base, derivation) {
        (Constant::Table, Derivation::Same) => return matches!(wanted, Constant::Float { .. }),
        (Constant::Float { .. }, _) => return false,
        (_, Derivation::Same) => base,
        (Constant::Int { bits: bits @ 1..=128, value }, _) => {
            let unsigned = value as u128 & u128::MAX >> (128 - bits);
            let value = match derivation {
                Derivation::Add(offset) => value.wrapping_add(offset.into()),
                Derivation::Not => !value,
                Derivation::Negate => value.wrapping_neg(),
                Derivation::Shl(by) if by < bits => value << by,
                Derivation::Lshr(by) if by < bits => (unsigned >> by) as i128,
                _ => return false,
            };
            Constant::Int { bits, value }
        }
        (Constant::Symbol { id, offset }, Derivation::Add(by)) => {
            Constant::Symbol { id, offset: offset.wrapping_add(by) }
        }
        (Constant::Relative { root, offset }, Derivation::Add(by)) => {
            Constant::Relative { root, offset: offset.wrapping_add(by) }
        }
        (Constant::Private { offset }, Derivation::Add(by @ 0..)) => {
            Constant::Private { offset: offset.wrapping_add(by) }
        }
        _ => return false,
    };
    wrapped(result) == wrapped(wanted)
}

/// `constant` with its value truncated to its width and sign-extended, so that equal values compare
/// equal.
fn wrapped(constant: Constant) -> Constant {
    match constant {
        Constant::Int { bits, value } => Constant::int(value, bits),
        Constant::Relative { root, offset } => {
            Constant::Relative { root, offset: Imm::new(offset, root.bits()).signed() }
        }
        _ => constant,
    }
}
