//! Finds the cases that llc does not compare one by one.

use consthoist_ir::{Function, InstId, Value};

use crate::fitted::{TABLE_CASES, TABLE_DENSITY};

/// The cases of `switch` that SwitchLoweringUtils puts in a jump table or tests as bits, in order.
/// For those, llc subtracts the lowest case from the operand unaided: `dense_switch.ll`.
pub(super) fn tabled(function: &Function, switch: InstId, register_bits: u32) -> Vec<i64> {
    let pairs = function.operands(switch)[2..].chunks_exact(2);
    let case = |pair: &[consthoist_ir::Operand]| match pair[0].value {
        Value::Int(case) => Some((case, pair[1].value)),
        _ => None,
    };
    let mut cases: Vec<(i64, Value)> = pairs.filter_map(case).collect();
    cases.sort_unstable();
    let density = TABLE_DENSITY[usize::from(function.attributes.for_size)];
    let is_table = |run: &[(i64, Value)]| {
        let range = run[run.len() - 1].0.abs_diff(run[0].0);
        let has_one_successor = || run.iter().all(|it| it.1 == run[0].1);
        run.len() >= TABLE_CASES && run.len() as f64 >= density * range as f64
            || run.len() > 1 && range + 1 == run.len() as u64 && has_one_successor()
            || run.len() > 2 && range < register_bits.into() && has_one_successor()
    };
    if !cases.is_empty() && is_table(&cases) {
        return cases.into_iter().map(|(case, _)| case).collect();
    }
    let runs = cases.chunk_by(|a, b| b.0.abs_diff(a.0) as f64 * density <= 1.0);
    runs.filter(|run| is_table(run)).flatten().map(|&(case, _)| case).collect()
}
