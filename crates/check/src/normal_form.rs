//! Builds a function's normal form: its tokens, without the instructions that fold, and with each
//! operand replaced by its value.
//!
//! The input is a folded function. The output is a stream of [`Piece`]s, each with its span in the
//! source.

use consthoist_ir::{Constant, InstId, Name, Opcode, Span, Value};

use crate::fold::{Folded, Folder, Root};

/// Name prefixes of the intrinsics that mean the same with a variable argument as with a literal.
const ARITHMETIC: [&str; 24] = [
    "umin.",
    "umax.",
    "smin.",
    "smax.",
    "uadd.",
    "sadd.",
    "usub.",
    "ssub.",
    "umul.with.",
    "smul.with.",
    "fshl.",
    "fshr.",
    "ucmp.",
    "scmp.",
    "fma.",
    "fmuladd.",
    "aarch64.crc32",
    "aarch64.neon.pmull64",
    "arm.crc32",
    "loongarch.crc",
    "riscv.clmul",
    "x86.bmi.pdep",
    "x86.bmi.pext",
    "x86.sse42.crc32",
];

#[derive(Clone, Copy)]
pub(crate) enum Piece<'m> {
    /// Source text, which is compared token by token.
    Text,
    /// The folded value of an operand.
    Value(Folded<'m>),
    /// The number of an unnamed result, which the text may leave implicit.
    Number(u32),
}

impl<'m> Folder<'m> {
    pub(crate) fn normal_form(&self) -> impl Iterator<Item = (Piece<'m>, Span)> {
        let Span { start: mut done, end } = self.function.span;
        let insts = self.function.insts().filter(|_| !self.function.attributes.frozen);
        let replaced = insts.flat_map(|id| self.replacements(id));
        replaced.chain([(None, Span { start: end, end })]).flat_map(move |(piece, span)| {
            let kept = Span { start: std::mem::replace(&mut done, span.end), end: span.start };
            [(Piece::Text, kept)].into_iter().chain(piece.map(|piece| (piece, span)))
        })
    }

    /// The spans of an instruction's text that the normal form replaces, each with its piece.
    /// `None` drops the span.
    fn replacements(&self, id: InstId) -> impl Iterator<Item = (Option<Piece<'m>>, Span)> {
        let (inst, mut operands) = (&self.function[id], self.function.operands(id));
        let head = match inst.name {
            Name::Text(_)
                if self.is_folded(id) && !inst.described && !self.observed.contains(&id) =>
            {
                operands = &[];
                Some((None, inst.span))
            }
            Name::Number(number) => {
                Some((Some(Piece::Number(number)), Span { end: inst.span.start, ..inst.span }))
            }
            _ => None,
        };
        let original = move |case: usize| {
            (inst.opcode == Opcode::Switch)
                .then(|| self.fold(&operands[0])?.original_case(self.fold(operands.get(case)?)?))?
        };
        let operands = operands.iter().enumerate().filter_map(move |(index, operand)| {
            let value = match original(index.max(2)) {
                Some((tested, _)) if index == 0 => tested,
                Some((_, case)) if index > 1 => case,
                _ => self.fold(operand)?,
            };
            // Where a literal is required, the spelling must match as well as the value.
            let start = if self.may_be_respelled(id, index) {
                operand.span.start
            } else {
                operand.span.end
            };
            Some((Some(Piece::Value(value)), Span { start, ..operand.span }))
        });
        head.into_iter().chain(operands)
    }

    /// Whether only the value of operand `index` matters, so that an instruction may compute it in
    /// place of a literal.
    fn may_be_respelled(&self, id: InstId, index: usize) -> bool {
        let (inst, operands) = (&self.function[id], self.function.operands(id));
        let is_assembly =
            |callee| matches!(callee, Value::Const(id) if self.function[id] == Constant::Assembly);
        let is_arithmetic =
            |name: &[u8]| ARITHMETIC.iter().any(|known| name.starts_with(known.as_bytes()));
        !operands[index].pinned
            && !self.observed.contains(&id)
            && match inst.opcode {
                // Later indices may select struct fields, and so must stay literals.
                Opcode::GetElementPtr => index < 2,
                Opcode::Alloca | Opcode::LandingPad => false,
                opcode if opcode.is_call() => {
                    let is_direct_callee = index == 0
                        && !matches!(
                            self.fold(&operands[0]),
                            Some(Folded::Pointer { root: Root::Absolute(_), .. })
                        );
                    !is_direct_callee
                        && !is_assembly(operands[0].value)
                        && self.module.intrinsic(self.function, id).is_none_or(is_arithmetic)
                }
                _ => true,
            }
    }
}
