//! Parses functions. The first pass reads a header and skips the body. The second pass comes back
//! for the body, once the rest of the module is known.

use super::locals::Named;
use super::top::starts_entity;
use super::{Failed, Kind, Parser, Result, Scanner};
use crate::symbol::{Declaration, Source};
use crate::text::excerpt;
use crate::{
    Attributes, Block, BlockId, ErrorKind, Function, GlobalId, Inst, InstId, Opcode, Signature,
    Span, Type, Value,
};

/// The keywords that come after the attribute list in a function header.
const AFTER_ATTRIBUTES: [&[u8]; 8] =
    [b"section", b"partition", b"comdat", b"align", b"gc", b"prefix", b"prologue", b"personality"];

/// A function definition whose body the first pass has skipped.
pub(super) struct Definition {
    /// From its `define` to its closing brace.
    span: Span,
    /// The position of the parenthesis that opens the parameter list.
    parameters: u32,
    symbol: GlobalId,
    result: Type,
}

impl Parser<'_> {
    /// Reads a declaration, or reads a definition's header and queues its body for the second pass.
    pub(super) fn function(&mut self) -> Result {
        let has_body = self.next.word() == b"define";
        let start = self.next.advance().start;
        while self.next.eat_name(b'!').is_some() {
            self.metadata()?;
        }
        self.attributes_before_type()?;
        let result = self.ty()?;
        let name = self.expect_name(b'@', "a function name such as `@f`")?;
        let source = Source::Parsed(Span { start, end: name.start });
        let symbol =
            self.declare(name, Declaration::Function(Signature::new(&[], Type::Other), source))?;
        if !has_body {
            self.parameters(symbol, result)?;
            return self.header_attributes(false).map(drop);
        }
        let parameters = self.next.start();
        if self.skip_group().is_err() {
            // Parsing the parameters gives a better error message than skipping them did.
            self.next = Scanner::new(self.text, parameters);
            self.parameters(symbol, result)?;
        }
        self.header_attributes(true)?;
        self.expect("`{`")?;
        self.skip_body();
        let span = Span { start, end: self.next.start() };
        self.state.definitions.push_back(Definition { span, parameters, symbol, result });
        Ok(())
    }

    /// Fails if the memory that `function` will need cannot be reserved. Otherwise a failed
    /// allocation would later abort the process.
    fn ensure_memory(&self, function: Span) -> Result {
        /// The bytes of memory that parsing, analysing and editing take for each byte of text.
        const MEMORY_PER_TEXT_BYTE: usize = 18;
        /// Up to this many bytes are assumed to be available without a trial allocation.
        const ASSUMED_AVAILABLE: usize = 16 << 20;
        let needed = function.range().len().saturating_mul(MEMORY_PER_TEXT_BYTE);
        let reserve = || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(needed);
        if needed > ASSUMED_AVAILABLE && reserve().is_err() {
            return Err(self.fail(ErrorKind::OutOfMemory(needed / 1_000_000), function));
        }
        Ok(())
    }

    /// Skips past the brace that closes a body, or else to the end of the text.
    fn skip_body(&mut self) {
        let (start, mut depth) = (self.next.start(), 1);
        while depth > 0 && !self.next.rest().is_empty() {
            self.next.skip_to(b'{', b'}');
            depth += i32::from(self.next.eat("{")) - i32::from(self.next.eat("}"));
            // Two closing braces in a row may mean that the body ends in a `uselistorder`
            // directive. The first pass must notice one, since it may order uses in other
            // functions.
            if depth == 1 && self.at(b'}') {
                let mut words = Scanner::words(self.bytes(self.next.since(start)));
                self.module.fixes_use_order |= words.any(|word| word == b"uselistorder");
            }
        }
    }

    /// The second pass: parses the next function whose body was skipped. After the last one, checks
    /// the module for undefined names and returns `None`.
    pub(crate) fn next_function(&mut self) -> Result<Option<Function>> {
        let Some(Definition { span, parameters, symbol, result }) =
            self.state.definitions.pop_front()
        else {
            return self.check_definitions().map(|()| None);
        };
        self.ensure_memory(span)?;
        self.next = Scanner::new(self.text, parameters);
        self.parameters(symbol, result)?;
        self.function.attributes = self.header_attributes(true)?;
        let start = self.next.start() + 1;
        self.expect("`{`")?;
        self.block()?;
        while !self.at(b'}') && !self.next.rest().is_empty() && !starts_entity(self.next.word()) {
            self.block()?;
        }
        while self.next.word() == b"uselistorder" {
            let directive = self.use_list_order()?;
            self.function.use_orders.push(directive);
        }
        self.function.body = Span { start, end: self.next.start() };
        self.expect("`}`")?;
        self.resolve()?;
        self.function.order.extend((0..self.function.insts.len()).map(InstId::new));
        self.function.span = self.next.since(span.start);
        Ok(Some(std::mem::replace(&mut self.function, Function::empty())))
    }

    /// Starts a new function, and reads its parameters.
    fn parameters(&mut self, symbol: GlobalId, result: Type) -> Result {
        self.function.reset(symbol, result);
        self.state.locals.clear();
        self.expect("`(`")?;
        let mut is_variadic = false;
        self.list("`)`", |parser| {
            is_variadic = parser.next.eat("...");
            if !is_variadic {
                let ty = parser.ty()?;
                parser.value_attributes()?;
                let (name, index) = (parser.local(), parser.function.params.len() as u32);
                let name = parser.define(name, Named::Param(index))?;
                parser.function.params.push((ty, name));
            }
            Ok(())
        })?;
        if let Declaration::Function(signature, _) =
            &mut self.module.globals[symbol.index()].declaration
        {
            *signature =
                Signature { params: self.function.params().collect(), result, is_variadic };
        }
        Ok(())
    }

    /// Parses the rest of a header after the parameters. As in LLVM, an attribute group overrides
    /// attributes that are written inline.
    fn header_attributes(&mut self, has_body: bool) -> Result<Attributes> {
        let (mut spelled, mut grouped) = (Attributes::default(), Attributes::default());
        let mut is_attribute = true;
        loop {
            if is_attribute {
                self.function.attributes_end = self.next.since(0).end;
            }
            is_attribute &= !self.at(b'!') && !AFTER_ATTRIBUTES.contains(&self.next.word());
            if let Some(group) = self.group_number() {
                grouped.merge(self.state.attribute_groups.get(&group).copied().unwrap_or_default());
                is_attribute = true;
            } else if has_body && self.next.eat_name(b'!').is_some() {
                self.metadata()?;
            } else if matches!(self.next.word(), b"personality" | b"prefix" | b"prologue") {
                self.next.advance();
                self.typed_constant()?;
            } else if self.at_attribute() && !starts_entity(self.next.word()) && !self.at_type() {
                self.function_attribute(&mut spelled)?;
            } else {
                spelled.merge(grouped);
                return Ok(spelled);
            }
        }
    }

    fn block(&mut self) -> Result {
        let (id, start) = (BlockId::new(self.function.blocks.len()), self.next.start());
        let label = self.block_label();
        let name = self.define(label, Named::Block(id))?;
        let first = self.function.insts.len() as u32;
        self.function.blocks.push(Block { name, insts: first..first, profile: None });
        while !self.statement(id, start)? {}
        self.function.blocks[id.index()].insts.end = self.function.insts.len() as u32;
        Ok(())
    }

    /// The error for a missing instruction in the block that begins at `start`: a missing
    /// terminator if the block ends here, and otherwise a syntax error.
    #[cold]
    fn no_instruction(&self, block: BlockId, start: u32) -> Failed {
        if !self.at(b'}') && self.next.kind() != Kind::Label {
            return self.unexpected("an instruction");
        }
        let last = self.function.insts.last().filter(|inst| inst.block == block);
        let span = last.map(|inst| inst.span).or(Scanner::new(self.text, start).next());
        let name = excerpt(self.module.name(self.function[block].name).as_bytes());
        self.fail(ErrorKind::MissingTerminator(name), span.unwrap_or_default())
    }

    /// Parses a debug record, or an instruction with its result name. Returns whether it was a
    /// terminator.
    #[inline(always)]
    fn statement(&mut self, block: BlockId, block_start: u32) -> Result<bool> {
        let (id, start) = (InstId::new(self.function.insts.len()), self.next.start());
        let name = self.local();
        if name.is_some() {
            self.expect("`=`")?;
        } else if self.next.eat_name(b'#').is_some() {
            return self.skip_group().map(|()| false);
        }
        let first = self.function.operands.len() as u32;
        self.function.insts.push(const { Inst::new(Opcode::Br, Type::Void, BlockId::ENTRY) });
        if !self.instruction()? {
            self.function.insts.pop();
            return Err(self.no_instruction(block, block_start));
        }
        let (operands, span) = (first..self.function.operands.len() as u32, self.next.since(start));
        let inst = self.inst();
        (inst.block, inst.operands, inst.span) = (block, operands, span);
        let opcode = inst.opcode;
        match (inst.ty, name) {
            (Type::Void, Some(name)) => {
                let fault = ErrorKind::Misplaced("this instruction has no result to name");
                return Err(self.fail(fault, name.span));
            }
            (Type::Void, None) if opcode == Opcode::Call && self.is_debug_intrinsic(id) => {
                self.function.operands.truncate(first as usize);
                self.function.insts.pop();
                self.function.calls.pop();
            }
            (Type::Void, None) => {}
            _ => self.inst().name = self.define(name, Named::Inst(id))?,
        }
        Ok(opcode.is_terminator())
    }

    /// Whether `call` calls an `llvm.dbg.*` intrinsic. Such a call is the older form of a debug
    /// record, so like a record it must not count as an instruction.
    fn is_debug_intrinsic(&self, call: InstId) -> bool {
        let mut arguments = self.function.operands(call).iter().skip(1);
        arguments.all(|argument| argument.pinned && matches!(argument.value, Value::Const(_)))
            && self.module.intrinsic(&self.function, call).is_some_and(|it| it.starts_with(b"dbg."))
    }
}
