//! Recognizes the optimization barriers that the pass inserts, so that each can fold to its
//! operand.
//!
//! ```text
//! %base = call i32 asm "", "=r,0"(i32 1000) nounwind willreturn readnone
//! ```
//!
//! Such empty inline assembly returns its operand only if the value fits in a register of the class
//! that it names, and if the back end allows the call in that function.

use consthoist_ir::{Function, InstId, Module, Opcode, Operand, Span, Type};

/// Prefixes of the target triples whose general registers hold 64 bits.
const TRIPLES_64_BIT: [&str; 10] = [
    "aarch64",
    "arm64",
    "riscv64",
    "x86_64",
    "amd64",
    "s390x",
    "systemz",
    "powerpc64",
    "ppc64",
    "loongarch64",
];
/// The first LLVM version that knows RISC-V's `^cr` constraint.
const FIRST_LLVM_WITH_CR: u32 = 20;

/// Which barriers are valid in one function.
pub(crate) struct BarrierRules {
    /// The allowed constraints, each of which names a class of general registers. Empty if no
    /// barrier is safe.
    constraints: Vec<&'static [u8]>,
    register_bits: u32,
}

impl BarrierRules {
    /// The rules for `function`. A module without a triple may be for any target that the pass
    /// supports.
    pub(crate) fn of(module: &Module, function: &Function) -> BarrierRules {
        let triple = module.triple();
        let may_be = |starts: &[&str]| {
            triple
                .as_ref()
                .is_none_or(|triple| starts.iter().any(|start| triple.starts_with(start)))
        };
        let register_bits = match (may_be(&TRIPLES_64_BIT), may_be(&["arm", "thumb", "riscv32"])) {
            (true, _) => 64,
            (false, true) => 32,
            (false, false) => module.pointer_bits().unwrap_or(32),
        };
        let has_low = triple.is_none() || register_bits == 32 && may_be(&["arm", "thumb"]);
        let has_compressed =
            may_be(&["riscv"]) && module.writer_version() >= Some(FIRST_LLVM_WITH_CR);
        // A garbage collector cannot track a pointer through assembly, and a call inside a funclet
        // needs a `funclet` operand bundle.
        let is_funclet =
            |inst: InstId| matches!(function[inst].opcode, Opcode::CatchPad | Opcode::CleanupPad);
        let is_safe = !function.attributes.has_collector && !function.insts().any(is_funclet);
        let known = [(&b"r"[..], true), (b"l", has_low), (b"^cr", has_compressed)];
        let constraints = known.into_iter().filter(|&(_, is_known)| is_known && is_safe);
        BarrierRules { constraints: constraints.map(|(class, _)| class).collect(), register_bits }
    }

    /// The operand of `call`, if the call matches an allowed barrier token for token.
    pub(crate) fn operand<'f>(
        &self,
        module: &Module,
        function: &'f Function,
        call: InstId,
    ) -> Option<&'f Operand> {
        let ([_, operand], whole) = (function.operands(call), function[call].span) else {
            return None;
        };
        let ty: &[u8] = match operand.ty {
            Type::Ptr => b"ptr",
            Type::TypedPtr(_) => b"i8 *",
            Type::Int(32) if self.register_bits >= 32 => b"i32",
            Type::Int(64) if self.register_bits >= 64 => b"i64",
            _ => return None,
        };
        let words = |start, end| {
            module.tokens(Span { start, end }).map(|it| module.text(it)).collect::<Vec<_>>()
        };
        let before = words(whole.start, operand.span.start).get(1..)?.join(&b' ');
        let names = |class: &&[u8]| {
            before == [b"= call ", ty, br#" asm "" , "="#, class, br#",0" ( "#, ty].concat()
        };
        let strictness: &[u8] = if function.attributes.is_strict_fp { b" strictfp" } else { b"" };
        let after = words(operand.span.end, whole.end).join(&b' ');
        let is_pure = after == [b") nounwind willreturn readnone", strictness].concat();
        (is_pure && self.constraints.iter().any(names)).then_some(operand)
    }
}
