//! The cost model: how many bytes and instructions a piece of code takes on a given machine.
//!
//! Constant hoisting must know whether an instruction can encode a constant as an immediate, and
//! otherwise what it costs to materialize the constant in a register, which this crate calls
//! *building* it. The input of a query is a constant ([`Imm`]) and the way it is used ([`Role`]),
//! or a whole [`Operation`]. The output is a [`Cost`]. No IR is involved.
//!
//! [`Target`] is the only trait. [`for_triple`] and [`by_name`] return the built-in targets, and a
//! new target implements three methods. [`price`] gives the cost of an operation on any target.
//!
//! ```
//! use consthoist_target::{Cost, Imm, Role, by_name};
//!
//! let riscv = by_name("riscv32im")?;
//! let address = Imm::new(0x4002_1018, 32);
//! assert_eq!(riscv.literal(Role::Xor, address).needs, Some(address));
//! assert_eq!(riscv.build(address).cost, Cost::new(8, 2));
//! # Ok::<(), consthoist_target::UnknownTarget>(())
//! ```

mod aarch64;
mod arm;
mod built_in;
mod cost;
mod generic;
mod immediate;
mod loongarch;
mod operation;
mod powerpc;
mod price;
mod riscv;
mod shuffle;
mod subtarget;
mod systemz;
mod thumb;
mod types;
mod x86;

pub use built_in::{
    BUILT_IN, BuiltIn, UnknownTarget, built_in_names, by_name, expand_name, for_triple,
};
pub use cost::Cost;
pub use generic::{price, price_fused, unroll_limit};
pub use immediate::{Access, Build, Derivation, Float, Imm, Literal, Order, Reuse, Role, Symbol};
pub use operation::{Address, Cast, Consumer, Opcode, Operand, Operation, Predicate, Sign};
pub use price::Price;
pub use shuffle::{Operator, Permutation, Sequence, ShuffleTable, perfect_shuffle};
pub use types::{LegalTypes, Legalization, Type};

/// The general-purpose registers that a function may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// The width of one register. At most 64.
    pub bits: u32,
    /// How many registers the allocator can use.
    pub usable: u32,
    /// How many of the usable registers are callee-saved.
    pub saved: u32,
    /// The cost of saving and restoring one more callee-saved register in the prologue and
    /// epilogue.
    pub save: Cost,
}

/// The code-generation settings of a function that change the cost of its constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// Whether to minimize size even at the expense of speed: LLVM's `minsize`.
    pub min_size: bool,
    /// Whether the code is position-independent, so that addresses are PC-relative.
    pub position_independent: bool,
}

/// A machine's cost model. The first three methods are required, and the rest have defaults.
///
/// An [`Imm`] passed to these methods is never wider than a register. Callers split wider
/// integers and add up the parts.
pub trait Target: Send + Sync {
    /// The registers that constants compete for.
    fn registers(&self) -> Registers;

    /// The cost of materializing `imm` in a register.
    fn build(&self, imm: Imm) -> Build;

    /// Whether an instruction can encode `imm` as its operand in this `role`, at what extra cost,
    /// and which constant it needs in a register if it cannot.
    fn literal(&self, role: Role, imm: Imm) -> Literal;

    /// This target with the costs that apply in `mode`. `None`, the default, means that the mode
    /// changes no cost.
    fn in_mode(&self, _mode: Mode) -> Option<Box<dyn Target>> {
        None
    }

    /// The width of a pointer. By default, that of a register.
    fn pointer_bits(&self) -> u32 {
        self.registers().bits
    }

    /// The registers that short encodings can name, if those are only a subset. By default, `None`.
    fn short_registers(&self) -> Option<Registers> {
        None
    }

    /// The instruction set, so that a model of a back end can allow for behaviour that is specific
    /// to it. By default, `None`.
    fn family(&self) -> Option<Family> {
        None
    }

    /// The cost of computing a `bits`-wide constant from a base constant into another register, or
    /// `None` if the machine has no cheap way to do it.
    ///
    /// By default the target can copy the base, and can add any offset that
    /// [`literal`](Self::literal) accepts as the immediate of an add. Each costs as much as
    /// materializing a small number.
    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        let instruction = self.build(Imm::new(1, bits)).cost;
        match derivation {
            Derivation::Same => Some(instruction),
            Derivation::Add(offset) => {
                let literal = self.literal(Role::Add, Imm::new(offset, bits));
                let fits = literal.needs.is_none() && literal.extra.instructions == 0;
                fits.then(|| instruction + literal.extra)
            }
            Derivation::Not | Derivation::Negate | Derivation::Shl(_) | Derivation::Lshr(_) => None,
        }
    }

    /// The extra cost of a load or store at `offset` from a base register, or `None` if no
    /// addressing mode can encode the offset.
    ///
    /// By default there is no offset field.
    fn offset(&self, _access: Access, offset: i64) -> Option<Cost> {
        (offset == 0).then_some(Cost::FREE)
    }

    /// The cost of using the address `offset` bytes past a symbol as an operand in this `role`.
    ///
    /// `None`, the default, means that symbol addresses are not hoisted.
    fn symbol(&self, _role: Role, _offset: i64) -> Option<Symbol> {
        None
    }

    /// The cost of the `float` or `double` with these `bits` in this `role`, both as a literal and
    /// as a load from a table of constants. Here `bits` may be wider than a register.
    ///
    /// `None`, the default, means that a table would be no cheaper than the literal.
    fn float(&self, _role: Role, _bits: Imm) -> Option<Float> {
        None
    }

    /// Whether, when optimizing for speed, the back end may materialize with instructions a
    /// constant that [`float`](Self::float) says is loaded from a pool. By default, `false`.
    fn builds_floats_for_speed(&self) -> bool {
        false
    }

    /// The cost of materializing the address of a table of floating-point constants. By default,
    /// that of any symbol's address.
    fn table_address(&self) -> Option<Build> {
        Some(self.symbol(Role::Other, 0)?.build)
    }

    /// Whether an operand in this `role` needs a register copy if its value stays live afterwards.
    ///
    /// By default only arguments and assigned values do, since they must end up in another
    /// register.
    fn copies(&self, role: Role) -> bool {
        matches!(role, Role::Argument | Role::Assigned)
    }

    /// Whether an unaligned load is split into byte loads. By default, `false`.
    fn splits_unaligned_loads(&self) -> bool {
        false
    }

    /// The spill cost: one store of a register to the stack, or one reload. By default, the cost of
    /// a register copy.
    fn spill(&self) -> Cost {
        self.derive(Derivation::Same, self.registers().bits).unwrap_or_default()
    }

    /// Whether `arithmetic` on values of this width is done by a call to a run-time library.
    ///
    /// By default, only for division that is wider than a register.
    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        arithmetic == Arithmetic::Divide && bits > self.registers().bits
    }

    /// The types that instructions work on. By default, only integers as wide as a register.
    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: self.registers().bits, vector_bits: 0 }
    }

    /// The target's own price for `operation`. Callers use [`price`], which consults this first.
    ///
    /// With `None`, the default, the operation is rewritten into simpler ones: its type is
    /// legalized, a constant operand is priced by [`literal`](Self::literal), and so on. Those that
    /// cannot be rewritten are estimated at one instruction.
    fn rule(&self, _operation: Operation<'_>) -> Option<Price> {
        None
    }

    /// The combined price of both operations, if the machine can fold `feeder` into `user`, the
    /// only user of its result. Only scalars and legal vectors are passed in. By default nothing
    /// folds.
    fn fuse(&self, _feeder: Operation<'_>, _user: Operation<'_>) -> Option<Price> {
        None
    }

    /// The extra cost of a load or store whose address has an index register, or `None`, the
    /// default, if no addressing mode can encode the address.
    fn indexed(&self, _access: Access, _address: Address) -> Option<Cost> {
        None
    }

    /// The instruction sequences for four-lane shuffles. It is called only when a shuffle is
    /// priced, so the table can be built lazily.
    fn shuffles(&self) -> Option<&ShuffleTable> {
        None
    }

    /// How many stores an unrolled loop should have at most. See [`unroll_limit`].
    fn store_limit(&self) -> Option<u32> {
        None
    }
}

/// The kinds of arithmetic that small machines leave to a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// Integer multiplication.
    Multiply,
    /// Integer division or remainder.
    Divide,
    /// Any floating-point operation, comparison or conversion.
    Float,
}

/// The instruction set of a built-in target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it")]
pub enum Family {
    AArch64,
    Arm,
    LoongArch,
    PowerPc,
    RiscV,
    SystemZ,
    Thumb1,
    Thumb2 { has_mve: bool },
    X86,
}
