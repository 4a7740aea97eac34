//! Plans one *run*: neighbouring functions that may share literals.
//!
//! No function of a run is aligned more strictly than the first, so the distances between them do
//! not depend on where the linker puts the run.

use std::ops::Range;

use consthoist_objects::thumb::{self, LoadForm, Width};
use rayon::prelude::*;

use super::place::{self, Alignment, Bounds, Layout, Load, Unit};
use super::shape::Shape;
use crate::analysis::{Analysis, Freedom};
use crate::collect::{Constant, Source};
use crate::group::{self, Demand, Way};
use crate::literal::Literal;
use crate::program::Function;
use crate::within;

/// Most runs are too short to be worth a second thread.
const MIN_FUNCTIONS_PER_THREAD: usize = 256;

/// The new form of a function, at made-up addresses that are right modulo its alignment.
pub(super) struct Plan {
    pub(super) entry: Alignment,
    /// In ascending order.
    pub(super) replacements: Vec<Replacement>,
    /// The old offsets of each stretch, and where it goes.
    pub(super) stretches: Vec<(Range<usize>, Layout)>,
}

/// An instruction that is changed or deleted.
pub(super) struct Replacement {
    pub(super) old: Range<usize>,
    pub(super) new: Vec<u8>,
    /// If the new instruction is a load, which is yet to be aimed: its form and its literal.
    pub(super) load: Option<(LoadForm, Literal)>,
}

/// Plans the functions from index `first` on, which have these `shapes` and `freedoms`. The first is
/// aligned to `entry`, at or after `address`.
pub(super) fn plan(
    analysis: &Analysis<'_>,
    first: usize,
    (shapes, freedoms): (&[Shape], &[Freedom]),
    entry: Alignment,
    address: usize,
) -> Vec<Plan> {
    let functions = &analysis.program.functions[first..][..shapes.len()];
    let position = |number: usize, offset: usize| {
        (functions[number].address + offset - functions[number].bytes.start)
            .saturating_sub(functions[0].address)
    };
    let (mut demands, mut sites, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
    for (number, (shape, &freedom)) in shapes.iter().zip(freedoms).enumerate() {
        let may_widen = analysis.may_widen(first + number, freedom);
        firsts.push(demands.len());
        demands.extend(
            shape
                .constants
                .iter()
                .map(|it| demand(it, position(number, it.first.start), freedom, may_widen)),
        );
        sites.extend(
            shape
                .stretches
                .iter()
                .filter(|it| it.1.room.is_some())
                .map(|it| position(number, it.0.end)),
        );
    }
    let loads = group::choose(&demands, &sites);

    let edit = |((shape, function), &first): ((&Shape, &Function<'_>), &usize)| {
        let bytes = analysis.program.section(function.id).data;
        let edits = shape
            .constants
            .iter()
            .zip(&loads[first..])
            .flat_map(|(it, &load)| replace(bytes, it, load));
        let mut replacements: Vec<_> = edits.collect();
        replacements.sort_by_key(|it| it.old.start);
        let units: Vec<_> =
            shape.stretches.iter().map(|(old, bounds)| unit(old, *bounds, &replacements)).collect();
        (Plan { entry: shape.stretches[0].1.start, replacements, stretches: Vec::new() }, units)
    };
    let edited = shapes
        .par_iter()
        .zip(functions)
        .zip(&firsts)
        .with_min_len(MIN_FUNCTIONS_PER_THREAD)
        .map(edit);
    let (mut plans, units): (Vec<_>, Vec<_>) = edited.unzip();
    let mut units: Vec<_> = units.into_iter().flatten().collect();
    (plans[0].entry, units[0].bounds.start) = (entry, entry);

    // GNU ld rejects the relocation of a load that reaches back.
    let mut layouts =
        place::lay_out(&units, address, !analysis.program.keeps_relocations).into_iter();
    for (plan, shape) in plans.iter_mut().zip(shapes) {
        plan.stretches = shape.stretches.iter().map(|it| it.0.clone()).zip(&mut layouts).collect();
    }
    plans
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
    let forms = match constant.source {
        Source::Load(form @ LoadForm::Vldr(_)) => vec![form],
        Source::Load(form) if freedom == Freedom::Rigid => vec![form],
        Source::Load(LoadForm::Ldr) if !may_widen => vec![LoadForm::Ldr],
        Source::Load(_) if constant.has_fallen_short => vec![LoadForm::LdrWide],
        _ if constant.has_fallen_short => vec![],
        // Armv8-M Baseline has wide moves, but no `ldr.w`.
        Source::Move | Source::MovePair(_) if !may_widen && is_low => vec![LoadForm::Ldr],
        _ if is_low => vec![LoadForm::Ldr, LoadForm::LdrWide],
        _ => vec![LoadForm::LdrWide],
    };
    let wider = constant.bases_with_wide_access().filter(|_| may_widen).map(|it| (it, 2));
    let bases = || [(constant.bases, 0)].into_iter().chain(wider);
    let ways_with = |form: LoadForm| {
        bases().map(move |(bases, growth)| Way { form, bases, cost: width(form) as usize + growth })
    };
    Demand {
        address,
        literal: constant.literal,
        ways: forms.into_iter().flat_map(ways_with).collect(),
        cost_without_load: (!matches!(constant.source, Source::Load(_))).then(|| constant.size()),
    }
}

fn width(form: LoadForm) -> Width {
    if form == LoadForm::Ldr { Width::Narrow } else { Width::Wide }
}

/// The edits that make a `constant` use this `load`, or keep its moves if there is none. `bytes` are
/// the contents of its section.
fn replace(
    bytes: &[u8],
    constant: &Constant,
    load: Option<(LoadForm, Literal)>,
) -> Vec<Replacement> {
    let deleted = |old: Range<usize>| Replacement { old, new: Vec::new(), load: None };
    let mut replacements: Vec<_> = constant.redundant.iter().cloned().map(deleted).collect();
    if let Some((form, _)) = load {
        let encoded = constant.register.map(|register| thumb::literal_load(register, width(form)));
        let new = encoded.unwrap_or_else(|| bytes[constant.first.clone()].to_vec());
        replacements.push(Replacement { old: constant.first.clone(), new, load });
        replacements.extend(constant.instructions().skip(1).map(deleted));
    }
    let base = load.map_or(constant.literal, |it| it.1).offset;
    for user in &constant.users {
        let mut access = user.access;
        access.offset = (user.address - base) as i32;
        // Every base that a constant offers fits its users. The checker would reject any other.
        let new = access.encode().filter(|it| *it != bytes[user.bytes.clone()]);
        replacements.extend(new.map(|new| Replacement {
            old: user.bytes.clone(),
            new,
            load: None,
        }));
    }
    replacements
}
