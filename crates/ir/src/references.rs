//! Finds the symbols that code and data refer to, also within constants that are carried as text.

use std::collections::BTreeSet;

use crate::symbol::Declaration;
use crate::{Constant, Function, GlobalId, Initializer, InstId, Module, Operand, Span, Value};

/// The arrays that only keep a symbol alive, or have it called at start-up.
const SPECIAL_ARRAYS: [&[u8]; 3] = [b"llvm.used", b"llvm.compiler.used", b"llvm.global_ctors"];

impl Module {
    /// The symbols whose address is used for anything but a direct call, in code or in an initializer.
    /// Debug information does not count, nor do `llvm.used`, `llvm.compiler.used` and `llvm.global_ctors`.
    ///
    /// ```
    /// let module = consthoist_ir::Module::parse(
    ///     "declare void @called(ptr)  declare void @passed()
    ///      define void @f() { call void @called(ptr @passed)  ret void }",
    /// )?;
    /// assert_eq!(Vec::from_iter(module.address_taken()), [module.symbol(b"passed").unwrap()]);
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn address_taken(&self) -> BTreeSet<GlobalId> {
        let data = self.globals().filter(|(_, it)| !SPECIAL_ARRAYS.contains(&self.text(it.name)));
        let mut taken: BTreeSet<_> =
            data.flat_map(|(symbol, _)| self.symbols_in_initializer(symbol)).collect();
        for (_, function) in self.functions() {
            // After its own name, a header may have a personality or prefix data.
            taken.extend(
                self.symbols_in(Span { end: function.body.start, ..function.span }).skip(1),
            );
            for inst in function.insts() {
                let callees = usize::from(function.callee(inst).is_some());
                taken.extend(self.symbols_in_operands(function, inst).skip(callees));
            }
        }
        taken
    }

    /// The symbols that the operands of `inst` name, in order, unless it is debug information.
    pub(crate) fn symbols_in_operands(
        &self,
        function: &Function,
        inst: InstId,
    ) -> impl Iterator<Item = GlobalId> {
        let is_debug = self.intrinsic(function, inst).is_some_and(|it| it.starts_with(b"dbg."));
        let operands = if is_debug { &[] } else { function.operands(inst) };
        operands.iter().flat_map(move |operand: &Operand| {
            let (symbol, text) = match operand.value {
                Value::Global(symbol) => (Some(symbol), Span::default()),
                Value::Const(id) => match function[id] {
                    Constant::Offset { symbol, .. } => (Some(symbol), Span::default()),
                    _ => (None, operand.span),
                },
                _ => (None, Span::default()),
            };
            symbol.into_iter().chain(self.symbols_in(text))
        })
    }

    /// The symbols that the definition of a variable or an alias names, besides its own name.
    pub(crate) fn symbols_in_initializer(&self, symbol: GlobalId) -> Vec<GlobalId> {
        let mut pending = match &self[symbol].declaration {
            Declaration::Data(text) => return self.symbols_in(*text).skip(1).collect(),
            Declaration::Variable(variable) => Vec::from_iter(&variable.initializer),
            _ => Vec::new(),
        };
        let mut symbols = Vec::new();
        while let Some(initializer) = pending.pop() {
            match initializer {
                Initializer::Address(symbol, _) => symbols.push(*symbol),
                Initializer::Members(members) => pending.extend(members),
                _ => {}
            }
        }
        symbols
    }

    /// The symbols that the parsed text names within `span`.
    pub(crate) fn symbols_in(&self, span: Span) -> impl Iterator<Item = GlobalId> {
        // Metadata comes last, and takes no address.
        let tokens =
            self.tokens(span).map(|token| self.text(token)).take_while(|it| !it.starts_with(b"!"));
        tokens.filter_map(|token| self.symbol(token.strip_prefix(b"@")?))
    }
}

impl Function {
    /// The symbol that `inst` calls, if it is a direct call.
    pub fn callee(&self, inst: InstId) -> Option<GlobalId> {
        match self.operands(inst).first()?.value {
            Value::Global(symbol) if self[inst].opcode.is_call() => Some(symbol),
            _ => None,
        }
    }
}
