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

/// What a `getelementptr` adds, with its flags and the least width of its index.
#[derive(Clone, Copy)]
pub(crate) struct Offset {
    pub(crate) bytes: i64,
    pub(crate) flags: Flags,
    pub(crate) bits: u32,
}

#[derive(PartialEq, Eq, Hash)]
struct Computation {
    at: Point,
    opcode: Opcode,
    flags: Flags,
    ty: Type,
    operands: Vec<Typed>,
}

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

    fn insert(
        &mut self,
        name: String,
        computation: Computation,
        location: Option<InstId>,
    ) -> Named {
        let (anchor, ty) = (self.anchor(computation.at), computation.ty);
        let value = *self.made.entry(computation).or_insert_with_key(|computation| {
            let Computation { opcode, flags, ref operands, .. } = *computation;
            self.editor
                .insert(anchor, NewInst { name: &name, opcode, flags, ty, operands, location })
        });
        Named { ty, value, name }
    }

    pub(crate) fn unary(
        &mut self,
        name: String,
        opcode: Opcode,
        operand: Typed,
        ty: Type,
        spot: Spot,
    ) -> Named {
        let operands = vec![operand];
        self.insert(
            name,
            Computation { at: spot.at, opcode, flags: Flags::NONE, ty, operands },
            spot.user,
        )
    }

    pub(crate) fn binary(
        &mut self,
        name: String,
        opcode: Opcode,
        operands: [Typed; 2],
        spot: Spot,
    ) -> Named {
        let (ty, operands) = (operands[0].0, operands.into());
        self.insert(
            name,
            Computation { at: spot.at, opcode, flags: Flags::NONE, ty, operands },
            spot.user,
        )
    }

    pub(crate) fn cast(&mut self, from: &Named, opcode: Opcode, to: Type, spot: Spot) -> Named {
        self.unary(format!("{}.cast", from.name), opcode, from.typed(), to, spot)
    }

    pub(crate) fn offset(
        &mut self,
        name: String,
        pointer: Typed,
        offset: Offset,
        spot: Spot,
    ) -> Named {
        let ((ty, value), Offset { bytes, flags, bits }) = (pointer, offset);
        if bytes == 0 {
            return Named { ty, value, name };
        }
        let bits = if i32::try_from(bytes).is_ok() { bits.max(32) } else { 64 };
        let (opcode, operands) =
            (Opcode::GetElementPtr, vec![pointer, (Type::Int(bits), Value::Int(bytes))]);
        self.insert(name, Computation { at: spot.at, opcode, flags, ty, operands }, spot.user)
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
        self.binary(base.after(derivation), opcode, operands, spot)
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
