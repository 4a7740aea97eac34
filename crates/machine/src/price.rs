//! The price of a sequence of operations, which charges once for a constant that several need.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::iter::Sum;
use std::mem::take;
use std::ops::{Add, AddAssign, Mul};

use crate::Cost;

/// The cost of a sequence of operations. When prices are added, a constant that both need is
/// materialized only once, as a back end does within a basic block.
///
/// ```
/// use consthoist_target::{Opcode, Operand, Operation, Type, by_name, price};
///
/// let riscv = by_name("riscv32im")?;
/// let xor = Operation::new(Opcode::Xor, Type::integer(32)).with(Operand::Constant(0x1234_5678));
/// let once = price(&*riscv, xor);
/// assert_eq!(once.cost().instructions, 3);
/// assert_eq!((once.clone() + once).cost().instructions, 4);
/// # Ok::<(), consthoist_target::UnknownTarget>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Price {
    /// The cost of everything but the shared constants.
    code: Cost,
    constants: BTreeMap<SharedConstant, ConstantCharge>,
    is_estimate: bool,
}

/// Identifies a constant that is materialized once and then reused from its register.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SharedConstant {
    Integer(i64),
    /// The bytes of a vector or of a floating-point number.
    Bytes(Vec<u8>),
    /// A symbol's number and an offset from it.
    Symbol(u64, i64),
    /// A constant that a fixed instruction sequence needs, identified by a label.
    Named(&'static str),
}

/// What a price has charged for one shared constant, and what a second use would add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ConstantCharge {
    paid: Cost,
    /// Charged at the second use: a single user can take the constant as a memory operand, but two
    /// users load it into a register first.
    on_reuse: Cost,
}

impl Price {
    /// No code at all.
    pub const FREE: Price =
        Price { code: Cost::FREE, constants: BTreeMap::new(), is_estimate: false };

    /// The instructions and their bytes, with the bytes of any constants in a pool.
    pub fn cost(&self) -> Cost {
        self.code + self.constants.values().map(|charge| charge.paid).sum()
    }

    /// Whether part of the price is an estimate, because the model has no rule for it.
    pub fn is_estimate(&self) -> bool {
        self.is_estimate
    }

    /// This price, marked as an estimate.
    pub fn estimate(self) -> Price {
        Price { is_estimate: true, ..self }
    }

    /// Adds `next` to this price and returns the increase, which leaves out the constants that were
    /// already charged.
    pub fn append(&mut self, next: Price) -> Cost {
        let mut increase = next.code;
        self.code += next.code;
        self.is_estimate |= next.is_estimate;
        for (constant, charge) in next.constants {
            increase += match self.constants.entry(constant) {
                Entry::Vacant(entry) => entry.insert(charge).paid,
                Entry::Occupied(entry) => entry.into_mut().reuse(),
            };
        }
        increase
    }

    /// A constant that costs `build` to materialize at its first use, and nothing at later uses.
    pub(crate) fn shared(constant: SharedConstant, build: Cost) -> Price {
        Price::folded(constant, build, Cost::FREE)
    }

    /// A constant that costs `first` while it has one use, and `on_reuse` more once it has two.
    pub(crate) fn folded(constant: SharedConstant, first: Cost, on_reuse: Cost) -> Price {
        Price {
            constants: [(constant, ConstantCharge { paid: first, on_reuse })].into(),
            ..Price::FREE
        }
    }

    /// The price of the instructions in the space-separated list `mnemonics`. `bytes` gives the
    /// size of each.
    pub(crate) fn of(mnemonics: &str, bytes: impl Fn(&str) -> u32) -> Price {
        mnemonics.split_whitespace().map(|name| Cost::one(bytes(name))).sum::<Cost>().into()
    }

    /// Whichever price has fewer instructions. `self` wins a tie.
    pub(crate) fn or(self, other: Price) -> Price {
        if other.cost().instructions < self.cost().instructions { other } else { self }
    }

    /// This price if `is_needed`, and otherwise [`Price::FREE`].
    pub(crate) fn when(self, is_needed: bool) -> Price {
        if is_needed { self } else { Price::FREE }
    }
}

impl ConstantCharge {
    /// Records a further use of the constant, and returns what that adds.
    fn reuse(&mut self) -> Cost {
        let due = take(&mut self.on_reuse);
        self.paid += due;
        due
    }
}

impl From<Cost> for Price {
    fn from(code: Cost) -> Price {
        Price { code, ..Price::FREE }
    }
}

impl<T: Into<Price>> AddAssign<T> for Price {
    fn add_assign(&mut self, next: T) {
        self.append(next.into());
    }
}

impl<T: Into<Price>> Add<T> for Price {
    type Output = Price;

    fn add(mut self, next: T) -> Price {
        self += next;
        self
    }
}

impl Mul<u32> for Price {
    type Output = Price;

    fn mul(mut self, times: u32) -> Price {
        if times > 1 {
            self.constants.values_mut().for_each(|charge| _ = charge.reuse());
        }
        Price { code: self.code * times, ..self }.when(times > 0)
    }
}

impl Sum for Price {
    fn sum<I: Iterator<Item = Price>>(prices: I) -> Price {
        prices.fold(Price::FREE, Add::add)
    }
}
