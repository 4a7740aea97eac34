//! Builds instructions that make addresses and use them.

use super::{Builder, NOT_A_TYPE, ensure};
use crate::{BlockId, Flags, Inst, InstId, Opcode, Type, Value};

impl Builder<'_> {
    /// Allocates stack space for one `ty` each time control reaches this point, and returns its
    /// address.
    pub fn alloca(&mut self, ty: Type) -> Value {
        let inst = self.emit(Opcode::Alloca, Type::Ptr, &[]);
        self.set_element_type(inst, ty)
    }

    /// Like [`alloca`](Self::alloca), for `count` values. `count` is an `i64`.
    pub fn alloca_array(&mut self, ty: Type, count: impl Into<Value>) -> Value {
        let inst = self.emit(Opcode::Alloca, Type::Ptr, &[(Type::I64, count.into())]);
        self.set_element_type(inst, ty)
    }

    /// Allocates stack space for one `ty` that lasts for the whole call, as a local variable needs,
    /// and returns its address. The `alloca` goes to the top of the entry block, whichever block is
    /// current.
    pub fn stack_slot(&mut self, ty: Type) -> Value {
        let inst = self.add_at_block_top(Inst::new(Opcode::Alloca, Type::Ptr, BlockId::ENTRY));
        self.set_element_type(inst, ty)
    }

    /// The address that is `bytes`, an `i64`, past `address`.
    pub fn offset(&mut self, address: Value, bytes: impl Into<Value>) -> Value {
        self.element(Type::Int(8), address, bytes)
    }

    /// The address of the element at `index`, an `i64`, where values of type `ty` start at `address`.
    pub fn element(&mut self, ty: Type, address: Value, index: impl Into<Value>) -> Value {
        let operands = [(Type::Ptr, address), (Type::I64, index.into())];
        let inst = self.emit(Opcode::GetElementPtr, Type::Ptr, &operands);
        self.set_element_type(inst, ty)
    }

    /// The address of the member at `index`, where a struct or array of type `ty` is at `address`.
    pub fn field(&mut self, ty: Type, address: Value, index: u32) -> Value {
        self.member_type(ty, index);
        // A struct index must be an `i32`, but a large array index would be negative in that type.
        let width = if i32::try_from(index).is_ok() { Type::I32 } else { Type::I64 };
        let operands =
            [(Type::Ptr, address), (Type::I32, 0.into()), (width, i64::from(index).into())];
        let inst = self.emit(Opcode::GetElementPtr, Type::Ptr, &operands);
        self.set_element_type(inst, ty)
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

    /// Overrides the alignment of the load, store or `alloca` that was just added.
    pub fn align(&mut self, bytes: u32) {
        self.record_error(ensure(bytes.is_power_of_two(), "an alignment must be a power of two"));
        let opcodes = [Opcode::Load, Opcode::Store, Opcode::Alloca];
        if let Some(access) = self.last(&opcodes, "`align` must follow a load, store or `alloca`") {
            access.align = bytes;
        }
    }

    /// Sets the element type of a `getelementptr` or `alloca`.
    fn set_element_type(&mut self, inst: InstId, element: Type) -> Value {
        let checked = ensure(self.module.is_value_type(element), NOT_A_TYPE);
        self.record_error(checked.map_err(|mistake| mistake.in_inst(inst)));
        self.function.insts[inst.index()].element = element;
        inst.into()
    }
}
