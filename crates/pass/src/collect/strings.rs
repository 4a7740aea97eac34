//! Finds the strings that only this function uses, which a plan may therefore lay end to end.

use std::collections::BTreeMap;

use consthoist_ir::{Function, GlobalId, Module, Value};
use indexmap::IndexMap;

use super::shape::is_sealed;
use crate::{Constant, Site, Use};

/// The length of each [`Constant::Private`] that a linker could merge with its equals where it is.
pub(crate) type Mergeable = BTreeMap<Constant, usize>;

/// Makes a [`Constant::Private`] of each use of such a string, if there are several.
pub(super) fn claim(
    module: &Module,
    function: &Function,
    uses: &mut [Use],
    sites: &[Site],
) -> Mergeable {
    let symbol = |item: &Use, site: &Site| match function.operands(site.inst)[site.operand].value {
        Value::Global(symbol) if item.role.is_some() && !is_sealed(function, item.at.block) => {
            Some(symbol)
        }
        _ => None,
    };
    let mut counts = IndexMap::<GlobalId, u32>::new();
    for symbol in uses.iter().zip(sites).filter_map(|(item, site)| symbol(item, site)) {
        *counts.entry(symbol).or_default() += 1;
    }
    let mut mergeable = Mergeable::new();
    if counts.len() < 2 {
        return mergeable;
    }
    let (mut layout, mut end) = (IndexMap::new(), 0_u64);
    for (symbol, count) in counts {
        if let Some(string) = module.string(symbol).filter(|it| it.mentions == count) {
            let offset = end.next_multiple_of(string.align);
            // Even an empty string needs an offset of its own here.
            end = offset + string.bytes.len().max(1) as u64;
            let constant = Constant::Private { offset: offset as i64 };
            layout.insert(symbol, constant);
            mergeable.extend(is_mergeable(&string.bytes).then_some((constant, string.bytes.len())));
        }
    }
    for (item, site) in uses.iter_mut().zip(sites).filter(|_| layout.len() > 1) {
        if let Some(&constant) = symbol(item, site).and_then(|symbol| layout.get(&symbol)) {
            item.constant = constant;
        }
    }
    mergeable
}

/// Linkers merge strings of C, and constants of a few sizes.
fn is_mergeable(bytes: &[u8]) -> bool {
    let is_of_c = bytes.split_last().is_some_and(|(&last, rest)| last == 0 && !rest.contains(&0));
    is_of_c || matches!(bytes.len(), 4 | 8 | 16 | 32)
}
