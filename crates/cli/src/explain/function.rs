//! One function's plan, joined with the names and line numbers of the input for the views to print.

use std::collections::HashMap;

use consthoist::ir::{self, BlockId, GlobalId, InstId, Module, Name, Value};
use consthoist::{Barrier, Point, Survey};
use serde::Serialize;

use super::amount::{Amount, Tally};
use super::lines::Lines;
use super::report::Assumptions;
use super::uses::Use;
use crate::printable::printable;
use crate::spelling::{Constant, Speller, shorten, symbol};

/// A function to which its plan has been applied. Its original instructions keep their ids and
/// source text.
pub(super) struct Function<'a> {
    pub(super) module: &'a Module,
    pub(super) body: &'a ir::Function,
    pub(super) survey: &'a Survey,
    pub(super) assumptions: &'a Assumptions,
    pub(super) lines: &'a Lines,
    /// The function's index in the file.
    pub(super) number: usize,
    pub(super) bases: Vec<Base>,
    /// For each new instruction, the index of the base that it materializes or derives from.
    pub(super) origins: HashMap<InstId, usize>,
    pub(super) speller: Speller,
}

#[derive(Serialize)]
pub(super) struct Base {
    pub(super) name: String,
    pub(super) constant: Constant,
    pub(super) line: usize,
    pub(super) block: String,
    barrier: &'static str,
    pub(super) saves: Amount,
}

impl Base {
    /// Says where and how the base is materialized, as in `built in %entry before line 7`.
    pub(super) fn placement(&self) -> String {
        let how = if self.barrier == "plain" { "" } else { ", behind an empty asm" };
        format!("built in {} before line {}{how}", self.block, self.line)
    }
}

/// The bases that are materialized in one block, as indices, and the uses of constants in it.
#[derive(Clone, Default)]
pub(super) struct Block<'a> {
    pub(super) bases: Vec<usize>,
    pub(super) uses: Vec<Use<'a>>,
}

impl<'a> Function<'a> {
    /// Applies the plan to `module`, which is what gives the new values their names.
    pub(super) fn new(
        module: &'a mut Module,
        survey: &'a Survey,
        assumptions: &'a Assumptions,
        lines: &'a Lines,
        number: usize,
    ) -> Function<'a> {
        let (id, plan, speller) = (survey.function, &survey.plan, Speller::new(module, survey));
        let old = &module[id];
        let line = |at: Point| lines.of(old[old.body(BlockId::new(at.block))[at.step]].span);
        let base_lines: Vec<_> = plan.bases.iter().map(|base| line(base.at)).collect();

        let built = survey.build(module);
        let (module, body) = (&*module, &module[id]);
        let describe = |((base, line), &value): ((&consthoist::Base, _), &Option<Value>)| Base {
            name: value.map_or("(none)".to_owned(), |value| value_name(module, body, value)),
            constant: match base.constant {
                consthoist::Constant::Private { .. } | consthoist::Constant::Table => {
                    let anchor = value.and_then(|value| anchor(body, value));
                    let symbol = anchor.map(|id| symbol(module, id)).unwrap_or_default();
                    Constant::Symbol { symbol, offset: 0 }
                }
                constant => speller.spell_base(module, constant),
            },
            line,
            block: block_name(module, body, base.at.block),
            barrier: if base.barrier == Barrier::Plain { "plain" } else { "assembly" },
            saves: Amount::new(base.bytes_saved, base.instructions_saved),
        };
        let bases = plan.bases.iter().zip(base_lines).zip(&built).map(describe).collect();
        let origins = origins(body, &built);
        Function { module, body, survey, assumptions, lines, number, bases, origins, speller }
    }

    pub(super) fn name(&self) -> String {
        name(self.module, self.body)
    }

    pub(super) fn line(&self) -> usize {
        self.lines.of(self.body.span)
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        (0..self.survey.sites.len()).map(|index| Use { function: self, index })
    }

    pub(super) fn tally(&self) -> Tally {
        Tally {
            uses: self.survey.sites.len(),
            hoisted: self.uses().filter_map(Use::base).count(),
            bases: self.bases.len(),
            saves: self.bases.iter().map(|base| base.saves).sum(),
        }
    }

    /// The total bytes of the uses that stay literal and are not [minor](Use::is_minor). `None` if
    /// there are no such uses.
    pub(super) fn bytes_left(&self) -> Option<u64> {
        let left = self.uses().filter(|item| item.base().is_none() && !item.is_minor());
        left.map(|item| item.cost().bytes as u64).reduce(u64::saturating_add)
    }

    pub(super) fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = vec![Block::default(); self.body.blocks().len()];
        for (index, base) in self.survey.plan.bases.iter().enumerate() {
            blocks[base.at.block].bases.push(index);
        }
        self.uses().for_each(|item| blocks[item.planner_use().at.block].uses.push(item));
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

/// The name of a value that the pass created, or of a global such as an [`anchor`].
pub(super) fn value_name(module: &Module, function: &ir::Function, value: Value) -> String {
    match value {
        Value::Global(id) => symbol(module, id),
        _ => {
            let name = function.definition(value).map_or(Name::None, |(_, inst)| inst.name);
            format!("%{}", module.name(name))
        }
    }
}

/// The global that `base` is the address of, where the base is that of laid-out strings or of a
/// table of floats.
fn anchor(function: &ir::Function, base: Value) -> Option<GlobalId> {
    match function.operands(function.definition(base)?.0).last()?.value {
        Value::Global(id) => Some(id),
        _ => None,
    }
}

/// Maps each new instruction to the index of the base that it helps to materialize, or is derived
/// from.
fn origins(function: &ir::Function, bases: &[Option<Value>]) -> HashMap<InstId, usize> {
    let is_new = |&inst: &InstId| function[inst].span.is_empty();
    let new = |value: Value| function.definition(value).map(|(inst, _)| inst).filter(is_new);
    let input = |&inst: &InstId| function.operands(inst).iter().find_map(|it| new(it.value));
    let mut origins = HashMap::new();
    for (index, base) in bases.iter().enumerate() {
        let steps = std::iter::successors(base.and_then(new), input);
        origins.extend(steps.map(|inst| (inst, index)));
    }
    // An instruction gets its id after its inputs, so one pass in order of ids is enough.
    for inst in (0..function.inst_bound()).map(InstId::new).filter(is_new) {
        if let Some(&base) = input(&inst).and_then(|input| origins.get(&input)) {
            origins.entry(inst).or_insert(base);
        }
    }
    origins
}

impl Block<'_> {
    /// Whether the block has a base, or a use that is not [minor](Use::is_minor).
    pub(super) fn matters(&self) -> bool {
        !self.bases.is_empty() || self.uses.iter().any(|item| !item.is_minor())
    }
}
