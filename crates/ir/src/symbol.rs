//! A module's symbols, and how they are found by name.

use crate::text::unquote;
use crate::{GlobalId, Module, Span, Type};

/// A symbol.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name as the text spells it, without the `@`.
    pub name: Span,
    /// Whether each thread has its own.
    pub is_thread_local: bool,
    pub(crate) declaration: Declaration,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Declaration {
    /// Only mentioned so far.
    Missing,
    Function,
    /// A variable or alias, with the text that defines it.
    Data(Span),
    /// A function that built code calls, with its result and parameter types. The printer declares it.
    Implied(Type, Vec<Type>),
    /// A function that was built, with the same.
    Built(Type, Vec<Type>),
}

impl Module {
    /// A symbol's name, without the `@`, quotes or escapes.
    pub fn symbol_name(&self, symbol: GlobalId) -> String {
        String::from_utf8_lossy(&unquote(self.text(self[symbol].name))).into_owned()
    }

    /// The symbol whose name, without the `@`, can be spelled like this.
    pub fn symbol(&self, spelling: &[u8]) -> Option<GlobalId> {
        self.symbols.get(&self.text, spelling)
    }

    /// Adds a symbol whose name the module does not have yet.
    pub(crate) fn add_symbol(&mut self, name: Span, declaration: Declaration) -> GlobalId {
        let id = GlobalId::new(self.globals.len());
        self.globals.push(Global { name, is_thread_local: false, declaration });
        self.symbols.insert(&self.text, name, id);
        id
    }
}
