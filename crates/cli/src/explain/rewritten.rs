//! Matches a module's instructions with those that the pass makes of them.

use anyhow::Result;
use consthoist::ir::{FunctionId, InstId, Module, Value};
use consthoist::{Site, Survey};

/// A module before and after its plans are carried out.
pub(super) struct Rewritten<'m> {
    pub(super) before: &'m Module,
    /// The result, in which old instructions keep their ids and new ones have no text.
    edited: Module,
    /// The result read back, in which every instruction has text.
    pub(super) after: Module,
}

/// One instruction, by its ids in the modules that have it.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) before: Option<InstId>,
    pub(super) after: Option<InstId>,
}

impl<'m> Rewritten<'m> {
    pub(super) fn new(before: &'m Module, surveys: &[Survey]) -> Result<Rewritten<'m>> {
        let mut edited = before.clone();
        surveys.iter().for_each(|survey| _ = survey.apply(&mut edited));
        Ok(Rewritten { before, after: Module::parse(edited.to_bytes())?, edited })
    }

    /// The names of the new values that feed a hoisted operand, from the operand back to its literal.
    pub(super) fn sources(&self, id: FunctionId, site: Site) -> Vec<String> {
        let function = &self.edited[id];
        let new = |value: Value| function.definition(value).filter(|(_, def)| def.span.is_empty());
        let first = new(function.operands(site.inst)[site.operand].value);
        std::iter::successors(first, |&(inst, _)| {
            function.operands(inst).iter().find_map(|operand| new(operand.value))
        })
        .map(|(_, inst)| format!("%{}", self.edited.name(inst.name)))
        .collect()
    }

    /// The instructions of both versions of a function, in order.
    pub(super) fn pairs(&self, id: FunctionId) -> Vec<Pair> {
        let (mut pairs, mut old) = (Vec::new(), self.before[id].insts());
        for (inst, after) in self.edited[id].insts().zip(self.after[id].insts()) {
            let before = (!self.edited[id][inst].span.is_empty()).then_some(inst);
            if before.is_some() {
                let removed = old.by_ref().take_while(|&old| old != inst);
                pairs.extend(removed.map(|old| Pair { before: Some(old), after: None }));
            }
            pairs.push(Pair { before, after: Some(after) });
        }
        pairs
    }
}
