//! Values and operands.

use crate::{BlockId, ConstId, Flags, GlobalId, InstId, Opcode, Span, Type};

/// What an operand refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// The result of an instruction.
    Inst(InstId),
    /// The function's parameter at this index.
    Param(u32),
    /// A block, in a terminator or phi.
    Block(BlockId),
    /// An integer literal, sign-extended from its operand's type. So `true` is −1.
    Int(i64),
    /// The address of a symbol.
    Global(GlobalId),
    /// Any other constant.
    Const(ConstId),
}

impl From<i64> for Value {
    fn from(value: i64) -> Value {
        Value::Int(value)
    }
}

impl From<InstId> for Value {
    fn from(inst: InstId) -> Value {
        Value::Inst(inst)
    }
}

impl From<BlockId> for Value {
    fn from(block: BlockId) -> Value {
        Value::Block(block)
    }
}

impl From<GlobalId> for Value {
    fn from(symbol: GlobalId) -> Value {
        Value::Global(symbol)
    }
}

/// A constant that is neither a symbol nor an integer that fits 64 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constant {
    /// An integer literal that needs 65 to 128 bits.
    Wide(i128),
    /// A floating-point literal that was built, as the bits of an `f64`.
    Float(u64),
    /// A cast of an integer literal to the operand's type, such as `inttoptr (i32 64 to ptr)`.
    Cast {
        /// Which cast.
        opcode: Opcode,
        /// The width of the literal, at most 128.
        bits: u32,
        /// The literal, sign-extended.
        value: i128,
    },
    /// `getelementptr (i8, ptr @symbol, i64 offset)`.
    Offset {
        /// The symbol.
        symbol: GlobalId,
        /// The distance in bytes.
        offset: i64,
        /// The width of the offset's type, at most 64.
        bits: u32,
        /// `inbounds` and the other `getelementptr` flags.
        flags: Flags,
    },
    /// A vector, with `None` for each lane that is not an integer literal.
    Vector(Box<[Option<i64>]>),
    /// A vector with this integer in every lane.
    Splat(i64),
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    /// Inline assembly, as a callee.
    Assembly,
    /// Anything else, which is carried as text.
    Other,
}

/// One use of a value by an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The value that is used.
    pub value: Value,
    /// The value's type.
    pub ty: Type,
    /// Where the text spells the value.
    pub span: Span,
    /// Whether the operand is in an operand bundle or marked `immarg`, and so must stay as written.
    pub pinned: bool,
    /// Whether an edit has replaced the value, so that `span` no longer spells it.
    pub(crate) replaced: bool,
}

impl Operand {
    pub(crate) fn new(ty: Type, value: Value) -> Operand {
        Operand { value, ty, span: Span::default(), pinned: false, replaced: false }
    }
}

/// `value` cut to `bits` bits and sign-extended again.
pub(crate) fn wrap(value: i128, bits: u32) -> i128 {
    let unused = 128 - bits.clamp(1, 128);
    value << unused >> unused
}
