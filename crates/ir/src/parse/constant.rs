//! Parses constants, and the attributes that can stand before a value.

use super::lexer::Token;
use super::{Kind, Parser, Result};
use crate::symbol::Declaration;
use crate::value::wrap;
use crate::{Constant, ErrorKind, Flags, GlobalId, Opcode, Predicate, Span, Type, Value};

/// Whether a value, rather than an attribute, starts with this word.
fn starts_value(word: &[u8]) -> bool {
    match word {
        b"true"
        | b"false"
        | b"null"
        | b"none"
        | b"undef"
        | b"poison"
        | b"zeroinitializer"
        | b"c"
        | b"asm"
        | b"splat"
        | b"blockaddress"
        | b"ptrauth"
        | b"dso_local_equivalent"
        | b"no_cfi" => true,
        [b'u' | b's', b'0', b'x', ..] => true,
        _ => Opcode::from_keyword(word).is_some(),
    }
}

impl Parser<'_> {
    pub(super) fn at_attribute(&self) -> bool {
        !self.next.word().is_empty() || self.at(b'"') && self.next.token().kind == Kind::String
    }

    /// Skips one attribute: `nonnull`, `align 8`, `range(i8 0, 2)` or `"key"="value"`.
    pub(super) fn attribute(&mut self) -> Result {
        let word = self.next.word();
        self.next.advance();
        if self.at(b'(') {
            self.skip_group()?;
        } else if self.next.eat(b'=') {
            self.next.advance();
        } else if matches!(word, b"align" | b"cc") {
            self.count()?;
        }
        Ok(())
    }

    /// Skips the attributes between a type and its value, and tells whether `immarg` was one.
    pub(super) fn value_attributes(&mut self) -> Result<bool> {
        let mut immediate = false;
        while self.at_attribute() && !starts_value(self.next.word()) {
            immediate |= self.next.word() == b"immarg";
            self.attribute()?;
        }
        Ok(immediate)
    }

    /// Skips linkage, calling convention and attributes, up to a type.
    pub(super) fn attributes_before_type(&mut self) -> Result {
        while self.at_attribute() && !self.at_type() {
            self.attribute()?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        // Most words here are integer types, which end in a digit.
        while self.next.word().last().is_some_and(u8::is_ascii_lowercase)
            && let Some(flag) = Flags::from_keyword(self.next.word())
        {
            flags |= flag;
            self.next.advance();
        }
        flags
    }

    /// The symbol that a `@name` token refers to, which may be defined further down.
    pub(super) fn global(&mut self, token: Span) -> GlobalId {
        let name = Span { start: token.start + 1, ..token };
        let known = self.module.symbol(self.bytes(name));
        known.unwrap_or_else(|| self.module.add_symbol(name, Declaration::Missing))
    }

    #[inline(always)]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        if let Type::Int(bits) = ty
            && let Some(value) = self.next.eat_number(None)
        {
            return Ok(Value::Int(wrap(value.into(), bits.min(64)) as i64));
        }
        self.rarer_constant(ty)
    }

    #[inline(never)]
    fn rarer_constant(&mut self, ty: Type) -> Result<Value> {
        if let Some(name) = self.next.eat_name(b'@', Kind::Global) {
            return Ok(Value::Global(self.global(name)));
        }
        let Token { kind, span } = self.next.token();
        let constant = match (kind, self.next.word()) {
            (Kind::Integer, _) | (_, b"true" | b"false" | [b'u' | b's', b'0', b'x', ..]) => {
                self.next.advance();
                let Type::Int(bits) = ty else {
                    return Err(ErrorKind::WrongType {
                        expected: ty.describe(),
                        found: "an integer".into(),
                    }
                    .at(span));
                };
                match integer(self.bytes(span), bits) {
                    Some(value) => return Ok(self.body.function.add_integer(value, bits)),
                    None => Constant::Other,
                }
            }
            (_, b"zeroinitializer") if matches!(ty, Type::Int(_)) => {
                self.next.advance();
                return Ok(Value::Int(0));
            }
            (Kind::Float, _) => {
                self.next.advance();
                if !matches!(ty, Type::Float(_)) {
                    let found =
                        "a floating-point literal (a hexadecimal integer is spelled `u0x…`)".into();
                    return Err(ErrorKind::WrongType { expected: ty.describe(), found }.at(span));
                }
                Constant::Other
            }
            (Kind::Punct(b'<'), _) if matches!(ty, Type::Vector { .. }) => {
                self.nested(Self::vector)?
            }
            (Kind::Punct(b'<' | b'[' | b'{'), _) => self.skip_group().map(|()| Constant::Other)?,
            (_, word) if starts_value(word) => self.nested(Self::worded_constant)?,
            _ => return Err(self.unexpected("a value")),
        };
        Ok(self.body.function.add_constant(constant))
    }

    pub(super) fn typed_constant(&mut self) -> Result<(Type, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    fn lane(&mut self) -> Result<Option<i64>> {
        Ok(if let (_, Value::Int(lane)) = self.typed_constant()? { Some(lane) } else { None })
    }

    fn vector(&mut self) -> Result<Constant> {
        self.next.advance();
        let mut lanes = Vec::new();
        self.list("`>`", |parser| parser.lane().map(|lane| lanes.push(lane)))?;
        Ok(Constant::Vector(lanes.into()))
    }

    fn worded_constant(&mut self) -> Result<Constant> {
        let word = self.next.word();
        self.next.advance();
        match (word, Opcode::from_keyword(word)) {
            (b"null" | b"zeroinitializer", _) => return Ok(Constant::Zero),
            (b"undef" | b"poison", _) => return Ok(Constant::Undefined),
            (b"none", _) => {}
            (b"c", _) => _ = self.string()?,
            (b"dso_local_equivalent" | b"no_cfi", _) => {
                _ = self.expect_kind(Kind::Global, "a function")?
            }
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
                self.flags();
                if Predicate::from_keyword(self.next.word()).is_some() {
                    self.next.advance();
                }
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
        Ok(match (from, self.body.function.integer(value)) {
            (Type::Int(bits @ ..=128), Some(value)) => Constant::Cast { opcode, bits, value },
            _ => Constant::Other,
        })
    }

    fn offset_expression(&mut self) -> Result<Constant> {
        let flags = self.flags();
        let has_range = self.next.word() == b"inrange";
        if has_range {
            self.attribute()?;
        }
        let mut is_plain = !has_range && !flags.has(Flags::OTHER | Flags::EXACT | Flags::ORDERED);
        self.expect("`(`")?;
        is_plain &= self.ty()? == Type::Int(8);
        let mut operands = Vec::new();
        while self.next.eat(b',') {
            is_plain &= !self.next.eat_word("inrange");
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
