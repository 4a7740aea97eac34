//! Parses operands, and adds them to the function.

use super::{Parser, Result};
use crate::{Constant, Operand, Type, Value};

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Result {
        let start = self.next.start();
        // Each case pushes its own operand. A `Value` shared by all cases would be passed through
        // memory, which stalls the processor.
        let Some(local) = self.numbered_local() else { return self.other_operand(ty) };
        let value = self.refer(local);
        self.add_operand(ty, value, start);
        Ok(())
    }

    /// Parses any operand but a short numbered local such as `%7`. This is out of line so that
    /// `operand` stays small enough to be inlined into each caller.
    #[inline(never)]
    fn other_operand(&mut self, ty: Type) -> Result {
        let start = self.next.start();
        if let Some(value) = self.short_integer(ty) {
            self.add_operand(ty, Value::Int(value), start);
        } else if let Some(local) = self.local() {
            let value = self.refer(local);
            self.add_operand(ty, value, start);
        } else if matches!(ty, Type::Label) {
            return Err(self.unexpected("a label such as `%next`"));
        } else {
            let value = self.constant(ty)?;
            self.add_operand(ty, value, start);
        }
        Ok(())
    }

    #[inline(always)]
    fn add_operand(&mut self, ty: Type, value: Value, start: u32) {
        let span = self.next.since(start);
        self.function.operands.push(Operand { span, ..Operand::new(ty, value) });
    }

    /// Parses an argument of a call. The caller sets `pinned` for one that must stay as written, as
    /// in an operand bundle.
    pub(super) fn argument(&mut self, mut pinned: bool) -> Result {
        let start = self.next.start();
        if self.next.eat("...") {
            return Ok(());
        } else if self.next.eat("metadata") {
            self.metadata_argument()?;
            let value = self.function.add_constant(Constant::Other);
            self.add_operand(Type::Other, value, start);
            pinned = true;
        } else {
            let ty = self.ty()?;
            pinned |= self.value_attributes()?;
            self.operand(ty)?;
        }
        if let Some(operand) = self.function.operands.last_mut() {
            operand.pinned = pinned;
        }
        Ok(())
    }

    /// Parses what follows `metadata`. A value wrapped in metadata counts as a mention, not as a
    /// use.
    fn metadata_argument(&mut self) -> Result {
        if self.at(b'!') {
            return self.metadata().map(drop);
        }
        let ty = self.ty()?;
        match self.local() {
            Some(local) => self.state.locals.mention(local),
            None => _ = self.constant(ty)?,
        }
        Ok(())
    }

    /// Parses `i32 %a`.
    pub(super) fn typed(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// Parses `, i32 %a`.
    #[inline(always)]
    pub(super) fn next_typed(&mut self) -> Result<Type> {
        self.expect("`,`")?;
        self.typed()
    }

    /// Parses `i32 %a, %b`.
    pub(super) fn pair(&mut self) -> Result<Type> {
        let ty = self.typed()?;
        self.expect("`,`")?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// Parses `N` typed operands separated by commas.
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

    /// Parses `, label %next`.
    pub(super) fn next_label(&mut self) -> Result {
        self.expect("`,`")?;
        self.label()
    }

    pub(super) fn labels(&mut self) -> Result {
        self.expect("`[`")?;
        self.list("`]`", Self::label)
    }
}
