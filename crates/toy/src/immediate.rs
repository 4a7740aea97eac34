//! How RISC-V handles a literal: as an immediate, or by materializing it in a register.
//!
//! The back end emits these sequences and [`target`](crate::target) counts them, so the pass sees
//! the true costs.

use crate::machine::{Inst, Op, Reg, SCRATCH};

/// Splits a value into a multiple of 4096 and a remainder that fits in a signed 12-bit immediate.
pub(crate) fn split(value: i64) -> (i64, i64) {
    let low = value << 52 >> 52;
    (value.wrapping_sub(low), low)
}

pub(crate) fn fits_immediate(value: i64) -> bool {
    split(value).0 == 0
}

/// The operations with immediates that compute `x op literal`, or `None` if the literal needs a
/// register.
pub(crate) fn immediate_steps(op: Op, literal: i64) -> Option<Vec<(Op, i64)>> {
    let (leading, trailing) = (literal.leading_zeros().into(), literal.trailing_zeros().into());
    let is_low_mask = |value: i64| value & value.wrapping_add(1) == 0;
    let is_power_of_two = literal.count_ones() == 1;
    Some(match op {
        Op::Sub => immediate_steps(Op::Add, literal.wrapping_neg())?,
        Op::Sll | Op::Srl => vec![(op, literal & 63)],
        Op::Mul if is_power_of_two => vec![(Op::Sll, trailing)],
        Op::Divu if is_power_of_two => vec![(Op::Srl, trailing)],
        Op::Remu if is_power_of_two => immediate_steps(Op::And, literal.wrapping_sub(1))?,
        Op::Add | Op::And | Op::Or | Op::Xor | Op::Sltu if fits_immediate(literal) => {
            vec![(op, literal)]
        }
        Op::Add if (-4096..=4094).contains(&literal) => {
            vec![(op, literal / 2), (op, literal - literal / 2)]
        }
        Op::And if is_low_mask(literal) => vec![(Op::Sll, leading), (Op::Srl, leading)],
        Op::And if is_low_mask(!literal) => vec![(Op::Srl, trailing), (Op::Sll, trailing)],
        _ => return None,
    })
}

/// The shortest of the usual sequences that materialize `value` in `to`. It may clobber the second
/// scratch register.
pub(crate) fn build(to: Reg, value: i64) -> Vec<Inst> {
    let (upper, low) = split(value);
    let word = i64::from(value as i32);
    if word == value {
        return basic_sequence(to, value);
    }
    let mut sequences = vec![with_final_shift(to, value)];
    // The low word, plus a shifted copy of itself.
    if let Some(shift) = (1..64).find(|shift| word.wrapping_add(word << shift) == value) {
        let twice =
            [Inst::OpImm(Op::Sll, SCRATCH[1], to, shift), Inst::Op(Op::Add, to, to, SCRATCH[1])];
        sequences.push([basic_sequence(to, word), twice.to_vec()].concat());
    }
    // A carry out of the low 13 bits can leave more zeros to shift in.
    if upper & 0x1000 != 0 && low > 0 {
        let rest = low - 0x800;
        sequences.push(then(basic_sequence(to, value.wrapping_sub(rest)), to, Op::Add, rest));
    }
    sequences.push(then(with_final_shift(to, !value), to, Op::Xor, -1));
    shortest(sequences)
}

/// The shorter of the basic sequence and those that materialize `value` at either end of the
/// register and shift it into place.
fn with_final_shift(to: Reg, value: i64) -> Vec<Inst> {
    let (leading, trailing) = (value.leading_zeros() % 64, value.trailing_zeros() % 64);
    let shifted = |seed, op, by: u32| then(basic_sequence(to, seed), to, op, by.into());
    shortest(vec![
        basic_sequence(to, value),
        shifted(value >> trailing, Op::Sll, trailing),
        shifted(value << leading, Op::Srl, leading),
        shifted(!(!value << leading), Op::Srl, leading),
    ])
}

/// Materializes the top 32 significant bits, then shifts and adds up to 12 more at a time.
fn basic_sequence(to: Reg, value: i64) -> Vec<Inst> {
    let (upper, low) = split(value);
    if upper == 0 {
        return vec![Inst::set(to, low)];
    }
    // Just below 2^31 the upper part wraps, and `addiw` wraps it back.
    let add = if i32::try_from(value).is_ok() { Op::Addw } else { Op::Add };
    if add == Op::Addw || i32::try_from(upper).is_ok() {
        return then(vec![Inst::Lui(to, upper as i32)], to, add, low);
    }
    let mut shift = upper.trailing_zeros();
    // `lui` brings twelve zeros of its own.
    if !fits_immediate(upper >> shift) && i32::try_from(upper >> (shift - 12)).is_ok() {
        shift -= 12;
    }
    let shifted = then(basic_sequence(to, upper >> shift), to, Op::Sll, shift.into());
    then(shifted, to, Op::Add, low)
}

/// Appends `to = to op operand` to `sequence`, unless `operand` is 0.
fn then(mut sequence: Vec<Inst>, to: Reg, op: Op, operand: i64) -> Vec<Inst> {
    sequence.extend((operand != 0).then_some(Inst::OpImm(op, to, to, operand)));
    sequence
}

fn shortest(sequences: Vec<Vec<Inst>>) -> Vec<Inst> {
    sequences.into_iter().min_by_key(Vec::len).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use consthoist::target::{Imm, by_name};

    use super::*;
    use crate::machine::A0;

    /// Fields of every width at every position, their complements, and repeated words.
    fn values() -> impl Iterator<Item = i64> {
        let seeds = [-1, 0x5555_5555_5555_5555, 0x1234_5678_9abc_d7ff, 0x7ff0_0000_0000_1001_i64];
        let fields = seeds.into_iter().flat_map(|seed| (0..64).map(move |cut| seed as u64 >> cut));
        let placed = fields.flat_map(|field| (0..64).map(move |by| field.rotate_left(by) as i64));
        placed.flat_map(|value| [value, !value, value << 32 | value & 0xffff_ffff])
    }

    #[test]
    fn sequences_are_right_and_no_longer_than_those_of_llc() {
        let llc = by_name("riscv64im").unwrap();
        for value in values() {
            let (sequence, mut x) = (build(A0, value), [0; 32]);
            for inst in &sequence {
                match *inst {
                    Inst::Lui(to, upper) => x[to] = upper as u64,
                    Inst::Op(op, to, left, right) => x[to] = op.apply(x[left], x[right]),
                    Inst::OpImm(op, to, from, operand) if fits_immediate(operand) => {
                        x[to] = op.apply(x[from], operand as u64);
                    }
                    _ => panic!("{value:#x} takes {inst:?}"),
                }
            }
            assert_eq!(x[A0] as i64, value, "{sequence:?}");
            let usual = llc.build(Imm::new(value, 64));
            let most = if usual.pool == 0 { usual.cost.instructions } else { 8 };
            assert!(sequence.len() <= most as usize, "{value:#x} takes {sequence:?}");
        }
    }
}
