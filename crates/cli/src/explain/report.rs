//! What every format shows: the plans, with the names and lines of the input. It decides nothing.
//!
//! Each string in it is already [`printable`]. Serialized, it is the JSON format.

use std::fmt;

use consthoist::ir::{BlockId, FunctionId, GlobalId, Module, Span};
use consthoist::target::Derivation;
use consthoist::{Decision, Point, Site, Survey};
use indexmap::IndexMap;
use serde::Serialize;

use super::rewritten::Rewritten;
use crate::printable::{clip, count, printable};

/// The most characters of a name or an instruction that each use repeats.
const LONGEST: usize = 200;

#[derive(Serialize)]
pub(super) struct Report {
    pub(super) file: String,
    pub(super) functions: Vec<Function>,
    #[serde(skip)]
    pub(super) lines: Lines,
}

#[derive(Serialize)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) line: usize,
    pub(super) bases: Vec<Base>,
    pub(super) uses: Vec<Use>,
    #[serde(skip)]
    pub(super) id: FunctionId,
    #[serde(skip)]
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    pub(super) name: String,
    pub(super) frequency: Option<f64>,
    pub(super) successors: Vec<usize>,
    /// The indices of the bases that are built in it.
    pub(super) bases: Vec<usize>,
    /// The indices of the uses that are needed in it.
    pub(super) uses: Vec<usize>,
}

#[derive(Serialize)]
pub(super) struct Base {
    pub(super) name: String,
    pub(super) constant: Constant,
    pub(super) line: usize,
    pub(super) block: String,
    pub(super) saves: Amount,
}

#[derive(Serialize)]
pub(super) struct Use {
    pub(super) constant: Constant,
    pub(super) line: usize,
    pub(super) block: String,
    pub(super) instruction: String,
    pub(super) cost: Amount,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
    #[serde(skip)]
    pub(super) site: Site,
    /// Whether it is left, and fits a byte. There are many such, and views keep them in the background.
    #[serde(skip)]
    pub(super) is_minor: bool,
}

#[derive(Serialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
pub(super) enum Outcome {
    Hoisted { base: usize, derivation: String },
    Left { reason: String },
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub(super) enum Constant {
    /// The digits are strings, since many readers of JSON round integers beyond 53 bits.
    Int {
        bits: u32,
        value: String,
        hex: String,
    },
    Symbol {
        symbol: String,
        offset: i64,
    },
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Amount {
    pub(super) bytes: f64,
    pub(super) instructions: f64,
}

/// Uses that are shown together.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Group<'r> {
    /// Those that the base with this index serves.
    Base(usize),
    /// Those of one constant that are left for one reason.
    Left(&'r Constant, &'r str),
    /// The [minor](Use::is_minor) ones that are left for one reason.
    Minor(&'r str),
}

/// Where each line of a text ends.
pub(super) struct Lines(Vec<u32>);

impl Lines {
    fn new(text: &[u8]) -> Lines {
        Lines((0..).zip(text).filter(|&(_, &byte)| byte == b'\n').map(|(at, _)| at).collect())
    }

    pub(super) fn of(&self, span: Span) -> usize {
        self.0.partition_point(|&end| end < span.start) + 1
    }
}

impl Report {
    pub(super) fn new(file: String, rewritten: &Rewritten<'_>, surveys: &[Survey]) -> Report {
        let lines = Lines::new(rewritten.before.source());
        let function = |survey| Function::new(rewritten, survey, &lines);
        Report { file, functions: surveys.iter().map(function).collect(), lines }
    }
}

impl Function {
    fn new(rewritten: &Rewritten<'_>, survey: &Survey, lines: &Lines) -> Function {
        let (module, id, plan) = (rewritten.before, survey.function(), survey.plan());
        let function = &module[id];
        let block = |id: BlockId| Block {
            name: format!("%{}", shorten(module.name(function[id].name).as_bytes())),
            frequency: survey.problem().blocks.get(id.index()).and_then(|block| block.frequency),
            successors: function.successors(id).map(BlockId::index).collect(),
            bases: Vec::new(),
            uses: Vec::new(),
        };
        let mut blocks: Vec<Block> = function.blocks().map(block).collect();
        let span_at = |at: Point| function[function.body(BlockId::new(at.block))[at.step]].span;

        let mut bases = Vec::new();
        for (index, base) in plan.bases.iter().enumerate() {
            blocks[base.at.block].bases.push(index);
            bases.push(Base {
                name: String::new(),
                constant: Constant::new(module, base.constant),
                line: lines.of(span_at(base.at)),
                block: blocks[base.at.block].name.clone(),
                saves: Amount::new(base.bytes_saved, base.instructions_saved),
            });
        }
        let mut uses = Vec::new();
        for (index, (item, &site)) in survey.problem().uses.iter().zip(survey.sites()).enumerate() {
            let outcome = match plan.decisions[index] {
                Decision::Left(reason) => Outcome::Left { reason: reason.to_string() },
                Decision::Hoisted { base, derivation, .. } => {
                    let mut sources = rewritten.sources(id, site).into_iter().rev();
                    let seeds = usize::from(plan.bases[base].seed.is_some());
                    bases[base].name = sources.nth(seeds).unwrap_or_default();
                    Outcome::Hoisted { base, derivation: formula(&bases[base].name, derivation) }
                }
            };
            let cost = plan.costs[index];
            let is_byte =
                matches!(item.constant, consthoist::Constant::Int { value: -128..256, .. });
            blocks[item.at.block].uses.push(index);
            uses.push(Use {
                constant: Constant::new(module, item.constant),
                line: lines.of(function.operands(site.inst)[site.operand].span),
                block: blocks[item.at.block].name.clone(),
                instruction: one_line(module.text(function[site.inst].span)),
                cost: Amount::new(cost.bytes.into(), cost.instructions.into()),
                is_minor: is_byte && matches!(outcome, Outcome::Left { .. }),
                outcome,
                site,
            });
        }
        let (name, line) = (function_name(module, id), lines.of(function.span));
        Function { name, line, bases, uses, id, blocks }
    }

    /// Whether `block` has a base, or a use that is not minor.
    pub(super) fn matters(&self, block: &Block) -> bool {
        !block.bases.is_empty() || block.uses.iter().any(|&item| !self.uses[item].is_minor)
    }

    /// The uses under each base, and then those that are left.
    pub(super) fn groups(&self) -> IndexMap<Group<'_>, Vec<&Use>> {
        let mut groups: IndexMap<_, _> =
            (0..self.bases.len()).map(|base| (Group::Base(base), Vec::new())).collect();
        for item in &self.uses {
            let group = match &item.outcome {
                Outcome::Hoisted { base, .. } => Group::Base(*base),
                Outcome::Left { reason } if item.is_minor => Group::Minor(reason),
                Outcome::Left { reason } => Group::Left(&item.constant, reason),
            };
            groups.entry(group).or_default().push(item);
        }
        groups.sort_by_key(|group, _| matches!(group, Group::Minor(_)));
        groups
    }
}

/// One sentence on what the pass does to these functions.
pub(super) fn summary(functions: &[Function]) -> String {
    let uses = || functions.iter().flat_map(|function| &function.uses);
    let bases = || functions.iter().flat_map(|function| &function.bases);
    let mut total = Amount::total(bases());
    if functions.len() > 1 {
        // How often each function is called is not known.
        total.instructions = 0.0;
    }
    match (uses().count(), uses().filter(|item| item.base().is_some()).count()) {
        (0, _) => "no costly constants".to_owned(),
        (all, 0) => format!("{}, none hoisted", count(all, "use")),
        (all, hoisted) => format!(
            "{hoisted} of {} hoisted into {}, which {}",
            count(all, "use"),
            count(bases().count(), "base"),
            total.as_saving()
        ),
    }
}

pub(super) fn function_name(module: &Module, id: FunctionId) -> String {
    printable(module.symbol_name(module[id].symbol).as_bytes())
}

impl Use {
    pub(super) fn base(&self) -> Option<usize> {
        match self.outcome {
            Outcome::Hoisted { base, .. } => Some(base),
            Outcome::Left { .. } => None,
        }
    }
}

impl Constant {
    fn new(module: &Module, constant: consthoist::Constant) -> Constant {
        match constant {
            consthoist::Constant::Int { bits, value } => {
                let hex = format!("{:#x}", value as u128 & u128::MAX >> (128 - bits));
                Constant::Int { bits, value: value.to_string(), hex }
            }
            consthoist::Constant::Symbol { id, offset } => {
                let name = module.text(module[GlobalId::new(id)].name);
                Constant::Symbol { symbol: format!("@{}", shorten(name)), offset }
            }
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Int { bits, value, hex } => write!(f, "i{bits} {value} ({hex})"),
            Constant::Symbol { symbol, offset } => {
                f.write_str(&formula(symbol, Derivation::Add(*offset)))
            }
        }
    }
}

impl Amount {
    fn new(bytes: f64, instructions: f64) -> Amount {
        Amount { bytes: round(bytes.round()), instructions: round(instructions) }
    }

    pub(super) fn total<'r>(bases: impl IntoIterator<Item = &'r Base>) -> Amount {
        bases.into_iter().fold(Amount::new(0.0, 0.0), |sum, Base { saves, .. }| {
            Amount::new(sum.bytes + saves.bytes, sum.instructions + saves.instructions)
        })
    }

    /// Says what is saved, and what that costs if size is traded for speed or speed for size.
    pub(super) fn as_saving(self) -> String {
        let verb = |amount: f64| if amount < 0.0 { "costs" } else { "saves" };
        let (first, second) = (verb(self.bytes), verb(self.instructions));
        let bytes = count(self.bytes.abs(), "byte");
        let executed = count(self.instructions.abs(), "instruction");
        if self.instructions == 0.0 {
            format!("{first} {bytes}")
        } else if first == second {
            format!("{first} {bytes} and {executed} per call")
        } else {
            format!("{first} {bytes} but {second} {executed} per call")
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} B, {} instr", self.bytes, self.instructions)
    }
}

/// Two decimals are more than the model knows. Adding zero turns `-0` into `0`.
pub(super) fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0 + 0.0
}

fn formula(base: &str, derivation: Derivation) -> String {
    match derivation {
        Derivation::Same | Derivation::Add(0) => base.to_owned(),
        Derivation::Add(offset @ 1..) => format!("{base} + {offset}"),
        Derivation::Add(offset) => format!("{base} - {}", offset.unsigned_abs()),
        Derivation::Not => format!("~{base}"),
        Derivation::Negate => format!("-{base}"),
        Derivation::Shl(by) => format!("{base} << {by}"),
        Derivation::Lshr(by) => format!("{base} >> {by}"),
    }
}

/// The part of `text` that can show in [`LONGEST`] characters.
fn head(text: &[u8]) -> &[u8] {
    &text[..text.len().min(4 * LONGEST + 4)]
}

fn shorten(text: &[u8]) -> String {
    clip(&printable(head(text)), LONGEST)
}

fn one_line(text: &[u8]) -> String {
    let words = head(text).split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    shorten(&words.collect::<Vec<_>>().join(&b' '))
}
