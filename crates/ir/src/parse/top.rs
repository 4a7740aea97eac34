//! Parses a module: its settings, globals and metadata, and then each function in turn.

use super::{Kind, Parser, Result};
use crate::layout::LayoutRange;
use crate::symbol::{Declaration, Global};
use crate::text::{excerpt, unquote};
use crate::{ErrorKind, FunctionId, GlobalId, Module, Span, Type};

impl Parser<'_> {
    pub(super) fn module(
        mut self,
        keep: &mut dyn FnMut(&mut Module, FunctionId) -> bool,
    ) -> Result<Module> {
        let mut outline = Ok(());
        while outline.is_ok() && !self.next.is_at_end() {
            outline = self.entity();
        }
        for definition in std::mem::take(&mut self.definitions) {
            self.definition(definition)?;
            // An error in a body comes before a later one outside, and may be its cause.
            if outline.is_ok() {
                self.hand_over(keep)?;
            }
        }
        outline?;
        self.module.lay_out();
        self.check_definitions()?;
        Ok(self.module)
    }

    /// Every symbol and named type that is used must be defined.
    fn check_definitions(&self) -> Result {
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
        Ok(())
    }

    fn entity(&mut self) -> Result {
        match (self.next.token().kind, self.next.word()) {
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
        if self.next.eat_word("module") {
            self.expect("`asm`")?;
            return self.string().map(drop);
        }
        self.next.eat_word("target");
        let key = self.next.word();
        if !matches!(key, b"triple" | b"datalayout" | b"source_filename") {
            return Err(self.unexpected("`triple` or `datalayout`"));
        }
        self.next.advance();
        self.expect("`=`")?;
        let value = self.string()?;
        match key {
            b"triple" => self.module.triple = Some(value),
            b"datalayout" => {
                self.module.layouts = LayoutRange::of(&String::from_utf8_lossy(self.bytes(value)))
            }
            _ => {}
        }
        Ok(())
    }

    fn comdat_or_summary(&mut self) -> Result {
        self.next.advance();
        self.expect("`=`")?;
        if self.next.eat_word("comdat") {
            return self.expect_kind(Kind::Word, "a selection kind").map(drop);
        }
        self.expect_kind(Kind::Label, "`comdat`")?;
        if self.at(b'(') { self.skip_group() } else { self.count().map(drop) }
    }

    pub(super) fn use_list_order(&mut self) -> Result {
        self.module.fixes_use_order = true;
        while !self.at(b',') || self.peek() != Some(Kind::Punct(b'{')) {
            match self.next.token().kind {
                Kind::Punct(b'(' | b'[' | b'{' | b'<') => self.skip_group()?,
                Kind::End | Kind::Invalid => return Err(self.unexpected("a list of indices")),
                _ => _ = self.next.advance(),
            }
        }
        self.next.advance();
        self.skip_group()
    }

    pub(super) fn declare(&mut self, name: Span) -> Result<GlobalId> {
        let id = self.global(name);
        match std::mem::replace(
            &mut self.module.globals[id.index()].declaration,
            Declaration::Function,
        ) {
            Declaration::Missing => Ok(id),
            _ => Err(ErrorKind::Redefined(excerpt(self.bytes(name))).at(name)),
        }
    }

    /// A global variable, alias or ifunc.
    fn variable(&mut self) -> Result {
        let name = self.next.advance();
        let id = self.declare(name)?;
        self.expect("`=`")?;
        let mut has_initializer = true;
        let kind = loop {
            let word = self.next.word();
            match word {
                b"global" | b"constant" | b"alias" | b"ifunc" => break word,
                b"external" | b"extern_weak" => has_initializer = false,
                b"thread_local" => self.module.globals[id.index()].is_thread_local = true,
                b"" => return Err(self.unexpected("`global` or `constant`")),
                _ => {}
            }
            self.attribute()?;
        };
        self.next.advance();
        let ty = self.ty()?;
        if matches!(kind, b"alias" | b"ifunc") {
            self.expect("`,`")?;
            let ty = if self.at_type() { self.ty()? } else { Type::Ptr };
            self.constant(ty)?;
        } else if has_initializer {
            self.constant(ty)?;
        }
        while self.next.eat(b',') {
            if self.next.eat_kind(Kind::Metadata).is_some() {
                self.metadata()?;
            } else if self.next.token().kind == Kind::Word {
                self.attribute()?;
            } else {
                return Err(self.unexpected("an attribute"));
            }
            // The string of a `section` or `partition`, or else a string attribute.
            if self.next.token().kind == Kind::String {
                self.attribute()?;
            }
        }
        while matches!(self.next.token().kind, Kind::Hash | Kind::String) {
            self.attribute()?;
        }
        self.module.globals[id.index()].declaration =
            Declaration::Data(self.next.since(name.start));
        Ok(())
    }
}
