//! Parses types.

use super::{Kind, Parser, Result, number};
use crate::text::excerpt;
use crate::types::Compound;
use crate::{ErrorKind, MAX_INT_BITS, Span, Type, TypeId};

pub(super) struct NamedType {
    ty: Type,
    /// Where it was first used, until its definition is seen.
    pub(super) undefined: Option<Span>,
}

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
            [b'i', b'0'..=b'9', ..] => true,
            word => simple_type(word).is_some(),
        }
    }

    /// A type. A function type stands for its result, which is all that a call needs of it.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.next.start();
        let ty = match self.next.word() {
            b"ptr" => Type::Ptr,
            b"i8" => Type::Int(8),
            b"i32" => Type::I32,
            b"i64" => Type::I64,
            _ => return self.rarer_type().and_then(|ty| self.type_suffixes(ty, start)),
        };
        self.next.advance();
        if matches!(self.next.first(), b'*' | b'(' | b'a') {
            self.type_suffixes(ty, start)
        } else {
            Ok(ty)
        }
    }

    fn rarer_type(&mut self) -> Result<Type> {
        match self.next.word() {
            [b'i', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                let bits = number(digits).filter(|bits| (1..=MAX_INT_BITS.into()).contains(bits));
                let span = self.next.advance();
                Ok(Type::Int(bits.ok_or_else(|| ErrorKind::IntWidth.at(span))? as u32))
            }
            b"" => self.nested(Self::compound_type),
            word => {
                let ty = simple_type(word).ok_or_else(|| self.unexpected("a type"))?;
                self.next.advance();
                if word == b"target" {
                    self.skip_group()?;
                }
                Ok(ty)
            }
        }
    }

    fn type_suffixes(&mut self, mut ty: Type, start: u32) -> Result<Type> {
        loop {
            if self.at(b'(') {
                self.skip_group()?;
            } else if self.next.eat_word("addrspace") {
                self.skip_group()?;
                self.next.eat(b'*');
                ty = Type::ForeignPtr;
            } else if self.next.eat(b'*') {
                ty = Type::TypedPtr(
                    self.add_compound(Compound::Pointer { spelling: self.next.since(start) }),
                );
            } else {
                return Ok(ty);
            }
        }
    }

    fn compound_type(&mut self) -> Result<Type> {
        if let Some(name) = self.next.eat_name(b'%', Kind::Local) {
            return Ok(self.named_type(name).ty);
        }
        if self.at(b'<') && self.peek() != Some(Kind::Punct(b'{')) {
            self.next.advance();
            let scalable = self.next.eat_word("vscale") && self.next.eat_word("x");
            let (lanes, lane) = self.repeated("`>`")?;
            return Ok(if scalable { Type::Other } else { lane.times(lanes) });
        }
        let compound = self.aggregate()?;
        Ok(Type::Aggregate(self.add_compound(compound)))
    }

    fn aggregate(&mut self) -> Result<Compound> {
        if self.next.eat(b'[') {
            let (length, element) = self.repeated("`]`")?;
            return Ok(Compound::Array { length, element });
        }
        let packed = self.next.eat(b'<');
        self.expect_kind(Kind::Punct(b'{'), "a type")?;
        let mut fields = Vec::new();
        self.list("`}`", |parser| parser.ty().map(|field| fields.push(field)))?;
        if packed {
            self.expect("`>`")?;
        }
        Ok(Compound::Struct { fields: fields.into(), packed })
    }

    /// The `4 x i32` of an array or vector.
    fn repeated(&mut self, close: &'static str) -> Result<(u64, Type)> {
        let count = self.count()?;
        self.expect("`x`")?;
        let element = self.ty()?;
        self.expect(close)?;
        Ok((count, element))
    }

    /// A typed pointer that the text implies.
    pub(super) fn unspelled_pointer(&mut self) -> Type {
        Type::TypedPtr(self.add_compound(Compound::Pointer { spelling: Span::default() }))
    }

    fn add_compound(&mut self, compound: Compound) -> TypeId {
        self.module.compounds.push(compound);
        TypeId::new(self.module.compounds.len() - 1)
    }

    fn named_type(&mut self, name: Span) -> &mut NamedType {
        self.named_types.entry(self.key(name)).or_insert_with(|| {
            self.module.compounds.push(Compound::Opaque);
            let id = TypeId::new(self.module.compounds.len() - 1);
            NamedType { ty: Type::Aggregate(id), undefined: Some(name) }
        })
    }

    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Result {
        let name = self.next.advance();
        self.expect("`=`")?;
        self.expect("`type`")?;
        let named = self.named_type(name);
        let (Type::Aggregate(id), Some(_)) = (named.ty, named.undefined.take()) else {
            return Err(ErrorKind::Redefined(excerpt(self.bytes(name))).at(name));
        };
        if !self.next.eat_word("opaque") {
            match self.ty()? {
                Type::Aggregate(body) => {
                    self.module.compounds[id.index()] = self.module.compounds[body.index()].clone()
                }
                alias => self.named_type(name).ty = alias,
            }
        }
        Ok(())
    }
}
