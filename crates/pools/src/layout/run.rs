//! Plans one *run*: neighbouring functions that may share literals.
//!
//! No function of a run is aligned more strictly than the first, so the distances between them do
//! not depend on where the linker puts the run.

use std::ops::Range;
use std::slice;

use consthoist_objects::thumb::{self, Encoded, LoadForm, Width};
use rayon::prelude::*;

use super::place::{self, Alignment, Bounds, Load, Unit};
use super::plan::{Plan, Replacement};
use super::shape::Shape;
use crate::analysis::{Analysis, Freedom};
use crate::collect::{Constant, Source};
use crate::group::{self, Demand, Way};
use crate::literal::Literal;
use crate::within;

/// Most runs are too short to be worth a second thread.
const MIN_FUNCTIONS_PER_THREAD: usize = 256;

/// A function of a run.
#[derive(Clone, Copy)]
pub(super) enum Member<'a> {
    /// It may borrow words and lend them.
    Open(&'a Shape),
    /// It neither borrows nor lends, and so has its plan already. Loads may reach across it.
    Closed(&'a Plan),
}

/// Plans the functions from index `first` on, which are these `members`. The first is aligned to
/// `entry`.
pub(super) fn plan(
    analysis: &Analysis<'_>,
    first: usize,
    members: &[Member<'_>],
    entry: Alignment,
) -> Vec<Plan> {
    let (loads, first_loads) = choose_loads(analysis, first, members);
    let edit = |(number, member): (usize, &Member<'_>)| match *member {
        Member::Open(shape) => {
            let bytes =
                analysis.program.section(analysis.program.functions[first + number].id).data;
            apply(shape, bytes, &loads[first_loads[number]..])
        }
        Member::Closed(plan) => {
            let (size, bounds) = (plan.addresses().len(), Bounds::without_pool(plan.entry));
            (plan.clone(), vec![Unit { size, loads: Vec::new(), bounds }])
        }
    };
    let edited = members.par_iter().enumerate().with_min_len(MIN_FUNCTIONS_PER_THREAD).map(edit);
    let (mut plans, units): (Vec<_>, Vec<_>) = edited.unzip();
    let mut units: Vec<_> = units.into_iter().flatten().collect();
    (plans[0].entry, units[0].bounds.start) = (entry, entry);

    // GNU ld rejects the relocation of a load that reaches back.
    let mut layouts = place::lay_out(&units, !analysis.program.keeps_relocations).into_iter();
    for (plan, member) in plans.iter_mut().zip(members) {
        match member {
            Member::Open(shape) => {
                let offsets = shape.stretches.iter().map(|it| it.0.clone());
                plan.stretches = offsets.zip(&mut layouts).collect();
            }
            Member::Closed(_) => _ = layouts.next().map(|it| plan.move_to(it.start)),
        }
    }
    plans
}

/// The load for each constant of the open `members`, and the index of each member's first.
fn choose_loads(
    analysis: &Analysis<'_>,
    first: usize,
    members: &[Member<'_>],
) -> (Vec<Option<(LoadForm, Literal)>>, Vec<usize>) {
    let (mut demands, mut sites, mut first_loads) = (Vec::new(), Vec::new(), Vec::new());
    for (member, index) in members.iter().zip(first..) {
        first_loads.push(demands.len());
        let Member::Open(Shape { freedom, stretches, constants }) = *member else { continue };
        let function = &analysis.program.functions[index];
        let address = |offset: usize| function.address + offset - function.bytes.start;
        let may_widen = analysis.may_widen(index, *freedom);
        demands.extend(
            constants.iter().map(|it| demand(it, address(it.first.start), *freedom, may_widen)),
        );
        sites.extend(stretches.iter().filter(|it| it.1.room.is_some()).map(|it| address(it.0.end)));
    }
    (group::choose(&demands, &sites), first_loads)
}

/// Gives each constant of a `shape` its load. Returns a plan that still lacks its stretches, and a
/// unit for each of those. `bytes` are the contents of the function's section.
fn apply(shape: &Shape, bytes: &[u8], loads: &[Option<(LoadForm, Literal)>]) -> (Plan, Vec<Unit>) {
    let mut replacements = Vec::with_capacity(2 * shape.constants.len());
    for (constant, &load) in shape.constants.iter().zip(loads) {
        replace(bytes, constant, load, &mut replacements);
    }
    replacements.sort_unstable_by_key(|it| it.old.start);
    let units =
        shape.stretches.iter().map(|(old, bounds)| unit(old, *bounds, &replacements)).collect();
    (Plan { entry: shape.entry(), replacements, stretches: Vec::new() }, units)
}

/// The stretch at the `old` offsets, after those of the `replacements` that lie in it.
fn unit(old: &Range<usize>, bounds: Bounds, replacements: &[Replacement]) -> Unit {
    let (mut unit, mut done) = (Unit { size: 0, loads: Vec::new(), bounds }, old.start);
    for replacement in within(replacements, old, |it| it.old.start) {
        let offset = unit.size + replacement.old.start - done;
        unit.loads.extend(replacement.load.map(|(form, literal)| Load { offset, form, literal }));
        (unit.size, done) = (offset + replacement.new.len(), replacement.old.end);
    }
    Unit { size: unit.size + old.end - done, ..unit }
}

/// The ways to load a `constant`, which is built at `address` in a function with this `freedom`.
fn demand(constant: &Constant, address: usize, freedom: Freedom, may_widen: bool) -> Demand {
    let is_low = constant.register.is_some_and(|it| it < 8);
    let forms: &[LoadForm] = match &constant.source {
        Source::Load(form @ LoadForm::Vldr(_)) => slice::from_ref(form),
        Source::Load(form) if freedom == Freedom::Rigid => slice::from_ref(form),
        Source::Load(LoadForm::Ldr) if !may_widen => &[LoadForm::Ldr],
        Source::Load(_) if constant.has_fallen_short => &[LoadForm::LdrWide],
        _ if constant.has_fallen_short => &[],
        // Armv8-M Baseline has wide moves, but no `ldr.w`.
        Source::Move | Source::MovePair(_) if !may_widen && is_low => &[LoadForm::Ldr],
        _ if is_low => &[LoadForm::Ldr, LoadForm::LdrWide],
        _ => &[LoadForm::LdrWide],
    };
    let wider = constant.bases_with_wide_access().filter(|_| may_widen).map(|it| (it, 2));
    let bases = || [(constant.bases, 0)].into_iter().chain(wider);
    let ways_with = |&form: &LoadForm| {
        bases().map(move |(bases, growth)| Way { form, bases, cost: width(form) as usize + growth })
    };
    Demand {
        address,
        literal: constant.literal,
        ways: forms.iter().flat_map(ways_with).collect(),
        cost_without_load: (!matches!(constant.source, Source::Load(_))).then(|| constant.size()),
    }
}

fn width(form: LoadForm) -> Width {
    if form == LoadForm::Ldr { Width::Narrow } else { Width::Wide }
}

/// Adds the `replacements` that make a `constant` use this `load`, or keep its moves if there is
/// none. `bytes` are the contents of its section.
fn replace(
    bytes: &[u8],
    constant: &Constant,
    load: Option<(LoadForm, Literal)>,
    replacements: &mut Vec<Replacement>,
) {
    let deleted = |old: Range<usize>| Replacement { old, new: Encoded::new(), load: None };
    replacements.extend(constant.redundant.iter().cloned().map(deleted));
    if let Some((form, _)) = load {
        let encoded = constant.register.map(|register| thumb::literal_load(register, width(form)));
        let new = encoded.unwrap_or_else(|| bytes[constant.first.clone()].into());
        replacements.push(Replacement { old: constant.first.clone(), new, load });
        replacements.extend(constant.instructions().skip(1).map(deleted));
    }
    let base = load.map_or(constant.literal, |it| it.1).offset;
    for user in &constant.users {
        let (mut access, old) = (user.access, user.bytes.clone());
        access.offset = (user.address - base) as i32;
        // Every base that a constant offers fits its users. The checker would reject any other.
        let new = access.encode().filter(|it| **it != bytes[old.clone()]);
        replacements.extend(new.map(|new| Replacement { old, new, load: None }));
    }
}
