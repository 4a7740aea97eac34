//! Translates a call to an intrinsic.

use consthoist::ir::{self as llvm, Operand};
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};

use crate::translate::Translator;

impl Translator<'_> {
    /// Translates a call to the intrinsic `name`, given without its `llvm.` prefix. Returns `None`
    /// if the intrinsic is unsupported, and `Some(None)` if the call has no result.
    pub(crate) fn intrinsic(&mut self, name: &str, operands: &[Operand]) -> Option<Option<Value>> {
        let (stem, suffix) = name.split_once('.').unwrap_or((name, ""));
        if matches!(stem, "lifetime" | "assume" | "prefetch") || suffix.starts_with("noalias") {
            return Some(None);
        }
        let values: Vec<Value> =
            operands.iter().map(|it| self.operand(it)).collect::<Option<_>>()?;
        let ins = self.builder.ins();
        Some(Some(match (stem, &values[..]) {
            ("memcpy" | "memmove" | "memset", &[to, source, length, _]) => {
                let source = if stem == "memset" {
                    (llvm::Type::I32, ins.uextend(I32, source))
                } else {
                    (llvm::Type::Ptr, source)
                };
                let arguments = [(llvm::Type::Ptr, to), source, (operands[2].ty, length)];
                return self.call(Ok(stem), &arguments, llvm::Type::Void);
            }
            _ if !matches!(suffix, "i8" | "i16" | "i32" | "i64") => return None,
            ("umin", &[a, b]) => ins.umin(a, b),
            ("umax", &[a, b]) => ins.umax(a, b),
            ("smin", &[a, b]) => ins.smin(a, b),
            ("smax", &[a, b]) => ins.smax(a, b),
            ("abs", &[value, _]) => ins.iabs(value),
            ("ctlz", &[value, _]) => ins.clz(value),
            ("cttz", &[value, _]) => ins.ctz(value),
            ("ctpop", &[value]) => ins.popcnt(value),
            ("bswap", &[value]) => ins.bswap(value),
            ("bitreverse", &[value]) => ins.bitrev(value),
            ("fshl", &[high, low, by]) if high == low => ins.rotl(high, by),
            ("fshr", &[high, low, by]) if high == low => ins.rotr(high, by),
            _ => return None,
        }))
    }
}
