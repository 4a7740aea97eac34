//! Parses types.

use super::{Parser, Result, number};
use crate::types::Compound;
use crate::{ErrorKind, MAX_INT_BITS, Span, Type};

/// The type that one word names, other than an integer.
fn simple_type(word: &[u8]) -> Option<Type> {
    Some(match word {
        b"ptr" => Type::Ptr,
        b"void" => Type::Void,
        b"label" => Type::Label,
        b"half" | b"bfloat" => Type::Float(16),
        b"float" => Type::Float(32),
        b"double" => Type::Float(64),
        b"x86_fp80" => Type::Float(80),
        b"fp128" | b"ppc_fp128" => Type::Float(128),
        b"metadata" | b"token" | b"x86_mmx" | b"x86_amx" | b"target" => Type::Other,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn at_type(&self) -> bool {
        match self.next.word() {
            b"" => matches!(self.next.first(), b'%' | b'[' | b'{' | b'<'),
            [b'i' | b'b', b'0'..=b'9', ..] => true,
            word => simple_type(word).is_some(),
        }
    }

    /// Parses a type. For a function type it returns the result type, which is all that a call
    /// needs.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.next.start();
        let ty = if self.next.eat("ptr") {
            Type::Ptr
        } else if self.next.eat("i32") {
            Type::I32
        } else if self.next.eat("i64") {
            Type::I64
        } else if self.next.eat("i8") {
            Type::Int(8)
        } else if self.next.eat("i1") {
            Type::BOOL
        } else {
            self.rarer_type()?
        };
        let has_suffix = matches!(self.next.first(), b'*' | b'(' | b'a');
        Ok(if has_suffix { self.type_suffixes(ty, start)? } else { ty })
    }

    #[inline(never)]
    fn rarer_type(&mut self) -> Result<Type> {
        match self.next.word() {
            b"" => self.nested(Self::compound_type),
            [kind @ (b'i' | b'b'), digits @ ..]
                if digits.first().is_some_and(u8::is_ascii_digit) =>
            {
                let bits = number(digits).filter(|bits| (1..=MAX_INT_BITS.into()).contains(bits));
                let span = self.next.advance();
                let bits = bits.ok_or_else(|| self.fail(ErrorKind::IntWidth, span))? as u32;
                Ok(if *kind == b'i' { Type::Int(bits) } else { Type::Other })
            }
            word => {
                let ty = simple_type(word).ok_or_else(|| self.unexpected("a type"))?;
                self.next.step(word.len());
                if word == b"target" {
                    self.skip_group()?;
                }
                Ok(ty)
            }
        }
    }

    #[inline(never)]
    fn type_suffixes(&mut self, mut ty: Type, start: u32) -> Result<Type> {
        loop {
            if self.at(b'(') {
                self.skip_group()?;
            } else if self.next.eat("addrspace") {
                self.skip_group()?;
                self.next.eat("*");
                ty = Type::ForeignPtr;
            } else if self.next.eat("*") {
                ty = self.typed_pointer(self.next.since(start));
            } else {
                return Ok(ty);
            }
        }
    }

    fn compound_type(&mut self) -> Result<Type> {
        let start = self.next.start();
        if let Some(name) = self.next.eat_name(b'%') {
            return Ok(self.named_type(name));
        }
        let is_angled = self.next.eat("<");
        let compound = if self.next.eat("{") {
            let mut fields = Vec::new();
            self.list("`}`", |parser| parser.ty().map(|field| fields.push(field)))?;
            if is_angled {
                self.expect("`>`")?;
            }
            Compound::Struct { fields: fields.into(), packed: is_angled }
        } else if is_angled {
            let is_scalable = self.next.eat("vscale") && self.next.eat("x");
            let (lanes, lane) = self.count_and_element("`>`")?;
            return Ok(if is_scalable { Type::Other } else { lane.times(lanes) });
        } else if self.next.eat("[") {
            let (length, element) = self.count_and_element("`]`")?;
            Compound::Array { length, element }
        } else {
            return Err(self.unexpected("a type"));
        };
        Ok(Type::Aggregate(self.module.intern_type(self.next.since(start), compound)))
    }

    /// Parses the `4 x i32` of an array or vector type, and the closing bracket.
    fn count_and_element(&mut self, close: &'static str) -> Result<(u64, Type)> {
        let count = self.count()?;
        self.expect("`x`")?;
        let element = self.ty()?;
        self.expect(close)?;
        Ok((count, element))
    }

    /// Interns a typed pointer type. `spelling` is empty if the text only implies the type, as it
    /// does for the result of a `getelementptr`.
    pub(super) fn typed_pointer(&mut self, spelling: Span) -> Type {
        Type::TypedPtr(self.module.intern_type(spelling, Compound::Pointer))
    }

    /// The type that a `%name` refers to, which may be defined further down.
    fn named_type(&mut self, token: Span) -> Type {
        let name = token.after_sigil();
        self.state.named_types.get(&self.module.text, self.bytes(name)).unwrap_or_else(|| {
            let id = self.module.intern_type(token, Compound::Opaque);
            self.state.undefined_types.insert(id, token);
            self.state.named_types.insert(&self.module.text, name, Type::Aggregate(id));
            Type::Aggregate(id)
        })
    }

    /// Parses `%name = type ...`.
    pub(super) fn type_definition(&mut self) -> Result {
        let name = self.expect_name(b'%', "a name")?;
        self.expect("`=`")?;
        self.expect("`type`")?;
        let id = match self.named_type(name) {
            Type::Aggregate(id) if self.state.undefined_types.remove(&id).is_some() => id,
            _ => return Err(self.fault(ErrorKind::Redefined, name)),
        };
        if !self.next.eat("opaque") {
            match self.ty()? {
                Type::Aggregate(body) => {
                    self.module.compounds[id.index()] = self.module.compounds[body.index()].clone()
                }
                alias => {
                    _ = self.state.named_types.insert(&self.module.text, name.after_sigil(), alias)
                }
            }
        }
        Ok(())
    }
}
