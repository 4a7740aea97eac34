//! Recognizes the barriers that the pass makes, where they return their operand.
//!
//! Empty assembly does so only if the value survives in the register that it names, and if the back
//! end lets the call stand.

use consthoist_ir::{Function, InstId, Module, Opcode, Operand, Span, Type};

/// The starts of the triples whose registers hold 64 bits.
const WIDE: [&str; 10] = [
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
/// The first version of LLVM that knows RISC-V's `^cr`.
const LONG_CONSTRAINTS: u32 = 20;

/// What a barrier in one function may be like.
pub(crate) struct Barriers {
    /// The constraints that name general registers.
    constraints: Vec<&'static [u8]>,
    register_bits: u32,
}

impl Barriers {
    /// A module without a triple is for whichever target the pass was given.
    pub(crate) fn of(module: &Module, function: &Function) -> Barriers {
        let triple = module.triple();
        let may_be = |starts: &[&str]| {
            triple
                .as_ref()
                .is_none_or(|triple| starts.iter().any(|start| triple.starts_with(start)))
        };
        let register_bits = match (may_be(&WIDE), may_be(&["arm", "thumb", "riscv32"])) {
            (true, _) => 64,
            (false, true) => 32,
            (false, false) => module.pointer_bits().unwrap_or(32),
        };
        let has_low = triple.is_none() || register_bits == 32 && may_be(&["arm", "thumb"]);
        let has_compressed =
            may_be(&["riscv"]) && module.writer_version() >= Some(LONG_CONSTRAINTS);
        // A collector cannot follow a pointer into assembly, and a call in a funclet has to name it.
        let is_funclet =
            |inst: InstId| matches!(function[inst].opcode, Opcode::CatchPad | Opcode::CleanupPad);
        let is_safe = !function.attributes.has_collector && !function.insts().any(is_funclet);
        let known = [(&b"r"[..], true), (b"l", has_low), (b"^cr", has_compressed)];
        let constraints = known.into_iter().filter(|&(_, is_known)| is_known && is_safe);
        Barriers { constraints: constraints.map(|(class, _)| class).collect(), register_bits }
    }

    /// The operand of `call`, if it is such a barrier word for word.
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
