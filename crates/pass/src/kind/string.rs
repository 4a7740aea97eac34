//! The private strings that only this function uses. Those that one base serves are laid end to end
//! behind an anchor, since an add is shorter than an address.

use std::collections::BTreeMap;

use consthoist_ir::{Editor, GlobalId, Type, Value};
use consthoist_target::{Build, Derivation, Role, Target};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbol::{Address, Symbol};
use super::{Demand, Kind, LiteralCost, Root, Ways, by_adding};
use crate::collect::{Collected, Finder, is_sealed};
use crate::rewrite::{BASE_NAME, Hoist, Job, Named, NewBase, Offset, Rewriter, Spot};
use crate::{Constant, Point, Site, Use};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Strings;

/// Takes the uses of such strings from among those of symbols, if there are several strings.
pub(crate) fn claim(finder: &Finder<'_>, Collected { uses, sites, data_costs }: &mut Collected) {
    let Finder { module, function, .. } = *finder;
    let symbol = |item: &Use, site: &Site| match function.operands(site.inst)[site.operand].value {
        Value::Global(symbol) if item.role.is_some() && !is_sealed(function, item.at.block) => {
            Some(symbol)
        }
        _ => None,
    };
    let mut counts = IndexMap::<GlobalId, u32>::new();
    for symbol in uses.iter().zip(&*sites).filter_map(|(item, site)| symbol(item, site)) {
        *counts.entry(symbol).or_default() += 1;
    }
    if counts.len() < 2 {
        return;
    }
    let (mut places, mut end) = (FxHashMap::default(), 0_u64);
    for (symbol, count) in counts {
        let Some(string) = module.string(symbol).filter(|it| it.mentions == count) else {
            continue;
        };
        let offset = end.next_multiple_of(string.align);
        // Even an empty string needs an offset of its own here.
        end = offset + string.bytes.len().max(1) as u64;
        let term = Root::String(Strings).plus(offset.into());
        places.insert(symbol, term.constant());
        // A linker can no longer merge a string that has moved: `merged_strings.ll`.
        if is_mergeable(&string.bytes) {
            data_costs.insert(term, string.bytes.len() as f64 * finder.tuning.unmerged_byte);
        }
    }
    for (item, site) in uses.iter_mut().zip(&*sites).filter(|_| places.len() > 1) {
        if let Some(&constant) = symbol(item, site).and_then(|symbol| places.get(&symbol)) {
            item.constant = constant;
        }
    }
}

/// Linkers merge strings of C, and constants of a few sizes.
fn is_mergeable(bytes: &[u8]) -> bool {
    let is_of_c = bytes.split_last().is_some_and(|(&last, rest)| last == 0 && !rest.contains(&0));
    is_of_c || matches!(bytes.len(), 4 | 8 | 16 | 32)
}

/// Where a string has moved to.
#[derive(Clone, Copy)]
struct Position {
    /// The index of the base that is the address of `anchor`.
    base: usize,
    anchor: GlobalId,
    offset: i64,
}

/// The strings that a plan has laid end to end.
#[derive(Default)]
pub(crate) struct Anchors {
    by_string: FxHashMap<GlobalId, Position>,
    by_base: FxHashMap<usize, GlobalId>,
}

impl Anchors {
    /// A string goes to the first base that serves it.
    pub(crate) fn lay_out(editor: &mut Editor<'_>, job: &Job<'_>) -> Anchors {
        let (mut seen, mut by_base) = (FxHashSet::default(), BTreeMap::<_, BTreeMap<_, _>>::new());
        for (user, base) in job.served_by(Root::String(Strings)) {
            let Site { inst, operand } = job.sites[user];
            if let Value::Global(string) = editor.function().operands(inst)[operand].value
                && seen.insert(string)
            {
                by_base.entry(base).or_default().insert(job.uses[user].constant, string);
            }
        }
        let mut anchors = Anchors::default();
        for (base, strings) in by_base {
            let strings: Vec<GlobalId> = strings.into_values().collect();
            let (anchor, offsets) = editor.concatenate(&strings);
            anchors.by_base.insert(base, anchor);
            let positions = offsets.into_iter().map(|offset| Position { base, anchor, offset });
            anchors.by_string.extend(strings.into_iter().zip(positions));
        }
        anchors
    }

    /// The symbol that now holds the data of `symbol`, and how far in.
    pub(super) fn whereabouts(&self, symbol: GlobalId) -> (GlobalId, i64) {
        self.by_string.get(&symbol).map_or((symbol, 0), |it| (it.anchor, it.offset))
    }
}

/// The new address of a string that has moved, for a use that gets it from no base.
pub(crate) fn redirect(rewriter: &mut Rewriter<'_>, site: Site, at: Point) -> Option<Value> {
    (!rewriter.strings.by_string.is_empty()).then_some(())?;
    let Address { symbol, offset, .. } = rewriter.address(site)?;
    let position = *rewriter.strings.by_string.get(&symbol)?;
    let (name, anchor) =
        (format!("{BASE_NAME}.string"), (Type::Ptr, Value::Global(position.anchor)));
    let offset = Offset::plain(position.offset + offset);
    Some(rewriter.emit.offset(name, anchor, offset, Spot { at, user: Some(site.inst) }).value)
}

impl Kind for Strings {
    fn constant(&self, offset: i128) -> Constant {
        Constant::Private { offset: offset as i64 }
    }

    fn spell(&self, offset: i128) -> String {
        Derivation::Add(offset as i64).formula("private data")
    }

    /// Until it moves, each is a symbol of its own.
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let mut cost = Symbol { id: 0 }.literal(target, role, 0)?;
        let key = Root::String(Strings).plus(offset);
        cost.needs.iter_mut().flatten().for_each(|need| need.key = key);
        Some(cost)
    }

    fn build(&self, target: &dyn Target, _: i128) -> Option<Build> {
        Symbol { id: 0 }.build(target, 0)
    }

    /// A base is the start of what is laid end to end.
    fn derivations(&self, &Demand { base, wanted, .. }: &Demand<'_>) -> Ways {
        [by_adding(wanted - base).filter(|_| wanted >= base), None, None, None]
    }

    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named> {
        let anchor = *rewriter.strings.by_base.get(&base.index)?;
        Some(rewriter.hide((Type::Ptr, Value::Global(anchor)), base))
    }

    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value> {
        let string = rewriter.address(hoist.site)?.symbol;
        match rewriter.strings.by_string.get(&string).filter(|it| it.base == hoist.new_base.index) {
            Some(it) => Some(rewriter.address_from_base(Offset::plain(it.offset), hoist)),
            None => redirect(rewriter, hoist.site, hoist.needed_at),
        }
    }
}
