//! Opcodes, comparison predicates and instruction flags, with their spellings.

use std::ops::{BitOr, BitOrAssign};

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// The keyword in `.ll` text.
            pub fn keyword(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }

            #[expect(non_upper_case_globals, reason = "one pattern for each variant")]
            #[inline]
            pub(crate) fn from_keyword(word: &[u8]) -> Option<$name> {
                $(const $variant: &[u8] = $text.as_bytes();)*
                match word {
                    $($variant => Some($name::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

keywords! {
    /// What an instruction does.
    ///
    /// Operands come in the order of the text. So a store has its value and then its address, a call
    /// has its callee and then its arguments, and a phi has each value followed by its block.
    Opcode {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",

        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr",
        AddrSpaceCast = "addrspacecast", BitCast = "bitcast",

        FNeg = "fneg", Freeze = "freeze", ICmp = "icmp", FCmp = "fcmp", Select = "select", Phi = "phi",
        Alloca = "alloca", Load = "load", Store = "store", GetElementPtr = "getelementptr",
        Fence = "fence", CmpXchg = "cmpxchg", AtomicRmw = "atomicrmw",
        ExtractElement = "extractelement", InsertElement = "insertelement", ShuffleVector = "shufflevector",
        ExtractValue = "extractvalue", InsertValue = "insertvalue", Call = "call", VaArg = "va_arg",
        LandingPad = "landingpad", CatchPad = "catchpad", CleanupPad = "cleanuppad",

        CatchSwitch = "catchswitch", Ret = "ret", Br = "br", Switch = "switch", IndirectBr = "indirectbr",
        Invoke = "invoke", CallBr = "callbr", Resume = "resume", CatchRet = "catchret",
        CleanupRet = "cleanupret", Unreachable = "unreachable",
    }
}

// The variants above are ordered so that each class is a range.
impl Opcode {
    /// Whether this is arithmetic on two operands of the result's type.
    pub fn is_binary(self) -> bool {
        self <= Opcode::FRem
    }

    /// Whether this converts one operand to another type.
    pub fn is_cast(self) -> bool {
        (Opcode::Trunc..=Opcode::BitCast).contains(&self)
    }

    /// Whether this starts an exception handler, and so must directly follow its block's phis.
    pub fn is_pad(self) -> bool {
        (Opcode::LandingPad..=Opcode::CatchSwitch).contains(&self)
    }

    /// Whether this ends a block.
    pub fn is_terminator(self) -> bool {
        self >= Opcode::CatchSwitch
    }

    /// Whether the operands are a callee and its arguments.
    pub fn is_call(self) -> bool {
        matches!(self, Opcode::Call | Opcode::Invoke | Opcode::CallBr)
    }
}

keywords! {
    /// What a comparison tests. `ugt`, `uge`, `ult` and `ule` are unsigned in an `icmp` and
    /// unordered in an `fcmp`.
    Predicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
        Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Ueq = "ueq", Une = "une", Uno = "uno", True = "true", False = "false",
    }
}

/// The keywords that qualify an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u8);

impl Flags {
    /// No flags.
    pub const NONE: Flags = Flags(0);
    /// `inbounds`.
    pub const INBOUNDS: Flags = Flags(1);
    /// `nusw`.
    pub const NUSW: Flags = Flags(2);
    /// `nuw`.
    pub const NUW: Flags = Flags(4);
    /// `volatile` or `atomic`.
    pub const ORDERED: Flags = Flags(8);
    /// `tail`.
    pub const TAIL: Flags = Flags(16);
    /// `musttail`.
    pub const MUSTTAIL: Flags = Flags(32);
    /// `exact`.
    pub const EXACT: Flags = Flags(64);
    /// Any other, such as `nsw` or a fast-math flag.
    pub const OTHER: Flags = Flags(128);

    /// Whether any of `flags` is set.
    pub fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 != 0
    }

    pub(crate) fn from_keyword(word: &[u8]) -> Option<Flags> {
        Some(match word {
            b"inbounds" => Flags::INBOUNDS,
            b"nusw" => Flags::NUSW,
            b"nuw" => Flags::NUW,
            b"volatile" | b"atomic" => Flags::ORDERED,
            b"exact" => Flags::EXACT,
            b"nsw" | b"disjoint" | b"nneg" | b"samesign" | b"weak" | b"inalloca"
            | b"swifterror" | b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract"
            | b"elementwise" | b"afn" | b"reassoc" => Flags::OTHER,
            _ => return None,
        })
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        self.0 |= other.0;
    }
}
