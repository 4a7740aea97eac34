//! The cases of a switch. Each is the operand less the case, which the switch compares with zero. The
//! base is the operand less some case, rotated if the cases share a stride, which leaves them small.

use consthoist_ir::{Function, InstId, Opcode, Type, Value};
use consthoist_target::{self as target, Build, Cost, Derivation, Imm, Operation, Role, Target};

use super::integer::Integer;
use super::{Demand, Kind, LiteralCost, Root, Ways, field};
use crate::collect::{Finder, Found};
use crate::rewrite::{BASE_NAME, Hoist, Named, NewBase, Rewriter};
use crate::{Constant, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Case(pub(super) Variable);

pub(super) fn find(finder: &mut Finder<'_>, found: &Found) -> Option<Constant> {
    let (Some(Role::Case), Value::Int(case)) = (found.role, found.origin.start.value) else {
        return None;
    };
    let switch = found.site.inst;
    if finder.memo.last_switch.is_none_or(|(last, _)| last != switch) {
        finder.memo.last_switch = Some((switch, tested(finder, switch)));
    }
    Some(Root::Case(Case(finder.memo.last_switch?.1?)).plus(-i128::from(case)).constant())
}

/// The variable that a switch tests, if it fits one register and some case is more than a byte.
fn tested(finder: &Finder<'_>, switch: InstId) -> Option<Variable> {
    let operand = finder.function.operands(switch)[0];
    let Type::Int(bits) = operand.ty else { return None };
    let is_fit = bits <= finder.target.registers().bits
        && cases(finder.function, switch).all(|case| matches!(case, Value::Int(_)))
        && cases(finder.function, switch).any(|case| !matches!(case, Value::Int(-128..128)));
    is_fit.then(|| finder.variable(operand.value, bits))?
}

fn cases(function: &Function, switch: InstId) -> impl Iterator<Item = Value> {
    function.operands(switch).iter().skip(2).step_by(2).map(|case| case.value)
}

/// A plan asks for a rotation by the shift that it starts with.
fn rotation(way: Derivation) -> u32 {
    if let Derivation::Lshr(by) = way { by } else { 0 }
}

impl Case {
    /// What `case` becomes when `base` is added to the operand, and the sum is rotated right.
    fn rebased(self, case: i128, base: i128, by: u32) -> Imm {
        let sum = Imm::new((case + base) as i64, self.bits()).unsigned();
        Imm::new((sum >> by | sum.unbounded_shl(self.bits() - by)) as i64, self.bits())
    }

    fn all_rebased(self, demand: &Demand<'_>, by: u32) -> impl Iterator<Item = Imm> {
        demand.uses.iter().map(move |item| self.rebased(-item.term().offset, demand.base, by))
    }
}

impl Kind for Case {
    fn variable(&self) -> Option<Variable> {
        Some(self.0)
    }

    fn constant(&self, offset: i128) -> Constant {
        field::Field(self.0).constant(offset)
    }

    fn spell(&self, offset: i128) -> String {
        field::Field(self.0).spell(offset)
    }

    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        Root::Integer(Integer { bits: self.bits() }).plus(-offset).literal(target, role)
    }

    fn build(&self, target: &dyn Target, base: i128) -> Option<Build> {
        Some(field::sum(target, self.0, base as i64))
    }

    fn moves_as_one(&self) -> bool {
        true
    }

    /// A switch may test the base as it is, or without the low zeros that all cases then have.
    fn derivations(&self, demand: &Demand<'_>) -> Ways {
        let ones = self.all_rebased(demand, 0).fold(0, |all, case| all | case.unsigned());
        let zeros = Some(ones.trailing_zeros()).filter(|zeros| (1..64).contains(zeros));
        [Some(Derivation::Same), zeros.map(Derivation::Lshr), None, None]
    }

    fn derive(&self, target: &dyn Target, demand: &Demand<'_>, way: Derivation) -> Option<Cost> {
        let (by, mut cost) = (rotation(way), Cost::FREE);
        for case in self.all_rebased(demand, by) {
            cost += self.literal(target, Role::Case, -i128::from(case.signed()))?.total();
        }
        if by > 0 {
            let rotate = Operation::new(target::Opcode::Rotate, target::Type::integer(self.bits()));
            cost += target::price(target, rotate.with(target::Operand::Constant(by.into()))).cost();
        }
        Some(cost)
    }

    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named> {
        let tested = rewriter.emit.editor.function().operands(base.first.inst)[0];
        let lowest = rewriter.emit.editor.integer(-base.offset, self.bits());
        let operands = &[(tested.ty, tested.value), (tested.ty, lowest)];
        Some(rewriter.emit.insert(BASE_NAME.into(), Opcode::Sub, tested.ty, operands, base.spot))
    }

    /// The first case changes the whole switch.
    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value> {
        let (emit, switch, by) = (&mut rewriter.emit, hoist.site.inst, rotation(hoist.derivation));
        let function = emit.editor.function();
        if emit.is_new(function.operands(switch)[0].value) {
            return None;
        }
        let old: Vec<_> =
            cases(function, switch).filter_map(|case| function.integer(case)).collect();
        let mut tested = hoist.base.value;
        if by > 0 {
            let halves = [Derivation::Lshr(by), Derivation::Shl(self.bits() - by)];
            let halves = halves.map(|way| emit.derive(hoist.base, way, hoist.spot).typed());
            let name = format!("{}.rotated", hoist.base.name);
            tested = emit.insert(name, Opcode::Or, hoist.base.ty, &halves, hoist.spot).value;
        }
        emit.editor.replace(switch, 0, tested);
        for (index, case) in old.into_iter().enumerate() {
            let new = self.rebased(case, hoist.new_base.offset, by);
            emit.editor.replace(switch, 2 + 2 * index, Value::Int(new.signed()));
        }
        None
    }
}
