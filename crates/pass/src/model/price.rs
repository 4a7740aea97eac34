//! Weighs bytes against executed instructions.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use consthoist_target::{Build, Cost};

use crate::{Goal, Settings};

/// The bytes that code takes, and the instructions that it executes for each call of the function.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Price {
    pub(crate) bytes: f64,
    pub(crate) executed: f64,
}

impl Price {
    pub(crate) fn of(cost: Cost, frequency: f64) -> Price {
        Price { bytes: cost.bytes.into(), executed: f64::from(cost.instructions) * frequency }
    }

    pub(crate) fn of_build(build: Build, frequency: f64) -> Price {
        Price::of(build.cost, frequency) + Price::data(build.pool)
    }

    /// Bytes that never run.
    pub(crate) fn data(bytes: u32) -> Price {
        Price { bytes: bytes.into(), executed: 0.0 }
    }
}

/// Turns a price into one number, of which less is better.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    per_instruction: f64,
}

impl Scale {
    pub(crate) fn new(settings: &Settings) -> Scale {
        let per_instruction = match settings.goal {
            Goal::Size => 0.0,
            Goal::Speed => settings.trust().instruction_bytes,
        };
        Scale { per_instruction }
    }

    pub(crate) fn weigh(self, price: Price) -> f64 {
        price.bytes + price.executed * self.per_instruction
    }
}

impl Add for Price {
    type Output = Price;

    fn add(self, other: Price) -> Price {
        Price { bytes: self.bytes + other.bytes, executed: self.executed + other.executed }
    }
}

impl AddAssign for Price {
    fn add_assign(&mut self, other: Price) {
        *self = *self + other;
    }
}

impl Sub for Price {
    type Output = Price;

    fn sub(self, other: Price) -> Price {
        self + other * -1.0
    }
}

impl Mul<f64> for Price {
    type Output = Price;

    fn mul(self, factor: f64) -> Price {
        Price { bytes: self.bytes * factor, executed: self.executed * factor }
    }
}

impl Sum for Price {
    fn sum<I: Iterator<Item = Price>>(prices: I) -> Price {
        prices.fold(Price::default(), Add::add)
    }
}
