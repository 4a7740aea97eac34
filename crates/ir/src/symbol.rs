//! A module's symbols, and how they are found by name.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::text::{Key, unquote};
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

    /// The symbol whose name can be spelled like this.
    pub(crate) fn symbol(&self, spelling: &[u8]) -> Option<GlobalId> {
        let key = Key::of(spelling);
        let is_it = |&id: &GlobalId| {
            let known = self.text(self[id].name);
            known == spelling || Key::of(known) == key
        };
        self.symbols.find(FxBuildHasher.hash_one(&key), is_it).copied()
    }

    /// Adds a symbol whose name the module does not have yet.
    pub(crate) fn add_symbol(&mut self, name: Span, declaration: Declaration) -> GlobalId {
        let id = GlobalId::new(self.globals.len());
        self.globals.push(Global { name, is_thread_local: false, declaration });
        let mut symbols = std::mem::take(&mut self.symbols);
        let hash = |&id: &GlobalId| FxBuildHasher.hash_one(Key::of(self.text(self[id].name)));
        symbols.insert_unique(hash(&id), id, hash);
        self.symbols = symbols;
        id
    }
}
