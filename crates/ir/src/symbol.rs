//! A module's symbols, and how they are found by name.

use crate::text::{quote, unquote};
use crate::{GlobalId, Module, Signature, Span, Variable};

/// A symbol.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name as the text spells it, without the `@`.
    pub name: Span,
    /// Whether each thread has its own.
    pub is_thread_local: bool,
    /// Whether its name starts with `llvm.`.
    pub(crate) is_intrinsic: bool,
    /// Whether it is a variable that is `dso_local`, `internal` or `private`, so that no other object can
    /// stand in for it.
    pub is_local: bool,
    /// Whether it is a parsed `global` with an initializer, and so writable data of this module.
    pub is_own_data: bool,
    /// Whether it is a parsed `private` variable or alias.
    pub(crate) is_private_data: bool,
    /// Whether it is a parsed `constant` with an initializer, and nothing that could choose its section.
    pub(crate) is_unplaced_constant: bool,
    /// Whether it is a parsed `unnamed_addr constant`, which a linker may merge with an equal one.
    pub(crate) is_mergeable: bool,
    /// Whether it is to be printed with that word.
    pub(crate) is_dso_local: bool,
    pub(crate) declaration: Declaration,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Declaration {
    /// Only mentioned so far.
    Missing,
    Function(Signature, Source),
    /// A parsed variable or alias, or data that an edit has added, with the text that defines it.
    Data(Span),
    /// A variable that was built.
    Variable(Box<Variable>),
}

/// Where a function comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    /// The text, which has this before its name.
    Parsed(Span),
    /// Built code refers to it, and the printer declares it.
    Declared,
    Built,
}

impl Module {
    /// Every symbol, in the order in which they were first met.
    pub fn globals(&self) -> impl ExactSizeIterator<Item = (GlobalId, &Global)> {
        self.globals.iter().enumerate().map(|(index, global)| (GlobalId::new(index), global))
    }

    /// A symbol's name, without the `@`, quotes or escapes.
    pub fn symbol_name(&self, symbol: GlobalId) -> String {
        String::from_utf8_lossy(&unquote(self.text(self[symbol].name))).into_owned()
    }

    /// The symbol whose name, without the `@`, can be spelled like this.
    pub fn symbol(&self, spelling: &[u8]) -> Option<GlobalId> {
        self.symbols.get(&self.text, spelling)
    }

    /// The spelling of `wanted`, with a suffix if a symbol has that name.
    pub(crate) fn fresh_symbol_name(&self, wanted: &str) -> String {
        let (mut name, mut suffix) = (quote(wanted), 0);
        while self.symbol(name.as_bytes()).is_some() {
            suffix += 1;
            name = quote(&format!("{wanted}.{suffix}"));
        }
        name
    }

    /// Adds a symbol whose name the module does not have yet.
    pub(crate) fn add_symbol(&mut self, name: Span, declaration: Declaration) -> GlobalId {
        let id = GlobalId::new(self.globals.len());
        let is_intrinsic = unquote(self.text(name)).starts_with(b"llvm.");
        self.globals.push(Global {
            name,
            is_thread_local: false,
            is_intrinsic,
            is_local: false,
            is_own_data: false,
            is_private_data: false,
            is_unplaced_constant: false,
            is_mergeable: false,
            is_dso_local: false,
            declaration,
        });
        self.symbols.insert(&self.text, name, id);
        id
    }
}
