//! Rewriting: carries out a plan on a function.

use consthoist_ir::{
    BlockId, Editor, Flags, GlobalId, InstId, Module, Name, NewInst, Opcode, Type, Value,
};
use consthoist_target::Derivation;
use indexmap::{IndexMap, IndexSet};

use crate::source::{BASE_NAME, Form, Source};
use crate::{Base, Constant, Decision, Point, Site, Survey, Use};

pub(crate) fn rewrite(module: &mut Module, survey: &Survey) {
    let function = &module[survey.function];
    let form = |(site, item): (&Site, &Use)| {
        let source = Source::of(module, function, &function.operands(site.inst)[site.operand])?;
        Some(match item.constant {
            Constant::Int { bits, .. } => source.narrowed(bits).form,
            Constant::Symbol { .. } => source.form,
        })
    };
    let forms: Vec<Option<Form>> =
        survey.sites.iter().zip(&survey.problem.uses).map(form).collect();
    let mut rewriter = Rewriter { editor: module.edit(survey.function), made: IndexMap::new() };
    let bases: Vec<Made> = survey.plan.bases.iter().map(|base| rewriter.base(base)).collect();
    let mut casts = IndexSet::new();
    for (index, (decision, form)) in survey.plan.decisions.iter().zip(forms).enumerate() {
        let (&Decision::Hoisted { base, derivation, at }, Some(form)) = (decision, form) else {
            continue;
        };
        let (site, needed_at) = (survey.sites[index], survey.problem.uses[index].at);
        let operand = rewriter.editor.function().operands(site.inst)[site.operand];
        let spot = Spot { at, user: Some(site.inst) };
        let mut value = rewriter.derived(&bases[base], derivation, form, spot);
        if let Form::Cast(opcode) = form {
            // llc sees what a cast does to the bits only in the user's own block.
            let at = if at.block == needed_at.block { at } else { needed_at };
            let old = rewriter.editor.function().definition(operand.value);
            let ty = old.map_or(operand.ty, |(_, cast)| cast.ty);
            let cast = (opcode, Flags::NONE, ty, vec![value.operand]);
            value = rewriter.insert(format!("{}.cast", value.name), cast, Spot { at, ..spot });
        }
        rewriter.editor.replace(site.inst, site.operand, value.operand.1);
        casts.extend(rewriter.editor.function().definition(operand.value).map(|(cast, _)| cast));
    }
    if !casts.is_empty() {
        rewriter.remove_dead(casts);
    }
}

/// A value that the rewriter inserted.
#[derive(Clone)]
struct Made {
    operand: (Type, Value),
    name: String,
}

/// Where an instruction goes, and the one whose line of the source it takes.
#[derive(Clone, Copy)]
struct Spot {
    at: Point,
    user: Option<InstId>,
}

/// An instruction's opcode, flags, type and operands.
type Computation = (Opcode, Flags, Type, Vec<(Type, Value)>);

struct Rewriter<'m> {
    editor: Editor<'m>,
    /// Repeated edges into a phi must share one value, and other repeats may as well.
    made: IndexMap<(Point, Computation), Made>,
}

impl Rewriter<'_> {
    fn anchor(&self, at: Point) -> InstId {
        self.editor.function().body(BlockId::new(at.block))[at.step]
    }

    /// A base serves many lines of the source, and so takes none.
    fn base(&mut self, base: &Base) -> Made {
        let Some(seed) = base.seed else { return self.hidden(BASE_NAME, base.constant, base.at) };
        let hidden = self.hidden(&format!("{BASE_NAME}.seed"), seed.constant, base.at);
        let Some((_, step)) = step(hidden.operand, seed.derivation, Form::Plain) else {
            return hidden;
        };
        let mut made = self.insert(BASE_NAME.into(), step, Spot { at: base.at, user: None });
        made.name = self.editor.name(made.operand.1);
        made
    }

    /// A `bitcast` that changes nothing hides the constant from the back end.
    fn hidden(&mut self, name: &str, constant: Constant, at: Point) -> Made {
        let (ty, value) = match constant {
            Constant::Int { bits, value } => (Type::Int(bits), self.editor.integer(value, bits)),
            Constant::Symbol { id, .. } => (Type::Ptr, Value::Global(GlobalId::new(id))),
        };
        let new = NewInst {
            name,
            opcode: Opcode::BitCast,
            flags: Flags::NONE,
            ty,
            operands: &[(ty, value)],
            location: None,
        };
        let value = self.editor.insert(self.anchor(at), new);
        Made { operand: (ty, value), name: self.editor.name(value) }
    }

    fn derived(&mut self, base: &Made, derivation: Derivation, form: Form, spot: Spot) -> Made {
        match step(base.operand, derivation, form) {
            Some((suffix, step)) => self.insert(format!("{}{suffix}", base.name), step, spot),
            None => base.clone(),
        }
    }

    fn insert(&mut self, name: String, computation: Computation, spot: Spot) -> Made {
        let anchor = self.anchor(spot.at);
        let made =
            self.made.entry((spot.at, computation)).or_insert_with_key(|(_, computation)| {
                let &(opcode, flags, ty, ref operands) = computation;
                let new = NewInst { name: &name, opcode, flags, ty, operands, location: spot.user };
                Made { operand: (ty, self.editor.insert(anchor, new)), name }
            });
        made.clone()
    }

    /// A numbered cast stays, because LLVM before version 18 rejects a gap in the numbers.
    fn remove_dead(&mut self, mut casts: IndexSet<InstId>) {
        let function = self.editor.function();
        for operand in function.insts().flat_map(|inst| function.operands(inst)) {
            if let Value::Inst(used) = operand.value {
                casts.swap_remove(&used);
            }
        }
        casts.retain(|&cast| {
            matches!(function[cast].name, Name::Text(_)) && !function[cast].described
        });
        casts.into_iter().for_each(|cast| self.editor.remove(cast));
    }
}

/// The instruction that a derivation takes, if any, and what it adds to the base's name.
fn step(base: (Type, Value), derivation: Derivation, form: Form) -> Option<(String, Computation)> {
    let ty = base.0;
    let with = |literal: i64| [base, (ty, Value::Int(literal))];
    let distance =
        |offset: i64| format!(".{}{}", if offset < 0 { "m" } else { "" }, offset.unsigned_abs());
    let (suffix, opcode, flags, operands) = match (derivation, form) {
        (Derivation::Same, _) => return None,
        (Derivation::Add(offset), Form::Offset(flags, bits)) => (
            distance(offset),
            Opcode::GetElementPtr,
            flags,
            [base, (Type::Int(bits), Value::Int(offset))],
        ),
        (Derivation::Add(offset), _) => (distance(offset), Opcode::Add, Flags::NONE, with(offset)),
        (Derivation::Not, _) => (".not".into(), Opcode::Xor, Flags::NONE, with(-1)),
        (Derivation::Negate, _) => {
            (".neg".into(), Opcode::Sub, Flags::NONE, [(ty, Value::Int(0)), base])
        }
        (Derivation::Shl(by), _) => {
            (format!(".shl{by}"), Opcode::Shl, Flags::NONE, with(by.into()))
        }
        (Derivation::Lshr(by), _) => {
            (format!(".lshr{by}"), Opcode::LShr, Flags::NONE, with(by.into()))
        }
    };
    Some((suffix, (opcode, flags, ty, operands.into())))
}
