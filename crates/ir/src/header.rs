//! Queries and edits that concern a whole function: its target features, its alignment, and
//! replacing its body with a stub.

use memchr::memmem;

use crate::scanner::{Scanner, number};
use crate::text::escape;
use crate::{Editor, Function, GlobalId, Module, Span};

impl Editor<'_> {
    /// Replaces the function's `"target-features"`. A parsed function gets an additional attribute
    /// group that holds them.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, Module};
    ///
    /// let mut module = Module::parse("define void @f() optsize section \"s\" { ret void }")?;
    /// module.edit(FunctionId::new(0)).set_features("+no-movt");
    /// assert_eq!(module.to_string(), "\
    /// attributes #0 = { \"target-features\"=\"+no-movt\" }
    /// define void @f() optsize #0 section \"s\" { ret void }");
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn set_features(&mut self, features: &str) {
        let module = &mut *self.module;
        let function = &mut module.functions[self.id.index()];
        function.attributes.features = module.text.add(features);
        if function.span.is_empty() {
            return;
        }
        let known = module.added_features.iter().position(|it| it == features);
        let index = known.unwrap_or(module.added_features.len());
        let group = *function.added_group.insert(module.group_bound.saturating_add(index as u64));
        if known.is_none() {
            module.added_features.push(features.to_owned());
            let value = escape(features.as_bytes());
            let definition = format!("attributes #{group} = {{ \"target-features\"={value} }}");
            function.definitions.push(module.text.add(definition));
        }
    }

    /// Makes a parsed function print with `unreachable` as its body. The stub compiles quickly, and
    /// its callers are compiled as before. The function's [block
    /// addresses](Module::functions_with_block_addresses) must not be taken.
    pub fn make_stub(mut self) {
        self.function_mut().is_stub = true;
    }
}

impl Module {
    /// Whether the parsed text defines or mentions an attribute group with this number or a higher one.
    pub fn has_attribute_groups_from(&self, number: u64) -> bool {
        number < self.group_bound
    }

    /// Whether a parsed `function` may rely on being aligned to more than `bytes`: it asks for
    /// more, or it has inline assembly, or data before its entry, that may assume more.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, Module};
    ///
    /// let module = Module::parse("define void @f() align 4 { ret void }")?;
    /// let function = &module[FunctionId::new(0)];
    /// assert_eq!([2, 4].map(|bytes| module.may_need_alignment_above(function, bytes)), [true, false]);
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn may_need_alignment_above(&self, function: &Function, bytes: u64) -> bool {
        // An `align` within parentheses belongs to a parameter.
        let (mut depth, mut previous) = (0, &b""[..]);
        let asks = self.header(function).map(|token| self.text(token)).any(|token| {
            depth += i32::from(token == b"(") - i32::from(token == b")");
            let is_larger = || number(token).is_none_or(|it| it > bytes);
            let is_alignment = std::mem::replace(&mut previous, token) == b"align";
            depth == 0
                && (is_alignment && is_larger()
                    || matches!(token, b"prefalign" | b"prefix" | b"prologue"))
        });
        asks || memmem::find(self.text(function.body), b" asm ").is_some()
    }

    /// The text of each piece of inline assembly in a parsed `function`, with its escapes.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, Module};
    ///
    /// let module = Module::parse(r#"define void @f() { call void asm sideeffect "wfi", ""() ret void }"#)?;
    /// assert!(module.inline_assembly(&module[FunctionId::new(0)]).eq([b"wfi"]));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn inline_assembly(&self, function: &Function) -> impl Iterator<Item = &[u8]> {
        let body = self.text(function.body);
        memmem::find_iter(body, b" asm ")
            .filter_map(|start| body[start..].split(|&it| it == b'"').nth(1))
    }

    /// The function that each `blockaddress` in the parsed text names. A function may appear
    /// repeatedly.
    pub fn functions_with_block_addresses(&self) -> impl Iterator<Item = GlobalId> {
        memmem::find_iter(self.source(), b"blockaddress").filter_map(|start| {
            let name: Span = Scanner::new(self.source(), start as u32).nth(2)?;
            self.symbol(self.text(name).strip_prefix(b"@")?)
        })
    }
}
