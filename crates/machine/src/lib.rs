//! What code costs on a machine, in bytes and instructions.
//!
//! [`Target`] is the one trait. [`for_triple`] and [`by_name`] give the built-in targets, and a new
//! one takes three methods. [`price`] gives the cost of a whole [`Operation`] on any of them.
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
    /// How many can hold values at once.
    pub usable: u32,
    /// How many of those keep their value across a call.
    pub saved: u32,
    /// Saving and restoring one more of those in a function's prologue and epilogue.
    pub save: Cost,
}

/// What a function asks of its code, where that changes the price of constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// The fewest bytes, even if they are slow: LLVM's `minsize`.
    pub min_size: bool,
    /// Addresses are relative to the code.
    pub position_independent: bool,
}

/// A machine's costs. The first three methods describe a target, and the rest have defaults.
///
/// An [`Imm`] passed to these methods is never wider than a register. Callers split wider
/// integers and add up the parts.
pub trait Target: Send + Sync {
    /// The registers that constants compete for.
    fn registers(&self) -> Registers;

    /// What building `imm` in a register takes.
    fn build(&self, imm: Imm) -> Build;

    /// What an instruction needs when its operand in this `role` is the literal `imm`.
    fn literal(&self, role: Role, imm: Imm) -> Literal;

    /// The same machine with the prices of this `mode`. `None`, the default, means the same prices.
    fn in_mode(&self, _mode: Mode) -> Option<Box<dyn Target>> {
        None
    }

    /// The width of a pointer. By default, that of a register.
    fn pointer_bits(&self) -> u32 {
        self.registers().bits
    }

    /// The registers that short encodings can name, if those are only some. By default, `None`.
    fn short_registers(&self) -> Option<Registers> {
        None
    }

    /// The instruction set, for a model of a back end that has habits of its own there. By default, `None`.
    fn family(&self) -> Option<Family> {
        None
    }

    /// Computing a `bits`-wide value from a base into another register, if one instruction can.
    ///
    /// By default this copies, and adds whatever [`literal`](Self::literal) takes in an add, at the
    /// cost of building a small number.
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

    /// What `offset` from a register adds to a load or store, if its addressing mode can hold it.
    ///
    /// By default there is no offset field.
    fn offset(&self, _access: Access, offset: i64) -> Option<Cost> {
        (offset == 0).then_some(Cost::FREE)
    }

    /// What an instruction needs to reach `offset` bytes past a symbol in this `role`.
    ///
    /// `None`, the default, leaves symbol addresses where they are.
    fn symbol(&self, _role: Role, _offset: i64) -> Option<Symbol> {
        None
    }

    /// What the `float` or `double` with these `bits` takes in this `role`, even if it is wider than a register.
    ///
    /// `None`, the default, means that no table would do better.
    fn float(&self, _role: Role, _bits: Imm) -> Option<Float> {
        None
    }

    /// Whether code that is compiled for speed may build a constant that [`float`](Self::float) says is
    /// loaded from a pool. By default it does not.
    fn builds_floats_for_speed(&self) -> bool {
        false
    }

    /// What building the address of such a table takes. By default, as much as that of any symbol.
    fn table_address(&self) -> Option<Build> {
        Some(self.symbol(Role::Other, 0)?.build)
    }

    /// Whether an operand in this `role` must be copied first if its register is to keep its value.
    ///
    /// By default only one that has to be in some other register must.
    fn copies(&self, role: Role) -> bool {
        matches!(role, Role::Argument | Role::Assigned)
    }

    /// Whether an unaligned load is done a byte at a time. By default it is not.
    fn splits_unaligned_loads(&self) -> bool {
        false
    }

    /// Storing a register on the stack, or loading it back. By default, as much as a copy.
    fn spill(&self) -> Cost {
        self.derive(Derivation::Same, self.registers().bits).unwrap_or_default()
    }

    /// Whether `arithmetic` on values of this width is done by a call to a run-time library.
    ///
    /// By default only division wider than a register is.
    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        arithmetic == Arithmetic::Divide && bits > self.registers().bits
    }

    /// The types that instructions work on. By default, only integers as wide as a register.
    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: self.registers().bits, vector_bits: 0 }
    }

    /// What the machine has for `operation`. Callers ask [`price`], which asks this first.
    ///
    /// With `None`, the default, the operation is rewritten into simpler ones: its type is
    /// legalized, a constant operand is priced by [`literal`](Self::literal), and so on. Those that
    /// cannot be rewritten are estimated at one instruction.
    fn rule(&self, _operation: Operation<'_>) -> Option<Price> {
        None
    }

    /// The price of both operations, if the machine can fold `feeder` into the only `user` of its
    /// result. It is asked about scalars and legal vectors. By default nothing folds.
    fn fuse(&self, _feeder: Operation<'_>, _user: Operation<'_>) -> Option<Price> {
        None
    }

    /// What an address with an index register adds to a load or store, if an addressing mode can
    /// hold it. By default none can.
    fn indexed(&self, _access: Access, _address: Address) -> Option<Cost> {
        None
    }

    /// The sequences that shuffle four lanes. It is asked for only when a shuffle is priced.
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
