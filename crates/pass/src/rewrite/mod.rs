//! Rewriting: carries out a plan on a function.

mod emit;
mod strings;

use consthoist_ir::{Flags, InstId, Module, Name, NewInst, Opcode, Type, Value};
use consthoist_target::Derivation;
use emit::{Emitter, Named, Spot, Typed};
use strings::Anchors;

use crate::source::{BASE_NAME, Source};
use crate::{Barrier, Base, Constant, Decision, Findings, Point, Site};

/// Returns the value that holds each base.
pub(crate) fn rewrite(module: &mut Module, survey: &Findings) -> Vec<Option<Value>> {
    let (function, Findings { plan, problem, sites, .. }) = (&module[survey.function], survey);
    let source = |(site, item): (&Site, &crate::Use)| {
        let operands = function.operands(site.inst);
        match (function[site.inst].opcode, item.constant) {
            (Opcode::Switch, Constant::Relative { .. }) => Some(Source::Field(operands[0], 0)),
            (_, Constant::Int { bits, .. }) => {
                Some(Source::of(module, function, &operands[site.operand])?.narrowed(bits))
            }
            _ => Source::of(module, function, &operands[site.operand]),
        }
    };
    let sources: Vec<Option<Source>> = sites.iter().zip(&problem.uses).map(source).collect();
    let index_bits = module.pointer_bits().unwrap_or(64);
    let mut emit = Emitter::new(module.edit(survey.function));
    let anchors = Anchors::lay_out(&mut emit.editor, survey, &sources);
    let mut rewriter = Rewriter { emit, anchors, index_bits, replaced: Vec::new() };

    let mut first_sources = vec![None; plan.bases.len()];
    for (decision, &source) in plan.decisions.iter().zip(&sources).rev() {
        if let Decision::Hoisted { base, .. } = *decision {
            first_sources[base] = source;
        }
    }
    let bases = plan.bases.iter().zip(first_sources).enumerate();
    let bases: Vec<_> =
        bases.map(|(index, (base, first))| rewriter.base(index, base, first?)).collect();
    for (index, source) in sources.into_iter().enumerate() {
        let (site, needed_at) = (sites[index], problem.uses[index].at);
        match (plan.decisions[index], source) {
            (Decision::Hoisted { base, derivation, at }, Some(source)) if bases[base].is_some() => {
                let Some(made) = &bases[base] else { continue };
                let hoist =
                    Hoist { base, constant: plan.bases[base].constant, made, derivation, at };
                rewriter.serve(site, needed_at, source, hoist);
            }
            (_, Some(Source::Symbol(string, offset, _))) => {
                rewriter.redirect(site, needed_at, string, offset)
            }
            _ => {}
        }
    }
    rewriter.remove_dead();
    bases.into_iter().map(|base| Some(base?.value.1)).collect()
}

struct Rewriter<'m> {
    emit: Emitter<'m>,
    anchors: Anchors,
    index_bits: u32,
    /// The instructions that have lost a user.
    replaced: Vec<InstId>,
}

/// A decision to hoist, with its base.
#[derive(Clone, Copy)]
struct Hoist<'a> {
    base: usize,
    constant: Constant,
    made: &'a Named,
    derivation: Derivation,
    at: Point,
}

impl Rewriter<'_> {
    /// Materializes and hides a base. It serves many lines of the source, and so takes none.
    fn base(&mut self, index: usize, base: &Base, first: Source) -> Option<Named> {
        let spot = Spot { at: base.at, user: None };
        let part = |suffix: &str| format!("{BASE_NAME}{suffix}");
        let (root, offset) = match (base.seed.map_or(base.constant, |seed| seed.constant), first) {
            (Constant::Int { bits, value }, _) => {
                ((Type::Int(bits), self.emit.editor.integer(value, bits)), 0)
            }
            (Constant::Symbol { offset, .. }, Source::Symbol(id, ..)) => {
                let (id, start) =
                    self.anchors.position(id).map_or((id, 0), |it| (it.anchor, it.offset));
                ((Type::Ptr, Value::Global(id)), start + offset)
            }
            (Constant::Private { .. }, _) => {
                ((Type::Ptr, Value::Global(self.anchors.of_base(index)?)), 0)
            }
            (Constant::Relative { offset, .. }, Source::Field(root, _)) => match root.ty {
                Type::Int(bits) => {
                    let lowest = self.emit.editor.integer(-i128::from(offset), bits);
                    let operands = [(root.ty, root.value), (root.ty, lowest)];
                    let made = self.emit.binary(part(""), Opcode::Sub, operands, spot);
                    return Some(self.renamed(made.value));
                }
                Type::TypedPtr(_) => {
                    let typed = Named { value: (root.ty, root.value), name: part(".root") };
                    let bytes = self.emit.editor.byte_pointer();
                    (self.emit.cast(&typed, Opcode::BitCast, bytes, spot).value, offset)
                }
                _ => ((root.ty, root.value), offset),
            },
            _ => return None,
        };
        let is_bare = base.barrier == Barrier::Plain && matches!(first, Source::Field(..));
        let name = part(if is_bare { "" } else { ".at" });
        let mut value =
            self.emit.offset(name, root, (offset, Flags::NONE, self.index_bits), spot).value;
        let (anchor, name) =
            (self.emit.anchor(base.at), part(if base.seed.is_some() { ".seed" } else { "" }));
        value.1 = match base.barrier {
            _ if is_bare => value.1,
            Barrier::Plain => {
                let (opcode, flags, operands) = (Opcode::BitCast, Flags::NONE, &[value]);
                self.emit.editor.insert(
                    anchor,
                    NewInst { name: &name, opcode, flags, ty: value.0, operands, location: None },
                )
            }
            Barrier::Assembly(class) => {
                self.emit.editor.insert_barrier(anchor, &name, value, class)
            }
        };
        if let Some(seed) = base.seed {
            value = self.emit.derive(value, seed.derivation, part(""), spot).value;
        }
        Some(self.renamed(value))
    }

    /// A base, by the name that it really got.
    fn renamed(&self, value: Typed) -> Named {
        Named { value, name: self.emit.editor.name(value.1) }
    }

    fn serve(&mut self, site: Site, needed_at: Point, source: Source, hoist: Hoist<'_>) {
        let Hoist { made, derivation, .. } = hoist;
        let function = self.emit.editor.function();
        let operand = function.operands(site.inst)[site.operand];
        let spot = Spot { at: hoist.at, user: Some(site.inst) };
        // llc sees what a cast does to the bits only in the user's own block.
        let near = Spot {
            at: if hoist.at.block == needed_at.block { hoist.at } else { needed_at },
            ..spot
        };
        let distance = if let Derivation::Add(distance) = derivation { distance } else { 0 };
        let plain = (distance, Flags::NONE, self.index_bits);
        let offset = match (source, hoist.constant) {
            (Source::Integer(_, cast), _) => {
                let derived =
                    self.emit.derive(made.value, derivation, made.after(derivation), spot);
                let value = cast.map_or(derived.clone(), |cast| {
                    self.emit.cast(&derived, cast, operand.ty, near)
                });
                return self.replace(site, value.value.1);
            }
            (Source::Field(root, _), Constant::Relative { offset, .. })
                if !root.ty.is_pointer() =>
            {
                return self.rebase_switch(site.inst, offset, hoist);
            }
            (Source::Symbol(string, within, _), Constant::Private { .. }) => {
                match self.anchors.position(string).filter(|it| it.base == hoist.base) {
                    Some(position) => (position.offset + within, Flags::NONE, self.index_bits),
                    None => return self.redirect(site, needed_at, string, within),
                }
            }
            (Source::Symbol(_, _, Some((flags, bits))), Constant::Symbol { offset: 0, .. }) => {
                (distance, flags, bits)
            }
            _ => plain,
        };
        let mut address =
            self.emit.offset(made.after(Derivation::Add(offset.0)), made.value, offset, spot);
        if let Type::TypedPtr(_) = operand.ty {
            address = self.emit.cast(&address, Opcode::BitCast, operand.ty, near);
        }
        self.replace(site, address.value.1);
    }

    /// Makes a switch test its operand plus `offset`, perhaps rotated. All cases change with the first.
    fn rebase_switch(&mut self, switch: InstId, offset: i64, hoist: Hoist<'_>) {
        let function = self.emit.editor.function();
        let (Hoist { made, .. }, operands) = (hoist, function.operands(switch));
        let is_done =
            matches!(operands[0].value, Value::Inst(it) if it.index() >= self.emit.first_new);
        let (Type::Int(bits), false) = (made.value.0, is_done) else { return };
        let cases: Vec<_> =
            operands.iter().skip(2).step_by(2).map(|case| function.integer(case.value)).collect();
        let (spot, mut tested) = (Spot { at: hoist.at, user: Some(switch) }, made.value);
        let by = if let Derivation::Lshr(by) = hoist.derivation { by } else { 0 };
        if by > 0 {
            let halves = [Derivation::Lshr(by), Derivation::Shl(bits - by)];
            let halves =
                halves.map(|way| self.emit.derive(made.value, way, made.after(way), spot).value);
            tested =
                self.emit.binary(format!("{}.rotated", made.name), Opcode::Or, halves, spot).value;
        }
        self.emit.editor.replace(switch, 0, tested.1);
        for (index, case) in cases.into_iter().enumerate() {
            let case =
                crate::constant::rebased_case(case.unwrap_or_default() as i64, offset, by, bits);
            self.emit.editor.replace(switch, 2 + 2 * index, Value::Int(case.signed()));
        }
    }

    /// Points a use at the place that its string has moved to, if it has.
    fn redirect(&mut self, site: Site, at: Point, string: consthoist_ir::GlobalId, within: i64) {
        let Some(position) = self.anchors.position(string) else { return };
        let (anchor, spot) =
            ((Type::Ptr, Value::Global(position.anchor)), Spot { at, user: Some(site.inst) });
        let offset = (position.offset + within, Flags::NONE, self.index_bits);
        let address = self.emit.offset(format!("{BASE_NAME}.string"), anchor, offset, spot);
        self.replace(site, address.value.1);
    }

    fn replace(&mut self, site: Site, value: Value) {
        let function = self.emit.editor.function();
        let old = function.definition(function.operands(site.inst)[site.operand].value);
        self.replaced.extend(old.map(|(inst, _)| inst));
        self.emit.editor.replace(site.inst, site.operand, value);
    }

    /// Removes the casts and offsets that have lost their last user. A numbered one stays, because
    /// LLVM before version 18 rejects a gap in the numbers.
    fn remove_dead(mut self) {
        let function = self.emit.editor.function();
        self.replaced.retain(|&inst| matches!(function[inst].name, Name::Text(_)));
        if self.replaced.is_empty() {
            return;
        }
        let inputs = |inst| {
            function.operands(inst).iter().filter_map(|it| Some(function.definition(it.value)?.0))
        };
        let mut users = vec![0_u32; function.inst_bound()];
        let new = (self.emit.first_new..function.inst_bound()).map(InstId::new);
        function.insts().chain(new).flat_map(inputs).for_each(|input| users[input.index()] += 1);
        let mut dead = Vec::new();
        while let Some(inst) = self.replaced.pop() {
            let it = &function[inst];
            let is_pure = it.opcode.is_cast() || it.opcode == Opcode::GetElementPtr;
            if users[inst.index()] == 0
                && is_pure
                && matches!(it.name, Name::Text(_))
                && !it.described
            {
                users[inst.index()] = u32::MAX;
                inputs(inst).for_each(|input| users[input.index()] -= 1);
                self.replaced.extend(inputs(inst));
                dead.push(inst);
            }
        }
        dead.into_iter().for_each(|inst| self.emit.editor.remove(inst));
    }
}
