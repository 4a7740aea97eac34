//! Phase 4: carries out a plan on a function.

use consthoist_ir::{
    BlockId, Editor, Flags, GlobalId, InstId, Module, Name, NewInst, Opcode, Type, Value,
};
use consthoist_target::Derivation;
use indexmap::{IndexMap, IndexSet};

use crate::collect::{Form, Source};
use crate::{Constant, Decision, Point, Site, Survey};

/// What every base's name starts with.
pub(crate) const BASE_NAME: &str = "const";

pub(crate) fn rewrite(module: &mut Module, survey: &Survey) {
    let function = &module[survey.function];
    let source =
        |site: &Site| Source::of(module, function, &function.operands(site.inst)[site.operand]);
    let sources: Vec<Option<Source>> = survey.sites.iter().map(source).collect();
    let mut rewriter = Rewriter { editor: module.edit(survey.function), made: IndexMap::new() };
    let bases: Vec<Made> =
        survey.plan.bases.iter().map(|base| rewriter.base(base.constant, base.at)).collect();
    let mut casts = IndexSet::new();
    for (((&site, item), decision), source) in
        survey.sites.iter().zip(&survey.problem.uses).zip(&survey.plan.decisions).zip(sources)
    {
        let (&Decision::Hoisted { base, derivation, at }, Some(source)) = (decision, source) else {
            continue;
        };
        let operand = rewriter.editor.function().operands(site.inst)[site.operand];
        let mut value = rewriter.derived(&bases[base], derivation, source.form, at, site.inst);
        if let Form::Cast(opcode) = source.form {
            let old = rewriter.editor.function().definition(operand.value);
            let ty = old.map_or(operand.ty, |(_, cast)| cast.ty);
            value = rewriter.insert(
                &value,
                ".cast",
                (opcode, Flags::NONE),
                ty,
                &[value.operand],
                item.at,
                Some(site.inst),
            );
        }
        rewriter.editor.replace(site.inst, site.operand, value.operand.1);
        casts.extend(rewriter.editor.function().definition(operand.value).map(|(cast, _)| cast));
    }
    rewriter.remove_dead(casts);
}

/// A value that the rewriter inserted.
#[derive(Clone)]
struct Made {
    operand: (Type, Value),
    name: String,
}

/// An instruction, by all that makes it the same as another.
type Key = (Point, (Opcode, Flags), Type, Vec<(Type, Value)>);

struct Rewriter<'m> {
    editor: Editor<'m>,
    /// Repeated edges into a phi must share one value, and other repeats may as well.
    made: IndexMap<Key, Made>,
}

impl Rewriter<'_> {
    fn anchor(&self, at: Point) -> InstId {
        self.editor.function().body(BlockId::new(at.block))[at.step]
    }

    /// A `bitcast` that changes nothing hides the constant from the back end. It serves many lines
    /// of the source, and so takes none.
    fn base(&mut self, constant: Constant, at: Point) -> Made {
        let (ty, value) = match constant {
            Constant::Int { bits, value } => (Type::Int(bits), self.editor.integer(value, bits)),
            Constant::Symbol { id, .. } => (Type::Ptr, Value::Global(GlobalId::new(id))),
        };
        let new = NewInst {
            name: BASE_NAME,
            opcode: Opcode::BitCast,
            flags: Flags::NONE,
            ty,
            operands: &[(ty, value)],
            location: None,
        };
        let value = self.editor.insert(self.anchor(at), new);
        Made { operand: (ty, value), name: self.editor.name(value) }
    }

    fn derived(
        &mut self,
        base: &Made,
        derivation: Derivation,
        form: Form,
        at: Point,
        user: InstId,
    ) -> Made {
        let ty = base.operand.0;
        let with = |literal: i64| [base.operand, (ty, Value::Int(literal))];
        let distance = |offset: i64| {
            format!(".{}{}", if offset < 0 { "m" } else { "" }, offset.unsigned_abs())
        };
        let (suffix, opcode, flags, operands) = match (derivation, form) {
            (Derivation::Same, _) => return base.clone(),
            (Derivation::Add(offset), Form::Offset(flags, bits)) => (
                distance(offset),
                Opcode::GetElementPtr,
                flags,
                [base.operand, (Type::Int(bits), Value::Int(offset))],
            ),
            (Derivation::Add(offset), _) => {
                (distance(offset), Opcode::Add, Flags::NONE, with(offset))
            }
            (Derivation::Not, _) => (".not".into(), Opcode::Xor, Flags::NONE, with(-1)),
            (Derivation::Negate, _) => {
                (".neg".into(), Opcode::Sub, Flags::NONE, [(ty, Value::Int(0)), base.operand])
            }
            (Derivation::Shl(by), _) => {
                (format!(".shl{by}"), Opcode::Shl, Flags::NONE, with(by.into()))
            }
            (Derivation::Lshr(by), _) => {
                (format!(".lshr{by}"), Opcode::LShr, Flags::NONE, with(by.into()))
            }
        };
        self.insert(base, &suffix, (opcode, flags), ty, &operands, at, Some(user))
    }

    #[allow(clippy::too_many_arguments)]
    fn insert(
        &mut self,
        from: &Made,
        suffix: &str,
        operation: (Opcode, Flags),
        ty: Type,
        operands: &[(Type, Value)],
        at: Point,
        location: Option<InstId>,
    ) -> Made {
        let anchor = self.anchor(at);
        let made = self.made.entry((at, operation, ty, operands.to_vec())).or_insert_with(|| {
            let (name, (opcode, flags)) = (format!("{}{suffix}", from.name), operation);
            let value = self
                .editor
                .insert(anchor, NewInst { name: &name, opcode, flags, ty, operands, location });
            Made { operand: (ty, value), name }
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
