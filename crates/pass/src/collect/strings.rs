//! Finds the strings that only this function uses, which a plan may therefore lay end to end.

use consthoist_ir::{Function, GlobalId, Module, Value};
use indexmap::IndexMap;

use super::shape::is_sealed;
use crate::{Constant, Site, Use};

/// Makes a [`Constant::Private`] of each use of such a string, if there are several.
pub(super) fn claim(module: &Module, function: &Function, uses: &mut [Use], sites: &[Site]) {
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
    if counts.len() < 2 {
        return;
    }
    let (mut layout, mut end) = (IndexMap::new(), 0_u64);
    for (symbol, count) in counts {
        if let Some(string) = module.string(symbol).filter(|it| it.mentions == count) {
            let offset = end.next_multiple_of(string.align);
            // Even an empty string needs an offset of its own here.
            end = offset + string.bytes.len().max(1) as u64;
            layout.insert(symbol, offset as i64);
        }
    }
    for (item, site) in uses.iter_mut().zip(sites).filter(|_| layout.len() > 1) {
        if let Some(&offset) = symbol(item, site).and_then(|symbol| layout.get(&symbol)) {
            item.constant = Constant::Private { offset };
        }
    }
}
