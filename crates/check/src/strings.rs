//! Proves that the strings which a result has laid end to end hold the same bytes as before.

use consthoist_ir::{Module, Span, StringData};
use rustc_hash::FxHashMap;

use crate::Both;

/// What the name of each new string starts with. Another could be that of a function which the back
/// end calls.
const ANCHOR: &str = "const.strings.";

type Symbol = Box<[u8]>;

fn string(module: &Module, name: &[u8]) -> Option<StringData> {
    module.string(module.symbol(name)?)
}

/// The original's string of this name, if the result has at most an alias that no code mentions.
fn moved([before, after]: Both<'_>, name: &[u8]) -> Option<StringData> {
    let Some(remnant) = after.symbol(name) else { return string(before, name) };
    let remnant = after.string(remnant).filter(|it| it.mentions == 0)?;
    let is_alias = after.tokens(remnant.definition).any(|token| after.text(token) == b"alias");
    string(before, name).filter(|it| is_alias && it.bytes == remnant.bytes)
}

/// The result's string of this name, if it is new and named as those are that others move into.
fn anchor([before, after]: Both<'_>, name: &[u8]) -> Option<StringData> {
    let symbol = after.symbol(name).filter(|_| before.symbol(name).is_none())?;
    after.symbol_name(symbol).starts_with(ANCHOR).then(|| after.string(symbol))?
}

/// Where the definition that starts with `token` ends, if it is of a string that has moved, or of an
/// anchor. `side` says which module the token is in.
pub(crate) fn end_of_difference(both: Both<'_>, side: usize, token: Span) -> Option<u32> {
    let name = both[side].text(token).strip_prefix(b"@")?;
    let defined = string(both[side], name)?.definition;
    let differs = || moved(both, name).or_else(|| anchor(both, name)).is_some();
    (defined.start == token.start && differs()).then_some(defined.end)
}

/// The definition of an anchor, if the anchors hold more than the strings that have moved.
pub(crate) fn surplus(both @ [before, after]: Both<'_>) -> Option<Span> {
    let gone = before.globals().filter_map(|(_, it)| moved(both, before.text(it.name)));
    let mut room: u64 = gone.map(|it| it.bytes.len().max(1) as u64 + it.align - 1).sum();
    let mut anchors = after.globals().filter_map(|(_, it)| anchor(both, after.text(it.name)));
    let overflows = |anchor: &StringData| {
        room.checked_sub(anchor.bytes.len().max(1) as u64).map(|left| room = left).is_none()
    };
    anchors.find(overflows).map(|anchor| anchor.definition)
}

/// Where each string has gone: into which other, and how far in.
#[derive(Default)]
pub(crate) struct Moves {
    places: FxHashMap<Symbol, (Symbol, i128)>,
    /// The last string that others went into.
    anchor: Option<(Symbol, StringData)>,
}

impl Moves {
    /// Whether `old` now lies `start` bytes into `new`, and nowhere else.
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
