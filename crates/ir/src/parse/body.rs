//! Parses a function's blocks, and resolves the names used in them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{Kind, Parser, Result, number};
use crate::text::{excerpt, unquote};
use crate::{Block, BlockId, ErrorKind, Function, GlobalId, InstId, Name, Span, Type, Value};

/// The function being parsed. Its buffers serve one function after another.
pub(super) struct Body<'t> {
    pub(super) function: Function,
    named: FxHashMap<Cow<'t, [u8]>, Value>,
    /// In increasing order of number.
    numbered: Vec<(u32, Value)>,
    /// The operands that are a `%name`. They are resolved at the end, when all names are known.
    pub(super) unresolved: Vec<usize>,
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
        (function.symbol, function.result) = (symbol, result);
        function.params.clear();
        function.blocks.clear();
        function.insts.clear();
        function.order.clear();
        function.operands.clear();
        function.constants.clear();
        // Clearing takes time in proportion to the capacity, which one huge function would set for all.
        self.named.shrink_to(1024);
        self.named.clear();
        self.numbered.clear();
        self.unresolved.clear();
        self.mentions.clear();
    }

    pub(super) fn mention(&mut self, name: Span) {
        self.mentions.push(name);
    }

    fn look_up(&self, name: &[u8]) -> Option<Value> {
        let Some(number) = number(name) else { return self.named.get(&*unquote(name)).copied() };
        let number = u32::try_from(number).ok()?;
        let index = match self.numbered.get(number as usize) {
            Some(&(found, _)) if found == number => number as usize,
            _ => self.numbered.binary_search_by_key(&number, |&(number, _)| number).ok()?,
        };
        Some(self.numbered[index].1)
    }
}

impl Parser<'_> {
    /// Binds a name, given without its sigil, or else the next number.
    fn define(&mut self, name: Option<Span>, value: Value) -> Result<Name> {
        let next = self.body.numbered.last().map_or(0, |&(last, _)| last + 1);
        let span = name.unwrap_or(self.token.span);
        let text = self.bytes(span);
        let redefined = || ErrorKind::Redefined(format!("%{}", excerpt(text))).at(span);
        let Some(number) = name.map_or(Some(next.into()), |_| number(text)) else {
            return self
                .body
                .named
                .insert(unquote(text), value)
                .map_or(Ok(Name::Text(span)), |_| Err(redefined()));
        };
        if !(next.into()..u32::MAX.into()).contains(&number) {
            return Err(ErrorKind::OutOfOrder(next).at(span));
        }
        self.body.numbered.push((number as u32, value));
        Ok(Name::Number(number as u32))
    }

    /// A `%name`, without its sigil.
    fn local_name(&mut self) -> Option<Span> {
        self.eat_kind(Kind::Local).map(|span| Span { start: span.start + 1, ..span })
    }

    pub(super) fn parameter(&mut self) -> Result {
        if !self.eat_word("...") {
            let ty = self.ty()?;
            self.value_attributes()?;
            let name = self.local_name();
            let name = self.define(name, Value::Param(self.body.function.params.len() as u32))?;
            self.body.function.params.push((ty, name));
        }
        Ok(())
    }

    pub(super) fn function_body(&mut self) -> Result<Function> {
        self.expect("`{`")?;
        loop {
            self.block()?;
            while self.word() == b"uselistorder" {
                self.use_list_order()?;
            }
            if self.eat(b'}') {
                self.resolve()?;
                // A copy has exactly the room that it needs.
                return Ok(self.body.function.clone());
            }
            if self.token.kind == Kind::End || self.word() == b"define" {
                return Err(self.unexpected("`}`"));
            }
        }
    }

    fn block(&mut self) -> Result {
        let id = BlockId::new(self.body.function.blocks.len());
        let mut last = self.token.span;
        let label = self.eat_kind(Kind::Label).map(|span| Span { end: span.end - 1, ..span });
        let name = self.define(label, Value::Block(id))?;
        let first = self.body.function.order.len() as u32;
        self.body.function.blocks.push(Block { name, insts: first..first, profile: None });
        loop {
            if self.eat_kind(Kind::Hash).is_some() {
                self.skip_group()?;
            } else if self.token.kind == Kind::Label || self.at(b'}') {
                let name = match name {
                    Name::Number(number) => number.to_string(),
                    _ => excerpt(self.bytes(label.unwrap_or_default())),
                };
                return Err(ErrorKind::MissingTerminator(name).at(last));
            } else if self.statement(id)? {
                self.body.function.blocks[id.index()].insts.end =
                    self.body.function.order.len() as u32;
                return Ok(());
            } else {
                last = self.body.function.insts.last().map_or(last, |inst| inst.span);
            }
        }
    }

    /// An instruction with its name, if any. Tells whether it ends the block.
    fn statement(&mut self, block: BlockId) -> Result<bool> {
        let start = self.token.span.start;
        let name = self.local_name();
        if name.is_some() {
            self.expect("`=`")?;
        }
        let id = InstId::new(self.body.function.insts.len());
        let mut inst = self.instruction(block)?;
        inst.span = self.since(start);
        match (inst.ty, name) {
            (Type::Void, None) => {}
            (Type::Void, Some(name)) => {
                return Err(ErrorKind::Misplaced("this instruction has no result to name").at(name));
            }
            _ => inst.name = self.define(name, Value::Inst(id))?,
        }
        let ends_block = inst.opcode.is_terminator();
        self.body.function.insts.push(inst);
        self.body.function.order.push(id);
        Ok(ends_block)
    }

    fn resolve(&mut self) -> Result {
        let body = &mut self.body;
        for &index in &body.unresolved {
            let operand = body.function.operands[index];
            let name = &self.text[operand.span.range()];
            body.function.operands[index].value = body.look_up(&name[1..]).ok_or_else(|| {
                let kind = if operand.ty == Type::Label {
                    ErrorKind::UndefinedLabel
                } else {
                    ErrorKind::Undefined
                };
                kind(excerpt(name)).at(operand.span)
            })?;
        }
        for mention in &body.mentions {
            if let Some(Value::Inst(inst)) = body.look_up(&self.text[mention.range()][1..]) {
                body.function.insts[inst.index()].described = true;
            }
        }
        Ok(())
    }
}
