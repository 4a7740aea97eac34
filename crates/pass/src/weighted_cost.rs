//! The planner's unit of cost: bytes of code, and instructions weighted by block frequency.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use consthoist_target::{Build, Cost};

/// What some code costs a function. A difference of two such costs is a saving, and may be negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct WeightedCost {
    pub(crate) bytes: f64,
    /// The instructions that the code is expected to execute in one call of the function.
    pub(crate) executed: f64,
}

impl WeightedCost {
    pub(crate) const ZERO: WeightedCost = WeightedCost { bytes: 0.0, executed: 0.0 };

    /// Bytes that are never executed, such as data.
    pub(crate) fn bytes(bytes: f64) -> WeightedCost {
        WeightedCost { bytes, executed: 0.0 }
    }

    /// Code in a block that executes `frequency` times per call.
    pub(crate) fn of(cost: Cost, frequency: f64) -> WeightedCost {
        WeightedCost {
            bytes: cost.bytes.into(),
            executed: f64::from(cost.instructions) * frequency,
        }
    }

    /// A materialization in such a block, together with its entry in a literal pool.
    pub(crate) fn of_build(build: Build, frequency: f64) -> WeightedCost {
        WeightedCost::of(build.cost + Cost::longer(build.pool), frequency)
    }

    /// The cost as one number of bytes, where each executed instruction counts as `instruction_bytes`.
    pub(crate) fn score(self, instruction_bytes: f64) -> f64 {
        self.bytes + self.executed * instruction_bytes
    }
}

impl Add for WeightedCost {
    type Output = WeightedCost;

    fn add(self, other: WeightedCost) -> WeightedCost {
        WeightedCost { bytes: self.bytes + other.bytes, executed: self.executed + other.executed }
    }
}

impl AddAssign for WeightedCost {
    fn add_assign(&mut self, other: WeightedCost) {
        *self = *self + other;
    }
}

impl Sub for WeightedCost {
    type Output = WeightedCost;

    fn sub(self, other: WeightedCost) -> WeightedCost {
        self + other * -1.0
    }
}

impl Mul<f64> for WeightedCost {
    type Output = WeightedCost;

    fn mul(self, factor: f64) -> WeightedCost {
        WeightedCost { bytes: self.bytes * factor, executed: self.executed * factor }
    }
}

impl Sum for WeightedCost {
    fn sum<I: Iterator<Item = WeightedCost>>(costs: I) -> WeightedCost {
        costs.fold(WeightedCost::ZERO, Add::add)
    }
}
