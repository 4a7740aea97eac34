//! Parses a function's blocks, and resolves the names used in them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{Cursor, Kind, Parser, Result, number};
use crate::text::{excerpt, unquote};
use crate::{
    Block, BlockId, Error, ErrorKind, Function, GlobalId, InstId, Name, Opcode, Span, Type, Value,
};

/// The function being parsed. Its buffers serve one function after another.
pub(super) struct Body<'t> {
    pub(super) function: Function,
    named: FxHashMap<Cow<'t, [u8]>, Named>,
    /// In increasing order of number.
    numbered: Vec<(u32, Named)>,
    /// The operands whose `%name` is defined further down, if at all.
    unresolved: Vec<(usize, Local)>,
    /// The `%name`s in text that was skipped, such as debug records.
    mentions: Vec<Span>,
}

impl Body<'_> {
    pub(super) fn new() -> Self {
        Body {
            function: Function::new(GlobalId::new(0), Type::Void),
            named: FxHashMap::default(),
            numbered: Vec::new(),
            unresolved: Vec::new(),
            mentions: Vec::new(),
        }
    }

    pub(super) fn begin(&mut self, symbol: GlobalId, result: Type) {
        let function = &mut self.function;
        (function.symbol, function.result, function.edited) = (symbol, result, false);
        function.params.clear();
        function.blocks.clear();
        function.insts.clear();
        function.order.clear();
        function.operands.clear();
        function.constants.clear();
        function.strings.clear();
        // Clearing takes time in proportion to the capacity, which one huge function would set for all.
        self.named.shrink_to(1024);
        self.named.clear();
        self.numbered.clear();
        self.unresolved.clear();
        self.mentions.clear();
    }

    /// How far the lists are filled that a statement adds to.
    pub(super) fn mark(&self) -> [usize; 3] {
        [self.function.insts.len(), self.function.operands.len(), self.function.constants.len()]
    }

    /// Forgets the part of a statement that was read since the `mark`.
    pub(super) fn rewind(&mut self, [insts, operands, constants]: [usize; 3]) {
        self.function.insts.truncate(insts);
        self.function.operands.truncate(operands);
        self.function.constants.truncate(constants);
        while self.unresolved.pop_if(|&mut (operand, _)| operand >= operands).is_some() {}
    }

    pub(super) fn mention(&mut self, name: Span) {
        self.mentions.push(name);
    }
}

/// What a name can stand for. Unlike a [`Value`], it fits a register.
#[derive(Clone, Copy)]
enum Named {
    Inst(InstId),
    Param(u32),
    Block(BlockId),
}

impl From<Named> for Value {
    fn from(named: Named) -> Value {
        match named {
            Named::Inst(inst) => Value::Inst(inst),
            Named::Param(index) => Value::Param(index),
            Named::Block(block) => Value::Block(block),
        }
    }
}

/// The name of a value or block, without its sigil or colon.
#[derive(Clone, Copy)]
pub(super) struct Local {
    pub(super) span: Span,
    /// If it is all digits. One too large to be defined is `u32::MAX`.
    pub(super) number: Option<u32>,
}

impl Parser<'_> {
    fn local_at(&self, span: Span) -> Local {
        let number = number(self.bytes(span)).map(|number| number.try_into().unwrap_or(u32::MAX));
        Local { span, number }
    }

    /// A `%name`.
    #[inline(always)]
    pub(super) fn local(&mut self) -> Option<Local> {
        let start = self.next.start() + 1;
        if let Some(number) = self.next.eat_number(Some(b'%')) {
            return Some(Local { span: self.next.since(start), number: Some(number) });
        }
        self.next.eat_name(b'%', Kind::Local).map(|span| self.local_at(Span { start, ..span }))
    }

    /// The value for the next operand.
    #[inline(always)]
    pub(super) fn refer(&mut self, local: Local) -> Value {
        self.look_up(local).unwrap_or_else(|| {
            self.body.unresolved.push((self.body.function.operands.len(), local));
            Value::Int(0)
        })
    }

    #[inline(always)]
    fn look_up(&self, local: Local) -> Option<Value> {
        let Body { named, numbered, .. } = &self.body;
        let Some(number) = local.number else {
            return named.get(&*unquote(self.bytes(local.span))).map(|&named| named.into());
        };
        let index = match numbered.get(number as usize) {
            Some(&(found, _)) if found == number => number as usize,
            _ if numbered.last()?.0 < number => return None,
            _ => numbered.binary_search_by_key(&number, |&(number, _)| number).ok()?,
        };
        Some(numbered[index].1.into())
    }

    /// Binds a name, or else the next number.
    #[inline(always)]
    fn define(&mut self, name: Option<Local>, value: Named) -> Result<Name> {
        match name {
            Some(Local { span, number: None }) => self.define_text(span, value),
            _ => self.define_number(name, value).map(Name::Number),
        }
    }

    #[inline(always)]
    fn define_number(&mut self, name: Option<Local>, value: Named) -> Result<u32> {
        let next = self.body.numbered.last().map_or(0, |&(last, _)| last + 1);
        let number = name.and_then(|name| name.number).unwrap_or(next);
        if !(next..u32::MAX).contains(&number) {
            let span = name.map_or_else(|| self.next.token().span, |name| name.span);
            return Err(ErrorKind::OutOfOrder(next).at(span));
        }
        self.body.numbered.push((number, value));
        Ok(number)
    }

    fn define_text(&mut self, span: Span, value: Named) -> Result<Name> {
        let text = self.bytes(span);
        match self.body.named.insert(unquote(text), value) {
            None => Ok(Name::Text(span)),
            Some(_) => Err(ErrorKind::Redefined(format!("%{}", excerpt(text))).at(span)),
        }
    }

    pub(super) fn parameter(&mut self) -> Result {
        if !self.next.eat_word("...") {
            let ty = self.ty()?;
            self.value_attributes()?;
            let name = self.local();
            let name = self.define(name, Named::Param(self.body.function.params.len() as u32))?;
            self.body.function.params.push((ty, name));
        }
        Ok(())
    }

    pub(super) fn function_body(&mut self) -> Result {
        self.expect("`{`")?;
        loop {
            self.block()?;
            while self.next.word() == b"uselistorder" {
                self.use_list_order()?;
            }
            if self.next.eat(b'}') {
                return self.resolve();
            }
            if self.next.is_at_end() || self.next.word() == b"define" {
                return Err(self.unexpected("`}`"));
            }
        }
    }

    fn block(&mut self) -> Result {
        let id = BlockId::new(self.body.function.blocks.len());
        let start = self.next.start();
        let label = self.next.eat_label();
        let label = label.map(|span| self.local_at(Span { end: span.end - 1, ..span }));
        let name = self.define(label, Named::Block(id))?;
        let first = self.body.function.order.len() as u32;
        self.body.function.blocks.push(Block { name, insts: first..first, profile: None });
        while !self.usual_statements(id)? {
            // Only what does not start like an instruction needs a closer look.
            let kind =
                (!self.at(b'%') && self.next.word().is_empty()).then(|| self.next.token().kind);
            if kind == Some(Kind::Hash) {
                self.next.advance();
                self.skip_group()?;
            } else if matches!(kind, Some(Kind::Label | Kind::Punct(b'}'))) {
                return Err(self.missing_terminator(id, start));
            } else if self.statement(id)? {
                break;
            }
        }
        self.body.function.blocks[id.index()].insts.end = self.body.function.order.len() as u32;
        Ok(())
    }

    /// Points at the last instruction of the block that begins at `start`, or else at its first token.
    fn missing_terminator(&self, block: BlockId, start: u32) -> Error {
        let function = &self.body.function;
        let last = function.insts.last().filter(|inst| inst.block == block).map(|inst| inst.span);
        let span = last.unwrap_or_else(|| Cursor::new(self.text, start as usize).token().span);
        ErrorKind::MissingTerminator(excerpt(self.module.name(function[block].name).as_bytes()))
            .at(span)
    }

    /// An instruction with its name, if any. Tells whether it ends the block.
    fn statement(&mut self, block: BlockId) -> Result<bool> {
        let start = self.next.start();
        let name = self.local();
        if name.is_some() {
            self.expect("`=`")?;
        }
        self.instruction(block)?;
        self.end_statement(name, self.next.since(start))
    }

    /// Names the last instruction, and gives it its place. Tells whether it ends the block.
    #[inline(always)]
    pub(super) fn end_statement(&mut self, name: Option<Local>, span: Span) -> Result<bool> {
        let id = InstId::new(self.body.function.insts.len() - 1);
        // A debug intrinsic says what a debug record does, and must count for as little.
        if self.inst().opcode == Opcode::Call
            && name.is_none()
            && self
                .module
                .intrinsic(&self.body.function, id)
                .is_some_and(|name| name.starts_with(b"dbg."))
            && self.body.function.operands(id)[1..]
                .iter()
                .all(|it| it.pinned && matches!(it.value, Value::Const(_)))
        {
            let function = &mut self.body.function;
            function.operands.truncate(function[id].operands.start as usize);
            function.insts.pop();
            return Ok(false);
        }
        match (self.body.function[id].ty, name) {
            (Type::Void, None) => {}
            (Type::Void, Some(Local { span, .. })) => {
                return Err(ErrorKind::Misplaced("this instruction has no result to name").at(span));
            }
            _ => self.inst().name = self.define(name, Named::Inst(id))?,
        }
        self.body.function.order.push(id);
        self.inst().span = span;
        Ok(self.inst().opcode.is_terminator())
    }

    fn resolve(&mut self) -> Result {
        for &(index, local) in &self.body.unresolved {
            let operand = self.body.function.operands[index];
            let is_label = operand.ty == Type::Label;
            let undefined = if is_label { ErrorKind::UndefinedLabel } else { ErrorKind::Undefined };
            let error = || undefined(excerpt(self.bytes(operand.span))).at(operand.span);
            self.body.function.operands[index].value = self.look_up(local).ok_or_else(error)?;
        }
        for &mention in &self.body.mentions {
            let local = self.local_at(Span { start: mention.start + 1, ..mention });
            if let Some(Value::Inst(inst)) = self.look_up(local) {
                self.body.function.insts[inst.index()].described = true;
            }
        }
        Ok(())
    }
}
