//! Inserts the instructions that compute one value from another.

use consthoist_ir::{BlockId, Editor, Flags, InstId, NewInst, Opcode, Type, Value};
use consthoist_target::Derivation;
use rustc_hash::FxHashMap;

use crate::Point;

/// A value with its type.
pub(super) type Typed = (Type, Value);

/// A value, and the name that those computed from it start with.
#[derive(Clone)]
pub(super) struct Named {
    pub(super) value: Typed,
    pub(super) name: String,
}

/// Where an instruction goes, and the one whose line of the source it takes.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) at: Point,
    pub(super) user: Option<InstId>,
}

/// An instruction's opcode, flags, type and operands.
type Computation = (Opcode, Flags, Type, Vec<Typed>);

pub(super) struct Emitter<'m> {
    pub(super) editor: Editor<'m>,
    /// The index of the first instruction that it inserts.
    pub(super) first_new: usize,
    /// Repeated edges into a phi must share one value, and other repeats may as well.
    made: FxHashMap<(Point, Computation), Value>,
}

impl<'m> Emitter<'m> {
    pub(super) fn new(editor: Editor<'m>) -> Emitter<'m> {
        Emitter { first_new: editor.function().inst_bound(), editor, made: FxHashMap::default() }
    }

    pub(super) fn anchor(&self, at: Point) -> InstId {
        self.editor.function().body(BlockId::new(at.block))[at.step]
    }

    pub(super) fn insert(&mut self, name: String, computation: Computation, spot: Spot) -> Named {
        let (anchor, ty) = (self.anchor(spot.at), computation.2);
        let value =
            self.made.entry((spot.at, computation)).or_insert_with_key(|(_, computation)| {
                let &(opcode, flags, ty, ref operands) = computation;
                self.editor.insert(
                    anchor,
                    NewInst { name: &name, opcode, flags, ty, operands, location: spot.user },
                )
            });
        Named { value: (ty, *value), name }
    }

    pub(super) fn binary(
        &mut self,
        name: String,
        opcode: Opcode,
        operands: [Typed; 2],
        spot: Spot,
    ) -> Named {
        self.insert(name, (opcode, Flags::NONE, operands[0].0, operands.into()), spot)
    }

    pub(super) fn cast(&mut self, from: &Named, opcode: Opcode, to: Type, spot: Spot) -> Named {
        self.insert(
            format!("{}.cast", from.name),
            (opcode, Flags::NONE, to, vec![from.value]),
            spot,
        )
    }

    /// `pointer + offset`, by an index of this many `bits`.
    pub(super) fn offset(
        &mut self,
        name: String,
        pointer: Typed,
        (offset, flags, bits): (i64, Flags, u32),
        spot: Spot,
    ) -> Named {
        if offset == 0 {
            return Named { value: pointer, name };
        }
        let bits = if i32::try_from(offset).is_ok() { bits.max(32) } else { 64 };
        let operands = vec![pointer, (Type::Int(bits), Value::Int(offset))];
        self.insert(name, (Opcode::GetElementPtr, flags, pointer.0, operands), spot)
    }

    /// The integer that `derivation` makes of `base`.
    pub(super) fn derive(
        &mut self,
        base: Typed,
        derivation: Derivation,
        name: String,
        spot: Spot,
    ) -> Named {
        let literal = |value: i64| (base.0, Value::Int(value));
        let (opcode, operands) = match derivation {
            Derivation::Same => return Named { value: base, name },
            Derivation::Add(offset) => (Opcode::Add, [base, literal(offset)]),
            Derivation::Not => (Opcode::Xor, [base, literal(-1)]),
            Derivation::Negate => (Opcode::Sub, [literal(0), base]),
            Derivation::Shl(by) => (Opcode::Shl, [base, literal(by.into())]),
            Derivation::Lshr(by) => (Opcode::LShr, [base, literal(by.into())]),
        };
        self.binary(name, opcode, operands, spot)
    }
}

impl Named {
    /// The name of what `derivation` makes of this.
    pub(super) fn after(&self, derivation: Derivation) -> String {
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
