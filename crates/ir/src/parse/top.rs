//! Parses what stands outside function bodies.

use super::{Kind, Parser, Result, number};
use crate::module::{Declaration, Global};
use crate::text::{excerpt, unquote};
use crate::{Attributes, ErrorKind, FunctionId, GlobalId, Module, Span, Type, Value};

fn starts_entity(word: &[u8]) -> bool {
    matches!(
        word,
        b"define"
            | b"declare"
            | b"attributes"
            | b"target"
            | b"source_filename"
            | b"module"
            | b"uselistorder"
            | b"uselistorder_bb"
    )
}

impl Parser<'_> {
    pub(super) fn module(mut self) -> Result<Module> {
        while self.token.kind != Kind::End {
            self.entity()?;
        }
        let is_intrinsic = |global: &Global| unquote(self.bytes(global.name)).starts_with(b"llvm.");
        let missing =
            self.module.globals.iter().filter(|global| global.declaration == Declaration::Missing);
        let symbols = missing.filter(|global| !is_intrinsic(global));
        let symbols = symbols.map(|global| Span { start: global.name.start - 1, ..global.name });
        if let Some(name) =
            symbols.chain(self.named_types.values().filter_map(|named| named.undefined)).min()
        {
            return Err(ErrorKind::Undefined(excerpt(self.bytes(name))).at(name));
        }
        for (function, group) in &self.group_uses {
            let attributes = self.attribute_groups.get(group).copied().unwrap_or_default();
            self.module.functions[function.index()].attributes.merge(attributes);
        }
        Ok(self.module)
    }

    fn entity(&mut self) -> Result {
        match (self.token.kind, self.word()) {
            (Kind::Global, _) => self.variable(),
            (Kind::Local, _) => self.type_definition(),
            (Kind::Metadata, _) => self.metadata_definition(),
            (Kind::Other, _) => self.comdat_or_summary(),
            (_, b"define" | b"declare") => self.function(),
            (_, b"attributes") => self.attribute_group(),
            (_, b"uselistorder" | b"uselistorder_bb") => self.use_list_order(),
            (_, b"target" | b"source_filename" | b"module") => self.setting(),
            _ => Err(self.unexpected("a definition or declaration")),
        }
    }

    fn setting(&mut self) -> Result {
        if self.eat_word("module") {
            self.expect("`asm`")?;
            return self.string().map(drop);
        }
        self.eat_word("target");
        let key = self.word();
        if !matches!(key, b"triple" | b"datalayout" | b"source_filename") {
            return Err(self.unexpected("`triple` or `datalayout`"));
        }
        self.advance();
        self.expect("`=`")?;
        let value = self.string()?;
        match key {
            b"triple" => self.module.triple = Some(value),
            b"datalayout" => self.module.data_layout = value,
            _ => {}
        }
        Ok(())
    }

    fn comdat_or_summary(&mut self) -> Result {
        self.advance();
        self.expect("`=`")?;
        if self.eat_word("comdat") {
            return self.expect_kind(Kind::Word, "a selection kind").map(drop);
        }
        self.expect_kind(Kind::Label, "`comdat`")?;
        if self.at(b'(') { self.skip_group() } else { self.count().map(drop) }
    }

    pub(super) fn use_list_order(&mut self) -> Result {
        self.module.fixes_use_order = true;
        while !self.at(b',') || self.peek().kind != Kind::Punct(b'{') {
            match self.token.kind {
                Kind::Punct(b'(' | b'[' | b'{' | b'<') => self.skip_group()?,
                Kind::End | Kind::Invalid => return Err(self.unexpected("a list of indices")),
                _ => _ = self.advance(),
            }
        }
        self.advance();
        self.skip_group()
    }

    fn declare(&mut self, name: Span) -> Result<GlobalId> {
        let id = self.global(name);
        match std::mem::replace(
            &mut self.module.globals[id.index()].declaration,
            Declaration::Present,
        ) {
            Declaration::Missing => Ok(id),
            _ => Err(ErrorKind::Redefined(excerpt(self.bytes(name))).at(name)),
        }
    }

    /// A global variable, alias or ifunc.
    fn variable(&mut self) -> Result {
        let name = self.advance();
        let id = self.declare(name)?;
        self.expect("`=`")?;
        let mut has_initializer = true;
        let kind = loop {
            let word = self.word();
            let global = &mut self.module.globals[id.index()];
            match word {
                b"global" | b"constant" | b"alias" | b"ifunc" => break word,
                b"external" | b"extern_weak" => has_initializer = false,
                b"internal" | b"private" => global.is_internal = true,
                b"thread_local" => global.is_thread_local = true,
                b"" => return Err(self.unexpected("`global` or `constant`")),
                _ => {}
            }
            self.attribute()?;
        };
        self.module.globals[id.index()].is_constant = kind == b"constant";
        self.advance();
        let ty = self.ty()?;
        if matches!(kind, b"alias" | b"ifunc") {
            self.expect("`,`")?;
            let ty = if self.at_type() { self.ty()? } else { Type::Ptr };
            self.constant(ty)?;
        } else if has_initializer {
            self.constant(ty)?;
        }
        while self.eat(b',') {
            if self.eat_kind(Kind::Metadata).is_some() {
                self.metadata()?;
            } else if self.token.kind == Kind::Word {
                self.attribute()?;
            } else {
                return Err(self.unexpected("an attribute"));
            }
            // The string of a `section` or `partition`, or else a string attribute.
            if self.token.kind == Kind::String {
                self.attribute()?;
            }
        }
        while matches!(self.token.kind, Kind::Hash | Kind::String) {
            self.attribute()?;
        }
        Ok(())
    }

    fn metadata_definition(&mut self) -> Result {
        let name = self.advance();
        self.expect("`=`")?;
        self.eat_word("distinct");
        let mut ahead = self.lexer.map(|token| &self.text[token.span.range()]);
        let weighs_branches =
            self.bytes(self.token.span) == b"!" && ahead.nth(2) == Some(b"\"branch_weights\"");
        let node = number(&self.bytes(name)[1..]).and_then(|node| u32::try_from(node).ok());
        let Some(node) = node.filter(|_| weighs_branches) else { return self.metadata().map(drop) };
        self.advance();
        self.expect("`{`")?;
        let mut weights = Vec::new();
        self.list("`}`", |parser| {
            if parser.token.kind == Kind::Metadata {
                parser.metadata()?;
            } else if !parser.eat_word("null")
                && let (_, Value::Int(weight)) = parser.typed_constant()?
            {
                weights.push(weight as u32);
            }
            Ok(())
        })?;
        self.module.branch_weights.insert(node, weights.into());
        Ok(())
    }

    fn attribute_group(&mut self) -> Result {
        self.advance();
        let name = self.expect_kind(Kind::Hash, "a group number such as `#0`")?;
        self.expect("`=`")?;
        self.expect("`{`")?;
        let mut attributes =
            self.attribute_groups.get(self.bytes(name)).copied().unwrap_or_default();
        while matches!(self.token.kind, Kind::Word | Kind::String) {
            self.function_attribute(&mut attributes)?;
        }
        self.attribute_groups.insert(self.bytes(name), attributes);
        self.expect("`}`")
    }

    fn function_attribute(&mut self, attributes: &mut Attributes) -> Result {
        let setting = match self.bytes(self.token.span) {
            b"\"target-cpu\"" => &mut attributes.cpu,
            b"\"target-features\"" => &mut attributes.features,
            key => {
                attributes.for_size |= matches!(key, b"optsize" | b"minsize");
                attributes.for_least_size |= key == b"minsize";
                attributes.frozen |= matches!(
                    key,
                    b"optnone" | b"naked" | b"presplitcoroutine" | b"\"coroutine.presplit\""
                );
                return self.attribute();
            }
        };
        self.advance();
        if self.eat(b'=') {
            *setting = self.string()?;
        }
        Ok(())
    }

    fn function(&mut self) -> Result {
        let has_body = self.word() == b"define";
        let start = self.advance().start;
        while self.eat_kind(Kind::Metadata).is_some() {
            self.metadata()?;
        }
        let is_internal = matches!(self.word(), b"internal" | b"private");
        self.attributes_before_type()?;
        let result = self.ty()?;
        let name = self.expect_kind(Kind::Global, "a function name such as `@f`")?;
        let symbol = self.declare(name)?;
        let global = &mut self.module.globals[symbol.index()];
        (global.is_function, global.is_internal) = (true, is_internal);
        self.body.begin(symbol, result);
        self.expect("`(`")?;
        self.list("`)`", Self::parameter)?;
        let attributes = self.header_attributes(has_body)?;
        if has_body {
            let mut function = self.function_body()?;
            (function.attributes, function.span) = (attributes, self.since(start));
            self.module.functions.push(function);
        }
        Ok(())
    }

    /// What follows the parameters.
    fn header_attributes(&mut self, has_body: bool) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            match (self.token.kind, self.word()) {
                (_, b"personality" | b"prefix" | b"prologue") => {
                    self.advance();
                    self.typed_constant()?;
                }
                (Kind::Hash, _) => {
                    let group = self.advance();
                    if has_body {
                        self.group_uses.push((
                            FunctionId::new(self.module.functions.len()),
                            self.bytes(group),
                        ));
                    }
                }
                (Kind::Metadata, _) if has_body => {
                    self.advance();
                    self.metadata()?;
                }
                (Kind::Word | Kind::String, word) if !starts_entity(word) && !self.at_type() => {
                    self.function_attribute(&mut attributes)?;
                }
                _ => return Ok(attributes),
            }
        }
    }
}
