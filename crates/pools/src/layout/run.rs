//! Plans one *run*: neighbouring functions that may share literals.
//!
//! No function of a run is aligned more strictly than the first, so the distances between them do
//! not depend on where the linker puts the run.

use std::ops::Range;

use consthoist_objects::thumb::{self, Access, LoadForm, Width};

use super::place::{self, Alignment, Layout, Load, Unit};
use super::shape::Shape;
use crate::analysis::{Analysis, Freedom};
use crate::collect::{Constant, Source};
use crate::group::{self, Demand, Way};
use crate::literal::Literal;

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
    let (mut demands, mut sites) = (Vec::new(), Vec::new());
    let origin = analysis.program.functions[first].address;
    for (index, (shape, &freedom)) in (first..).zip(shapes.iter().zip(freedoms)) {
        let function = &analysis.program.functions[index];
        let address = |offset: usize| {
            (function.address + offset - function.bytes.start).saturating_sub(origin)
        };
        let may_widen = analysis.may_widen(index, freedom);
        demands.extend(
            shape
                .constants
                .iter()
                .map(|it| demand(it, address(it.first.start), freedom, may_widen)),
        );
        sites.extend(
            shape.stretches.iter().filter(|it| it.1.room.is_some()).map(|it| address(it.0.end)),
        );
    }
    let mut loads = group::choose(&demands, &sites).into_iter();

    let (mut plans, mut units) = (Vec::new(), Vec::new());
    for (index, shape) in (first..).zip(shapes) {
        let bytes = analysis.program.section(analysis.program.functions[index].id).data;
        let edits =
            shape.constants.iter().zip(&mut loads).flat_map(|(it, load)| replace(bytes, it, load));
        let mut replacements: Vec<_> = edits.collect();
        replacements.sort_by_key(|it| it.old.start);
        for (old, bounds) in &shape.stretches {
            let (mut unit, mut done) =
                (Unit { size: 0, loads: Vec::new(), bounds: *bounds }, old.start);
            for replacement in crate::within(&replacements, old, |it| it.old.start) {
                let offset = unit.size + replacement.old.start - done;
                unit.loads.extend(replacement.load.map(|(form, literal)| Load {
                    offset,
                    form,
                    literal,
                }));
                (unit.size, done) = (offset + replacement.new.len(), replacement.old.end);
            }
            unit.size += old.end - done;
            units.push(unit);
        }
        plans.push(Plan { entry: shape.stretches[0].1.start, replacements, stretches: Vec::new() });
    }
    (plans[0].entry, units[0].bounds.start) = (entry, entry);

    let mut layouts = place::lay_out(&units, address).into_iter();
    for (plan, shape) in plans.iter_mut().zip(shapes) {
        plan.stretches = shape.stretches.iter().map(|it| it.0.clone()).zip(&mut layouts).collect();
    }
    plans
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
        let mut access: Access = user.access;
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
