//! The allow-list: which operands may be rewritten. When in doubt, an operand stays.

use consthoist_ir::{Flags, Function, InstId, Module, Opcode};
use consthoist_target::Opcode::{FMulAdd, MinMax};
use rustc_hash::FxHashSet;

use crate::Site;
use crate::classify::{self, Intrinsic};

pub(super) struct AllowList<'a> {
    module: &'a Module,
    function: &'a Function,
    /// The instructions that the back end may have to fold to a constant, because assembly or an
    /// intrinsic that reads them behaves differently if it cannot.
    must_fold: FxHashSet<InstId>,
}

impl<'a> AllowList<'a> {
    pub(super) fn new(module: &'a Module, function: &'a Function) -> AllowList<'a> {
        // An `"i"` operand must fold however it is computed, and `llvm.is.constant` tells if it does.
        let needs_constants = |&inst: &InstId| {
            classify::is_assembly(function, inst) && !takes_registers(module, function, inst)
                || module.intrinsic(function, inst).is_some_and(|name| {
                    name.starts_with(b"is.constant") || name.starts_with(b"objectsize")
                })
        };
        let mut work: Vec<InstId> = function.calls().filter(needs_constants).collect();
        let mut must_fold = FxHashSet::default();
        while let Some(user) = work.pop() {
            let inputs =
                function.operands(user).iter().filter_map(|it| function.definition(it.value));
            let foldable = inputs.filter(|&(id, inst)| match inst.opcode {
                Opcode::Load => false,
                opcode => !opcode.is_call() || module.intrinsic(function, id).is_some(),
            });
            work.extend(foldable.map(|(id, _)| id).filter(|&id| must_fold.insert(id)));
        }
        AllowList { module, function, must_fold }
    }

    pub(super) fn allows(&self, site: Site) -> bool {
        use Opcode::*;
        let operands = self.function.operands(site.inst);
        // A bit test or a count to zero is one atomic instruction only while the back end sees both literals.
        let tests_atomic = || {
            let mut inputs = operands.iter().filter_map(|it| self.function.definition(it.value));
            inputs.any(|(_, inst)| inst.opcode == AtomicRmw)
        };
        let is_listed = match (self.function[site.inst].opcode, site.operand) {
            (Add | Sub | And | Or | Xor | ICmp, _) => !tests_atomic(),
            (Mul | Phi | Ret | Load | Store | CmpXchg, _) | (Select, 1 | 2) | (Switch, 2..) => true,
            (FAdd | FSub | FMul | FCmp, _) => true,
            // With fast-math flags, the back end may multiply by a reciprocal instead.
            (FDiv, _) => self.function[site.inst].flags == Flags::NONE,
            // A constant divisor becomes a multiplication, which a variable would prevent.
            (Shl | LShr | AShr | UDiv | SDiv | URem | SRem | AtomicRmw | GetElementPtr, 0) => true,
            (Call | Invoke, 1..) => self.takes_variables(site.inst),
            _ => false,
        };
        is_listed && !operands[site.operand].pinned && !self.must_fold.contains(&site.inst)
    }

    /// Inline assembly and most intrinsics may depend on an argument being a literal. So does a
    /// `memcmp` that the back end expands in place.
    fn takes_variables(&self, call: InstId) -> bool {
        let Self { module, function, .. } = self;
        match (Intrinsic::of(module, function, call), function.operands(call)[0].value) {
            (Some(Intrinsic::Unknown), _) => {
                module.intrinsic(function, call).is_some_and(classify::is_register_instruction)
            }
            (Some(intrinsic), _) => matches!(
                intrinsic,
                Intrinsic::Single(MinMax(_) | FMulAdd)
                    | Intrinsic::Checked(_)
                    | Intrinsic::Saturating
                    | Intrinsic::ThreeWay
            ),
            (None, callee) => {
                !classify::is_assembly(function, call) && !classify::compares_memory(module, callee)
            }
        }
    }
}

/// Whether each input of inline assembly is plainly a register or memory, which any value can be in.
fn takes_registers(module: &Module, function: &Function, call: InstId) -> bool {
    let quoted = module.tokens(function.operands(call)[0].span).last().map(|it| module.text(it));
    let Some([b'"', constraints @ .., b'"']) = quoted else { return false };
    constraints.split(|&byte| byte == b',').all(|constraint| {
        matches!(constraint, [b'=' | b'~', ..] | b"r" | b"*m")
            || constraint.iter().all(u8::is_ascii_digit)
    })
}
