//! Checks the operands that the builder is given.

use rustc_hash::FxHashMap;

use super::{Builder, FOREIGN_VALUE, NOT_A_TYPE, ensure};
use crate::value::wrap;
use crate::{Constant, Error, ErrorKind, Inst, InstId, Opcode, Type, Value};

impl Builder<'_> {
    pub(super) fn owns(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => inst.index() < self.function.insts.len(),
            Value::Param(index) => (index as usize) < self.function.params.len(),
            Value::Block(block) => block.index() < self.function.blocks.len(),
            Value::Global(global) => global.index() < self.module.globals.len(),
            Value::Const(constant) => constant.index() < self.function.constants.len(),
            Value::Int(_) => true,
        }
    }

    /// The type of `value`. A literal has the type `wanted` if it can, and so has a value of another
    /// function.
    pub(super) fn type_of(&self, value: Value, wanted: Type) -> Type {
        match value {
            _ if !self.owns(value) => wanted,
            Value::Inst(inst) => self.function[inst].ty,
            Value::Param(index) => self.function.params[index as usize].0,
            Value::Block(_) => Type::Label,
            Value::Global(_) => Type::Ptr,
            Value::Int(_) if matches!(wanted, Type::Int(_)) => wanted,
            Value::Int(_) => Type::I64,
            Value::Const(id) => match (&self.function[id], wanted) {
                (Constant::Wide(_), Type::Int(_)) | (Constant::Float(_), Type::Float(_)) => wanted,
                (Constant::Wide(_), _) => Type::Int(128),
                (Constant::Float(_), _) => Type::Float(64),
                _ => wanted,
            },
        }
    }

    /// Checks that `value` is valid as operand `index` of `inst`, and has the type `ty`.
    fn check_operand(
        &self,
        inst: &Inst,
        index: usize,
        (ty, value): (Type, Value),
    ) -> Result<(), Error> {
        ensure(self.owns(value), FOREIGN_VALUE)?;
        let takes_label = match inst.opcode {
            Opcode::Br => true,
            Opcode::Phi | Opcode::Switch => index % 2 == 1,
            _ => false,
        };
        ensure(self.module.is_value_type(ty) || takes_label && ty == Type::Label, NOT_A_TYPE)?;
        ensure(
            self.function.integer(value).is_none_or(|literal| literal_fits(ty, literal)),
            LITERAL_TOO_LARGE,
        )?;
        if let Value::Global(symbol) = value {
            let is_callee = inst.opcode == Opcode::Call && index == 0;
            ensure(is_callee || self.module.has_address(symbol), "an intrinsic has no address")?;
        }
        ensure(
            ty != Type::Ptr || self.function.integer(value).is_none(),
            "an integer needs `inttoptr` to be an address",
        )?;
        let found = self.type_of(value, ty);
        let name = |ty| String::from_utf8_lossy(&self.module.type_name(ty)).into_owned();
        match found == ty {
            true => Ok(()),
            false => Err(ErrorKind::WrongType { expected: name(ty), found: name(found) }.into()),
        }
    }

    /// Checks and sets the operands of `inst`, converting each literal to its type. A value that
    /// does not belong to this function becomes `poison`, so that no index is out of range.
    pub(super) fn set_operands(&mut self, inst: InstId, operands: &[(Type, Value)]) {
        let mut operands = operands.to_vec();
        for (index, operand) in operands.iter_mut().enumerate() {
            let checked = self.check_operand(&self.function[inst], index, *operand);
            self.record_error(checked.map_err(|mistake| mistake.in_inst(inst)));
            if let Some(spelling) = self.spelling(*operand) {
                self.as_given.insert((inst, index), spelling);
            }
            operand.1 = match *operand {
                (_, value) if !self.owns(value) => self.poison(),
                (ty, Value::Const(id)) => match (&self.function[id], ty) {
                    (Constant::Zero, Type::Int(_)) => Value::Int(0),
                    (&Constant::Wide(value), Type::Int(bits)) => {
                        self.function.add_integer(value, bits)
                    }
                    (&Constant::Float(bits), Type::Float(32)) => {
                        self.float(round(f64::from_bits(bits), ty))
                    }
                    _ => operand.1,
                },
                (_, value) => value,
            };
        }
        self.function.set_operands(inst, &operands);
    }

    /// How an error shows an operand, if the IR would show something else: it wraps integers to
    /// their type, has `true` and `false` for an `i1`, and rounds floats and spells them in hex.
    fn spelling(&self, (ty, value): (Type, Value)) -> Option<String> {
        match value {
            Value::Param(index) if !self.owns(value) => Some(format!("%p{index}")),
            _ if !self.owns(value) => Some("?".to_owned()),
            _ => {
                if let Value::Const(id) = value
                    && let Constant::Float(bits) = self.function[id]
                {
                    return Some(format!("{:?}", f64::from_bits(bits)));
                }
                let (literal, Type::Int(bits)) = (self.function.integer(value)?, ty) else {
                    return None;
                };
                (bits == 1 || wrap(literal, bits) != literal).then(|| literal.to_string())
            }
        }
    }

    /// The text of `inst` with its operands as the caller gave them. This spoils the function.
    pub(super) fn show_as_given(&mut self, inst: InstId) -> Option<String> {
        let first = self.function[inst].operands.start as usize;
        let mut spellings = FxHashMap::default();
        for (&(_, index), spelling) in self.as_given.range((inst, 0)..(inst, usize::MAX)) {
            // Operands that were given differently may be equal by now, so each gets its own value.
            let stand_in = self.function.add_constant(Constant::Undefined);
            self.function.operands[first + index].value = stand_in;
            spellings.insert(stand_in, spelling.clone());
        }
        self.module.show_inst(&self.function, inst, &spellings)
    }
}

const LITERAL_TOO_LARGE: &str = "a literal is too large for its type";

/// Whether `literal` fits the integer type `ty` as a signed or an unsigned number. True for any
/// other type.
pub(super) fn literal_fits(ty: Type, literal: i128) -> bool {
    match ty {
        Type::Int(bits @ 1..128) => literal >> bits == 0 || literal >> (bits - 1) == -1,
        _ => true,
    }
}

/// `value` rounded to the precision of `ty`.
pub(crate) fn round(value: f64, ty: Type) -> f64 {
    if ty == Type::Float(32) { f64::from(value as f32) } else { value }
}
