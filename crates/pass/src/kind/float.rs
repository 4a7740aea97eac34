//! Floating-point constants. The base is the address of one private table for the function.
//!
//! Each hoisted use loads its float from that table. One load from a base register is shorter than
//! materializing the float's bits, or the address of its entry in a constant pool.

use consthoist_ir::{Opcode, Type, Value};
use consthoist_target::{Build, Cost, Derivation, Float, Role, Target};

use super::emit::{BaseToEmit, Emitter, NamedValue, Offset, UseToEmit};
use super::finding::{Collected, FunctionView, OperandInfo};
use super::interface::{DerivationQuery, Derivations, Kind, LiteralCost, RegisterNeed};
use super::proposals::{Proposal, Proposals, WantedConstant};
use crate::term::{Floats, Root, Term};
use crate::{Constant, Site, Use, limits};

pub(super) fn find(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<Constant> {
    let Type::Float(bits) = operand.origin.start.ty else { return None };
    let FunctionView { module, function, tuning, may_move_data, .. } = *view;
    let may_have_table = || tuning.tables && may_move_data && module.may_add_table(function);
    view.may_have_table.get_or_init(may_have_table).then_some(())?;
    Some(Constant::Float { bits, value: module.float_bits(function, &operand.origin.start)? })
}

fn is_float(item: &Use) -> bool {
    matches!(item.constant, Constant::Float { .. })
}

fn price(target: &dyn Target, item: &Use) -> Option<Float> {
    target.float(item.role?, Floats::entry(Term::of(item).offset))
}

/// Drops the floats of a function that reads no constant data yet. Such a function may be one that
/// runs from RAM while flash is erased, and could not read a table there: `tables_need_a_reader.ll`.
pub(crate) fn protect_ram_code(view: &FunctionView<'_>, collected: &mut Collected) {
    let is_safe = view.tuning.no_ram_code
        || !collected.uses.iter().any(is_float)
        || surely_reads_pool(view, collected)
        || view.module.reads_constant_data(view.function);
    if !is_safe {
        let mut uses = collected.uses.iter();
        collected.sites.retain(|_| !uses.next().is_some_and(is_float));
        collected.uses.retain(|item| !is_float(item));
    }
}

/// Whether the back end is certain to load one of the function's floats from a constant pool. A
/// wrong "yes" would be unsafe, so every literal that the back end might optimize away is left out.
fn surely_reads_pool(view: &FunctionView<'_>, collected: &Collected) -> bool {
    let FunctionView { function, target, .. } = *view;
    // `built_for_speed.ll`.
    if target.builds_floats_for_speed() && !function.attributes.for_size {
        return false;
    }
    let is_pooled = |item: &Use| {
        matches!(item.constant, Constant::Float { bits, value } if !is_round(bits, value))
            && item.role != Some(Role::Absorbed)
            && price(target, item).is_some_and(|it| it.literal.pool > 0)
    };
    // The back end folds arithmetic on two literals, and may build the result without a pool.
    let may_fold = |site: &Site| {
        let is_arithmetic = function[site.inst].opcode.is_binary()
            || view.module.intrinsic(function, site.inst).is_some();
        let literals =
            function.operands(site.inst).iter().filter(|it| matches!(it.value, Value::Const(_)));
        is_arithmetic && literals.count() > 1
    };
    let uses = collected.uses.iter().zip(&collected.sites);
    let mut users = (uses.filter(|(item, site)| is_pooled(item) && !may_fold(site)))
        .map(|(_, site)| site.inst)
        .filter(|&user| function.dominators().is_reachable(function[user].block))
        .peekable();
    users.peek().is_some() && {
        let mut is_read = vec![false; function.inst_bound()];
        let operands = function.insts().flat_map(|inst| function.operands(inst));
        for (input, _) in operands.filter_map(|it| function.definition(it.value)) {
            is_read[input.index()] = true;
        }
        users.any(|user| function[user].ty == Type::Void || is_read[user.index()])
    }
}

/// Whether a float has at most four bits of fraction, as 0.5, 3 and infinity do. Some machines have
/// such immediates, and back ends simplify much arithmetic on them.
fn is_round(bits: u32, value: u64) -> bool {
    let digits = if bits == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    value.trailing_zeros() >= digits - 1 - 4
}

/// Cancels the saving of a float's pool entry. Linkers merge equal entries, so the entry stays in
/// the image if any other object has it too: `merged_pools.ll`.
pub(crate) fn charge_for_merging(view: &FunctionView<'_>, collected: &mut Collected) {
    let share = view.tuning.unmerged_byte.min(1.0);
    for item in collected.uses.iter().filter(|it| is_float(it)) {
        if let Some(bytes @ 1..) = price(view.target, item).map(|it| it.literal.pool) {
            collected.data_costs.insert(Term::of(item), f64::from(bytes) * share);
        }
    }
}

/// Adds the table to the module, given the site and the base of each hoisted float. The entries
/// follow the order of the code, so that the back end can load neighbours in pairs.
pub(crate) fn lay_out_table(emitter: &mut Emitter<'_>, mut floats: Vec<(Site, usize)>) {
    if floats.is_empty() {
        return;
    }
    floats.sort_unstable_by_key(|(site, _)| (site.inst, site.operand));
    let literals: Vec<_> = floats.iter().map(|&(site, _)| *emitter.operand(site)).collect();
    let (table, offsets) = emitter.editor.add_table(&literals);
    emitter.data.symbols.extend(floats.iter().map(|&(_, base)| (base, table)));
    emitter.data.table_offsets.extend(floats.iter().map(|&(site, _)| site).zip(offsets));
}

impl Kind for Floats {
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let entry = Floats::entry(offset);
        let build = target.float(role, entry).filter(|_| offset != Floats::TABLE)?.literal;
        let need = RegisterNeed { value: Root::Float(Floats).plus(offset), build };
        let data_if_hoisted = entry.bits() / 8;
        Some(LiteralCost { data_if_hoisted, ..LiteralCost::new(Cost::FREE, Some(need)) })
    }

    fn build(&self, target: &dyn Target, _: i128) -> Option<Build> {
        target.table_address()
    }

    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue> {
        let table = *emitter.data.symbols.get(&base.index)?;
        Some(emitter.hide((Type::Ptr, Value::Global(table)), base))
    }

    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value> {
        let offset = *emitter.data.table_offsets.get(&item.site)?;
        let address = (Type::Ptr, emitter.address_from_base(Offset::plain(offset), item));
        let name = format!("{}.value", item.base_value.derived_name(Derivation::Add(offset)));
        let ty = emitter.operand(item.site).ty;
        Some(emitter.insert(name, Opcode::Load, ty, &[address], item.at).value)
    }

    fn propose(&self, _: &dyn Target, constants: &[WantedConstant], out: &mut Proposals) {
        let served = out.list(constants.iter().take(limits::TABLE_ENTRIES).map(|it| it.id));
        out.bases.push(Proposal { offset: Floats::TABLE, served });
    }

    /// A plan writes the load from the table as [`Derivation::Same`].
    fn derivations(&self, _: &DerivationQuery<'_>) -> Derivations {
        [Some(Derivation::Same), None, None, None]
    }

    fn derive(
        &self,
        target: &dyn Target,
        query: &DerivationQuery<'_>,
        _: Derivation,
    ) -> Option<Cost> {
        Some(target.float(query.role, Floats::entry(query.wanted))?.load)
    }
}
