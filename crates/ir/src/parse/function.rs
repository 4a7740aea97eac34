//! Parses a function's header, and comes back for its body once the rest of the module is known.

use super::{Kind, Parser, Result, skim};
use crate::{Attributes, Function, FunctionId, GlobalId, Module, Span, Type, verify};

/// A function that has a body.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    /// Where its `define` is.
    start: u32,
    /// Where the parenthesis before its parameters is.
    parameters: u32,
    symbol: GlobalId,
    result: Type,
}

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
    pub(super) fn function(&mut self) -> Result {
        let has_body = self.next.word() == b"define";
        let start = self.next.advance().start;
        while self.next.eat_kind(Kind::Metadata).is_some() {
            self.metadata()?;
        }
        self.attributes_before_type()?;
        let result = self.ty()?;
        let name = self.expect_kind(Kind::Global, "a function name such as `@f`")?;
        let symbol = self.declare(name)?;
        let definition = Definition { start, parameters: self.next.start(), symbol, result };
        match has_body
            .then(|| skim::body_start(self.text, definition.parameters as usize))
            .flatten()
        {
            Some(brace) => self.next.move_to(brace as u32),
            None => _ = self.signature(definition, has_body)?,
        }
        if has_body {
            self.definitions.push(definition);
            let start = self.next.start() as usize;
            self.expect("`{`")?;
            let body = Span::new(start..skim::body_end(self.text, start));
            self.module.fixes_use_order |= skim::orders_uses(self.text, body);
            self.next.move_to(body.end);
        }
        Ok(())
    }

    /// Goes back to a function whose body was skipped.
    pub(super) fn definition(&mut self, definition: Definition) -> Result {
        self.next.move_to(definition.parameters);
        self.body.function.attributes = self.signature(definition, true)?;
        self.function_body()?;
        self.body.function.span = self.next.since(definition.start);
        Ok(())
    }

    /// Verifies the function just parsed, and shows it to `keep` as the module's last.
    pub(super) fn hand_over(
        &mut self,
        keep: &mut dyn FnMut(&mut Module, FunctionId) -> bool,
    ) -> Result {
        let (module, function) = (&mut self.module, &mut self.body.function);
        verify::function(module, function)?;
        module.lay_out();
        let id = FunctionId::new(module.functions.len());
        module
            .functions
            .push(std::mem::replace(function, Function::new(function.symbol, Type::Void)));
        let is_kept = keep(module, id);
        // The buffers serve the next function, and a copy has exactly the room that it needs.
        *function = module.functions.remove(id.index());
        if is_kept {
            module.functions.insert(id.index(), function.clone());
        }
        Ok(())
    }

    /// The parameters, and the attributes after them.
    fn signature(&mut self, definition: Definition, has_body: bool) -> Result<Attributes> {
        self.body.begin(definition.symbol, definition.result);
        self.expect("`(`")?;
        self.list("`)`", Self::parameter)?;
        self.header_attributes(has_body)
    }

    /// What follows the parameters.
    fn header_attributes(&mut self, has_body: bool) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            match (self.next.token().kind, self.next.word()) {
                (_, b"personality" | b"prefix" | b"prologue") => {
                    self.next.advance();
                    self.typed_constant()?;
                }
                (Kind::Hash, _) => {
                    let group = self.next.advance();
                    attributes.merge(
                        self.attribute_groups.get(self.bytes(group)).copied().unwrap_or_default(),
                    );
                }
                (Kind::Metadata, _) if has_body => {
                    self.next.advance();
                    self.metadata()?;
                }
                (Kind::Word | Kind::String, word) if !starts_entity(word) && !self.at_type() => {
                    self.function_attribute(&mut attributes)?;
                }
                _ => return Ok(attributes),
            }
        }
    }

    pub(super) fn attribute_group(&mut self) -> Result {
        self.next.advance();
        let name = self.expect_kind(Kind::Hash, "a group number such as `#0`")?;
        self.expect("`=`")?;
        self.expect("`{`")?;
        let mut attributes =
            self.attribute_groups.get(self.bytes(name)).copied().unwrap_or_default();
        while self.at_attribute() {
            self.function_attribute(&mut attributes)?;
        }
        self.attribute_groups.insert(self.bytes(name), attributes);
        self.expect("`}`")
    }

    fn function_attribute(&mut self, attributes: &mut Attributes) -> Result {
        let setting = match self.bytes(self.next.token().span) {
            b"\"target-cpu\"" => &mut attributes.cpu,
            b"\"target-features\"" => &mut attributes.features,
            key => {
                attributes.for_size |= matches!(key, b"optsize" | b"minsize");
                attributes.min_size |= key == b"minsize";
                attributes.has_collector |= key == b"gc";
                attributes.frozen |= matches!(
                    key,
                    b"optnone" | b"naked" | b"presplitcoroutine" | b"\"coroutine.presplit\""
                );
                return self.attribute();
            }
        };
        self.next.advance();
        if self.next.eat(b'=') {
            *setting = self.string()?;
        }
        Ok(())
    }
}
