//! Addresses past a symbol. The base is the symbol, perhaps plus an offset, and is built once.

use consthoist_ir::{self as ir, Flags, Function, GlobalId, Module, Type, Value};
use consthoist_target::{Build, Cost, Derivation, Role, Target};

use super::{Kind, LiteralCost, Need, Neighbourhood, Root, field};
use crate::Constant;
use crate::collect::{Finder, Found};
use crate::origin::Origin;
use crate::rewrite::{Hoist, Named, NewBase, Offset, Rewriter};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Symbol {
    pub(crate) id: usize,
}

pub(crate) struct Address {
    pub(crate) symbol: GlobalId,
    pub(crate) offset: i64,
    /// The flags and the width of the index, if one constant expression adds the whole offset.
    spelling: Option<(Flags, u32)>,
}

impl Address {
    pub(crate) fn of(module: &Module, function: &Function, origin: &Origin) -> Option<Address> {
        let (symbol, offset, spelling) = match origin.start.value {
            Value::Global(symbol) => (symbol, 0, None),
            Value::Const(id) => match function[id] {
                ir::Constant::Offset { symbol, offset, bits, flags } => {
                    (symbol, offset, Some((flags, bits)))
                }
                _ => return None,
            },
            _ => return None,
        };
        // Each thread has its own address for a thread-local symbol.
        (origin.start.ty == Type::Ptr && !module[symbol].is_thread_local).then_some(Address {
            symbol,
            offset: offset.checked_add(origin.bytes())?,
            spelling: spelling.filter(|_| origin.offset.is_none()),
        })
    }
}

pub(super) fn find(finder: &Finder<'_>, found: &Found) -> Option<Constant> {
    let Address { symbol, offset, .. } =
        Address::of(finder.module, finder.function, &found.origin)?;
    Some(Constant::Symbol { id: symbol.index(), offset })
}

impl Kind for Symbol {
    fn constant(&self, offset: i128) -> Constant {
        Constant::Symbol { id: self.id, offset: offset as i64 }
    }

    fn spell(&self, offset: i128) -> String {
        Derivation::Add(offset as i64).formula(format_args!("symbol {}", self.id))
    }

    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let reach = target.symbol(role, offset as i64)?;
        let need = Need { key: Root::Symbol(*self).plus(reach.folded.into()), build: reach.build };
        Some(LiteralCost::new(reach.extra, (reach.build.cost != Cost::FREE).then_some(need)))
    }

    fn build(&self, target: &dyn Target, base: i128) -> Option<Build> {
        let reach = target.symbol(Role::Other, base as i64)?;
        Some(Build { cost: reach.build.cost + reach.extra, ..reach.build })
    }

    fn is_pointer(&self) -> bool {
        true
    }

    fn propose(&self, target: &dyn Target, near: &Neighbourhood<'_>, bases: &mut Vec<i128>) {
        bases.push(0);
        field::propose_for_offset_fields(target, near, bases);
    }

    fn serves_any(&self, base: i128) -> Option<usize> {
        (base == 0).then_some(usize::MAX)
    }

    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named> {
        let (symbol, start) = rewriter.strings.whereabouts(GlobalId::new(self.id));
        let offset = Offset::plain(start + base.offset as i64);
        Some(rewriter.hide_address((Type::Ptr, Value::Global(symbol)), offset, base))
    }

    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value> {
        // Flags hold only of an offset from the symbol itself.
        let spelling =
            rewriter.address(hoist.site)?.spelling.filter(|_| hoist.new_base.offset == 0);
        Some(rewriter.address_from_base(Offset { bytes: hoist.distance(), spelling }, hoist))
    }
}
