//! Rewriting: the last phase, which carries out a plan on a function of our IR.
//!
//! Input: the function, its collected uses and their [`Plan`]. Output: the function, edited in place.
//! Each base is materialized behind its barrier, each hoisted operand is replaced by a value derived
//! from its base, and the casts and offsets that this leaves unused are deleted:
//!
//! ```text
//!                                              %const = bitcast i32 1073876992 to i32
//!                                              %const.8 = add i32 %const, 8
//!                                              %const.8.cast = inttoptr i32 %const.8 to ptr
//! load i32, ptr inttoptr (i32 1073877000 ...)  load i32, ptr %const.8.cast
//! ```
//!
//! The kind of each constant says which instructions its bases and uses get.

use consthoist_ir::{Function, FunctionId, InstId, Module, Name, Opcode, Value};

use crate::kind::{self, BaseToEmit, Emitter, InsertPoint, NamedValue, UseToEmit, float, string};
use crate::term::{Root, Term};
use crate::{Base, Constant, Decision, Plan, Site, Use};

/// A plan, with the uses that it decides on and the operands that those stand for.
pub(crate) struct SitedPlan<'a> {
    pub(crate) uses: &'a [Use],
    pub(crate) sites: &'a [Site],
    pub(crate) plan: &'a Plan,
}

/// A base that is now in the function.
struct EmittedBase {
    root: Root,
    base: BaseToEmit,
    value: NamedValue,
}

/// Carries out the plan, and returns the value that holds each base.
pub(crate) fn rewrite(
    module: &mut Module,
    id: FunctionId,
    plan: &SitedPlan<'_>,
) -> Vec<Option<Value>> {
    if plan.plan.bases.is_empty() {
        return Vec::new();
    }
    let emitter = &mut Emitter::new(module.edit(id));
    plan.add_data(emitter);
    let bases = plan.emit_bases(emitter);
    let replaced = plan.emit_uses(emitter, &bases);
    for inst in dead_instructions(emitter.editor.function(), emitter.first_new, replaced) {
        emitter.editor.remove(inst);
    }
    bases.into_iter().map(|base| Some(base?.value.value)).collect()
}

impl SitedPlan<'_> {
    /// The index of each hoisted use, with the index of its base.
    fn hoisted(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.plan.decisions.iter().enumerate().filter_map(|(user, it)| Some((user, it.base()?)))
    }

    /// Adds the concatenated strings and the table of floats that bases are the addresses of.
    fn add_data(&self, emitter: &mut Emitter<'_>) {
        let constant = |base: usize| self.plan.bases[base].constant;
        let strings = (self.hoisted())
            .filter(|&(_, base)| matches!(constant(base), Constant::Private { .. }))
            .map(|(user, base)| (self.sites[user], self.uses[user].constant, base));
        string::concatenate(emitter, strings);
        let floats = self.hoisted().filter(|&(_, base)| constant(base) == Constant::Table);
        float::lay_out_table(
            emitter,
            floats.map(|(user, base)| (self.sites[user], base)).collect(),
        );
    }

    fn emit_bases(&self, emitter: &mut Emitter<'_>) -> Vec<Option<EmittedBase>> {
        let mut first_users = vec![None; self.plan.bases.len()];
        self.hoisted().rev().for_each(|(user, base)| first_users[base] = Some(user));
        let emit = |(index, first_user): (usize, Option<usize>)| {
            let (Base { constant, at, barrier, .. }, user) = (self.plan.bases[index], first_user?);
            let Term { root, offset } = Term::new(constant, self.uses[user].role);
            let at = InsertPoint { point: at, location: None };
            let base = BaseToEmit { index, offset, at, barrier, first_use: self.sites[user] };
            let mut value = kind::of(&root).emit_base(emitter, &base)?;
            // The editor has added a suffix if the name was taken.
            value.name = emitter.editor.name(value.value);
            Some(EmittedBase { root, base, value })
        };
        first_users.into_iter().enumerate().map(emit).collect()
    }

    /// Replaces the operands, and returns the instructions that have lost a user by that.
    fn emit_uses(&self, emitter: &mut Emitter<'_>, bases: &[Option<EmittedBase>]) -> Vec<InstId> {
        let mut replaced = Vec::new();
        for ((&site, item), &decision) in self.sites.iter().zip(self.uses).zip(&self.plan.decisions)
        {
            let new = if let Decision::Hoisted { base, derivation, at } = decision
                && let Some(EmittedBase { root, base, value: base_value }) = &bases[base]
            {
                let at = InsertPoint { point: at, location: Some(site.inst) };
                let item = UseToEmit { site, needed_at: item.at, base, base_value, derivation, at };
                kind::of(root).emit_use(emitter, &item)
            } else {
                string::redirect(emitter, site, item.at)
            };
            if let Some(new) = new {
                let old = emitter.editor.function().definition(emitter.operand(site).value);
                replaced.extend(old.map(|(inst, _)| inst));
                emitter.editor.replace(site.inst, site.operand, new);
            }
        }
        replaced
    }
}

/// The casts and offsets among `suspects`, and among their inputs, that have no user left. An
/// instruction with a number for a name stays, because LLVM before 18 rejects a gap in the numbers.
fn dead_instructions(
    function: &Function,
    first_new: usize,
    mut suspects: Vec<InstId>,
) -> Vec<InstId> {
    let is_removable = |&inst: &InstId| {
        let inst = &function[inst];
        let is_pure = inst.opcode.is_cast() || inst.opcode == Opcode::GetElementPtr;
        is_pure && matches!(inst.name, Name::Text(_)) && !inst.described
    };
    suspects.retain(is_removable);
    if suspects.is_empty() {
        return suspects;
    }
    let inputs = |inst| {
        function.operands(inst).iter().filter_map(|it| Some(function.definition(it.value)?.0))
    };
    let mut users = vec![0_u32; function.inst_bound()];
    let new = (first_new..function.inst_bound()).map(InstId::new);
    function.insts().chain(new).flat_map(inputs).for_each(|input| users[input.index()] += 1);
    let mut dead = Vec::new();
    while let Some(inst) = suspects.pop() {
        if users[inst.index()] == 0 && is_removable(&inst) {
            // No count reaches this, so the instruction is not found dead a second time.
            users[inst.index()] = u32::MAX;
            inputs(inst).for_each(|input| users[input.index()] -= 1);
            suspects.extend(inputs(inst));
            dead.push(inst);
        }
    }
    dead
}
