//! Parses constants.

use super::{Kind, Parser, Result};
use crate::value::wrap;
use crate::{Constant, ErrorKind, Flags, Opcode, Predicate, Type, Value};

/// Whether a value, rather than an attribute, starts with this word.
pub(super) fn starts_value(word: &[u8]) -> bool {
    matches!(
        word,
        b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer"
    ) || matches!(word, b"c" | b"asm" | b"splat" | b"blockaddress" | b"ptrauth" | b"no_cfi")
        || matches!(word, b"dso_local_equivalent" | [b'u' | b's' | b'f', b'0', b'x', ..])
        || Opcode::from_keyword(word).is_some()
}

impl Parser<'_> {
    /// Fast path: consumes a decimal literal of up to nine digits, and wraps it to the integer type
    /// `ty`.
    #[inline(always)]
    pub(super) fn short_integer(&mut self, ty: Type) -> Option<i64> {
        let Type::Int(bits) = ty else { return None };
        let value = match self.next.eat_number("", "") {
            Some(value) => i64::from(value),
            None => -i64::from(self.next.eat_number("-", "")?),
        };
        let unused = 64 - bits.min(64);
        Some(value << unused >> unused)
    }

    #[inline(never)]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        if let Some(name) = self.next.eat_name(b'@') {
            return Ok(Value::Global(self.global(name)));
        }
        let wrong =
            |found: &str| ErrorKind::WrongType { expected: ty.describe(), found: found.into() };
        let constant = match self.next.token() {
            (Kind::Integer, literal)
            | (_, literal @ (b"true" | b"false" | [b'u' | b's', b'0', b'x', ..])) => {
                // LLVM 23's byte types take integer literals too.
                if !matches!(ty, Type::Int(_) | Type::Other) {
                    return Err(self.fail(wrong("an integer"), self.here()));
                }
                self.next.step(literal.len());
                if let Type::Int(bits) = ty
                    && let Some(value) = integer(literal, bits)
                {
                    return Ok(self.function.add_integer(value, bits));
                }
                Constant::Other
            }
            (Kind::Float, literal) | (_, literal @ [b'f', b'0', b'x', ..]) => {
                if !matches!(ty, Type::Float(_)) {
                    let found =
                        "a floating-point literal (a hexadecimal integer is spelled `u0x…`)";
                    return Err(self.fail(wrong(found), self.here()));
                }
                self.next.step(literal.len());
                if literal.ends_with(b"nan") && self.at(b'(') {
                    self.skip_group()?;
                }
                Constant::Other
            }
            (_, b"zeroinitializer") if matches!(ty, Type::Int(_)) => {
                self.next.advance();
                return Ok(Value::Int(0));
            }
            (_, b"<") if matches!(ty, Type::Vector { .. }) => self.nested(Self::vector)?,
            (_, b"<" | b"[" | b"{") => self.skip_group().map(|()| Constant::Other)?,
            (_, word) if starts_value(word) => {
                self.nested(|parser| parser.keyword_constant(word))?
            }
            _ => return Err(self.unexpected("a value")),
        };
        Ok(self.function.add_constant(constant))
    }

    pub(super) fn typed_constant(&mut self) -> Result<(Type, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    /// Parses one element of a vector, and returns its value if it is an integer that fits 64 bits.
    fn lane(&mut self) -> Result<Option<i64>> {
        Ok(if let (_, Value::Int(lane)) = self.typed_constant()? { Some(lane) } else { None })
    }

    fn vector(&mut self) -> Result<Constant> {
        self.next.advance();
        let mut lanes = Vec::new();
        self.list("`>`", |parser| parser.lane().map(|lane| lanes.push(lane)))?;
        Ok(Constant::Vector(lanes.into()))
    }

    /// Parses a constant that starts with the keyword `word`, such as `null` or a constant
    /// expression.
    fn keyword_constant(&mut self, word: &[u8]) -> Result<Constant> {
        self.next.step(word.len());
        match (word, Opcode::from_keyword(word)) {
            (b"null" | b"zeroinitializer", _) => return Ok(Constant::Zero),
            (b"undef" | b"poison", _) => return Ok(Constant::Undefined),
            (b"none", _) => {}
            (b"c", _) => _ = self.string()?,
            (b"dso_local_equivalent" | b"no_cfi", _) => _ = self.expect_name(b'@', "a function")?,
            (b"asm", _) => return self.assembly(),
            (b"splat", _) => {
                self.expect("`(`")?;
                let lane = self.lane()?;
                self.expect("`)`")?;
                return Ok(lane.map_or(Constant::Other, Constant::Splat));
            }
            (_, Some(Opcode::GetElementPtr)) => return self.offset_expression(),
            (_, Some(opcode)) if opcode.is_cast() => return self.cast_expression(opcode),
            _ => {
                self.flags(Opcode::Add);
                self.next.eat_keyword(Predicate::from_keyword);
                self.skip_group()?;
            }
        }
        Ok(Constant::Other)
    }

    fn assembly(&mut self) -> Result<Constant> {
        while self.next.eat_kind(Kind::Word).is_some() {}
        self.string()?;
        self.expect("`,`")?;
        self.string()?;
        Ok(Constant::Assembly)
    }

    fn cast_expression(&mut self, opcode: Opcode) -> Result<Constant> {
        self.expect("`(`")?;
        let (from, value) = self.typed_constant()?;
        self.expect("`to`")?;
        self.ty()?;
        self.expect("`)`")?;
        Ok(match (from, self.function.integer(value)) {
            (Type::Int(bits @ ..=128), Some(value)) => Constant::Cast { opcode, bits, value },
            _ => Constant::Other,
        })
    }

    /// Parses a constant `getelementptr`. Only a symbol plus a byte offset is modelled.
    fn offset_expression(&mut self) -> Result<Constant> {
        let flags = self.flags(Opcode::GetElementPtr);
        let has_range = self.next.word() == b"inrange";
        if has_range {
            self.attribute()?;
        }
        let mut is_plain = !has_range && !flags.has(Flags::OTHER | Flags::EXACT | Flags::ORDERED);
        self.expect("`(`")?;
        is_plain &= self.ty()? == Type::Int(8);
        let mut operands = Vec::new();
        while self.next.eat(",") {
            is_plain &= !self.next.eat("inrange");
            operands.push(self.typed_constant()?);
        }
        self.expect("`)`")?;
        Ok(match operands[..] {
            [(Type::Ptr, Value::Global(symbol)), (Type::Int(bits @ ..=64), Value::Int(offset))]
                if is_plain =>
            {
                Constant::Offset { symbol, offset, bits, flags }
            }
            _ => Constant::Other,
        })
    }
}

/// The value of a literal of type `i<bits>`, unless it needs more than 128 bits or is in `s0x` form.
fn integer(literal: &[u8], bits: u32) -> Option<i128> {
    let (radix, sign, digits) = match literal {
        b"true" => return Some(-1),
        b"false" => return Some(0),
        [b'u', b'0', b'x', digits @ ..] => (16, 1, digits),
        [b'-', digits @ ..] => (10, -1, digits),
        digits => (10, 1, digits),
    };
    let magnitude = digits.iter().try_fold(0u128, |value, &digit| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })?;
    let magnitude = if bits > 128 { i128::try_from(magnitude).ok()? } else { magnitude as i128 };
    Some(wrap(magnitude.wrapping_mul(sign), bits))
}
