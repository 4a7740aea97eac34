//! What a kind is given in order to find its constants in a function, and where the finds go.

use std::cell::{Cell, OnceCell};

use consthoist_ir::{BlockId, Function, InstId, Module, Opcode, Value};
use consthoist_target::{Role, Target};
use rustc_hash::FxHashMap;

use crate::origin::{IntegerLiteral, Origin, offset_of};
use crate::term::Term;
use crate::{Point, Site, Tuning, Use, Variable};

/// A function in which constants are being found.
pub(crate) struct FunctionView<'a> {
    pub(crate) module: &'a Module,
    pub(crate) function: &'a Function,
    pub(crate) target: &'a dyn Target,
    pub(crate) tuning: &'a Tuning,
    /// Whether the back end lets the pass add tables and move strings.
    pub(crate) may_move_data: bool,
    pub(crate) insts: &'a InstTable,
    /// Caches whether the function may get a table of floats.
    pub(crate) may_have_table: OnceCell<bool>,
    /// Caches the last switch that was looked at, with its operand if its cases may move.
    pub(crate) last_switch: Cell<Option<(InstId, Option<Variable>)>>,
}

/// An operand that may be a constant.
pub(crate) struct OperandInfo {
    pub(crate) site: Site,
    pub(crate) origin: Origin,
    /// `None` if the operand is never in a register.
    pub(crate) role: Option<Role>,
}

/// The constant operands of one function.
#[derive(Default)]
pub(crate) struct Collected {
    /// The operands that are worth planning for, or worth explaining.
    pub(crate) uses: Vec<Use>,
    /// The operand that each use stands for.
    pub(crate) sites: Vec<Site>,
    pub(crate) data_costs: DataCosts,
}

impl Collected {
    pub(crate) fn clear(&mut self) {
        self.uses.clear();
        self.sites.clear();
        // Clearing a map takes as long as its capacity, which one huge function would raise for good.
        self.data_costs = DataCosts::default();
    }
}

/// For a string or a pooled float, the bytes that a linker can no longer merge with another object's
/// copy once the constant is hoisted. They are paid once, however many uses it has.
pub(crate) type DataCosts = FxHashMap<Term, f64>;

/// Facts about each instruction of a function that are asked for more than once.
#[derive(Default)]
pub(crate) struct InstTable(Vec<InstFacts>);

#[derive(Clone, Copy, Default)]
struct InstFacts {
    /// The constant that the instruction adds to a pointer, if `is_offset`.
    offset: i64,
    /// The instruction's index in its block.
    step: u32,
    is_offset: bool,
    /// Whether the instruction is an offset or a cast of a literal, which its users fold.
    is_transparent: bool,
}

impl InstTable {
    /// Makes it the table of `function`.
    pub(crate) fn fill(&mut self, module: &Module, function: &Function) {
        self.0.resize(function.inst_bound(), InstFacts::default());
        for (step, &inst) in function.blocks().flat_map(|block| (0..).zip(function.body(block))) {
            let offset = offset_of(module, function, inst);
            self.0[inst.index()] = InstFacts {
                offset: offset.unwrap_or_default(),
                step,
                is_offset: offset.is_some(),
                is_transparent: offset.is_some()
                    || IntegerLiteral::cast_by(function, inst).is_some(),
            };
        }
    }

    /// The [`offset_of`] an instruction.
    pub(crate) fn offset(&self, inst: InstId) -> Option<i64> {
        let facts = &self.0[inst.index()];
        facts.is_offset.then_some(facts.offset)
    }

    /// Whether `inst` only converts a literal or offsets a pointer, so that its users are the real
    /// uses of the constant.
    pub(crate) fn is_transparent(&self, inst: InstId) -> bool {
        self.0[inst.index()].is_transparent
    }
}

impl FunctionView<'_> {
    pub(crate) fn point_before(&self, inst: InstId) -> Point {
        Point {
            block: self.function[inst].block.index(),
            step: self.insts.0[inst.index()].step as usize,
        }
    }

    /// Whether `value` can be the root of fields or cases. A stack slot cannot, because it is an
    /// offset from the stack pointer itself.
    #[inline]
    pub(crate) fn is_variable(&self, value: Value) -> bool {
        let Some((id, inst)) = self.function.definition(value) else {
            return matches!(value, Value::Param(_));
        };
        let is_literal = self.insts.is_transparent(id) && self.insts.offset(id).is_none();
        inst.opcode != Opcode::Alloca && !inst.opcode.is_terminator() && !is_literal
    }

    /// `value` as a root of this width, if it [can be one](Self::is_variable).
    pub(super) fn variable(&self, value: Value, bits: u32) -> Option<Variable> {
        let (id, since) = match value {
            _ if !self.is_variable(value) => return None,
            Value::Param(index) => {
                (self.function.inst_bound() as u32 + index, Point { block: 0, step: 0 })
            }
            _ => {
                let (id, _) = self.function.definition(value)?;
                let before = self.point_before(id);
                (id.index() as u32, Point { step: before.step + 1, ..before })
            }
        };
        Some(Variable::new(id, bits, since))
    }
}

/// Whether no instruction may be inserted into a block, as is so for one that ends in `catchswitch`.
pub(crate) fn is_sealed(function: &Function, block: usize) -> bool {
    let last = function.body(BlockId::new(block)).last();
    last.is_some_and(|&last| function[last].opcode == Opcode::CatchSwitch)
}
