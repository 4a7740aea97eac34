//! Describes an operation to be priced, without reference to any IR.

use crate::{Order, Role, Type};

/// An operation to be priced: its opcode, its type, and what is known about its second operand.
///
/// ```
/// use consthoist_target::{Opcode, Operand, Operation, Sign, Type};
///
/// let tenth = Operation::new(Opcode::Div(Sign::Signed), Type::integer(32));
/// assert_eq!(tenth.with(Operand::Constant(10)).ty.bits(), 32);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation<'a> {
    /// The kind of operation.
    pub opcode: Opcode<'a>,
    /// The type of the result, unless the opcode says otherwise.
    pub ty: Type,
    /// The second operand, or the value stored. Any others are in registers.
    pub operand: Operand<'a>,
    /// Whether narrow inputs are already extended in their registers: bytes and halfwords as the
    /// machine's loads extend them, and 32-bit words as its word instructions do. Otherwise their
    /// upper bits are unspecified.
    pub is_extended: bool,
}

impl<'a> Operation<'a> {
    /// The operation with all its operands in registers.
    pub fn new(opcode: Opcode<'a>, ty: Type) -> Operation<'a> {
        Operation { opcode, ty, operand: Operand::Register, is_extended: false }
    }

    /// This operation with `operand` as its second operand.
    pub fn with(self, operand: Operand<'a>) -> Operation<'a> {
        Operation { operand, ..self }
    }

    /// This operation on the type `ty`.
    pub(crate) fn on(self, ty: Type) -> Operation<'a> {
        Operation { ty, ..self }
    }

    /// How many inputs the operation reads from registers.
    pub(crate) fn inputs(self) -> u32 {
        use Opcode::*;
        let first = match self.opcode {
            Literal(_) | Load => return 0,
            Negate | Not | Abs | CountOnes | LeadingZeros | TrailingZeros | ByteSwap | FNegate
            | FAbs | Sqrt | Cast(..) => return 1,
            Store => 0,
            Select | Funnel | FMulAdd => 2,
            _ => 1,
        };
        first + u32::from(!self.operand.is_constant())
    }
}

/// What is known of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<'a> {
    /// An unknown value in a register.
    Register,
    /// A vector with the same unknown value in every lane.
    Uniform,
    /// A scalar constant, or a vector with that constant in every lane. A floating-point number is
    /// given by its bits.
    Constant(i128),
    /// A vector with one constant for each lane.
    Lanes(&'a [i128]),
}

impl Operand<'_> {
    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Operand::Constant(_) | Operand::Lanes(_))
    }

    /// The constant in each of `lanes` lanes. Empty if the operand is not constant.
    pub(crate) fn values(self, lanes: u32) -> Vec<i128> {
        match self {
            Operand::Register | Operand::Uniform => Vec::new(),
            Operand::Constant(value) => vec![value; lanes as usize],
            Operand::Lanes(values) => values.iter().copied().cycle().take(lanes as usize).collect(),
        }
    }
}

/// The kinds of operation. Those that cost the same everywhere, such as minimum and maximum,
/// share an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Opcode<'a> {
    /// Supplying the constant operand to an instruction that uses it in this role, as an immediate
    /// or by materializing it.
    Literal(Role),
    /// Supplying a symbol's address, plus the constant operand as an offset, in this role. The
    /// number identifies the symbol, so that uses of one symbol can share its materialization.
    Symbol(Role, u64),

    /// Integer addition.
    Add,
    /// Integer subtraction.
    Sub,
    /// Adding or subtracting the next part of a wide integer, with the carry from the part below.
    AddCarry,
    /// Integer multiplication.
    Mul,
    /// The upper half of a product.
    MulHigh(Sign),
    /// The full product, which is twice as wide as the type.
    MulWide(Sign),
    /// Integer division.
    Div(Sign),
    /// The remainder of integer division.
    Rem(Sign),
    /// Zero minus an integer.
    Negate,
    /// The magnitude of an integer.
    Abs,
    /// The lesser or the greater of two integers.
    MinMax(Sign),

    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Inverting every bit.
    Not,
    /// A left shift.
    Shl,
    /// A right shift, arithmetic or logical.
    Shr(Sign),
    /// A rotation.
    Rotate,
    /// A funnel shift, which shifts in the bits of a second value.
    Funnel,
    /// Counting the bits that are set.
    CountOnes,
    /// Counting the zeros above the highest set bit.
    LeadingZeros,
    /// Counting the zeros below the lowest set bit.
    TrailingZeros,
    /// Reversing the order of the bytes.
    ByteSwap,

    /// Floating-point addition or subtraction.
    FAdd,
    /// Floating-point multiplication.
    FMul,
    /// Floating-point division.
    FDiv,
    /// A floating-point multiplication and addition, fused if the machine can.
    FMulAdd,
    /// Flipping the sign of a floating-point number.
    FNegate,
    /// Clearing the sign of a floating-point number.
    FAbs,
    /// The lesser or the greater of two floating-point numbers.
    FMinMax,
    /// A square root.
    Sqrt,

    /// A conversion from a scalar, or from lanes, of this many bits.
    Cast(Cast, u32),
    /// Comparing two values of the type.
    Compare(Predicate, Consumer),
    /// Choosing between two values, after a comparison for [`Consumer::Select`].
    Select,

    /// A load from the address in a register.
    Load,
    /// A store of the type to the address in a register.
    Store,
    /// Loading this many vectors of the type, whose lanes alternate in memory.
    LoadInterleaved(u32),
    /// Storing this many vectors of the type so that their lanes alternate in memory.
    StoreInterleaved(u32),
    /// Computing an address into a register.
    Pointer(Address),
    /// The extra cost of using this address in a load or store of the type. It adds no instruction
    /// if a legal addressing mode covers it.
    Access(Address),

    /// Reading one lane of the type. `None` is a lane chosen at run time.
    Extract(Option<u32>),
    /// Replacing one lane. `None` is a lane chosen at run time.
    Insert(Option<u32>),
    /// Moving every lane of the type to a scalar register.
    ExtractAll,
    /// Assembling a vector from scalars.
    InsertAll,
    /// Copying a scalar to every lane.
    Splat,
    /// Any rearrangement of lanes that the machine does in one step.
    Permute,
    /// Picking lanes from two vectors of the type. The mask numbers the first vector's lanes and
    /// then the second's, and `None` is an undefined lane.
    Shuffle(&'a [Option<u32>]),
    /// Combining the lanes of the type in any order.
    Reduce(&'a Opcode<'a>),
    /// Combining the lanes of the type one after another.
    ReduceInOrder(&'a Opcode<'a>),

    /// An unconditional branch.
    Jump,
    /// A conditional branch, after a comparison for [`Consumer::Branch`].
    Branch,
    /// A branch on a value of the type, with this many cases.
    Switch(u32),
    /// A call, without its arguments. On a vector type, one call for each lane.
    Call,
    /// A return, without its value.
    Return,
    /// Any other operation. It is estimated at one instruction for each register that the type
    /// fills.
    Unknown,
}

impl Opcode<'_> {
    /// The role of the second operand, or of the stored value.
    pub fn role(self) -> Role {
        match self {
            Opcode::Add | Opcode::Sub => Role::Add,
            Opcode::Mul => Role::Mul,
            Opcode::And => Role::And,
            Opcode::Or => Role::Or,
            Opcode::Xor => Role::Xor,
            Opcode::Shl | Opcode::Shr(_) | Opcode::Rotate | Opcode::Funnel => Role::ShiftAmount,
            Opcode::Compare(Predicate::Less(sign) | Predicate::LessOrEqual(sign), _) => {
                Role::Compare(if sign == Sign::Signed { Order::Signed } else { Order::Unsigned })
            }
            Opcode::Compare(..) => Role::Compare(Order::Equality),
            Opcode::Store => Role::Stored,
            Opcode::Select => Role::Assigned,
            _ => Role::Other,
        }
    }
}

/// Whether an integer is interpreted as signed or unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// In two's complement.
    Signed,
    /// Without a sign.
    Unsigned,
}

/// The kinds of conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// To a wider integer.
    Extend(Sign),
    /// To a narrower integer.
    Truncate,
    /// From an integer to a floating-point number.
    ToFloat(Sign),
    /// From a floating-point number to an integer.
    ToInteger(Sign),
    /// Between floating-point formats.
    Resize,
    /// A bit cast that moves a value to or from a general-purpose register.
    Transfer,
}

/// The condition that a comparison tests. "Greater" costs as much as "less", so it has no variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    /// Whether two integers are equal.
    Equal,
    /// Whether two integers differ.
    NotEqual,
    /// Whether one integer is less than the other.
    Less(Sign),
    /// Whether one integer is at most the other.
    LessOrEqual(Sign),
    /// Any comparison of two floating-point numbers.
    Float,
}

/// What consumes the result of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consumer {
    /// A register, which receives 0 or 1, or a mask of lanes.
    Value,
    /// An [`Opcode::Branch`], directly.
    Branch,
    /// An [`Opcode::Select`], directly.
    Select,
}

/// A base register, plus an index register times a scale, plus an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// What the index is multiplied by, or 0 if there is no index.
    pub scale: u64,
    /// The constant part, in bytes.
    pub offset: i64,
}
