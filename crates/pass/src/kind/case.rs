//! The cases of a switch. The base is the switch's operand minus one of its cases.
//!
//! The switch then tests the base, against cases that are small enough to be immediates. If all of
//! them are multiples of a power of two, it tests the base rotated right, which divides them too:
//!
//! ```text
//!                                           base = x - 0x8000
//! switch x: 0x8000, 0x8100, 0x8300          switch rotate_right(base, 8): 0, 1, 3
//! ```

use consthoist_ir::{Function, InstId, Opcode, Type, Value};
use consthoist_target::{self as target, Build, Cost, Derivation, Imm, Operation, Role, Target};

use super::emit::{BASE_NAME, BaseToEmit, Emitter, NamedValue, UseToEmit};
use super::field;
use super::finding::{FunctionView, OperandInfo};
use super::interface::{DerivationQuery, Derivations, Kind, LiteralCost};
use crate::constant::sign_extended;
use crate::term::{Case, Integer, Root};
use crate::{Constant, Variable};

pub(super) fn find(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<Constant> {
    let (Some(Role::Case), Value::Int(case)) = (operand.role, operand.origin.start.value) else {
        return None;
    };
    let switch = operand.site.inst;
    if view.last_switch.get().is_none_or(|(last, _)| last != switch) {
        view.last_switch.set(Some((switch, rebasable_operand(view, switch))));
    }
    Some(Root::Case(Case(view.last_switch.get()?.1?)).plus(-i128::from(case)).constant())
}

/// The variable that a switch tests, if it fits one register and some case is wider than a byte.
fn rebasable_operand(view: &FunctionView<'_>, switch: InstId) -> Option<Variable> {
    let operand = view.function.operands(switch)[0];
    let Type::Int(bits) = operand.ty else { return None };
    let is_rebasable = bits <= view.target.registers().bits
        && cases(view.function, switch).all(|case| matches!(case, Value::Int(_)))
        && cases(view.function, switch).any(|case| !matches!(case, Value::Int(-128..128)));
    is_rebasable.then(|| view.variable(operand.value, bits))?
}

fn cases(function: &Function, switch: InstId) -> impl Iterator<Item = Value> {
    function.operands(switch).iter().skip(2).step_by(2).map(|case| case.value)
}

/// How far the base is rotated right. A plan writes that rotation as a shift right.
fn rotation(derivation: Derivation) -> u32 {
    if let Derivation::Lshr(by) = derivation { by } else { 0 }
}

impl Case {
    /// What `case` becomes when `base` is added to the operand, and the sum is rotated right.
    fn rebased(self, case: i128, base: i128, rotation: u32) -> Imm {
        let bits = self.0.bits();
        let sum = Imm::new((case + base) as i64, bits).unsigned();
        Imm::new((sum >> rotation | sum.unbounded_shl(bits - rotation)) as i64, bits)
    }

    fn rebased_cases(
        self,
        query: &DerivationQuery<'_>,
        rotation: u32,
    ) -> impl Iterator<Item = Imm> {
        query.together.iter().map(move |offset| self.rebased(-offset, query.base, rotation))
    }
}

impl Kind for Case {
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let bits = self.0.bits();
        Integer { bits }.literal(target, role, sign_extended(-offset, bits))
    }

    fn build(&self, target: &dyn Target, base: i128) -> Option<Build> {
        Some(field::sum(target, self.0, base as i64))
    }

    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue> {
        let tested = emitter.editor.function().operands(base.first_use.inst)[0];
        let case = emitter.editor.integer(-base.offset, self.0.bits());
        let operands = &[(tested.ty, tested.value), (tested.ty, case)];
        Some(emitter.insert(BASE_NAME.into(), Opcode::Sub, tested.ty, operands, base.at))
    }

    /// The first case rewrites the whole switch, and the later ones find nothing left to do.
    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value> {
        let (switch, base, by) = (item.site.inst, item.base_value, rotation(item.derivation));
        let function = emitter.editor.function();
        if emitter.is_new(function.operands(switch)[0].value) {
            return None;
        }
        let old: Vec<_> =
            cases(function, switch).filter_map(|case| function.integer(case)).collect();
        let mut tested = base.value;
        if by > 0 {
            let shifts = [Derivation::Lshr(by), Derivation::Shl(self.0.bits() - by)];
            let halves = shifts.map(|shift| emitter.derive(base, shift, item.at).typed());
            let name = format!("{}.rotated", base.name);
            tested = emitter.insert(name, Opcode::Or, base.ty, &halves, item.at).value;
        }
        emitter.editor.replace(switch, 0, tested);
        for (index, case) in old.into_iter().enumerate() {
            let new = self.rebased(case, item.base.offset, by);
            emitter.editor.replace(switch, 2 + 2 * index, Value::Int(new.signed()));
        }
        None
    }

    /// The switch may test the base as it is, or rotated by the trailing zeros that all cases share.
    fn derivations(&self, query: &DerivationQuery<'_>) -> Derivations {
        let ones = self.rebased_cases(query, 0).fold(0, |all, case| all | case.unsigned());
        let zeros = Some(ones.trailing_zeros()).filter(|zeros| (1..64).contains(zeros));
        [Some(Derivation::Same), zeros.map(Derivation::Lshr), None, None]
    }

    /// The cost of the whole rewritten switch: its new cases as literals, and the rotation.
    fn derive(
        &self,
        target: &dyn Target,
        query: &DerivationQuery<'_>,
        how: Derivation,
    ) -> Option<Cost> {
        let (by, mut cost) = (rotation(how), Cost::FREE);
        for case in self.rebased_cases(query, by) {
            cost += self.literal(target, Role::Case, -i128::from(case.signed()))?.total();
        }
        if by > 0 {
            let ty = target::Type::integer(self.0.bits());
            let rotate = Operation::new(target::Opcode::Rotate, ty);
            cost += target::price(target, rotate.with(target::Operand::Constant(by.into()))).cost();
        }
        Some(cost)
    }
}
