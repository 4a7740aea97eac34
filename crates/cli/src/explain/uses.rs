//! One use of a constant, as the reports show it. A function may have a million uses, so a [`Use`]
//! is just an index into the survey, and its text is formatted on demand.

use std::fmt;

use consthoist::ir::{self, InstId, Opcode, Span, Value};
use consthoist::target::Derivation;
use consthoist::{Decision, Reason, Shortfall};
use serde::Serialize;

use super::amount::Amount;
use super::function::{Function, value_name};
use crate::spelling::{Constant, one_line, shorten};

#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub(super) function: &'a Function<'a>,
    pub(super) index: usize,
}

/// What the plan does with a use: derives it from a base, or leaves it as a literal.
#[derive(PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
pub(super) enum Outcome {
    Hoisted {
        base: usize,
        derivation: String,
    },
    Left {
        reason: String,
        /// The reason, followed by the use's [`Shortfall`] if it has one.
        #[serde(skip)]
        words: String,
    },
}

/// A line of the program that the input was compiled from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Source {
    file: String,
    line: u64,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}

impl Use<'_> {
    /// The use as it appears in the planner's input.
    pub(super) fn planner_use(self) -> consthoist::Use {
        self.function.survey.problem.uses[self.index]
    }

    fn decision(self) -> Decision {
        self.function.survey.plan.decisions[self.index]
    }

    pub(super) fn inst(self) -> InstId {
        self.function.survey.sites[self.index].inst
    }

    /// The operand. Its value is the rewritten one, but its span is still the original text.
    fn operand(self) -> ir::Operand {
        let site = self.function.survey.sites[self.index];
        self.function.body.operands(site.inst)[site.operand]
    }

    /// Where the operand is in the input text.
    pub(super) fn span(self) -> Span {
        self.operand().span
    }

    pub(super) fn constant(self) -> Constant {
        self.function.speller.spell(self.function.module, self.planner_use().constant)
    }

    /// The case value, if the use is a `switch` case that may be rebased.
    pub(super) fn case(self) -> Option<i64> {
        match (self.planner_use().constant, self.function.body[self.inst()].opcode) {
            (consthoist::Constant::Relative { offset, .. }, Opcode::Switch) => {
                Some(offset.wrapping_neg())
            }
            _ => None,
        }
    }

    pub(super) fn line(self) -> usize {
        self.function.lines.of(self.span())
    }

    pub(super) fn source(self) -> Option<Source> {
        let place = self.function.module.source_line(&self.function.body[self.inst()])?;
        Some(Source { file: shorten(&place.file), line: place.line })
    }

    /// Where the use is: `line 17`, or `line 17, uart.c:41` if it has a debug location.
    pub(super) fn place(self) -> String {
        let source = self.source().map(|source| format!(", {source}")).unwrap_or_default();
        format!("line {}{source}", self.line())
    }

    pub(super) fn shortfall(self) -> Option<Shortfall> {
        self.function.survey.plan.shortfalls[self.index]
    }

    pub(super) fn block(self) -> String {
        self.function.block_name(self.planner_use().at.block)
    }

    pub(super) fn instruction(self) -> String {
        one_line(self.function.module.text(self.function.body[self.inst()].span))
    }

    pub(super) fn cost(self) -> Amount {
        let cost = self.function.survey.plan.costs[self.index];
        Amount { bytes: cost.bytes.into(), instructions: cost.instructions.into() }
    }

    pub(super) fn base(self) -> Option<usize> {
        self.decision().base()
    }

    pub(super) fn outcome(self) -> Outcome {
        match self.decision() {
            Decision::Left(reason) => {
                let figures = self.shortfall().map(|it| format!(": {it}")).unwrap_or_default();
                Outcome::Left { reason: reason.to_string(), words: format!("{reason}{figures}") }
            }
            Decision::Hoisted { base, derivation, .. } => {
                Outcome::Hoisted { base, derivation: self.derivation(base, derivation) }
            }
        }
    }

    /// Says how a hoisted use gets its value from `base`. The plan holds neither the new value of a
    /// `switch` case nor the offset of a moved string or float, so those come from the new IR.
    fn derivation(self, base: usize, derivation: Derivation) -> String {
        let Function { body, bases, .. } = self.function;
        let (base, value) = (&bases[base].name, self.operand().value);
        if self.case().is_some() {
            let case = body.integer(value).unwrap_or_default();
            return match derivation {
                Derivation::Lshr(by) => format!("case {case} of {base} rotated right by {by}"),
                _ => format!("case {case} of {base}"),
            };
        }
        match self.planner_use().constant {
            consthoist::Constant::Private { .. } => self.address(value),
            consthoist::Constant::Float { .. } => {
                let address =
                    body.definition(value).map_or(value, |(load, _)| body.operands(load)[0].value);
                format!("loaded from {}", self.address(address))
            }
            _ => derivation.formula(base),
        }
    }

    /// Formats a pointer that the pass created as a base plus an offset.
    fn address(self, pointer: Value) -> String {
        let Function { module, body, .. } = self.function;
        let step =
            body.definition(pointer).filter(|(_, inst)| inst.opcode == Opcode::GetElementPtr);
        let (start, offset) = match step.map(|(inst, _)| body.operands(inst)) {
            Some(&[start, ir::Operand { value: Value::Int(offset), .. }]) => (start.value, offset),
            _ => (pointer, 0),
        };
        Derivation::Add(offset).formula(value_name(module, body, start))
    }

    /// Whether the use stays a literal, and is cheap in place or fits a byte. Such uses are many
    /// and need no explanation, so the reports for people hide them by default.
    pub(super) fn is_minor(self) -> bool {
        match (self.decision(), self.planner_use().constant) {
            (Decision::Hoisted { .. }, _) => false,
            (Decision::Left(Reason::CheapInPlace), _) => true,
            (_, consthoist::Constant::Int { value: -128..256, .. }) => true,
            _ => matches!(self.case(), Some(-128..256)),
        }
    }
}

impl Outcome {
    /// The derivation of a hoisted use, or the reason why the use was left.
    pub(super) fn words(&self) -> &str {
        let (Outcome::Hoisted { derivation: words, .. } | Outcome::Left { words, .. }) = self;
        words
    }
}
