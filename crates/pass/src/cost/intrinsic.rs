//! Calls, and the intrinsics that are instructions or nothing at all.

use consthoist_ir::{self as ir, Constant, Flags, InstId, Value};
use consthoist_target::Opcode::{self, *};
use consthoist_target::Sign::{Signed, Unsigned};
use consthoist_target::{Consumer, Operation, Predicate, Price, Role, Type};

use super::Context;

/// The starts of the names of intrinsics that leave no code.
const FREE: &[&str] = &[
    "annotation",
    "assume",
    "dbg.",
    "donothing",
    "expect.",
    "experimental.noalias.",
    "fake.use",
    "invariant.",
    "is.constant.",
    "launder.",
    "lifetime.",
    "objectsize.",
    "sideeffect",
    "strip.",
    "va_end",
];

/// The longest copy or fill, in registers, that is taken to be done with loads and stores.
const LONGEST_INLINE_COPY: u32 = 4;

const OVERFLOWS: Opcode<'_> = Compare(Predicate::Less(Unsigned), Consumer::Value);

impl Context<'_> {
    /// An intrinsic's name, without `llvm.`.
    fn intrinsic(&self, call: InstId) -> Option<&str> {
        str::from_utf8(self.module.intrinsic(self.function, call)?).ok()
    }

    /// For an intrinsic that is one operation: its opcode, its type, and the index of the operand
    /// that may be a constant.
    pub(super) fn intrinsic_operation(
        &self,
        call: InstId,
    ) -> Option<(Opcode<'static>, Type, Option<usize>)> {
        let (name, operands) = (self.intrinsic(call)?, self.function.operands(call));
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            let step = reduction(name.split('.').next()?)?;
            let ty = self.machine_type(operands.last()?.ty);
            // Without fast-math flags, rounding fixes the order.
            let is_ordered =
                matches!(step, FAdd | FMul) && !self.function[call].flags.has(Flags::OTHER);
            return Some((if is_ordered { ReduceInOrder(step) } else { Reduce(step) }, ty, None));
        }
        let (opcode, constant) = match name.split('.').next()? {
            "abs" => (Abs, None),
            "smin" | "smax" => (MinMax(Signed), Some(2)),
            "umin" | "umax" => (MinMax(Unsigned), Some(2)),
            "fshl" | "fshr" if operands.get(1)?.value == operands.get(2)?.value => {
                (Rotate, Some(3))
            }
            "fshl" | "fshr" => (Funnel, Some(3)),
            "ctpop" => (CountOnes, None),
            "ctlz" => (LeadingZeros, None),
            "cttz" => (TrailingZeros, None),
            "bswap" => (ByteSwap, None),
            "sqrt" => (Sqrt, None),
            "fabs" => (FAbs, None),
            "minnum" | "maxnum" | "minimum" | "maximum" => (FMinMax, Some(2)),
            "fma" | "fmuladd" => (FMulAdd, None),
            _ => return None,
        };
        Some((opcode, self.machine_type(self.function[call].ty), constant))
    }

    /// Any other call.
    pub(super) fn call(&self, call: InstId) -> Price {
        let operands = self.function.operands(call);
        let (callee, arguments) = (&operands[0], &operands[1..]);
        let passed = || arguments.iter().map(|argument| self.supply(argument, Role::Argument));
        let op = |opcode, ty| self.price(Operation::new(opcode, ty));
        let Some(name) = self.intrinsic(call) else {
            return match callee.value {
                Value::Const(id) if self.function[id] == Constant::Assembly => {
                    op(Unknown, self.word())
                }
                _ => passed().sum::<Price>() + op(Call, self.word()),
            };
        };
        if FREE.iter().any(|start| name.starts_with(start)) {
            return Price::FREE;
        }
        let ty = arguments.first().map_or(self.word(), |argument| self.machine_type(argument.ty));
        let stem = name.split('.').next().unwrap_or_default();
        let steps: &[Opcode<'_>] = match stem {
            "sadd" | "uadd" | "ssub" | "usub" if name.contains(".sat.") => {
                &[Add, OVERFLOWS, Select]
            }
            "sadd" | "uadd" | "ssub" | "usub" => &[Add, OVERFLOWS],
            "smul" | "umul" => &[MulWide(Unsigned), OVERFLOWS],
            "scmp" | "ucmp" => &[OVERFLOWS, OVERFLOWS, Sub],
            "memcpy" | "memmove" | "memset" => match self.inline_length(call) {
                Some(ty) if stem == "memset" => return op(Store, ty).estimate(),
                Some(ty) => return (op(Load, ty) + op(Store, ty)).estimate(),
                None => &[Call],
            },
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh"
            | "tanh" | "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "pow" | "powi"
            | "ldexp" | "frexp" => &[Call],
            _ => &[Unknown],
        };
        let variable = arguments.iter().filter(|argument| argument.ty != ir::Type::BOOL);
        let passed: Price = variable.map(|argument| self.supply(argument, Role::Other)).sum();
        (passed + steps.iter().map(|&step| op(step, ty)).sum::<Price>()).estimate()
    }

    /// A type as long as what a short `memcpy`, `memmove` or `memset` covers.
    fn inline_length(&self, call: InstId) -> Option<Type> {
        let length = self.function.integer(self.function.operands(call).get(3)?.value)?;
        let bits = u32::try_from(length).ok()?.checked_mul(8)?;
        let vector = self.target.legal_types().vector_bits;
        let widest = self.word().bits().max(vector);
        let ty = if vector > 0 && bits % 128 == 0 {
            Type::integer(64).vector(bits / 64)
        } else {
            Type::integer(bits)
        };
        (bits <= LONGEST_INLINE_COPY * widest).then_some(ty)
    }
}

fn reduction(name: &str) -> Option<&'static Opcode<'static>> {
    Some(match name {
        "add" => &Add,
        "mul" => &Mul,
        "and" => &And,
        "or" => &Or,
        "xor" => &Xor,
        "smin" | "smax" => &MinMax(Signed),
        "umin" | "umax" => &MinMax(Unsigned),
        "fadd" => &FAdd,
        "fmul" => &FMul,
        "fmin" | "fmax" | "fminimum" | "fmaximum" => &FMinMax,
        _ => return None,
    })
}
