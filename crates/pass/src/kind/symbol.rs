//! Addresses at a constant offset from a symbol. The base is the symbol, perhaps plus an offset.
//!
//! Hoisting pays because the symbol's address, which takes two instructions or a pool entry, is
//! materialized once for `@state`, `@state + 4` and `@state + 8`.

use consthoist_ir::{self as ir, Flags, Function, GlobalId, Module, Type, Value};
use consthoist_target::{Build, Cost, Role, Target};

use super::emit::{BaseToEmit, Emitter, NamedValue, Offset, UseToEmit};
use super::field::address_bases;
use super::finding::{FunctionView, OperandInfo};
use super::interface::{Kind, LiteralCost, RegisterNeed};
use super::proposals::{Proposals, WantedConstant};
use crate::origin::Origin;
use crate::term::{Root, Symbol};
use crate::{Constant, Site};

/// An operand that is a symbol plus an offset.
pub(crate) struct SymbolAddress {
    pub(crate) symbol: GlobalId,
    pub(crate) offset: i64,
    /// The flags and the index width, if one constant `getelementptr` adds the whole offset.
    spelling: Option<(Flags, u32)>,
}

impl SymbolAddress {
    pub(crate) fn of(
        module: &Module,
        function: &Function,
        origin: &Origin,
    ) -> Option<SymbolAddress> {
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
        // The address of a thread-local symbol is no constant: each thread has its own.
        (origin.start.ty == Type::Ptr && !module[symbol].is_thread_local).then_some(SymbolAddress {
            symbol,
            offset: offset.checked_add(origin.bytes())?,
            spelling: spelling.filter(|_| origin.offset.is_none()),
        })
    }

    /// The address at `site` in the function that is being rewritten.
    pub(super) fn at(emitter: &Emitter<'_>, site: Site) -> Option<SymbolAddress> {
        SymbolAddress::of(emitter.editor.module(), emitter.editor.function(), &emitter.origin(site))
    }
}

pub(super) fn find(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<Constant> {
    let SymbolAddress { symbol, offset, .. } =
        SymbolAddress::of(view.module, view.function, &operand.origin)?;
    Some(Constant::Symbol { id: symbol.index(), offset })
}

impl Kind for Symbol {
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let price = target.symbol(role, offset as i64)?;
        let value = Root::Symbol(*self).plus(price.folded.into());
        let need = RegisterNeed { value, build: price.build };
        Some(LiteralCost::new(price.extra, (price.build.cost != Cost::FREE).then_some(need)))
    }

    fn build(&self, target: &dyn Target, base: i128) -> Option<Build> {
        let price = target.symbol(Role::Other, base as i64)?;
        Some(Build { cost: price.build.cost + price.extra, ..price.build })
    }

    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue> {
        // A search mixes plans, so the symbol may be a string that another base has moved.
        let symbol = GlobalId::new(self.id);
        let moved = emitter.data.moved_strings.get(&symbol);
        let (symbol, start) = moved.map_or((symbol, 0), |it| (it.anchor, it.offset));
        let offset = Offset::plain(start + base.offset as i64);
        Some(emitter.hide_address((Type::Ptr, Value::Global(symbol)), offset, base))
    }

    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value> {
        // Flags such as `inbounds` are known to hold only for an offset from the symbol itself.
        let spelling =
            SymbolAddress::at(emitter, item.site)?.spelling.filter(|_| item.base.offset == 0);
        Some(emitter.address_from_base(Offset { bytes: item.distance(), spelling }, item))
    }

    /// The symbol itself is always proposed, and for every address, however far from it.
    fn propose(&self, target: &dyn Target, constants: &[WantedConstant], out: &mut Proposals) {
        let suggest = address_bases(target);
        let all = out.add_for_neighbours(constants, |constant, bases| {
            suggest(constant, bases);
            bases.push(0);
        });
        out.bases.iter_mut().filter(|it| it.offset == 0).for_each(|it| it.served = all.clone());
    }
}
