//! Translates the IR's types and operands to the cost model's.

use consthoist_ir::{self as ir, Constant, Value};
use consthoist_target::{Opcode, Operand, Operation, Price, Role, Type};

use super::Context;

impl Context<'_> {
    /// The cost model's type for `ty`. Pointers and aggregates become integers of their size.
    pub(super) fn machine_type(&self, ty: ir::Type) -> Type {
        match ty {
            ir::Type::Int(bits) => Type::integer(bits),
            ir::Type::Float(bits) => Type::float(bits),
            ir::Type::Vector { lanes, lane } => self.machine_type(lane.into()).vector(lanes.into()),
            ir::Type::Aggregate(_) => match self.module.size_of(ty) {
                Some(bytes) => {
                    Type::integer(bytes.saturating_mul(8).try_into().unwrap_or(u32::MAX))
                }
                None => self.word(),
            },
            _ if ty.is_pointer() => Type::integer(self.target.pointer_bits()),
            _ => self.word(),
        }
    }

    pub(super) fn word(&self) -> Type {
        Type::integer(self.target.registers().bits)
    }

    /// The value of a constant operand: one number, or one for each lane.
    pub(super) fn constant_values(&self, operand: &ir::Operand) -> Option<Vec<i128>> {
        if let Some(value) = self.function.integer(operand.value) {
            return Some(vec![value]);
        }
        let Value::Const(id) = operand.value else { return None };
        let ty = self.machine_type(operand.ty);
        match &self.function[id] {
            Constant::Zero => Some(vec![0]),
            Constant::Float(bits) => Some(vec![narrowed(f64::from_bits(*bits), ty.bits())]),
            Constant::Splat(value) => Some(vec![(*value).into()]),
            Constant::Cast { value, .. } => Some(vec![*value]),
            Constant::Vector(_) | Constant::Other if ty.is_float() => {
                let tokens = self.module.tokens(operand.span);
                let bits =
                    tokens.filter_map(|token| float_bits(self.module.text(token), ty.bits()));
                Some(bits.collect()).filter(|bits: &Vec<i128>| !bits.is_empty())
            }
            // An undefined lane takes the value of the first defined lane.
            Constant::Vector(lanes) => {
                let filler = lanes.iter().flatten().next()?;
                Some(lanes.iter().map(|lane| lane.unwrap_or(*filler).into()).collect())
            }
            _ => None,
        }
    }

    /// The price of supplying `operand` to an instruction in this `role`: as an immediate, or by
    /// materializing it. A variable is free.
    pub(super) fn operand_price(&self, operand: &ir::Operand, role: Role) -> Price {
        let symbol = |id: usize, offset: i64| {
            let symbol = Operation::new(Opcode::Symbol(role, id as u64), self.word());
            self.price(symbol.with(Operand::Constant(offset.into())))
        };
        if let Some(values) = self.constant_values(operand) {
            let literal = Operation::new(Opcode::Literal(role), self.machine_type(operand.ty));
            return self.price(literal.with(Operand::Lanes(&values)));
        }
        match operand.value {
            Value::Global(id) => symbol(id.index(), 0),
            Value::Const(id) => match self.function[id] {
                Constant::Offset { symbol: id, offset, .. } => symbol(id.index(), offset),
                // An expression that the IR does not model is most often an address.
                Constant::Other if operand.ty.is_pointer() => symbol(!id.index(), 0).estimate(),
                _ => Price::FREE,
            },
            _ => Price::FREE,
        }
    }

    /// Whether a narrow value is known to be sign- or zero-extended in its register.
    pub(super) fn is_extended(&self, operand: &ir::Operand) -> bool {
        use ir::Opcode::{Call, FCmp, ICmp, Invoke, Load, Phi, SExt, Trunc, ZExt};
        match self.function.definition(operand.value) {
            Some((_, inst)) if operand.ty == ir::Type::I32 => inst.opcode != Trunc,
            Some((_, inst)) => {
                matches!(inst.opcode, Load | ZExt | SExt | ICmp | FCmp | Call | Invoke | Phi)
            }
            None => !matches!(operand.value, Value::Param(_)),
        }
    }
}

/// The bits of a floating-point literal, which is a double in decimal or hexadecimal, or the bits
/// of any format after a prefix that names it. All NaNs cost about the same.
fn float_bits(token: &[u8], width: u32) -> Option<i128> {
    let token = str::from_utf8(token).ok()?;
    let prefixes = ["f0x", "0xH", "0xK", "0xL", "0xM", "0xR"];
    if let Some(bits) = prefixes.into_iter().find_map(|prefix| token.strip_prefix(prefix)) {
        return Some(u128::from_str_radix(bits, 16).ok()? as i128);
    }
    let double = match token.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None if token.contains("nan") => f64::NAN,
        None => token.parse().ok()?,
    };
    Some(narrowed(double, width))
}

/// The bits of `double` as a `float` if `width` is 32, and otherwise as a `double`.
fn narrowed(double: f64, width: u32) -> i128 {
    if width == 32 { (double as f32).to_bits().into() } else { double.to_bits().into() }
}
