//! Checks the operands that the builder is given.

use super::{Builder, FOREIGN, NOT_A_TYPE, misuse};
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

    /// Whether `value` may be the operand of `inst` at this index, and be a `ty` there.
    fn check_operand(
        &self,
        inst: &Inst,
        index: usize,
        (ty, value): (Type, Value),
    ) -> Result<(), Error> {
        misuse(self.owns(value), FOREIGN)?;
        let takes_label = match inst.opcode {
            Opcode::Br => true,
            Opcode::Phi | Opcode::Switch => index % 2 == 1,
            _ => false,
        };
        misuse(self.module.is_value_type(ty) || takes_label && ty == Type::Label, NOT_A_TYPE)?;
        misuse(self.function.integer(value).is_none_or(|literal| holds(ty, literal)), UNFIT)?;
        let found = match value {
            Value::Inst(inst) => self.function[inst].ty,
            Value::Param(index) => self.function.params[index as usize].0,
            Value::Block(_) => Type::Label,
            Value::Global(symbol) => {
                let is_callee = inst.opcode == Opcode::Call && index == 0;
                misuse(
                    is_callee || self.module.has_address(symbol),
                    "an intrinsic has no address",
                )?;
                Type::Ptr
            }
            _ if ty == Type::Ptr && self.function.integer(value).is_some() => {
                return misuse(false, "an integer needs `inttoptr` to be an address");
            }
            Value::Int(_) => {
                if matches!(ty, Type::Int(_)) {
                    ty
                } else {
                    Type::I64
                }
            }
            Value::Const(id) => match (&self.function[id], ty) {
                (Constant::Wide(_), Type::Int(_)) | (Constant::Float(_), Type::Float(_)) => ty,
                (Constant::Wide(_), _) => Type::Int(128),
                (Constant::Float(_), _) => Type::Float(64),
                _ => ty,
            },
        };
        let name = |ty| String::from_utf8_lossy(&self.module.type_name(ty)).into_owned();
        match found == ty {
            true => Ok(()),
            false => Err(ErrorKind::WrongType { expected: name(ty), found: name(found) }.into()),
        }
    }

    /// Gives `inst` its operands, each literal as its type holds it. One that is not the function's own
    /// becomes `poison`, so that a message can show the instruction.
    pub(super) fn set_operands(&mut self, inst: InstId, operands: &[(Type, Value)]) {
        let mut operands = operands.to_vec();
        for (index, operand) in operands.iter_mut().enumerate() {
            let checked = self.check_operand(&self.function[inst], index, *operand);
            self.note(checked.map_err(|mistake| mistake.in_inst(inst)));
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
}

const UNFIT: &str = "a literal is too large for its type";

/// Whether `literal` is a signed or an unsigned number of an integer type. Other types have no say.
pub(super) fn holds(ty: Type, literal: i128) -> bool {
    match ty {
        Type::Int(bits @ 1..128) => literal >> bits == 0 || literal >> (bits - 1) == -1,
        _ => true,
    }
}

/// The nearest number that `ty` holds.
pub(crate) fn round(value: f64, ty: Type) -> f64 {
    if ty == Type::Float(32) { f64::from(value as f32) } else { value }
}
