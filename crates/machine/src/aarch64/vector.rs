//! NEON's prices for vector operations.

use std::sync::LazyLock;

use super::code;
use super::scalar::is_float_immediate;
use crate::Cast::{Extend, Resize, ToFloat, ToInteger, Truncate};
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register, Uniform};
use crate::Sign::Unsigned;
use crate::generic::{Pricer, constant_bytes, repeated_unit};
use crate::shuffle::{Pattern, is_from_one_input};
use crate::{Consumer, Cost, Imm, Operand, Operation, Operator, Predicate, Price, ShuffleTable};

/// NEON's perfect-shuffle table. Three instructions are enough for any mask.
pub(super) static SHUFFLES: LazyLock<ShuffleTable> =
    LazyLock::new(|| ShuffleTable::new(operators(), 3));

fn operators() -> Vec<Operator> {
    let mut operators = vec![
        Operator::new("rev64", [1, 0, 3, 2]),
        Operator::new("zip1", [0, 4, 1, 5]),
        Operator::new("zip2", [2, 6, 3, 7]),
        Operator::new("uzp1", [0, 2, 4, 6]),
        Operator::new("uzp2", [1, 3, 5, 7]),
        Operator::new("trn1", [0, 4, 2, 6]),
        Operator::new("trn2", [1, 5, 3, 7]),
    ];
    operators.extend((0..4).map(|lane| Operator::new(format!("dup[{lane}]"), [lane; 4])));
    operators.extend((1..4).map(|n| Operator::new(format!("ext[{n}]"), [n, n + 1, n + 2, n + 3])));
    for (name, width) in [("ins", 1), ("ins.half", 2)] {
        for (to, from) in (0..4 / width).flat_map(|to| (0..4 / width).map(move |from| (to, from))) {
            let pick =
                |lane| if lane / width == to { 4 + from * width + lane % width } else { lane };
            let insert = Operator::new(format!("{name}[{to}<-{from}]"), [0, 1, 2, 3].map(pick));
            // llc inserts only from the inputs, although six masks would be shorter otherwise.
            operators.push(Operator { reads_original: true, ..insert });
        }
    }
    operators
}

/// Prices an operation on a legal vector, which fits in one register.
pub(super) fn legal(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, ty.bits, operand) {
        (
            Add | Sub | And | Or | Xor | Not | Negate | Abs | Shl | ByteSwap | Select,
            _,
            Register,
        )
        | (FAdd | FMul | FDiv | FMulAdd | FNegate | FAbs | FMinMax | Sqrt, _, Register)
        | (Load | Store | Permute | Splat, _, Register)
        | (Mul | MinMax(_) | LeadingZeros, ..64, Register)
        | (Shl | Shr(_), _, Constant(_)) => code("op"),
        (Cast(ToFloat(_) | ToInteger(_), from), 32 | 64, _) if from == ty.bits => code("scvtf"),
        (Literal(_), _, Constant(_) | Lanes(_)) => constant(on, operand),
        (MulHigh(_), ..64, Register) if ty.bytes() <= 8 => code("smull shrn"),
        (MulHigh(_), ..64, Register) => code("smull smull2 uzp2"),
        (CountOnes, bits, _) => code("cnt") + code("uaddlp") * (bits / 8).ilog2(),
        (Rotate | Funnel, _, Constant(_)) => code("shl usra"),
        // A right shift is a left shift by a negative distance.
        (Shr(_), _, Register | Uniform) => code("neg ushl"),
        (Shr(_), _, Lanes(_)) => on.constant(operand) + code("ushl"),
        (And, 16 | 32, Constant(mask)) if is_one_byte(ty.unsigned(!mask) as u64) => code("bic"),
        (Or, 16 | 32, Constant(mask)) if is_one_byte(ty.unsigned(mask) as u64) => code("orr"),

        (Compare(Predicate::NotEqual, Consumer::Value), _, Register) => code("cmeq mvn"),
        (Compare(..), _, Register | Constant(0)) => code("cmeq"),
        (Extract(Some(0)), _, _) if ty.is_float => Price::FREE,
        (Extract(Some(_)) | Insert(Some(_)), _, _) => code("mov"),
        (Reduce(Add), _, _) | (Reduce(MinMax(_)), ..64, _) => code("addv fmov"),
        // The last 64 bits are reduced in a general-purpose register.
        (Reduce(And | Or | Xor), bits, _) if ty.bytes() == 8 => {
            code("fmov") + code("and") * (64 / bits).ilog2() + code("lsr").when(bits < 32)
        }
        (Reduce(FMinMax), _, _) => code("fmaxnmv"),
        (Reduce(FAdd), _, _) => code("faddp") * ty.lanes.ilog2(),
        // Four lanes are left to the table of perfect shuffles.
        (Shuffle(mask), _, _) if ty.lanes != 4 && mask.len() == ty.lanes as usize => {
            match Pattern::of(mask, ty.lanes) {
                Pattern::Identity => Price::FREE,
                Pattern::Blend | Pattern::Other if ty.lanes > 2 => {
                    let setup = code("mov").when(!is_from_one_input(mask, ty.lanes));
                    (setup + code("adrp ldr tbl") + Cost::longer(ty.bytes())).estimate()
                }
                _ => code("zip1"),
            }
        }
        _ => return None,
    })
}

/// Prices the operations whose rule applies to a vector of any number of registers.
pub(super) fn any_length(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    let registers = ty.registers(on.target);
    Some(match opcode {
        Load | Store if operand == Register && ty.bytes() % 32 == 0 => {
            code("ldp") * (registers / 2)
        }
        LoadInterleaved(2..=4) | StoreInterleaved(2..=4) => code("ld2") * registers,
        Cast(Extend(_) | Resize, from) if from * 2 == ty.bits => code("ushll") * registers,
        Cast(Truncate, from) if from == ty.bits * 2 => code("uzp1") * registers,
        Cast(Resize, from) => code("fcvtn") * ty.floats(from).registers(on.target),
        _ => return None,
    })
}

pub(super) fn fuse(on: Pricer<'_>, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    Some(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        (Shr(_), Constant(_), Add, Register) => code("usra"),
        (Not, _, And | Or, Register) => code("bic"),
        (Load, _, Splat | Insert(Some(_)), _) => code("ld1r"),
        (Mul, factor, Add | Sub, Register) if user.ty.bits < 64 => {
            on.constant(factor) + code("mla")
        }
        (Cast(Extend(Unsigned), from), _, Add | Sub, Register) if from * 2 == user.ty.bits => {
            code("uaddw")
        }
        _ => return None,
    })
}

/// Materializes a vector constant: by `movi` or `fmov`, by `dup` from a general-purpose register,
/// or by a load from the pool.
fn constant(on: Pricer<'_>, operand: Operand<'_>) -> Price {
    let build = match (repeated_unit(&constant_bytes(on.ty, operand)), operand) {
        (Some(unit), _) if is_move_immediate(unit) => code("movi"),
        (_, Constant(bits)) if on.ty.is_float && is_float_immediate(on.ty, bits) => code("fmov"),
        (_, Constant(value)) => {
            code("dup") + on.target.build(Imm::new(value as i64, on.ty.bits)).cost
        }
        _ => code("adrp ldr") + Cost::longer(on.ty.bytes()),
    };
    on.shared(operand, build)
}

fn is_move_immediate(unit: Imm) -> bool {
    // One byte, with zeros or with ones below it.
    let holds = |value: u64| {
        is_one_byte(value)
            || value >> 16 == 0 && value & 0xff == 0xff
            || value >> 24 == 0 && value & 0xffff == 0xffff
    };
    unit.unsigned().to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff))
        || unit.bits() <= 32 && (holds(unit.unsigned()) || holds(unit.inverted().unsigned()))
}

fn is_one_byte(value: u64) -> bool {
    value.to_le_bytes().iter().filter(|&&byte| byte != 0).count() <= 1
}
