//! Edits to a function as a whole: its features, and whether it keeps its body.

use memchr::memmem;

use crate::scanner::Scanner;
use crate::text::escape;
use crate::{Editor, GlobalId, Module, Span};

impl Editor<'_> {
    /// Gives the function these `"target-features"` in place of its own. A parsed function gets one
    /// more attribute group for them.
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

    /// Makes a parsed function print with `unreachable` for its body. It then compiles fast, and is
    /// still called as it was. Its [blocks' addresses](Module::functions_with_block_addresses) must
    /// not be taken.
    pub fn make_stub(mut self) {
        self.function_mut().is_stub = true;
    }
}

impl Module {
    /// Whether the parsed text defines or mentions an attribute group with this number or a higher one.
    pub fn has_attribute_groups_from(&self, number: u64) -> bool {
        number < self.group_bound
    }

    /// The functions that a `blockaddress` in the parsed text names, once for each.
    pub fn functions_with_block_addresses(&self) -> impl Iterator<Item = GlobalId> {
        memmem::find_iter(self.source(), b"blockaddress").filter_map(|start| {
            let name: Span = Scanner::new(self.source(), start as u32).nth(2)?;
            self.symbol(self.text(name).strip_prefix(b"@")?)
        })
    }
}
