//! Private strings that only one function uses. The base is the address of several such strings,
//! which the rewriter concatenates into one constant, their anchor.
//!
//! Hoisting pays because an add from the anchor is shorter than materializing each string's address.

use std::collections::BTreeMap;

use consthoist_ir::{GlobalId, Type, Value};
use consthoist_target::{Build, Role, Target};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::emit::{
    BASE_NAME, BaseToEmit, Emitter, InsertPoint, MovedString, NamedValue, Offset, UseToEmit,
};
use super::finding::{Collected, FunctionView, is_sealed};
use super::interface::{DerivationQuery, Derivations, Kind, LiteralCost, by_adding};
use super::symbol::SymbolAddress;
use crate::term::{Root, Strings, Symbol};
use crate::{Constant, Point, Site, Use};

/// Turns uses of symbols into uses of strings, where the function has at least two private strings
/// and every mention of each is a use that may move.
pub(crate) fn claim(view: &FunctionView<'_>, collected: &mut Collected) {
    let (FunctionView { module, function, .. }, Collected { uses, sites, data_costs }) =
        (view, collected);
    let symbol = |item: &Use, site: &Site| {
        (matches!(item.constant, Constant::Symbol { .. }) && item.role.is_some()).then_some(())?;
        match function.operands(site.inst)[site.operand].value {
            Value::Global(symbol) if !is_sealed(function, item.at.block) => Some(symbol),
            _ => None,
        }
    };
    let mut counts = IndexMap::<GlobalId, u32, FxBuildHasher>::default();
    for symbol in uses.iter().zip(&*sites).filter_map(|(item, site)| symbol(item, site)) {
        *counts.entry(symbol).or_default() += 1;
    }
    if counts.len() < 2 {
        return;
    }
    let (mut constants, mut end) = (FxHashMap::default(), 0_u64);
    for (symbol, count) in counts {
        let Some(string) = module.string(symbol).filter(|it| it.mentions == count) else {
            continue;
        };
        let offset = end.next_multiple_of(string.align);
        // The planner tells strings apart by offset, so even an empty one takes a byte here.
        end = offset + string.bytes.len().max(1) as u64;
        let term = Root::String(Strings).plus(offset.into());
        constants.insert(symbol, term.constant());
        // A linker cannot merge a concatenated string with another object's copy: `merged_strings.ll`.
        if is_mergeable(&string.bytes) {
            data_costs.insert(term, string.bytes.len() as f64 * view.tuning.unmerged_byte);
        }
    }
    for (item, site) in uses.iter_mut().zip(&*sites).filter(|_| constants.len() > 1) {
        if let Some(&constant) = symbol(item, site).and_then(|symbol| constants.get(&symbol)) {
            item.constant = constant;
        }
    }
}

/// Linkers merge C strings, which end in their only NUL, and constants of a few fixed sizes.
fn is_mergeable(bytes: &[u8]) -> bool {
    let is_c_string =
        bytes.split_last().is_some_and(|(&last, rest)| last == 0 && !rest.contains(&0));
    is_c_string || matches!(bytes.len(), 4 | 8 | 16 | 32)
}

/// Concatenates the strings of each base, given the site, the constant and the base of each hoisted
/// use. A string that several bases serve goes to the first of them.
pub(crate) fn concatenate(
    emitter: &mut Emitter<'_>,
    uses: impl Iterator<Item = (Site, Constant, usize)>,
) {
    let (mut seen, mut by_base) = (FxHashSet::default(), BTreeMap::<_, BTreeMap<_, _>>::new());
    for (site, constant, base) in uses {
        if let Value::Global(string) = emitter.operand(site).value
            && seen.insert(string)
        {
            by_base.entry(base).or_default().insert(constant, string);
        }
    }
    for (base, strings) in by_base {
        let strings: Vec<GlobalId> = strings.into_values().collect();
        let (anchor, offsets) = emitter.editor.concatenate(&strings);
        emitter.data.symbols.insert(base, anchor);
        let moves = offsets.into_iter().map(|offset| MovedString { base, anchor, offset });
        emitter.data.moved_strings.extend(strings.into_iter().zip(moves));
    }
}

/// The new address for a use that no base serves, if it names a string that has been concatenated.
pub(crate) fn redirect(emitter: &mut Emitter<'_>, site: Site, point: Point) -> Option<Value> {
    (!emitter.data.moved_strings.is_empty()).then_some(())?;
    let SymbolAddress { symbol, offset, .. } = SymbolAddress::at(emitter, site)?;
    let moved = *emitter.data.moved_strings.get(&symbol)?;
    let (name, anchor) = (format!("{BASE_NAME}.string"), (Type::Ptr, Value::Global(moved.anchor)));
    let at = InsertPoint { point, location: Some(site.inst) };
    Some(emitter.add_offset(name, anchor, Offset::plain(moved.offset + offset), at).value)
}

impl Kind for Strings {
    /// Until it is concatenated, a string costs what any symbol does.
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let mut cost = Symbol { id: 0 }.literal(target, role, 0)?;
        let value = Root::String(Strings).plus(offset);
        cost.needs.iter_mut().flatten().for_each(|need| need.value = value);
        Some(cost)
    }

    fn build(&self, target: &dyn Target, _: i128) -> Option<Build> {
        Symbol { id: 0 }.build(target, 0)
    }

    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue> {
        let anchor = *emitter.data.symbols.get(&base.index)?;
        Some(emitter.hide((Type::Ptr, Value::Global(anchor)), base))
    }

    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value> {
        let string = SymbolAddress::at(emitter, item.site)?.symbol;
        match emitter.data.moved_strings.get(&string).filter(|it| it.base == item.base.index) {
            Some(moved) => Some(emitter.address_from_base(Offset::plain(moved.offset), item)),
            None => redirect(emitter, item.site, item.needed_at),
        }
    }

    /// A base is the first string of its anchor, so it serves only later ones.
    fn derivations(
        &self,
        &DerivationQuery { base, wanted, .. }: &DerivationQuery<'_>,
    ) -> Derivations {
        [by_adding(wanted - base).filter(|_| wanted >= base), None, None, None]
    }
}
