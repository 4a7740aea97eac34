//! Proves that the strings which the result has concatenated still hold the same bytes.
//!
//! An *anchor* is a new global, `@const.strings.*`, that holds several private strings of the
//! original end to end. Uses of those strings become offsets from the anchor.

use consthoist_ir::{Module, Span, StringData};
use rustc_hash::FxHashMap;

use crate::Both;

/// The required prefix of an anchor's name. With an arbitrary name, it could capture calls that the
/// back end emits to a library function.
const ANCHOR_PREFIX: &str = "const.strings.";

type Symbol = Box<[u8]>;

fn string(module: &Module, name: &[u8]) -> Option<StringData> {
    module.string(module.symbol(name)?)
}

/// The original's string `name`, if it has moved: the result has no such symbol, or only an alias
/// that no code mentions.
fn moved([before, after]: Both<'_>, name: &[u8]) -> Option<StringData> {
    let Some(remnant) = after.symbol(name) else { return string(before, name) };
    let remnant = after.string(remnant).filter(|it| it.mentions == 0)?;
    let is_alias = after.tokens(remnant.definition).any(|token| after.text(token) == b"alias");
    string(before, name).filter(|it| is_alias && it.bytes == remnant.bytes)
}

/// The result's string `name`, if it is an anchor: new, and with the anchors' prefix.
fn anchor([before, after]: Both<'_>, name: &[u8]) -> Option<StringData> {
    let symbol = after.symbol(name).filter(|_| before.symbol(name).is_none())?;
    after.symbol_name(symbol).starts_with(ANCHOR_PREFIX).then(|| after.string(symbol))?
}

/// If `token` starts the definition of a moved string or of an anchor, returns the end of that
/// definition. `side` is 0 if the token is in the original, and 1 if in the result.
pub(crate) fn end_of_difference(both: Both<'_>, side: usize, token: Span) -> Option<u32> {
    let name = both[side].text(token).strip_prefix(b"@")?;
    let defined = string(both[side], name)?.definition;
    let differs = || moved(both, name).or_else(|| anchor(both, name)).is_some();
    (defined.start == token.start && differs()).then_some(defined.end)
}

/// If the anchors hold more bytes than the moved strings and their padding, the definition of the
/// first anchor that exceeds that total.
pub(crate) fn oversized_anchor(both @ [before, after]: Both<'_>) -> Option<Span> {
    let gone = before.globals().filter_map(|(_, it)| moved(both, before.text(it.name)));
    let mut budget: u64 = gone.map(|it| it.bytes.len().max(1) as u64 + it.align - 1).sum();
    let mut anchors = after.globals().filter_map(|(_, it)| anchor(both, after.text(it.name)));
    let overflows = |anchor: &StringData| {
        budget.checked_sub(anchor.bytes.len().max(1) as u64).map(|left| budget = left).is_none()
    };
    anchors.find(overflows).map(|anchor| anchor.definition)
}

/// Where each moved string now lies: the name of its anchor, and its offset in it.
#[derive(Default)]
pub(crate) struct StringMoves {
    places: FxHashMap<Symbol, (Symbol, i128)>,
    /// The most recently used anchor, as a cache.
    anchor: Option<(Symbol, StringData)>,
}

impl StringMoves {
    /// Whether the string `old` lies `start` bytes into the anchor `new`, suitably aligned, and all
    /// its earlier uses agree. Records the place for later uses.
    pub(crate) fn allow(&mut self, both: Both<'_>, old: &[u8], new: &[u8], start: i128) -> bool {
        if let Some((whole, known)) = self.places.get(old) {
            return (&**whole, *known) == (new, start);
        }
        if self.anchor.as_ref().is_none_or(|(name, _)| **name != *new) {
            self.anchor = anchor(both, new).map(|whole| (new.into(), whole));
        }
        let (Some(part), Some((_, whole)), Ok(index)) =
            (moved(both, old), &self.anchor, usize::try_from(start))
        else {
            return false;
        };
        self.places.insert(old.into(), (new.into(), start));
        whole.bytes.get(index..).is_some_and(|rest| rest.starts_with(&part.bytes))
            && whole.align >= part.align
            && (index as u64).is_multiple_of(part.align)
    }
}
