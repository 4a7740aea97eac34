//! Optimization barriers: empty inline assembly that returns its operand. No LLVM pass can see
//! through one, so a constant behind it is not folded back into its users.

use crate::scanner::Scanner;
use crate::{Constant, Editor, Function, Inst, InstId, Module, Opcode, Operand, Span, Type, Value};

/// The attributes that let the back end move or delete a barrier. LLVM 16 and later read `readnone`
/// as `memory(none)`.
pub(crate) const ATTRIBUTES: &str = "nounwind willreturn readnone";

impl Editor<'_> {
    /// Inserts a barrier on `operand` before `anchor`. `constraint` names a class of registers, as
    /// `"r"` does in inline assembly.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, InstId, Module, Type, Value};
    ///
    /// let mut module = Module::parse("define i32 @f() { ret i32 7 }")?;
    /// let (mut editor, ret) = (module.edit(FunctionId::new(0)), InstId::new(0));
    /// let hidden = editor.insert_barrier(ret, "k", (Type::I32, Value::Int(7)), "r");
    /// editor.replace(ret, 0, hidden);
    /// drop(editor);
    /// assert!(module.to_string().contains(r#"%k = call i32 asm "", "=r,0"(i32 7)"#));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn insert_barrier(
        &mut self,
        anchor: InstId,
        name: &str,
        operand: (Type, Value),
        constraint: &str,
    ) -> Value {
        let spelling = self.module.text.add(format!(r#"asm "", "={constraint},0""#));
        let callee = self.function_mut().add_constant(Constant::Assembly);
        let inst = Inst::new(Opcode::Call, operand.0, self.function()[anchor].block);
        let barrier = self.place(anchor, name, inst, &[(Type::Ptr, callee), operand]);
        if let [.., callee, _] = &mut self.function_mut().operands[..] {
            callee.span = spelling;
        }
        barrier
    }
}

impl Module {
    /// If `inst` is a barrier, the operand that it returns. A barrier is inline assembly with no
    /// text, side effects or clobbers, whose one output is a register that is tied to its one
    /// input.
    ///
    /// The call may have only the attributes that [`Editor::insert_barrier`] writes, and they must
    /// not come from an attribute group.
    pub fn barrier<'f>(&self, function: &'f Function, inst: InstId) -> Option<&'f Operand> {
        let (call, [callee, operand]) = (&function[inst], function.operands(inst)) else {
            return None;
        };
        let Value::Const(assembly) = callee.value else { return None };
        if call.opcode != Opcode::Call || function[assembly] != Constant::Assembly {
            return None;
        }
        let words = |start, end| Scanner::words(self.text(Span { start, end })).collect::<Vec<_>>();
        let [b"asm", br#""""#, b",", constraints] = words(callee.span.start, callee.span.end)[..]
        else {
            return None;
        };
        let class = constraints.strip_prefix(b"\"=")?.strip_suffix(b",0\"")?;
        let is_register = match class {
            [letter] | [b'^', b'a'..=b'z' | b'A'..=b'Z', letter] => {
                letter.is_ascii_alphabetic() && !b"gimnopsEFVX".contains(&class[0])
            }
            _ => false,
        };
        if call.span.is_empty() {
            return is_register.then_some(operand);
        }
        let before = words(call.span.start, callee.span.start);
        let result = before.split(|&word| word == b"call").nth(1)?;
        let argument = words(callee.span.end, operand.span.start);
        let after = words(operand.span.end, call.span.end);
        // Other metadata, such as `!range`, could make the result poison.
        let ([attributes @ .., b",", b"!dbg" | b"!srcloc", _] | attributes) = &after[..];
        let is_harmless = |word: &&[u8]| {
            ATTRIBUTES
                .split(' ')
                .chain(["memory", "(", "none", ")", "strictfp"])
                .any(|it| it.as_bytes() == *word)
        };
        // A result's attributes precede its type and an argument's follow it. So if the two are
        // spelled the same, neither has any.
        let is_identity = is_register && argument.get(1..) == Some(result);
        (is_identity && attributes.iter().all(is_harmless)).then_some(operand)
    }
}
