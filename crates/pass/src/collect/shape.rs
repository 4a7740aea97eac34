//! Describes a function's blocks: their edges, frequencies, calls and register pressure.

use consthoist_ir::analysis::{Cfg, Live, Loops, frequencies_of, pressure};
use consthoist_ir::{self as ir, BlockId, Flags, Function, InstId, Module, Opcode, Type, Value};
use consthoist_target::{Arithmetic, Target};

use crate::{Block, Step};

/// Intrinsics that are instructions, or nothing at all, rather than calls.
const INLINE_INTRINSICS: &[&str] = &[
    "lifetime.",
    "dbg.",
    "assume",
    "expect",
    "experimental.noalias",
    "invariant.",
    "objectsize",
    "is.constant",
    "fsh",
    "umin",
    "umax",
    "smin",
    "smax",
    "abs.",
    "bswap",
    "bitreverse",
    "ctlz",
    "cttz",
    "ctpop",
    "uadd",
    "usub",
    "sadd",
    "ssub",
    "umul",
    "smul",
    "ucmp",
    "scmp",
    "vector.",
    "prefetch",
    "va_",
    "fabs",
    "copysign",
    "threadlocal.",
    "trap",
];

/// A block that runs on less than this share of its loop's trips can spill all that it has to.
const RARELY: f64 = 0.01;

/// The longest copy or fill, in registers, that a back end does with loads and stores.
const LONGEST_INLINE_COPY: i64 = 4;

pub(crate) fn blocks(
    module: &Module,
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    target: &dyn Target,
) -> Vec<Block> {
    let frequencies = frequencies_of(module, function, cfg, loops);
    let register_bits = target.registers().bits;
    let params: Vec<Type> = function.params().collect();
    let registers = |value| {
        let ty = match value {
            Value::Param(index) => params[index as usize],
            // A stack slot is an offset from the stack pointer.
            Value::Inst(inst) if function[inst].opcode != Opcode::Alloca => function[inst].ty,
            _ => Type::Void,
        };
        match ty {
            Type::Int(bits) => bits.min(256).div_ceil(register_bits),
            Type::Float(bits) if target.calls_library(Arithmetic::Float, bits) => {
                bits.div_ceil(register_bits)
            }
            _ => ty.is_pointer().into(),
        }
    };
    let live = pressure(function, cfg, loops, |value| holder(function, value), registers);
    let is_rare = |block: BlockId| {
        let header = loops.innermost(block);
        header
            .is_some_and(|header| frequencies[block.index()] < frequencies[header.index()] * RARELY)
    };
    let step = |inst: InstId, is_rare: bool| {
        let is_call = is_call(module, function, inst, target);
        let live = if is_rare { Live::default() } else { live[inst.index()] };
        Step { is_call, live: if is_call { live.across } else { live.before } }
    };
    let steps =
        |block, is_rare| function.body(block).iter().map(|&inst| step(inst, is_rare)).collect();
    let block = |block: BlockId| Block {
        successors: function.successors(block).map(BlockId::index).collect(),
        steps: steps(block, is_rare(block)),
        frequency: Some(frequencies[block.index()]),
        sealed: function
            .body(block)
            .last()
            .is_some_and(|&last| function[last].opcode == Opcode::CatchSwitch),
    };
    function.blocks().map(block).collect()
}

/// A constant offset from a pointer goes into each user's addressing mode, so the pointer is what lives.
fn holder(function: &Function, value: Value) -> Value {
    match function.definition(value) {
        Some((gep, inst)) if inst.opcode == Opcode::GetElementPtr => match function.operands(gep) {
            [base, indices @ ..]
                if indices.iter().all(|index| matches!(index.value, Value::Int(_))) =>
            {
                base.value
            }
            _ => value,
        },
        _ => value,
    }
}

/// An address as a pointer and a constant offset from it.
pub(super) fn address_parts(module: &Module, function: &Function, address: Value) -> (Value, i64) {
    let base = holder(function, address);
    match address {
        Value::Inst(gep) if base != address => {
            let bytes = module
                .addends(function, gep)
                .map(|step| if let ir::Addend::Offset(bytes) = step { bytes } else { 0 });
            (base, bytes.fold(0, i64::wrapping_add))
        }
        Value::Const(id) => match function[id] {
            ir::Constant::Offset { symbol, offset, .. } => (Value::Global(symbol), offset),
            _ => (address, 0),
        },
        _ => (address, 0),
    }
}

/// Whether the instruction becomes a call, to a function or to the run-time library.
fn is_call(module: &Module, function: &Function, id: InstId, target: &dyn Target) -> bool {
    let (inst, operands) = (&function[id], function.operands(id));
    let soft_float = || {
        let mut types = operands.iter().map(|operand| operand.ty).chain([inst.ty]);
        types.any(
            |ty| matches!(ty, Type::Float(bits) if target.calls_library(Arithmetic::Float, bits)),
        )
    };
    let by_library = |arithmetic| {
        let is_shift =
            function.integer(operands[1].value).is_some_and(|value| value.count_ones() == 1);
        matches!(inst.ty, Type::Int(bits) if !is_shift && target.calls_library(arithmetic, bits))
    };
    match inst.opcode {
        Opcode::Mul => by_library(Arithmetic::Multiply),
        Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => by_library(Arithmetic::Divide),
        Opcode::FRem => true,
        Opcode::FAdd
        | Opcode::FSub
        | Opcode::FMul
        | Opcode::FDiv
        | Opcode::FCmp
        | Opcode::FpTrunc
        | Opcode::FpExt
        | Opcode::FpToUi
        | Opcode::FpToSi
        | Opcode::UiToFp
        | Opcode::SiToFp => soft_float(),
        opcode if opcode.is_call() => match module.intrinsic(function, id) {
            Some(name) if name.starts_with(b"mem") => {
                let longest = LONGEST_INLINE_COPY * i64::from(target.registers().bits / 8);
                !operands.get(3).is_some_and(
                    |length| matches!(length.value, Value::Int(bytes) if bytes <= longest),
                )
            }
            Some(name) if name.starts_with(b"fmuladd") => soft_float(),
            Some(name) => {
                !INLINE_INTRINSICS.iter().any(|inline| name.starts_with(inline.as_bytes()))
            }
            None => !inst.flags.has(Flags::MUSTTAIL),
        },
        _ => false,
    }
}
