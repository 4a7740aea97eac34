//! What a kind is given in order to rewrite its constants: a builder for the instructions that
//! materialize, hide and derive values.

use consthoist_ir::{
    BlockId, Editor, Flags, GlobalId, InstId, NewInst, Opcode, Operand, Type, Value,
};
use consthoist_target::Derivation;
use rustc_hash::FxHashMap;

use crate::origin::Origin;
use crate::{Barrier, Point, Site};

/// What the name of every base starts with.
pub(crate) const BASE_NAME: &str = "const";

/// A base of the plan that is being carried out.
pub(crate) struct BaseToEmit {
    /// The index of the base in the plan.
    pub(crate) index: usize,
    /// The offset of the base from its root.
    pub(crate) offset: i128,
    pub(crate) at: InsertPoint,
    pub(crate) barrier: Barrier,
    /// The first use that the base serves, which shows what its root is in the IR.
    pub(crate) first_use: Site,
}

/// A use that is to be derived from a base.
pub(crate) struct UseToEmit<'a> {
    pub(crate) site: Site,
    /// Where the operand is read. For a phi, that is the end of the incoming block.
    pub(crate) needed_at: Point,
    pub(crate) base: &'a BaseToEmit,
    /// The value that holds the base.
    pub(crate) base_value: &'a NamedValue,
    pub(crate) derivation: Derivation,
    /// Where the derivation is computed.
    pub(crate) at: InsertPoint,
}

impl UseToEmit<'_> {
    /// For an address, how many bytes it is past its base.
    pub(super) fn distance(&self) -> i64 {
        if let Derivation::Add(distance) = self.derivation { distance } else { 0 }
    }
}

/// Where a new instruction goes.
#[derive(Clone, Copy)]
pub(crate) struct InsertPoint {
    pub(crate) point: Point,
    /// The instruction whose debug location the new one copies. A base serves many lines of the
    /// source, and so has none.
    pub(crate) location: Option<InstId>,
}

/// A value, and the name that the values derived from it start with.
#[derive(Clone)]
pub(crate) struct NamedValue {
    pub(crate) ty: Type,
    pub(crate) value: Value,
    pub(crate) name: String,
}

type TypedValue = (Type, Value);

/// The constant that a `getelementptr` adds.
#[derive(Clone, Copy)]
pub(super) struct Offset {
    pub(super) bytes: i64,
    /// The flags and the index width to keep, if the offset replaces one that had them.
    pub(super) spelling: Option<(Flags, u32)>,
}

impl Offset {
    /// An offset without flags, so that the sum may wrap.
    pub(super) fn plain(bytes: i64) -> Offset {
        Offset { bytes, spelling: None }
    }
}

/// The constant data that the plan has added to the module.
#[derive(Default)]
pub(super) struct NewData {
    /// By the index of a base, the symbol that the base is the address of.
    pub(super) symbols: FxHashMap<usize, GlobalId>,
    pub(super) moved_strings: FxHashMap<GlobalId, MovedString>,
    /// For each hoisted float, its offset in the table.
    pub(super) table_offsets: FxHashMap<Site, i64>,
}

/// Where a string lies now that it is part of a longer constant.
#[derive(Clone, Copy)]
pub(super) struct MovedString {
    /// The index of the base that is the address of `anchor`.
    pub(super) base: usize,
    pub(super) anchor: GlobalId,
    pub(super) offset: i64,
}

/// An instruction's place, opcode, flags, type and operands.
type Computation = (Point, Opcode, Flags, Type, [Option<TypedValue>; 2]);

/// Inserts instructions into one function.
pub(crate) struct Emitter<'m> {
    pub(crate) editor: Editor<'m>,
    pub(super) data: NewData,
    /// The index that the first inserted instruction gets.
    pub(crate) first_new: usize,
    /// The instructions inserted so far. An equal one is reused, which repeated edges into a phi
    /// require, since they must carry the same value.
    inserted: FxHashMap<Computation, Value>,
}

impl<'m> Emitter<'m> {
    pub(crate) fn new(editor: Editor<'m>) -> Emitter<'m> {
        let first_new = editor.function().inst_bound();
        Emitter { editor, data: NewData::default(), first_new, inserted: FxHashMap::default() }
    }

    pub(crate) fn operand(&self, site: Site) -> &Operand {
        &self.editor.function().operands(site.inst)[site.operand]
    }

    pub(super) fn origin(&self, site: Site) -> Origin {
        Origin::of(self.editor.module(), self.editor.function(), self.operand(site))
    }

    /// Whether `value` is the result of an instruction that this emitter has inserted.
    pub(super) fn is_new(&self, value: Value) -> bool {
        matches!(value, Value::Inst(inst) if inst.index() >= self.first_new)
    }

    fn inst_at(&self, point: Point) -> InstId {
        self.editor.function().body(BlockId::new(point.block))[point.step]
    }

    /// Inserts an instruction with one or two operands, unless an equal one is there already.
    fn insert_once(&mut self, new: NewInst<'_>, point: Point) -> Value {
        let operands = [0, 1].map(|index| new.operands.get(index).copied());
        let (before, key) = (self.inst_at(point), (point, new.opcode, new.flags, new.ty, operands));
        *self.inserted.entry(key).or_insert_with(|| self.editor.insert(before, new))
    }

    pub(super) fn insert(
        &mut self,
        name: String,
        opcode: Opcode,
        ty: Type,
        operands: &[TypedValue],
        InsertPoint { point, location }: InsertPoint,
    ) -> NamedValue {
        let new = NewInst { name: &name, opcode, flags: Flags::NONE, ty, operands, location };
        NamedValue { ty, value: self.insert_once(new, point), name }
    }

    /// `pointer` plus `offset`.
    pub(super) fn add_offset(
        &mut self,
        name: String,
        pointer @ (ty, value): TypedValue,
        offset: Offset,
        InsertPoint { point, location }: InsertPoint,
    ) -> NamedValue {
        if offset.bytes == 0 {
            return NamedValue { ty, value, name };
        }
        let plain = || (Flags::NONE, self.editor.module().pointer_bits().unwrap_or(64));
        let (flags, bits) = offset.spelling.unwrap_or_else(plain);
        let bits = if i32::try_from(offset.bytes).is_ok() { bits.max(32) } else { 64 };
        let operands = &[pointer, (Type::Int(bits), Value::Int(offset.bytes))];
        let opcode = Opcode::GetElementPtr;
        let new = NewInst { name: &name, opcode, flags, ty, operands, location };
        NamedValue { ty, value: self.insert_once(new, point), name }
    }

    /// The integer that `derivation` computes from `base`.
    pub(super) fn derive(
        &mut self,
        base: &NamedValue,
        derivation: Derivation,
        at: InsertPoint,
    ) -> NamedValue {
        let (value, literal) = (base.typed(), |value: i64| (base.ty, Value::Int(value)));
        let (opcode, operands) = match derivation {
            Derivation::Same => return base.clone(),
            Derivation::Add(offset) => (Opcode::Add, [value, literal(offset)]),
            Derivation::Not => (Opcode::Xor, [value, literal(-1)]),
            Derivation::Negate => (Opcode::Sub, [literal(0), value]),
            Derivation::Shl(by) => (Opcode::Shl, [value, literal(by.into())]),
            Derivation::Lshr(by) => (Opcode::LShr, [value, literal(by.into())]),
        };
        self.insert(base.derived_name(derivation), opcode, base.ty, &operands, at)
    }

    /// Passes the value of a base through its barrier, so that the back end cannot fold it.
    pub(super) fn hide(&mut self, operand: TypedValue, base: &BaseToEmit) -> NamedValue {
        let (before, name, ty) = (self.inst_at(base.at.point), BASE_NAME, operand.0);
        let (opcode, flags, operands) = (Opcode::BitCast, Flags::NONE, &[operand]);
        let cast = NewInst { name, opcode, flags, ty, operands, location: None };
        let value = match base.barrier {
            Barrier::Plain => self.editor.insert(before, cast),
            Barrier::Assembly(class) => self.editor.insert_barrier(before, name, operand, class),
        };
        NamedValue { ty, value, name: name.to_owned() }
    }

    /// Materializes `pointer` plus `offset` as a base, and hides it.
    pub(super) fn hide_address(
        &mut self,
        pointer: TypedValue,
        offset: Offset,
        base: &BaseToEmit,
    ) -> NamedValue {
        let sum = self.add_offset(format!("{BASE_NAME}.at"), pointer, offset, base.at);
        self.hide(sum.typed(), base)
    }

    /// A use's base plus `offset`, in the pointer type that the use has.
    pub(super) fn address_from_base(&mut self, offset: Offset, item: &UseToEmit<'_>) -> Value {
        let name = item.base_value.derived_name(Derivation::Add(offset.bytes));
        let address = self.add_offset(name, item.base_value.typed(), offset, item.at);
        match address.ty {
            Type::TypedPtr(_) => self.convert(&address, Opcode::BitCast, item).value,
            _ => address.value,
        }
    }

    /// Casts `value` to the type of a use. The cast goes into the user's block, because instruction
    /// selection sees one block at a time, and should see what the cast does to the upper bits.
    pub(super) fn convert(
        &mut self,
        value: &NamedValue,
        cast: Opcode,
        &UseToEmit { site, needed_at, at, .. }: &UseToEmit<'_>,
    ) -> NamedValue {
        let point = if at.point.block == needed_at.block { at.point } else { needed_at };
        let (name, ty) = (format!("{}.cast", value.name), self.operand(site).ty);
        self.insert(name, cast, ty, &[value.typed()], InsertPoint { point, ..at })
    }
}

impl NamedValue {
    pub(super) fn typed(&self) -> TypedValue {
        (self.ty, self.value)
    }

    /// The name for the result of applying `derivation` to this value, such as `const.8`.
    pub(super) fn derived_name(&self, derivation: Derivation) -> String {
        let name = &self.name;
        match derivation {
            Derivation::Same | Derivation::Add(0) => name.clone(),
            Derivation::Add(offset @ 1..) => format!("{name}.{offset}"),
            Derivation::Add(offset) => format!("{name}.m{}", offset.unsigned_abs()),
            Derivation::Not => format!("{name}.not"),
            Derivation::Negate => format!("{name}.neg"),
            Derivation::Shl(by) => format!("{name}.shl{by}"),
            Derivation::Lshr(by) => format!("{name}.lshr{by}"),
        }
    }
}
