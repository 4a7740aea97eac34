//! A module's symbols, and how they are found by name.

use crate::text::{quote, unquote};
use crate::{GlobalId, Module, Signature, Span, Variable};

/// A symbol: a function, global variable, alias or ifunc.
#[derive(Clone, Debug)]
pub struct Global {
    /// The name as the text spells it, without the `@`.
    pub name: Span,
    /// Whether the symbol is `thread_local`.
    pub is_thread_local: bool,
    /// Whether the name starts with `llvm.`.
    pub(crate) is_intrinsic: bool,
    /// Whether the symbol is a variable that is `dso_local`, `internal`, `private`, `hidden` or
    /// `protected`, so that no other shared object can preempt it.
    pub is_local: bool,
    /// Whether the symbol is a parsed `global` with an initializer, and so writable data of this
    /// module.
    pub is_own_data: bool,
    /// Whether the symbol is a parsed `private` variable or alias.
    pub(crate) is_private_data: bool,
    /// Whether the symbol is a parsed `constant` with an initializer, and has no attribute that
    /// could move it out of the default section.
    pub(crate) is_unplaced_constant: bool,
    /// Whether the symbol is a parsed `unnamed_addr constant`, which a linker may merge with an
    /// equal one.
    pub(crate) is_mergeable: bool,
    /// Whether the printer writes `dso_local` for this built symbol.
    pub(crate) is_dso_local: bool,
    pub(crate) declaration: Declaration,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Declaration {
    /// The symbol has been referred to, but not yet declared or defined.
    Missing,
    Function(Signature, Source),
    /// A parsed variable or alias, or data that an edit has added, with the text that defines it.
    Data(Span),
    /// A variable that was made with the builder API.
    Variable(Box<Variable>),
}

/// Where a function comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    /// The function was parsed. The span runs from its `define` or `declare` to its name.
    Parsed(Span),
    /// Built code refers to the function, and the printer writes a declaration for it.
    Declared,
    /// The function was made with the builder API.
    Built,
}

impl Module {
    /// Every symbol, in order of first appearance.
    pub fn globals(&self) -> impl ExactSizeIterator<Item = (GlobalId, &Global)> {
        self.globals.iter().enumerate().map(|(index, global)| (GlobalId::new(index), global))
    }

    /// A symbol's name, without the `@`, quotes or escapes.
    pub fn symbol_name(&self, symbol: GlobalId) -> String {
        String::from_utf8_lossy(&unquote(self.text(self[symbol].name))).into_owned()
    }

    /// Looks up a symbol by its name as `.ll` text would spell it, quoted or not, without the `@`.
    pub fn symbol(&self, spelling: &[u8]) -> Option<GlobalId> {
        self.symbols.get(&self.text, spelling)
    }

    /// An unused symbol name, quoted if necessary: `wanted`, with a numeric suffix if that is
    /// taken.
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
