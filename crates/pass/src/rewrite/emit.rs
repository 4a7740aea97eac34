//! Inserts the instructions that compute one value from another.

use consthoist_ir::{BlockId, Editor, Flags, InstId, NewInst, Opcode, Type, Value};
use consthoist_target::Derivation;
use rustc_hash::FxHashMap;

use crate::Point;

/// A value with its type.
pub(super) type Typed = (Type, Value);

/// A value, and the name that those computed from it start with.
#[derive(Clone)]
pub(crate) struct Named {
    pub(crate) ty: Type,
    pub(crate) value: Value,
    pub(crate) name: String,
}

/// Where an instruction goes, and the one whose line of the source it takes.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) at: Point,
    pub(crate) user: Option<InstId>,
}

/// What a `getelementptr` adds.
#[derive(Clone, Copy)]
pub(crate) struct Offset {
    pub(crate) bytes: i64,
    /// Its flags and the width of its index, if the input has them.
    pub(crate) spelling: Option<(Flags, u32)>,
}

impl Offset {
    /// One without flags, which may wrap.
    pub(crate) fn plain(bytes: i64) -> Offset {
        Offset { bytes, spelling: None }
    }
}

/// An instruction's place, opcode, flags, type and operands.
type Computation = (Point, Opcode, Flags, Type, Vec<Typed>);

pub(crate) struct Emitter<'m> {
    pub(crate) editor: Editor<'m>,
    /// The index of the first instruction that it inserts.
    pub(super) first_new: usize,
    /// Repeated edges into a phi must share one value, and other repeats may as well.
    made: FxHashMap<Computation, Value>,
}

impl<'m> Emitter<'m> {
    pub(super) fn new(editor: Editor<'m>) -> Emitter<'m> {
        Emitter { first_new: editor.function().inst_bound(), editor, made: FxHashMap::default() }
    }

    pub(crate) fn is_new(&self, value: Value) -> bool {
        matches!(value, Value::Inst(inst) if inst.index() >= self.first_new)
    }

    pub(super) fn anchor(&self, at: Point) -> InstId {
        self.editor.function().body(BlockId::new(at.block))[at.step]
    }

    fn place(&mut self, new: NewInst<'_>, at: Point) -> Named {
        let (anchor, key) =
            (self.anchor(at), (at, new.opcode, new.flags, new.ty, new.operands.into()));
        let value = *self.made.entry(key).or_insert_with(|| self.editor.insert(anchor, new));
        Named { ty: new.ty, value, name: new.name.to_owned() }
    }

    pub(crate) fn insert(
        &mut self,
        name: String,
        opcode: Opcode,
        ty: Type,
        operands: &[Typed],
        spot: Spot,
    ) -> Named {
        let (name, flags, location) = (&*name, Flags::NONE, spot.user);
        self.place(NewInst { name, opcode, flags, ty, operands, location }, spot.at)
    }

    pub(crate) fn offset(&mut self, name: String, from: Typed, by: Offset, spot: Spot) -> Named {
        if by.bytes == 0 {
            return Named { ty: from.0, value: from.1, name };
        }
        let plain = || (Flags::NONE, self.editor.module().pointer_bits().unwrap_or(64));
        let (flags, bits) = by.spelling.unwrap_or_else(plain);
        let bits = if i32::try_from(by.bytes).is_ok() { bits.max(32) } else { 64 };
        let operands = &[from, (Type::Int(bits), Value::Int(by.bytes))];
        let (name, opcode, location) = (&*name, Opcode::GetElementPtr, spot.user);
        self.place(NewInst { name, opcode, flags, ty: from.0, operands, location }, spot.at)
    }

    /// The integer that `derivation` makes of `base`.
    pub(crate) fn derive(&mut self, base: &Named, derivation: Derivation, spot: Spot) -> Named {
        let (value, literal) = (base.typed(), |value: i64| (base.ty, Value::Int(value)));
        let (opcode, operands) = match derivation {
            Derivation::Same => return base.clone(),
            Derivation::Add(offset) => (Opcode::Add, [value, literal(offset)]),
            Derivation::Not => (Opcode::Xor, [value, literal(-1)]),
            Derivation::Negate => (Opcode::Sub, [literal(0), value]),
            Derivation::Shl(by) => (Opcode::Shl, [value, literal(by.into())]),
            Derivation::Lshr(by) => (Opcode::LShr, [value, literal(by.into())]),
        };
        self.insert(base.after(derivation), opcode, base.ty, &operands, spot)
    }
}

impl Named {
    pub(crate) fn typed(&self) -> Typed {
        (self.ty, self.value)
    }

    /// The name of what `derivation` makes of this.
    pub(crate) fn after(&self, derivation: Derivation) -> String {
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
