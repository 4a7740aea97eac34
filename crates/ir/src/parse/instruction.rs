//! Parses one instruction.

use super::{Kind, Parser, Result, Scanner};
use crate::{Flags, Inst, InstId, Opcode, Predicate, Span, Type};

fn tail_marker(word: &[u8]) -> Option<Flags> {
    match word {
        b"tail" => Some(Flags::TAIL),
        b"musttail" => Some(Flags::MUSTTAIL),
        b"notail" => Some(Flags::NONE),
        _ => None,
    }
}

impl Parser<'_> {
    /// Parses an instruction into the placeholder at the end of the function's `insts`. Returns
    /// `false` if no instruction comes next.
    #[inline(always)]
    pub(super) fn instruction(&mut self) -> Result<bool> {
        // The most common opcodes each get an inlined copy of `operation`, specialized to that
        // opcode.
        macro_rules! specialize {
            ($($first:literal $opcode:ident)*) => {
                match self.next.first() {
                    $($first if self.next.eat(Opcode::$opcode.keyword()) => self.operation(Opcode::$opcode)?,)*
                    _ if self.any_operation()? => {}
                    _ => return Ok(false),
                }
            };
        }
        specialize!(b'g' GetElementPtr b'b' Br b'l' Load b'i' ICmp b's' Store b'p' Phi b'a' Add b'a' And b'z' ZExt);
        self.trailers().map(|()| true)
    }

    #[inline(never)]
    fn any_operation(&mut self) -> Result<bool> {
        let opcode = match self.next.eat_keyword(Opcode::from_keyword) {
            Some(opcode) => opcode,
            None => {
                let Some(marker) = self.next.eat_keyword(tail_marker) else { return Ok(false) };
                self.inst().flags = marker;
                self.expect("`call`").map(|()| Opcode::Call)?
            }
        };
        self.operation(opcode).map(|()| true)
    }

    /// Parses what follows the opcode, up to the trailing alignment and metadata.
    #[inline(always)]
    fn operation(&mut self, opcode: Opcode) -> Result {
        let flags = self.flags(opcode);
        let ty = match opcode {
            _ if opcode.is_call() => self.call(opcode)?,
            _ if opcode.is_pad() => self.pad(opcode)?,
            _ if opcode.is_terminator() => self.terminator(opcode).map(|()| Type::Void)?,
            _ => self.computation(opcode)?,
        };
        let inst = self.inst();
        (inst.opcode, inst.flags, inst.ty) = (opcode, inst.flags | flags, ty);
        Ok(())
    }

    /// Parses the flags between an opcode and its operands, such as `nsw` or `inbounds`.
    #[inline(always)]
    pub(super) fn flags(&mut self, opcode: Opcode) -> Flags {
        let mut flags = Flags::NONE;
        if opcode == Opcode::GetElementPtr && self.next.eat("inbounds") {
            flags =
                if self.next.eat("nuw") { Flags::INBOUNDS | Flags::NUW } else { Flags::INBOUNDS };
        }
        // Most words here are types, labels or predicates. Their first bytes rule them out without
        // a keyword lookup.
        while match self.next.rest() {
            [b'p' | b'l' | ..b'a', ..] | [b'i', ..=b'9', ..] => false,
            rest => opcode != Opcode::ICmp || rest.starts_with(b"sa"),
        } && let Some(flag) = self.next.eat_keyword(Flags::from_keyword)
        {
            flags |= flag;
        }
        flags
    }

    /// The instruction being parsed.
    #[inline(always)]
    pub(super) fn inst(&mut self) -> &mut Inst {
        self.function.insts.last_mut().expect("it was pushed before its operands were read")
    }

    /// Parses the operands of an instruction that does not affect control flow. Returns its result
    /// type.
    #[inline(always)]
    fn computation(&mut self, opcode: Opcode) -> Result<Type> {
        Ok(match opcode {
            opcode if opcode.is_binary() => self.pair()?,
            opcode if opcode.is_cast() => {
                self.typed()?;
                self.expect("`to`")?;
                self.ty()?
            }
            Opcode::ICmp | Opcode::FCmp => {
                let predicate = self.next.eat_keyword(Predicate::from_keyword);
                self.inst().predicate =
                    Some(predicate.ok_or_else(|| self.unexpected("a predicate"))?);
                match self.pair()? {
                    Type::Vector { lanes, .. } => Type::BOOL.times(lanes.into()),
                    Type::Other => Type::Other,
                    _ => Type::BOOL,
                }
            }
            Opcode::Phi => self.phi()?,
            Opcode::Select => self.several::<3>()?[1],
            Opcode::Load => {
                let ty = self.ty()?;
                self.next_typed()?;
                self.ordering(ty)?
            }
            Opcode::Store => self.several::<2>().and_then(|_| self.ordering(Type::Void))?,
            Opcode::Fence => self.ordering(Type::Void)?,
            Opcode::CmpXchg => self.several::<3>().and_then(|_| self.ordering(Type::Other))?,
            Opcode::AtomicRmw => {
                self.expect_kind(Kind::Word, "an operation")?;
                self.several::<2>().and_then(|[_, ty]| self.ordering(ty))?
            }
            Opcode::Alloca | Opcode::GetElementPtr => {
                self.inst().element = self.ty()?;
                let (mut ty, mut count) = (Type::Ptr, 0);
                while self.eat_comma_in_list() {
                    count += 1;
                    let start = self.next;
                    ty = match (self.typed()?, ty) {
                        (Type::Vector { .. } | Type::Other, _) => Type::Other,
                        (base, _) if count == 1 && base.is_pointer() => base,
                        _ if count == 1 && opcode == Opcode::GetElementPtr => {
                            self.next = start;
                            return Err(self.unexpected("a pointer to index"));
                        }
                        (_, Type::TypedPtr(_)) if count == 3 => self.typed_pointer(Span::default()),
                        _ => ty,
                    };
                }
                if count == 0 && opcode == Opcode::GetElementPtr {
                    return Err(self.unexpected("a pointer to index"));
                }
                ty
            }
            Opcode::ExtractElement => match self.several::<2>()? {
                [Type::Vector { lane, .. }, _] => lane.into(),
                _ => Type::Other,
            },
            Opcode::InsertElement => self.several::<3>()?[0],
            Opcode::ShuffleVector => match self.several::<3>()? {
                [Type::Vector { lane, .. }, _, Type::Vector { lanes, .. }] => {
                    Type::Vector { lanes, lane }
                }
                _ => Type::Other,
            },
            Opcode::ExtractValue => self.typed().and_then(|ty| self.member(ty))?,
            Opcode::InsertValue => {
                let [ty, _] = self.several()?;
                self.member(ty)?;
                ty
            }
            Opcode::VaArg => {
                self.typed()?;
                self.expect("`,`")?;
                self.ty()?
            }
            _ => self.typed()?,
        })
    }

    fn phi(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        let mut more = self.at(b'[');
        while more {
            self.expect("`[`")?;
            self.operand(ty)?;
            self.expect("`,`")?;
            self.operand(Type::Label)?;
            self.expect("`]`")?;
            more = self.eat_comma_in_list();
        }
        Ok(ty)
    }

    /// Parses the indices of `extractvalue` or `insertvalue`. Returns the type of the member that
    /// they select.
    fn member(&mut self, mut ty: Type) -> Result<Type> {
        while self.eat_comma_in_list() {
            let index = self.count()?;
            ty = self.module.member_type(ty, index).unwrap_or(Type::Other);
        }
        Ok(ty)
    }

    /// Skips the scope and orderings of an atomic access, and returns `ty`, its result type,
    /// unchanged.
    #[inline(always)]
    fn ordering(&mut self, ty: Type) -> Result<Type> {
        while let word @ [_, ..] = self.next.word()
            && (matches!(word, b"syncscope" | b"unordered" | b"monotonic" | b"seq_cst")
                || matches!(word, b"acquire" | b"release" | b"acq_rel"))
        {
            self.attribute()?;
        }
        Ok(ty)
    }

    fn call(&mut self, opcode: Opcode) -> Result<Type> {
        self.function.calls.push(InstId::new(self.function.insts.len() - 1));
        self.attributes_before_type()?;
        let ty = self.ty()?;
        self.operand(Type::Ptr)?;
        self.expect("`(`")?;
        self.list("`)`", |parser| parser.argument(false))?;
        self.call_attributes()?;
        if self.next.eat("[") {
            self.list("`]`", |parser| {
                parser.string()?;
                parser.expect("`(`")?;
                parser.list("`)`", |parser| parser.argument(true))
            })?;
        }
        if opcode != Opcode::Call {
            self.expect("`to`")?;
            self.label()?;
        }
        match opcode {
            Opcode::Invoke => self.unwind()?,
            Opcode::CallBr => self.labels()?,
            _ => {}
        }
        Ok(ty)
    }

    /// Skips the attributes after a call's arguments, up to whatever starts the next statement.
    fn call_attributes(&mut self) -> Result {
        loop {
            while self.group_number().is_some() {}
            let is_attribute = match self.next.word() {
                b"" => self.at_attribute(),
                word => {
                    word != b"to"
                        && tail_marker(word).is_none()
                        && Opcode::from_keyword(word).is_none()
                        && !self.at_type()
                }
            };
            if !is_attribute {
                return Ok(());
            }
            self.attribute()?;
        }
    }

    fn pad(&mut self, opcode: Opcode) -> Result<Type> {
        if opcode == Opcode::LandingPad {
            let ty = self.ty()?;
            self.next.eat("cleanup");
            while self.next.eat("catch") || self.next.eat("filter") {
                self.typed()?;
            }
            return Ok(ty);
        }
        self.expect("`within`")?;
        self.operand(Type::Other)?;
        if opcode == Opcode::CatchSwitch {
            self.labels()?;
            self.unwind()?;
        } else {
            self.expect("`[`")?;
            self.list("`]`", |parser| parser.argument(true))?;
        }
        Ok(Type::Other)
    }

    #[inline(always)]
    fn terminator(&mut self, opcode: Opcode) -> Result {
        match opcode {
            Opcode::Ret => match self.ty()? {
                Type::Void => Ok(()),
                ty => self.operand(ty),
            },
            Opcode::Br if self.next.eat("label") => self.operand(Type::Label),
            Opcode::Br => {
                self.case()?;
                self.next_label()
            }
            Opcode::Switch => {
                self.case()?;
                self.expect("`[`")?;
                while !self.next.eat("]") {
                    self.case()?;
                }
                Ok(())
            }
            Opcode::IndirectBr => {
                self.typed()?;
                self.expect("`,`")?;
                self.labels()
            }
            Opcode::CatchRet | Opcode::CleanupRet => {
                self.expect("`from`")?;
                self.operand(Type::Other)?;
                if opcode == Opcode::CleanupRet {
                    self.unwind()
                } else {
                    self.expect("`to`").and_then(|()| self.label())
                }
            }
            Opcode::Resume => self.typed().map(drop),
            _ => Ok(()),
        }
    }

    /// Parses `i32 7, label %seven`.
    fn case(&mut self) -> Result {
        self.typed()?;
        self.next_label()
    }

    fn unwind(&mut self) -> Result {
        self.expect("`unwind`")?;
        if self.next.eat("to") { self.expect("`caller`") } else { self.label() }
    }

    /// Parses the alignment and metadata attachments after an instruction.
    #[inline(always)]
    fn trailers(&mut self) -> Result {
        while self.next.eat(",") {
            if self.next.eat("align") {
                self.inst().align = self.count()?.try_into().unwrap_or(1 << 31);
            } else if self.next.eat("!dbg") {
                self.inst().location = self.metadata()?;
            } else if self.next.eat("!tbaa") {
                self.metadata()?;
            } else {
                self.rarer_trailer()?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn rarer_trailer(&mut self) -> Result {
        if self.next.eat("addrspace") {
            return self.skip_group();
        }
        let kind = self.expect_name(b'!', "`align` or metadata")?;
        let node = self.metadata()?;
        if self.bytes(kind) == b"!prof" && self.inst().opcode.is_terminator() {
            let node = self.profile(node);
            self.function.blocks.last_mut().expect("it holds the instruction").profile = node;
        }
        Ok(())
    }

    /// Consumes a comma, unless `align`, `addrspace` or metadata follows it.
    #[inline(always)]
    fn eat_comma_in_list(&mut self) -> bool {
        if matches!(self.next.rest(), [b',', b' ', b'a' | b'!', ..]) {
            return false;
        }
        let (start, is_comma) = (self.next.since(0).end, self.next.eat(","));
        if is_comma && matches!(self.next.first(), b'a' | b'!') {
            self.next = Scanner::new(self.text, start);
            return false;
        }
        is_comma
    }
}
