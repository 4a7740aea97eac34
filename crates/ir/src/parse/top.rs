//! Parses the top level of a module: its settings, globals and other entities outside function
//! bodies.

use super::{Kind, Parser, Result};
use crate::layout::LayoutRange;
use crate::symbol::Declaration;
use crate::use_order::{Subject, UseOrder};
use crate::{ErrorKind, GlobalId, Span, Type};

/// Whether `word` is a keyword that starts a top-level entity or a `uselistorder` directive.
pub(super) fn starts_entity(word: &[u8]) -> bool {
    matches!(
        word,
        b"define" | b"declare" | b"attributes" | b"target" | b"source_filename" | b"module"
    ) || word.starts_with(b"uselistorder")
}

impl Parser<'_> {
    /// The first pass: reads everything except the bodies of functions.
    pub(crate) fn outline(&mut self) -> Result {
        while !self.next.rest().is_empty() {
            if let Err(error) = self.entity() {
                // Report an error in a skipped body first: it is earlier in the text, and may have
                // caused this one.
                while !self.state.definitions.is_empty() {
                    self.next_function()?;
                }
                return Err(error);
            }
        }
        self.module.lay_out();
        Ok(())
    }

    /// Checks that every symbol and named type that is used is also defined. Intrinsics need no
    /// declaration.
    pub(super) fn check_definitions(&self) -> Result {
        let globals = self.module.globals.iter();
        let missing =
            globals.filter(|it| it.declaration == Declaration::Missing && !it.is_intrinsic);
        let symbols = missing.map(|global| Span { start: global.name.start - 1, ..global.name });
        let first = symbols.chain(self.state.undefined_types.values().copied()).min();
        first.map_or(Ok(()), |name| Err(self.fault(ErrorKind::Undefined, name)))
    }

    fn entity(&mut self) -> Result {
        match (self.next.first(), self.next.word()) {
            (b'!', _) => self.metadata_definition(),
            (b'@', _) => self.variable(),
            (b'%', _) => self.type_definition(),
            (b'$' | b'^', _) => self.comdat_or_summary(),
            (_, b"define" | b"declare") => self.function(),
            (_, b"attributes") => self.attribute_group(),
            (_, b"uselistorder" | b"uselistorder_bb") => {
                self.use_list_order().map(|directive| self.module.use_orders.push(directive))
            }
            (_, b"target" | b"source_filename" | b"module") => self.setting(),
            _ => Err(self.unexpected("a definition or declaration")),
        }
    }

    /// Parses `module asm`, `target triple`, `target datalayout` or `source_filename`.
    fn setting(&mut self) -> Result {
        if self.next.eat("module") {
            self.expect("`asm`")?;
            if self.at(b'(') {
                self.skip_group()?;
            }
            self.string()?;
            while self.next.eat_kind(Kind::String).is_some() {}
            return Ok(());
        }
        self.next.eat("target");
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
        if self.next.eat("comdat") {
            return self.expect_kind(Kind::Word, "a selection kind").map(drop);
        }
        self.expect_kind(Kind::Label, "`comdat`")?;
        if self.at(b'(') { self.skip_group() } else { self.count().map(drop) }
    }

    pub(super) fn use_list_order(&mut self) -> Result<UseOrder> {
        self.module.fixes_use_order = true;
        let is_block_directive = self.next.word() == b"uselistorder_bb";
        let start = self.next.advance().start;
        let mut last = b' ';
        while !(self.next.eat(",") && self.at(b'{')) {
            last = self.next.first();
            match self.next.kind() {
                _ if self.at_group() => self.skip_group()?,
                Kind::End | Kind::Invalid => return Err(self.unexpected("a list of indices")),
                _ => _ = self.next.advance(),
            }
        }
        self.skip_group()?;
        let subject = match last {
            _ if is_block_directive => Subject::Symbol,
            b'%' => Subject::Local,
            b'@' => Subject::Symbol,
            _ => Subject::Constant,
        };
        Ok(UseOrder { span: self.next.since(start), subject, is_dropped: false })
    }

    /// The symbol that a `@name` refers to, which may be defined further down.
    pub(super) fn global(&mut self, token: Span) -> GlobalId {
        let known = self.module.symbol(self.bytes(token.after_sigil()));
        known.unwrap_or_else(|| self.module.add_symbol(token.after_sigil(), Declaration::Missing))
    }

    pub(super) fn declare(&mut self, name: Span, new: Declaration) -> Result<GlobalId> {
        let id = self.global(name);
        let declaration = &mut self.module.globals[id.index()].declaration;
        match std::mem::replace(declaration, new) {
            Declaration::Missing => Ok(id),
            _ => Err(self.fault(ErrorKind::Redefined, name)),
        }
    }

    /// Parses a global variable, alias or ifunc.
    fn variable(&mut self) -> Result {
        let name = self.expect_name(b'@', "a name")?;
        let id = self.declare(name, Declaration::Data(name))?;
        self.expect("`=`")?;
        let (mut has_initializer, mut is_unnamed, mut is_placed) = (true, false, false);
        let kind = loop {
            let word = self.next.word();
            match word {
                b"global" | b"constant" | b"alias" | b"ifunc" => break word,
                b"external" | b"extern_weak" => has_initializer = false,
                b"unnamed_addr" => is_unnamed = true,
                b"available_externally" | b"addrspace" => is_placed = true,
                b"thread_local" => self.module.globals[id.index()].is_thread_local = true,
                b"dso_local" | b"internal" | b"private" | b"hidden" | b"protected" => {
                    let global = &mut self.module.globals[id.index()];
                    global.is_local = true;
                    global.is_private_data |= word == b"private";
                }
                b"" => return Err(self.unexpected("`global` or `constant`")),
                _ => {}
            }
            self.attribute()?;
        };
        self.module.globals[id.index()].is_own_data = has_initializer && kind == b"global";
        self.next.advance();
        let ty = self.ty()?;
        if matches!(kind, b"alias" | b"ifunc") {
            self.expect("`,`")?;
            let ty = if self.at_type() { self.ty()? } else { Type::Ptr };
            self.constant(ty)?;
        } else if has_initializer {
            self.constant(ty)?;
        }
        while self.next.eat(",") {
            if self.next.eat_name(b'!').is_some() {
                self.metadata()?;
            } else if self.next.kind() == Kind::Word {
                is_placed |= self.next.word() == b"section";
                self.attribute()?;
            } else {
                return Err(self.unexpected("an attribute"));
            }
            // The string of a `section` or `partition`, or else a string attribute.
            if self.next.kind() == Kind::String {
                self.attribute()?;
            }
        }
        while self.at(b'#') || self.next.kind() == Kind::String {
            // Clang expresses `#pragma clang section` as such attributes, so they may choose a
            // section.
            is_placed = true;
            self.attribute()?;
        }
        let (global, is_constant) = (&mut self.module.globals[id.index()], kind == b"constant");
        global.is_unplaced_constant = is_constant && has_initializer && !is_placed;
        global.is_mergeable = is_constant && is_unnamed;
        global.declaration = Declaration::Data(self.next.since(name.start));
        Ok(())
    }
}
