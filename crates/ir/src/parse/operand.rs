//! Parses operands, and adds them to the function.

use super::{Parser, Result};
use crate::{Operand, Span, Type, Value};

impl Parser<'_> {
    pub(super) fn operand(&mut self, ty: Type) -> Result {
        let start = self.next.start();
        let value = if let Some(local) = self.local() {
            self.refer(local)
        } else if ty == Type::Label {
            return Err(self.unexpected("a label such as `%next`"));
        } else {
            self.constant(ty)?
        };
        self.add_operand(ty, value, self.next.since(start));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn add_operand(&mut self, ty: Type, value: Value, span: Span) {
        self.body.function.operands.push(Operand { span, ..Operand::new(ty, value) });
    }

    pub(super) fn typed(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// `, i32 %a`
    pub(super) fn next_typed(&mut self) -> Result<Type> {
        self.expect("`,`")?;
        self.typed()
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

    pub(super) fn label(&mut self) -> Result {
        self.expect("`label`")?;
        self.operand(Type::Label)
    }

    /// `, label %next`
    pub(super) fn next_label(&mut self) -> Result {
        self.expect("`,`")?;
        self.label()
    }

    pub(super) fn labels(&mut self) -> Result {
        self.expect("`[`")?;
        self.list("`]`", Self::label)
    }
}
