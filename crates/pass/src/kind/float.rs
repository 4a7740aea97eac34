//! Floating-point constants. Those that move go into one private table, whose address is the base, and
//! each use loads its own from there. That is shorter than building its bits, or an address in a pool.

use consthoist_ir::{Editor, GlobalId, InstId, Opcode, Type, Value};
use consthoist_target::{Build, Cost, Derivation, Float, Imm, Role, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Demand, Kind, LiteralCost, Need, Neighbourhood, Root, Ways};
use crate::collect::{Collected, Finder, Found};
use crate::rewrite::{Hoist, Job, Named, NewBase, Offset, Rewriter};
use crate::{Constant, Site, Use, limits};

/// The order of the table is open, so an offset only names an entry, by its width and its bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Floats;

/// The offset of the table itself.
pub(super) const TABLE: i128 = 0;

pub(super) fn offset(bits: u32, value: u64) -> i128 {
    i128::from(bits) << 64 | i128::from(value)
}

fn entry(offset: i128) -> Imm {
    Imm::new(offset as i64, (offset >> 64) as u32)
}

pub(super) fn find(finder: &Finder<'_>, Found { origin, .. }: &Found) -> Option<Constant> {
    let Type::Float(bits) = origin.start.ty else { return None };
    let Finder { module, function, tuning, backend, .. } = finder;
    let may_have_table = || tuning.tables && backend.moves_data() && module.may_add_table(function);
    finder.memo.may_have_table.get_or_init(may_have_table).then_some(())?;
    Some(Constant::Float { bits, value: module.float_bits(function, &origin.start)? })
}

/// Forgets the floats of a function that reads no constant data, since it may run from RAM while a table
/// in flash cannot be read: `tables_need_a_reader.ll`.
pub(crate) fn spare_ram_code(finder: &Finder<'_>, collected: &mut Collected) {
    let is_float = |item: &Use| matches!(item.constant, Constant::Float { .. });
    let is_safe = finder.tuning.no_ram_code
        || !collected.uses.iter().any(is_float)
        || surely_reads_pool(finder, collected)
        || finder.module.reads_constant_data(finder.function);
    if !is_safe {
        let uses = collected.uses.drain(..).zip(collected.sites.drain(..));
        (collected.uses, collected.sites) = uses.filter(|(item, _)| !is_float(item)).unzip();
    }
}

/// Whether the back end loads one of the function's floats from a constant pool. A price may be wrong
/// about that at the cost of a few bytes. This answer may not, so it leaves out each doubtful literal.
fn surely_reads_pool(finder: &Finder<'_>, collected: &Collected) -> bool {
    let Finder { function, target, .. } = *finder;
    // `built_for_speed.ll`.
    if target.builds_floats_for_speed() && !function.attributes.for_size {
        return false;
    }
    let operands = function.insts().flat_map(|inst| function.operands(inst));
    let read: FxHashSet<Value> = operands.map(|it| it.value).collect();
    let is_live = |inst: InstId| {
        let has_effect = function[inst].ty == Type::Void || read.contains(&inst.into());
        has_effect && function.dominators().is_reachable(function[inst].block)
    };
    collected.uses.iter().zip(&collected.sites).any(|(item, site)| {
        matches!(item.constant, Constant::Float { bits, value } if !is_round(bits, value))
            && item.role != Some(Role::Absorbed)
            && prices(target, item).is_some_and(|it| it.literal.pool > 0)
            && is_live(site.inst)
    })
}

/// Whether a float has at most four bits of fraction, as 0.5, 3 and infinity do. Some machines have
/// such immediates, and back ends simplify much arithmetic on them.
fn is_round(bits: u32, value: u64) -> bool {
    let digits = if bits == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    value.trailing_zeros() >= digits - 1 - 4
}

/// Another object may keep an entry of a pool, so that an image loses none: `merged_pools.ll`.
pub(crate) fn charge_for_merging(finder: &Finder<'_>, collected: &mut Collected) {
    let price = finder.tuning.unmerged_byte.min(1.0);
    for item in collected.uses.iter().filter(|it| matches!(it.constant, Constant::Float { .. })) {
        if let Some(bytes @ 1..) = prices(finder.target, item).map(|it| it.literal.pool) {
            collected.data_costs.insert(item.term(), f64::from(bytes) * price);
        }
    }
}

fn prices(target: &dyn Target, item: &Use) -> Option<Float> {
    target.float(item.role?, entry(item.term().offset))
}

/// The table that a plan has made.
pub(crate) struct Table {
    symbol: GlobalId,
    offsets: FxHashMap<Site, i64>,
}

impl Table {
    /// Entries stand in the order of the code, so that neighbours can be loaded in pairs.
    pub(crate) fn lay_out(editor: &mut Editor<'_>, job: &Job<'_>) -> Option<Table> {
        let mut sites: Vec<Site> =
            job.served_by(Root::Float(Floats)).map(|(user, _)| job.sites[user]).collect();
        sites.sort_unstable_by_key(|site| (site.inst, site.operand));
        let literals: Vec<_> =
            sites.iter().map(|it| editor.function().operands(it.inst)[it.operand]).collect();
        let (symbol, offsets) = (!literals.is_empty()).then(|| editor.add_table(&literals))?;
        Some(Table { symbol, offsets: sites.into_iter().zip(offsets).collect() })
    }
}

impl Kind for Floats {
    fn bits(&self) -> u32 {
        128
    }

    fn constant(&self, offset: i128) -> Constant {
        match offset {
            TABLE => Constant::Table,
            _ => Constant::Float { bits: entry(offset).bits(), value: entry(offset).unsigned() },
        }
    }

    fn spell(&self, offset: i128) -> String {
        match entry(offset) {
            _ if offset == TABLE => "the table".to_owned(),
            float if float.bits() == 32 => format!("{:?}", f32::from_bits(float.unsigned() as u32)),
            double => format!("{:?}", f64::from_bits(double.unsigned())),
        }
    }

    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let build = target.float(role, entry(offset)).filter(|_| offset != TABLE)?.literal;
        let key = Root::Float(Floats).plus(offset);
        Some(LiteralCost::new(Cost::FREE, Some(Need { key, build })))
    }

    fn build(&self, target: &dyn Target, base: i128) -> Option<Build> {
        target.table_address().filter(|_| base == TABLE)
    }

    fn takes_general_register(&self) -> bool {
        false
    }

    fn data_bytes(&self, offset: i128) -> u32 {
        entry(offset).bits() / 8
    }

    fn propose(&self, _: &dyn Target, _: &Neighbourhood<'_>, bases: &mut Vec<i128>) {
        bases.push(TABLE);
    }

    fn serves_any(&self, _: i128) -> Option<usize> {
        Some(limits::TABLE_ENTRIES)
    }

    fn derivations(&self, _: &Demand<'_>) -> Ways {
        [Some(Derivation::Same), None, None, None]
    }

    /// A load is slower than the arithmetic that it replaces, unless the literal was loaded too.
    fn derive(&self, target: &dyn Target, demand: &Demand<'_>, _: Derivation) -> Option<Cost> {
        Some(prices(target, demand.uses.first()?)?.load)
    }

    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named> {
        Some(rewriter.hide((Type::Ptr, Value::Global(rewriter.table.as_ref()?.symbol)), base))
    }

    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value> {
        let offset = *rewriter.table.as_ref()?.offsets.get(&hoist.site)?;
        let address = (Type::Ptr, rewriter.address_from_base(Offset::plain(offset), hoist));
        let name = format!("{}.value", hoist.base.after(Derivation::Add(offset)));
        let ty = rewriter.origin(hoist.site).start.ty;
        Some(rewriter.emit.insert(name, Opcode::Load, ty, &[address], hoist.spot).value)
    }
}
