//! One function's plan, with the names and lines of the input. It decides nothing.
//!
//! A function may have a million uses, so each is spelled only when it is asked for.

use std::collections::HashMap;

use consthoist::ir::{self, BlockId, InstId, Module, Span, Value};
use consthoist::{Decision, Point, Reason, Survey};
use serde::Serialize;

use super::amount::{Amount, Tally};
use super::lines::Lines;
use super::report::Assumptions;
use super::spelling::{Constant, formula, one_line, shorten};
use crate::printable::printable;

/// A function whose plan has been carried out. Its old instructions still have their ids and text.
pub(super) struct Function<'a> {
    pub(super) module: &'a Module,
    pub(super) body: &'a ir::Function,
    pub(super) survey: &'a Survey,
    pub(super) assumptions: &'a Assumptions,
    pub(super) lines: &'a Lines,
    /// Its place among the functions of the file.
    pub(super) number: usize,
    pub(super) bases: Vec<Base>,
    /// The base that each new instruction builds, or derives from.
    pub(super) origins: HashMap<InstId, usize>,
}

#[derive(Serialize)]
pub(super) struct Base {
    pub(super) name: String,
    pub(super) constant: Constant,
    pub(super) line: usize,
    pub(super) block: String,
    pub(super) saves: Amount,
}

#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    function: &'a Function<'a>,
    index: usize,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
pub(super) enum Outcome {
    Hoisted { base: usize, derivation: String },
    Left { reason: String },
}

/// What is built and what is needed in one block.
#[derive(Clone, Default)]
pub(super) struct Block<'a> {
    pub(super) bases: Vec<usize>,
    pub(super) uses: Vec<Use<'a>>,
}

impl<'a> Function<'a> {
    /// Carries out the plan on `module`, which gives the new values their names.
    pub(super) fn new(
        module: &'a mut Module,
        survey: &'a Survey,
        assumptions: &'a Assumptions,
        lines: &'a Lines,
        number: usize,
    ) -> Function<'a> {
        let (id, plan) = (survey.function(), survey.plan());
        let old = &module[id];
        let line = |at: Point| lines.of(old[old.body(BlockId::new(at.block))[at.step]].span);
        let describe = |base: &consthoist::Base| Base {
            name: String::new(),
            constant: Constant::new(module, base.constant),
            line: line(base.at),
            block: block_name(module, old, base.at.block),
            saves: Amount::new(base.bytes_saved, base.instructions_saved),
        };
        let mut bases: Vec<Base> = plan.bases.iter().map(describe).collect();

        survey.apply(module);
        let (body, mut origins) = (&module[id], HashMap::new());
        let new = |value: Value| body.definition(value).filter(|(_, def)| def.span.is_empty());
        for (decision, site) in plan.decisions.iter().zip(survey.sites()) {
            let &Decision::Hoisted { base, .. } = decision else { continue };
            let first = new(body.operands(site.inst)[site.operand].value);
            let sources: Vec<_> = std::iter::successors(first, |&(inst, _)| {
                body.operands(inst).iter().find_map(|operand| new(operand.value))
            })
            .collect();
            origins.extend(sources.iter().map(|&(inst, _)| (inst, base)));
            let seeds = usize::from(plan.bases[base].seed.is_some());
            if let Some((_, inst)) = sources.iter().rev().nth(seeds) {
                bases[base].name = format!("%{}", module.name(inst.name));
            }
        }
        Function { module, body, survey, assumptions, lines, number, bases, origins }
    }

    pub(super) fn name(&self) -> String {
        name(self.module, self.body)
    }

    pub(super) fn line(&self) -> usize {
        self.lines.of(self.body.span)
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        (0..self.survey.sites().len()).map(|index| Use { function: self, index })
    }

    pub(super) fn tally(&self) -> Tally {
        Tally {
            uses: self.survey.sites().len(),
            hoisted: self.uses().filter_map(Use::base).count(),
            bases: self.bases.len(),
            saves: self.bases.iter().map(|base| base.saves).sum(),
        }
    }

    /// What the uses cost that are left and not minor, if there are any.
    pub(super) fn bytes_left(&self) -> Option<u64> {
        let left = self.uses().filter(|item| item.base().is_none() && !item.is_minor());
        left.map(|item| item.cost().bytes as u64).reduce(u64::saturating_add)
    }

    pub(super) fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = vec![Block::default(); self.body.blocks().len()];
        for (index, base) in self.survey.plan().bases.iter().enumerate() {
            blocks[base.at.block].bases.push(index);
        }
        self.uses().for_each(|item| blocks[item.posed().at.block].uses.push(item));
        blocks
    }

    pub(super) fn block_name(&self, block: usize) -> String {
        block_name(self.module, self.body, block)
    }
}

pub(super) fn name(module: &Module, function: &ir::Function) -> String {
    printable(module.symbol_name(function.symbol).as_bytes())
}

fn block_name(module: &Module, function: &ir::Function, block: usize) -> String {
    format!("%{}", shorten(module.name(function[BlockId::new(block)].name).as_bytes()))
}

impl Block<'_> {
    /// Whether it has a base, or a use that is not minor.
    pub(super) fn matters(&self) -> bool {
        !self.bases.is_empty() || self.uses.iter().any(|item| !item.is_minor())
    }
}

impl Use<'_> {
    /// The use as the planner was given it.
    pub(super) fn posed(self) -> consthoist::Use {
        self.function.survey.problem().uses[self.index]
    }

    fn decision(self) -> Decision {
        self.function.survey.plan().decisions[self.index]
    }

    pub(super) fn inst(self) -> InstId {
        self.function.survey.sites()[self.index].inst
    }

    /// Where the input spells the operand.
    pub(super) fn span(self) -> Span {
        let site = self.function.survey.sites()[self.index];
        self.function.body.operands(site.inst)[site.operand].span
    }

    pub(super) fn constant(self) -> Constant {
        Constant::new(self.function.module, self.posed().constant)
    }

    pub(super) fn line(self) -> usize {
        self.function.lines.of(self.span())
    }

    pub(super) fn block(self) -> String {
        self.function.block_name(self.posed().at.block)
    }

    pub(super) fn instruction(self) -> String {
        one_line(self.function.module.text(self.function.body[self.inst()].span))
    }

    pub(super) fn cost(self) -> Amount {
        let cost = self.function.survey.plan().costs[self.index];
        Amount { bytes: cost.bytes.into(), instructions: cost.instructions.into() }
    }

    pub(super) fn base(self) -> Option<usize> {
        match self.decision() {
            Decision::Hoisted { base, .. } => Some(base),
            Decision::Left(_) => None,
        }
    }

    pub(super) fn outcome(self) -> Outcome {
        match self.decision() {
            Decision::Left(reason) => Outcome::Left { reason: reason.to_string() },
            Decision::Hoisted { base, derivation, .. } => {
                let derivation = formula(&self.function.bases[base].name, derivation);
                Outcome::Hoisted { base, derivation }
            }
        }
    }

    /// Whether it is left, and is cheap or fits a byte. There are many such, and nobody asks why.
    pub(super) fn is_minor(self) -> bool {
        match (self.decision(), self.posed().constant) {
            (Decision::Hoisted { .. }, _) => false,
            (Decision::Left(Reason::CheapInPlace), _) => true,
            (_, constant) => matches!(constant, consthoist::Constant::Int { value: -128..256, .. }),
        }
    }
}

impl Outcome {
    /// The derivation, or the reason.
    pub(super) fn words(&self) -> &str {
        let (Outcome::Hoisted { derivation: words, .. } | Outcome::Left { reason: words }) = self;
        words
    }
}
