//! Builds instructions that compute a value from other values.

use super::Builder;
use crate::{Opcode, Predicate, Type, Value, typing};

impl Builder<'_> {
    /// Arithmetic on integers, from [`Opcode::Add`] to [`Opcode::Xor`], or on floating-point numbers,
    /// from [`Opcode::FAdd`] to [`Opcode::FRem`].
    pub fn binary(
        &mut self,
        opcode: Opcode,
        ty: Type,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Value {
        let is_valid = match ty {
            Type::Int(_) => opcode <= Opcode::Xor,
            Type::Float(_) => opcode > Opcode::Xor && opcode.is_binary(),
            _ => false,
        };
        self.require(
            is_valid,
            "`binary` takes an integer operation and type, or floating-point ones",
        );
        self.emit(opcode, ty, &[(ty, left.into()), (ty, right.into())]).into()
    }

    /// A floating-point number with its sign flipped.
    pub fn negate(&mut self, ty: Type, value: Value) -> Value {
        self.require(matches!(ty, Type::Float(_)), "`negate` takes a floating-point type");
        self.emit(Opcode::FNeg, ty, &[(ty, value)]).into()
    }

    /// Compares two integers, pointers or floating-point numbers. The result is a [`Type::BOOL`].
    pub fn compare(
        &mut self,
        predicate: Predicate,
        ty: Type,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Value {
        let opcode = if let Type::Float(_) = ty {
            let is_unordered = (Predicate::Ugt..=Predicate::Ule).contains(&predicate);
            self.require(
                is_unordered || predicate > Predicate::Sle,
                "`compare` takes a floating-point predicate here",
            );
            Opcode::FCmp
        } else {
            self.require(!matches!(ty, Type::Aggregate(_)), "`compare` takes no array or struct");
            self.require(predicate <= Predicate::Sle, "`compare` takes an integer predicate here");
            Opcode::ICmp
        };
        let inst = self.emit(opcode, Type::BOOL, &[(ty, left.into()), (ty, right.into())]);
        self.function.insts[inst.index()].predicate = Some(predicate);
        inst.into()
    }

    /// Converts between integers, pointers and floating-point numbers.
    pub fn cast(&mut self, opcode: Opcode, from: Type, value: impl Into<Value>, to: Type) -> Value {
        let is_valid = typing::converts(opcode, from, to)
            && !matches!(opcode, Opcode::PtrToAddr | Opcode::AddrSpaceCast);
        self.require(is_valid, "this cast cannot convert between these types");
        self.emit(opcode, to, &[(from, value.into())]).into()
    }

    /// `yes` if the condition holds, and otherwise `no`.
    pub fn select(
        &mut self,
        condition: Value,
        ty: Type,
        yes: impl Into<Value>,
        no: impl Into<Value>,
    ) -> Value {
        self.emit(Opcode::Select, ty, &[(Type::BOOL, condition), (ty, yes.into()), (ty, no.into())])
            .into()
    }

    /// The member at `index` of an array or struct of type `ty`.
    pub fn extract(&mut self, ty: Type, aggregate: Value, index: u32) -> Value {
        let member = self.member_type(ty, index).unwrap_or(Type::I64);
        let inst = self.emit(Opcode::ExtractValue, member, &[(ty, aggregate)]);
        self.function.member_indices.insert(inst, index);
        inst.into()
    }

    /// A copy of an array or struct of type `ty`, with `value` as its member at `index`.
    pub fn insert(
        &mut self,
        ty: Type,
        aggregate: Value,
        value: impl Into<Value>,
        index: u32,
    ) -> Value {
        let value = value.into();
        let member = self.member_type(ty, index).unwrap_or_else(|| self.type_of(value, Type::I64));
        let inst = self.emit(Opcode::InsertValue, ty, &[(ty, aggregate), (member, value)]);
        self.function.member_indices.insert(inst, index);
        inst.into()
    }

    /// The type of the member at `index`. If there is none, records an error.
    pub(super) fn member_type(&mut self, ty: Type, index: u32) -> Option<Type> {
        let member = self.module.member_type(ty, index.into());
        self.require(member.is_some(), "the type has no member at this index");
        member
    }
}
