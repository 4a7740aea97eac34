//! The def-use lists of a function: the operands that read each instruction's result.

use consthoist_ir::{Function, InstId, Value};

use crate::Site;

pub(super) struct Users(Vec<Vec<Site>>);

impl Users {
    pub(super) fn of(function: &Function) -> Users {
        let mut users = vec![Vec::new(); function.inst_bound()];
        for inst in function.insts() {
            for (operand, used) in function.operands(inst).iter().enumerate() {
                if let Value::Inst(used) = used.value {
                    users[used.index()].push(Site { inst, operand });
                }
            }
        }
        Users(users)
    }

    pub(super) fn all(&self, inst: InstId) -> &[Site] {
        &self.0[inst.index()]
    }

    /// The user of a result that is read exactly once.
    pub(super) fn only(&self, inst: InstId) -> Option<InstId> {
        if let [site] = self.all(inst) { Some(site.inst) } else { None }
    }

    /// Whether the result has at least one use, and every use passes `test`.
    pub(super) fn are_all(&self, inst: InstId, test: impl Fn(Site) -> bool) -> bool {
        !self.all(inst).is_empty() && self.all(inst).iter().copied().all(test)
    }
}
