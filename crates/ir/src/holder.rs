//! Preserves a module's symbols and their order through LLVM's IR linker. That linker copies a
//! local symbol only once something refers to it, so it would drop some symbols and reorder the
//! rest.

use crate::parse::{Parser, State};
use crate::scanner::Scanner;
use crate::symbol::{Declaration, Source};
use crate::{Error, Global, Module, Span};

impl Module {
    /// Adds two variables that refer to the parsed symbols in their original order, so that LLVM's
    /// IR linker keeps them in that order. The variables emit no code, and the references are in
    /// metadata, so no address counts as taken. A [string](Module::string) that is in use is left
    /// out, and so may still move.
    ///
    /// ```
    /// let mut module = consthoist_ir::Module::parse("@g = internal global ptr null\n")?;
    /// module.hold_symbols()?;
    /// assert!(module.to_string().contains("!held !{ptr @g}"));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn hold_symbols(&mut self) -> Result<(), Error> {
        let is_held = |id| self.string(id).is_none_or(|string| string.mentions == 0);
        let symbols = self.globals().filter_map(|(id, it)| Some((start(it)?, id)));
        let mut symbols: Vec<_> = symbols.collect();
        symbols.sort_unstable();
        let Some(&(first, _)) = symbols.first() else { return Ok(()) };
        symbols.retain(|&(_, id)| !self[id].is_intrinsic && is_held(id));

        let is_opaque = Scanner::words(self.source()).any(|word| word == b"ptr");
        let mut scratch = (!is_opaque).then(|| (self.clone(), State::default()));
        let mut addresses = Vec::new();
        for (start, id) in symbols {
            let mut address = match &mut scratch {
                Some((module, state)) => {
                    let pointee =
                        Parser::run(self.source(), module, state, |it| it.pointee(start))?;
                    [&pointee[..], b"* @"].concat()
                }
                None => b"ptr @".to_vec(),
            };
            address.extend(self.text(self[id].name));
            addresses.push(address);
        }

        // The linker starts with the first variable that is `appending`.
        let (root, holder) =
            (self.fresh_symbol_name("const.root"), self.fresh_symbol_name("const.holder"));
        let (pointer, metadata_section) =
            (if is_opaque { "ptr" } else { "i8*" }, "section \"llvm.metadata\"");
        let head = format!(
            "@{root} = appending global [1 x {pointer}] [{pointer} @{holder}], {metadata_section}\n\
             @{holder} = private unnamed_addr global i8 0, {metadata_section}, !held !{{"
        );
        let text = [head.as_bytes(), &addresses.join(&b", "[..]), b"}\n"].concat();
        self.replacements.insert(Span { start: first, end: first }, text.into());
        Ok(())
    }
}

/// The offset in the text at which the symbol's definition or declaration starts.
fn start(global: &Global) -> Option<u32> {
    match global.declaration {
        Declaration::Data(span) | Declaration::Function(_, Source::Parsed(span)) => {
            Some(span.start)
        }
        _ => None,
    }
}
