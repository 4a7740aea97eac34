//! A hash map whose keys are spans of the module's text, so that no name is copied.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::Span;
use crate::text::{Text, unquote};

/// A map whose keys are names without their sigils. As in LLVM, `x` and `"x"` are the same name,
/// but `0` and `"0"` differ.
#[derive(Clone, Debug)]
pub(crate) struct NameMap<T>(HashTable<(u64, Span, T)>);

impl<T> Default for NameMap<T> {
    fn default() -> Self {
        NameMap(HashTable::new())
    }
}

impl<T: Copy> NameMap<T> {
    #[inline]
    pub(crate) fn get(&self, text: &Text, name: &[u8]) -> Option<T> {
        let found = self.0.find(hash(name), |&(_, known, _)| is_same(text.get(known), name));
        found.map(|&(.., value)| value)
    }

    /// Maps the name at `span` to `value`, and returns the name's previous value.
    pub(crate) fn insert(&mut self, text: &Text, span: Span, value: T) -> Option<T> {
        let (name, hash) = (text.get(span), hash(text.get(span)));
        if let Some((.., old)) = self.0.find_mut(hash, |it| is_same(text.get(it.1), name)) {
            return Some(std::mem::replace(old, value));
        }
        self.0.insert_unique(hash, (hash, span, value), |&(hash, ..)| hash);
        None
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(T) -> bool) {
        self.0.retain(|&mut (.., value)| keep(value));
    }

    /// Empties the map and caps its capacity. Clearing takes time in proportion to the capacity, so
    /// one huge function would otherwise slow down every later one.
    pub(crate) fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(2048, |&(hash, ..)| hash);
    }
}

#[inline]
pub(crate) fn hash(name: &[u8]) -> u64 {
    match name {
        [b'"', ..] => FxBuildHasher.hash_one(&*unquote(name)),
        _ => FxBuildHasher.hash_one(name),
    }
}

fn is_same(a: &[u8], b: &[u8]) -> bool {
    let is_number = |name: &[u8]| name.iter().all(u8::is_ascii_digit);
    a == b || !is_number(a) && !is_number(b) && unquote(a) == unquote(b)
}
