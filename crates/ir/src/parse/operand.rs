//! Parses operands, and adds them to the function.

use super::{Parser, Result};
use crate::{Operand, Type};

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Result {
        let start = self.next.start();
        let value = if let Some(local) = self.local() {
            self.refer(local)
        } else if ty == Type::Label {
            return Err(self.unexpected("a label such as `%next`"));
        } else {
            self.constant(ty)?
        };
        let operand = Operand { span: self.next.since(start), ..Operand::new(ty, value) };
        self.body.function.operands.push(operand);
        Ok(())
    }

    pub(super) fn typed(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// `, i32 %a`
    #[inline(always)]
    pub(super) fn next_typed(&mut self) -> Result<Type> {
        match self.usual_operand()? {
            Some(ty) => Ok(ty),
            None => self.expect("`,`").and_then(|()| self.typed()),
        }
    }

    /// The same, if it has one of the commonest types and is spelled as LLVM spells it.
    pub(super) fn usual_operand(&mut self) -> Result<Option<Type>> {
        let ty = if self.next.eat_phrase_before_value(", ptr ") {
            Type::Ptr
        } else if self.next.eat_phrase_before_value(", i64 ") {
            Type::I64
        } else if self.next.eat_phrase_before_value(", i32 ") {
            Type::I32
        } else {
            return Ok(None);
        };
        self.operand(ty).map(|()| Some(ty))
    }

    /// `i32 %a, %b`
    pub(super) fn pair(&mut self) -> Result<Type> {
        let ty = self.typed()?;
        self.expect("`,`")?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// `N` typed operands with commas between them.
    pub(super) fn several<const N: usize>(&mut self) -> Result<[Type; N]> {
        let mut types = [self.typed()?; N];
        for ty in &mut types[1..] {
            *ty = self.next_typed()?;
        }
        Ok(types)
    }

    #[inline(never)]
    pub(super) fn label(&mut self) -> Result {
        self.expect("`label`")?;
        self.operand(Type::Label)
    }

    /// `, label %next`
    pub(super) fn next_label(&mut self) -> Result {
        if !self.next.eat_phrase_before_value(", label ") {
            self.expect("`,`")?;
            self.expect("`label`")?;
        }
        self.operand(Type::Label)
    }

    pub(super) fn labels(&mut self) -> Result {
        self.expect("`[`")?;
        self.list("`]`", Self::label)
    }
}
