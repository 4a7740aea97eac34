//! Parses one instruction.

use super::{Kind, Parser, Result, number};
use crate::{BlockId, Constant, Flags, Inst, Opcode, Operand, Predicate, Span, Type};

fn tail_marker(word: &[u8]) -> Option<Flags> {
    match word {
        b"tail" => Some(Flags::TAIL),
        b"musttail" => Some(Flags::MUSTTAIL),
        b"notail" => Some(Flags::NONE),
        _ => None,
    }
}

impl Parser<'_> {
    /// Adds the next instruction to the function.
    pub(super) fn instruction(&mut self, block: BlockId) -> Result {
        let marker = tail_marker(self.next.word()).inspect(|_| _ = self.next.advance());
        let opcode = Opcode::from_keyword(self.next.word());
        let opcode = opcode.ok_or_else(|| self.unexpected("an instruction"))?;
        self.next.advance();
        let flags = marker.unwrap_or_default() | self.flags();
        let first = self.body.function.operands.len() as u32;
        self.body.function.insts.push(Inst { flags, ..Inst::new(opcode, Type::Void, block) });
        let ty = match opcode {
            _ if opcode.is_call() => self.call(opcode)?,
            _ if opcode.is_pad() => self.pad(opcode)?,
            _ if opcode.is_terminator() => self.terminator(opcode).map(|()| Type::Void)?,
            _ => self.computation(opcode)?,
        };
        self.trailers()?;
        let operands = first..self.body.function.operands.len() as u32;
        let inst = self.inst();
        (inst.ty, inst.operands) = (ty, operands);
        Ok(())
    }

    /// The instruction being parsed.
    pub(super) fn inst(&mut self) -> &mut Inst {
        self.body.function.insts.last_mut().expect("it was pushed before its operands were read")
    }

    /// The operands of an instruction that does not affect control flow. Returns its type.
    fn computation(&mut self, opcode: Opcode) -> Result<Type> {
        Ok(match opcode {
            opcode if opcode.is_binary() => self.pair()?,
            opcode if opcode.is_cast() => {
                self.typed()?;
                self.expect("`to`")?;
                self.ty()?
            }
            Opcode::ICmp | Opcode::FCmp => {
                self.inst().predicate = Some(
                    Predicate::from_keyword(self.next.word())
                        .ok_or_else(|| self.unexpected("a predicate"))?,
                );
                self.next.advance();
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
                while self.eat_comma_before(Self::at_type) {
                    count += 1;
                    ty = match (self.typed()?, ty) {
                        (Type::Vector { .. } | Type::Other, _) => Type::Other,
                        (base, _) if count == 1 && base.is_pointer() => base,
                        (_, Type::TypedPtr(_)) if count == 3 => self.unspelled_pointer(),
                        _ => ty,
                    };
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
            self.next.eat(b'[');
            self.operand(ty)?;
            self.expect("`,`")?;
            self.operand(Type::Label)?;
            self.expect("`]`")?;
            more = self.eat_comma_before(|parser| parser.at(b'['));
        }
        Ok(ty)
    }

    /// The indices of `extractvalue` or `insertvalue`. Returns the type that they lead to.
    fn member(&mut self, mut ty: Type) -> Result<Type> {
        while self.eat_comma_before(|parser| parser.next.token().kind == Kind::Integer) {
            let index = self.count()?;
            ty = match ty {
                Type::Aggregate(id) => {
                    self.module.compounds[id.index()].member(index).unwrap_or(Type::Other)
                }
                _ => Type::Other,
            };
        }
        Ok(ty)
    }

    /// Skips the scope and orderings of an atomic access, whose type is `ty`.
    fn ordering(&mut self, ty: Type) -> Result<Type> {
        while matches!(
            self.next.word(),
            b"syncscope"
                | b"unordered"
                | b"monotonic"
                | b"acquire"
                | b"release"
                | b"acq_rel"
                | b"seq_cst"
        ) {
            self.attribute()?;
        }
        Ok(ty)
    }

    fn call(&mut self, opcode: Opcode) -> Result<Type> {
        self.attributes_before_type()?;
        let ty = self.ty()?;
        self.operand(Type::Ptr)?;
        self.expect("`(`")?;
        self.list("`)`", |parser| parser.argument(false))?;
        self.call_attributes()?;
        if self.next.eat(b'[') {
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
            let is_attribute = match self.next.word() {
                _ if self.next.eat_number(Some(b'#')).is_some() => continue,
                b"" if self.at(b'#') => number(&self.bytes(self.next.token().span)[1..]).is_some(),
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

    pub(super) fn argument(&mut self, in_bundle: bool) -> Result {
        if self.next.eat_word("...") {
            return Ok(());
        }
        let start = self.next.start();
        if self.next.eat_word("metadata") {
            // A value wrapped in metadata is mentioned, not used.
            if self.next.token().kind == Kind::Metadata {
                self.metadata()?;
            } else {
                let ty = self.ty()?;
                match self.next.eat_name(b'%', Kind::Local) {
                    Some(name) => self.body.mention(name),
                    None => _ = self.constant(ty)?,
                }
            }
            let value = self.body.function.add_constant(Constant::Other);
            let operand = Operand {
                span: self.next.since(start),
                pinned: true,
                ..Operand::new(Type::Other, value)
            };
            self.body.function.operands.push(operand);
            return Ok(());
        }
        let ty = self.ty()?;
        let pinned = self.value_attributes()? || in_bundle;
        self.operand(ty)?;
        if let Some(operand) = self.body.function.operands.last_mut() {
            operand.pinned = pinned;
        }
        Ok(())
    }

    fn pad(&mut self, opcode: Opcode) -> Result<Type> {
        if opcode == Opcode::LandingPad {
            let ty = self.ty()?;
            self.next.eat_word("cleanup");
            while self.next.eat_word("catch") || self.next.eat_word("filter") {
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

    fn terminator(&mut self, opcode: Opcode) -> Result {
        match opcode {
            Opcode::Ret => match self.ty()? {
                Type::Void => Ok(()),
                ty => self.operand(ty),
            },
            Opcode::Br if self.next.word() == b"label" => self.label(),
            Opcode::Br => {
                self.case()?;
                self.next_label()
            }
            Opcode::Switch => {
                self.case()?;
                self.expect("`[`")?;
                while !self.next.eat(b']') {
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

    /// `i32 7, label %seven`
    fn case(&mut self) -> Result {
        self.typed()?;
        self.next_label()
    }

    fn unwind(&mut self) -> Result {
        self.expect("`unwind`")?;
        if self.next.eat_word("to") { self.expect("`caller`") } else { self.label() }
    }

    /// The alignment and metadata after an instruction. The first comma may be consumed already.
    fn trailers(&mut self) -> Result {
        while self.next.is_after(b',') || self.next.eat(b',') {
            if self.next.eat_word("align") {
                self.inst().align = self.count()?.try_into().unwrap_or(1 << 31);
            } else if self.next.word() == b"addrspace" {
                self.attribute()?;
            } else {
                let key = self.next.eat_name(b'!', Kind::Metadata);
                let key = key.ok_or_else(|| self.unexpected("`align` or metadata"))?;
                let node = self.metadata()?;
                self.attach(&self.bytes(key)[1..], node);
            }
        }
        Ok(())
    }

    /// Keeps what the instruction's metadata of this kind says, if it is of any use.
    pub(super) fn attach(&mut self, kind: &[u8], node: Span) {
        match kind {
            b"dbg" => self.inst().location = node,
            b"prof" if self.inst().opcode.is_terminator() => {
                let node = number(&self.bytes(node)[1..]).and_then(|node| node.try_into().ok());
                let block = self.inst().block;
                self.body.function.blocks[block.index()].profile = node;
            }
            _ => {}
        }
    }

    /// Consumes a comma, and tells whether a list goes on after it. If not, trailers follow.
    fn eat_comma_before(&mut self, goes_on: impl Fn(&Self) -> bool) -> bool {
        self.next.eat(b',') && goes_on(self)
    }
}
