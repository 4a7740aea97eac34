//! Builds instructions that make addresses and use them.

use super::{Builder, NOT_A_TYPE, misuse};
use crate::{BlockId, Flags, Inst, InstId, Opcode, Type, Value};

impl Builder<'_> {
    /// The address of room on the stack for one `ty`, which is taken each time that control comes here.
    pub fn alloca(&mut self, ty: Type) -> Value {
        let inst = self.emit(Opcode::Alloca, Type::Ptr, &[]);
        self.over(inst, ty)
    }

    /// The same for `count`, an `i64`, of them.
    pub fn alloca_array(&mut self, ty: Type, count: impl Into<Value>) -> Value {
        let inst = self.emit(Opcode::Alloca, Type::Ptr, &[(Type::I64, count.into())]);
        self.over(inst, ty)
    }

    /// The address of room for one `ty` that lasts for the whole call, as a local variable needs. Its
    /// `alloca` goes to the top of the entry block, whichever block is the current one.
    pub fn stack_slot(&mut self, ty: Type) -> Value {
        let inst = self.lead(Inst::new(Opcode::Alloca, Type::Ptr, BlockId::ENTRY));
        self.over(inst, ty)
    }

    /// The address that is `bytes`, an `i64`, past `address`.
    pub fn offset(&mut self, address: Value, bytes: impl Into<Value>) -> Value {
        self.element(Type::Int(8), address, bytes)
    }

    /// The address of the element at `index`, an `i64`, where values of type `ty` start at `address`.
    pub fn element(&mut self, ty: Type, address: Value, index: impl Into<Value>) -> Value {
        let operands = [(Type::Ptr, address), (Type::I64, index.into())];
        let inst = self.emit(Opcode::GetElementPtr, Type::Ptr, &operands);
        self.over(inst, ty)
    }

    /// The address of the member at `index`, where a struct or array of type `ty` is at `address`.
    pub fn field(&mut self, ty: Type, address: Value, index: u32) -> Value {
        self.member_type(ty, index);
        // A field's index must be an `i32`, which would turn a far element's into a negative one.
        let width = if i32::try_from(index).is_ok() { Type::I32 } else { Type::I64 };
        let operands =
            [(Type::Ptr, address), (Type::I32, 0.into()), (width, i64::from(index).into())];
        let inst = self.emit(Opcode::GetElementPtr, Type::Ptr, &operands);
        self.over(inst, ty)
    }

    /// Reads a `ty` from memory.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.emit(Opcode::Load, ty, &[(Type::Ptr, address)]).into()
    }

    /// Writes a `ty` to memory.
    pub fn store(&mut self, ty: Type, value: impl Into<Value>, address: Value) {
        self.emit(Opcode::Store, Type::Void, &[(ty, value.into()), (Type::Ptr, address)]);
    }

    /// Marks the load or store that was just added as `volatile`.
    pub fn volatile(&mut self) {
        if let Some(access) =
            self.last(&[Opcode::Load, Opcode::Store], "`volatile` must follow a load or store")
        {
            access.flags = Flags::ORDERED;
        }
    }

    /// Gives the load, store or `alloca` that was just added another alignment than that of its type.
    pub fn align(&mut self, bytes: u32) {
        self.note(misuse(bytes.is_power_of_two(), "an alignment must be a power of two"));
        let opcodes = [Opcode::Load, Opcode::Store, Opcode::Alloca];
        if let Some(access) = self.last(&opcodes, "`align` must follow a load, store or `alloca`") {
            access.align = bytes;
        }
    }

    /// Gives `inst` the type that it steps over or makes room for.
    fn over(&mut self, inst: InstId, element: Type) -> Value {
        let checked = misuse(self.module.is_value_type(element), NOT_A_TYPE);
        self.note(checked.map_err(|mistake| mistake.in_inst(inst)));
        self.function.insts[inst.index()].element = element;
        inst.into()
    }
}
