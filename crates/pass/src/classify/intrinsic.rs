//! Classifies LLVM intrinsics by the code that they compile to.

use consthoist_ir::{Function, InstId, Module};
use consthoist_target::Opcode::{self, *};
use consthoist_target::Sign::{Signed, Unsigned};

/// What a call of an intrinsic becomes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intrinsic {
    /// Nothing: the intrinsic is a hint or a marker.
    NoCode,
    /// One operation of the cost model.
    Single(Opcode<'static>),
    /// A reduction over all lanes of a vector, by this operation.
    Reduction(&'static Opcode<'static>),
    /// An operation, and a test of whether it overflows.
    Checked(Opcode<'static>),
    /// A saturating addition or subtraction.
    Saturating,
    /// A comparison that gives -1, 0 or 1.
    ThreeWay,
    /// `memcpy` or `memmove`.
    Copy,
    /// `memset`.
    Fill,
    /// A call of the math library, or of some other function.
    Library,
    /// Machine instructions that the cost model knows nothing about.
    Unknown,
}

impl Intrinsic {
    /// `None` unless `call` calls an intrinsic.
    pub(crate) fn of(module: &Module, function: &Function, call: InstId) -> Option<Intrinsic> {
        let mut words = module.intrinsic(function, call)?.split(|&byte| byte == b'.');
        let mut word = || words.next().unwrap_or_default();
        Some(match (word(), word()) {
            (b"annotation" | b"assume" | b"donothing" | b"expect" | b"invariant", _)
            | (
                b"launder" | b"lifetime" | b"objectsize" | b"sideeffect" | b"strip" | b"va_end",
                _,
            )
            | (b"experimental", b"noalias")
            | (b"fake", b"use")
            | (b"is", b"constant") => Intrinsic::NoCode,
            (b"sadd" | b"uadd" | b"ssub" | b"usub", b"sat") => Intrinsic::Saturating,
            (b"sadd" | b"uadd", b"with") => Intrinsic::Checked(Add),
            (b"ssub" | b"usub", b"with") => Intrinsic::Checked(Sub),
            (b"smul" | b"umul", b"with") => Intrinsic::Checked(MulWide(Unsigned)),
            (b"scmp" | b"ucmp", _) => Intrinsic::ThreeWay,
            (b"memcpy" | b"memmove", _) => Intrinsic::Copy,
            (b"memset", _) => Intrinsic::Fill,
            (b"sin" | b"cos" | b"tan" | b"asin" | b"acos" | b"atan" | b"atan2" | b"sincos", _)
            | (
                b"sinh" | b"cosh" | b"tanh" | b"exp" | b"exp2" | b"exp10" | b"ldexp" | b"frexp",
                _,
            )
            | (b"log" | b"log2" | b"log10" | b"pow" | b"powi" | b"objc", _)
            | (b"experimental", b"gc" | b"patchpoint") => Intrinsic::Library,
            (b"vector", b"reduce") => {
                reduction(word()).map_or(Intrinsic::Unknown, Intrinsic::Reduction)
            }
            (stem, _) => operation(stem).map_or(Intrinsic::Unknown, Intrinsic::Single),
        })
    }
}

/// Whether `name` is a target-specific intrinsic that is known to read all its operands from
/// registers. Many others require literal operands without marking them `immarg`.
pub(crate) fn is_register_instruction(name: &[u8]) -> bool {
    const PREFIXES: [&str; 8] = [
        "aarch64.crc32",
        "aarch64.neon.pmull64",
        "arm.crc32",
        "loongarch.crc",
        "riscv.clmul",
        "x86.bmi.pdep",
        "x86.bmi.pext",
        "x86.sse42.crc32",
    ];
    PREFIXES.iter().any(|start| name.starts_with(start.as_bytes()))
}

fn operation(name: &[u8]) -> Option<Opcode<'static>> {
    Some(match name {
        b"abs" => Abs,
        b"smin" | b"smax" => MinMax(Signed),
        b"umin" | b"umax" => MinMax(Unsigned),
        b"fshl" | b"fshr" => Funnel,
        b"ctpop" => CountOnes,
        b"ctlz" => LeadingZeros,
        b"cttz" => TrailingZeros,
        b"bswap" => ByteSwap,
        b"sqrt" => Sqrt,
        b"fabs" => FAbs,
        b"minnum" | b"maxnum" | b"minimum" | b"maximum" => FMinMax,
        b"fma" | b"fmuladd" => FMulAdd,
        _ => return None,
    })
}

fn reduction(name: &[u8]) -> Option<&'static Opcode<'static>> {
    Some(match name {
        b"add" => &Add,
        b"mul" => &Mul,
        b"and" => &And,
        b"or" => &Or,
        b"xor" => &Xor,
        b"smin" | b"smax" => &MinMax(Signed),
        b"umin" | b"umax" => &MinMax(Unsigned),
        b"fadd" => &FAdd,
        b"fmul" => &FMul,
        b"fmin" | b"fmax" | b"fminimum" | b"fmaximum" => &FMinMax,
        _ => return None,
    })
}
