//! The unit that everything is priced in.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

/// The size of some machine code and the number of instructions in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cost {
    /// Bytes of code.
    pub bytes: u32,
    /// Machine instructions.
    pub instructions: u32,
}

impl Cost {
    /// No code at all.
    pub const FREE: Cost = Cost::new(0, 0);

    /// The cost of `instructions` instructions that total `bytes` bytes.
    pub const fn new(bytes: u32, instructions: u32) -> Cost {
        Cost { bytes, instructions }
    }

    /// One instruction of this size.
    pub const fn one(bytes: u32) -> Cost {
        Cost::new(bytes, 1)
    }

    /// Extra bytes but no extra instruction, as for a longer encoding of an existing instruction.
    pub const fn longer(bytes: u32) -> Cost {
        Cost::new(bytes, 0)
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost::new(
            self.bytes.saturating_add(other.bytes),
            self.instructions.saturating_add(other.instructions),
        )
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        *self = *self + other;
    }
}

impl Mul<u32> for Cost {
    type Output = Cost;

    fn mul(self, times: u32) -> Cost {
        Cost::new(self.bytes.saturating_mul(times), self.instructions.saturating_mul(times))
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::FREE, Add::add)
    }
}
