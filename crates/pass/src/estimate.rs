//! The planner's unit of account: a [`Cost`] with its instructions counted as often as they run.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use consthoist_target::{Build, Cost};

/// The bytes that code takes, and the instructions that it executes for each call of the function.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) bytes: f64,
    pub(crate) executed: f64,
}

impl Estimate {
    pub(crate) const ZERO: Estimate = Estimate { bytes: 0.0, executed: 0.0 };

    pub(crate) fn bytes(bytes: f64) -> Estimate {
        Estimate { bytes, executed: 0.0 }
    }

    pub(crate) fn of(cost: Cost, frequency: f64) -> Estimate {
        Estimate { bytes: cost.bytes.into(), executed: f64::from(cost.instructions) * frequency }
    }

    /// As one number, given what an instruction for each call of the function is worth.
    pub(crate) fn weigh(self, instruction_bytes: f64) -> f64 {
        self.bytes + self.executed * instruction_bytes
    }

    pub(crate) fn of_build(build: Build, frequency: f64) -> Estimate {
        Estimate::of(build.cost + Cost::longer(build.pool), frequency)
    }
}

impl Add for Estimate {
    type Output = Estimate;

    fn add(self, other: Estimate) -> Estimate {
        Estimate { bytes: self.bytes + other.bytes, executed: self.executed + other.executed }
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Estimate) {
        *self = *self + other;
    }
}

impl Sub for Estimate {
    type Output = Estimate;

    fn sub(self, other: Estimate) -> Estimate {
        self + other * -1.0
    }
}

impl Mul<f64> for Estimate {
    type Output = Estimate;

    fn mul(self, factor: f64) -> Estimate {
        Estimate { bytes: self.bytes * factor, executed: self.executed * factor }
    }
}

impl Sum for Estimate {
    fn sum<I: Iterator<Item = Estimate>>(estimates: I) -> Estimate {
        estimates.fold(Estimate::ZERO, Add::add)
    }
}
