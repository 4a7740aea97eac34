//! The cost report: predicts the size and instruction count of a module's machine code.
//!
//! The input is a module, and the output a [`FunctionCost`] for each function. IR instructions are
//! translated to operations of the cost model, folded together where instruction selection would
//! fold them, and priced by the target. [`cost`] has an example.
//!
//! The figures are those of instruction selection. They leave out register copies, spills and the
//! stack frame.

mod describe;
mod intrinsic;
mod memory;
mod operand;
mod pricing;
mod shuffle;
mod users;

use consthoist_ir::analysis::{Cfg, Loops};
use consthoist_ir::{BlockId, Function, FunctionId, InstId, Module, Opcode};
use consthoist_target::{Cost, Operation, Price, Target, price, unroll_limit};

use crate::targets::Targets;
use crate::{Error, Options};
use users::Users;

/// What a function is predicted to compile to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionCost {
    /// The function.
    pub function: FunctionId,
    /// The total cost of the function's instructions.
    pub cost: Cost,
    /// Whether any part of the total is an estimate.
    pub is_estimate: bool,
    /// The cost of each instruction, in text order.
    pub instructions: Vec<InstCost>,
    /// For each innermost loop whose stores limit unrolling, its header and the most copies of its
    /// body that the target wants.
    pub unroll_limits: Vec<(BlockId, u32)>,
}

/// What an instruction adds to its function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstCost {
    /// The instruction.
    pub inst: InstId,
    /// The cost of the instruction's code, plus that of the constants that it is the first in its
    /// block to need.
    pub cost: Cost,
    /// Whether part of the cost is an estimate, because the model has no rule for it.
    pub is_estimate: bool,
    /// The instruction that this one is folded into, whose machine code does the work of both.
    pub folded_into: Option<InstId>,
    /// For a perfect shuffle, the instruction sequence, as in `t1 = zip1 a, b; t2 = rev64 t1`.
    pub shuffle: Option<String>,
}

/// Prices every function in `module` without changing it. Only the target in `options` matters.
///
/// ```
/// use consthoist::{Options, cost, ir::Module};
///
/// let module = Module::parse(
///     r#"target triple = "s390x"
///        define i32 @f(ptr %p, i32 %x) {
///          %y = load i32, ptr %p
///          %sum = add i32 %x, %y
///          ret i32 %sum
///        }"#,
/// )?;
/// let [function] = &cost(&module, &Options::default())?[..] else { unreachable!() };
/// let [load, add, _] = &function.instructions[..] else { unreachable!() };
/// assert_eq!(load.folded_into, Some(add.inst));
/// assert_eq!(function.cost.instructions, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cost(module: &Module, options: &Options<'_>) -> Result<Vec<FunctionCost>, Error> {
    let mut targets = Targets::new(options);
    let each = |(id, function)| {
        let target = targets.of(module, function)?;
        Ok(Context { module, function, target, users: Users::of(function) }.report(id))
    };
    module.functions().map(each).collect()
}

/// A function that is being priced.
struct Context<'a> {
    module: &'a Module,
    function: &'a Function,
    target: &'a dyn Target,
    users: Users,
}

impl Context<'_> {
    fn report(&self, function: FunctionId) -> FunctionCost {
        let folds = self.folds();
        let mut instructions = Vec::with_capacity(self.function.insts().len());
        for block in self.function.blocks() {
            let mut so_far = Price::FREE;
            for &inst in self.function.body(block) {
                let price = self.price_of(inst, &folds);
                instructions.push(InstCost {
                    inst,
                    is_estimate: price.is_estimate(),
                    cost: so_far.append(price),
                    folded_into: folds.into[inst.index()],
                    shuffle: self.sequence(inst).filter(|_| folds.into[inst.index()].is_none()),
                });
            }
        }
        FunctionCost {
            function,
            cost: instructions.iter().map(|inst| inst.cost).sum(),
            is_estimate: instructions.iter().any(|inst| inst.is_estimate),
            instructions,
            unroll_limits: self.unroll_limits(),
        }
    }

    fn unroll_limits(&self) -> Vec<(BlockId, u32)> {
        if self.target.store_limit().is_none() {
            return Vec::new();
        }
        let function = self.function;
        let loops = Loops::new(&Cfg::of(function));
        let mut stores = vec![Vec::new(); function.blocks().len()];
        for store in function.insts().filter(|&inst| function[inst].opcode == Opcode::Store) {
            if let Some(header) = loops.innermost(function[store].block) {
                stores[header.index()].push(self.machine_type(function.operands(store)[0].ty));
            }
        }
        let headers = function.blocks().filter(|&block| loops.innermost(block) == Some(block));
        for outer in headers.filter_map(|header| loops.enclosing(header)) {
            stores[outer.index()].clear();
        }
        let limit = |(header, stores)| Some((header, unroll_limit(self.target, stores)?));
        function.blocks().zip(stores).filter_map(limit).collect()
    }

    fn price(&self, operation: Operation<'_>) -> Price {
        price(self.target, operation)
    }
}
