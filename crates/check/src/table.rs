//! Proves that a load from a new table gives a floating-point literal.
//!
//! The table is constant and private, so a load of one whole entry always gives that entry. The
//! load cannot trap, and so may be placed anywhere.

use consthoist_ir::{Function, InstId, Module, Span, Table, Type, Value};

use crate::Both;

/// The required prefix of a table's name. With an arbitrary name, it could capture calls that the
/// back end emits to a library function.
const PREFIX: &str = "const.table.";

/// The result's table of this name, if the original has no such symbol.
fn new_table([before, after]: Both<'_>, name: &[u8]) -> Option<Table> {
    let symbol = after.symbol(name).filter(|_| before.symbol(name).is_none())?;
    after.symbol_name(symbol).starts_with(PREFIX).then(|| after.table(symbol))?
}

/// If the result's `token` starts the definition of a new table, returns the end of that
/// definition.
pub(crate) fn end_of_definition(both: Both<'_>, token: Span) -> Option<u32> {
    let defined = new_table(both, both[1].text(token).strip_prefix(b"@")?)?.definition;
    (defined.start == token.start).then_some(defined.end)
}

/// The one table that a function of the result may load from.
pub(crate) struct OwnTable<'m> {
    pub(crate) name: &'m [u8],
    table: Table,
}

impl<'m> OwnTable<'m> {
    /// The first new table that `function` refers to. `None` unless it has the function's comdat,
    /// since the linker could otherwise drop it and keep the function.
    pub(crate) fn of(both @ [_, after]: Both<'m>, function: &Function) -> Option<OwnTable<'m>> {
        let operands = function.insts().flat_map(|inst| function.operands(inst));
        let mut names = operands.filter_map(|operand| match operand.value {
            Value::Global(symbol) => Some(after.text(after[symbol].name)),
            _ => None,
        });
        let own = names.find_map(|name| Some(OwnTable { name, table: new_table(both, name)? }))?;
        let spelling = |comdat: Option<Span>| comdat.map(|name| after.text(name));
        (spelling(own.table.comdat) == spelling(after.comdat(function))).then_some(own)
    }

    /// The width and spelling of the literal that `load` reads, given that its address is `offset`
    /// bytes into the table. `None` unless it is a plain, aligned load of one whole entry.
    pub(crate) fn entry(
        &self,
        module: &'m Module,
        function: &Function,
        load: InstId,
        offset: i128,
    ) -> Option<(u32, &'m [u8])> {
        let (inst, Table { entries, align, .. }) = (&function[load], &self.table);
        let entry = entries[entries.binary_search_by_key(&offset, |it| it.offset.into()).ok()?];
        let size = u64::from(entry.bits / 8);
        let is_aligned =
            u64::from(inst.align) == size && *align >= size && entry.offset.is_multiple_of(size);
        // Metadata other than `!dbg` could make the loaded value poison.
        let rest = Span { start: function.operands(load).first()?.span.end, ..inst.span };
        let words: Vec<_> = module.tokens(rest).map(|token| module.text(token)).collect();
        let is_plain =
            matches!(words[..], [b",", b"align", _] | [b",", b"align", _, b",", b"!dbg", _]);
        (inst.ty == Type::Float(entry.bits) && is_aligned && is_plain)
            .then(|| (entry.bits, module.text(entry.literal)))
    }
}
