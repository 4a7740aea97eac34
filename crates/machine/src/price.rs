//! The price of some operations, in which a constant that several need is paid for once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::iter::Sum;
use std::mem::take;
use std::ops::{Add, AddAssign, Mul};

use crate::Cost;

/// What some operations cost. Adding prices shares their constants, as a back end does in a block.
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
    code: Cost,
    constants: BTreeMap<Shared, Payment>,
    is_estimate: bool,
}

/// A value that stays in a register once it is there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shared {
    Integer(i64),
    /// The bytes of a vector or of a floating-point number.
    Image(Vec<u8>),
    /// A symbol's number and an offset from it.
    Symbol(u64, i64),
    /// A constant that belongs to some fixed sequence.
    Named(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Payment {
    paid: Cost,
    /// Due on the second use: one user may read a constant from memory, but two load it first.
    on_reuse: Cost,
}

impl Price {
    /// No code at all.
    pub const FREE: Price =
        Price { code: Cost::FREE, constants: BTreeMap::new(), is_estimate: false };

    /// The instructions and their bytes, with the bytes of any constants in a pool.
    pub fn cost(&self) -> Cost {
        self.code + self.constants.values().map(|payment| payment.paid).sum()
    }

    /// Whether some of it is a guess, made where the model has no rule.
    pub fn is_estimate(&self) -> bool {
        self.is_estimate
    }

    /// The same figures, marked as a guess.
    pub fn estimate(self) -> Price {
        Price { is_estimate: true, ..self }
    }

    /// Adds `next` to this price, and returns how much that raised it.
    pub fn append(&mut self, next: Price) -> Cost {
        let mut rise = next.code;
        self.code += next.code;
        self.is_estimate |= next.is_estimate;
        for (constant, payment) in next.constants {
            rise += match self.constants.entry(constant) {
                Entry::Vacant(entry) => entry.insert(payment).paid,
                Entry::Occupied(entry) => entry.into_mut().reuse(),
            };
        }
        rise
    }

    /// Building a constant, which later uses get for nothing.
    pub(crate) fn shared(constant: Shared, build: Cost) -> Price {
        Price::folded(constant, build, Cost::FREE)
    }

    /// A constant that costs `first` while it has one use, and `on_reuse` more once it has two.
    pub(crate) fn folded(constant: Shared, first: Cost, on_reuse: Cost) -> Price {
        Price { constants: [(constant, Payment { paid: first, on_reuse })].into(), ..Price::FREE }
    }

    /// The instructions named in `mnemonics`, whose sizes `bytes` gives.
    pub(crate) fn of(mnemonics: &str, bytes: impl Fn(&str) -> u32) -> Price {
        mnemonics.split_whitespace().map(|name| Cost::one(bytes(name))).sum::<Cost>().into()
    }

    /// Whichever has fewer instructions, and this one in a tie.
    pub(crate) fn or(self, other: Price) -> Price {
        if other.cost().instructions < self.cost().instructions { other } else { self }
    }

    /// This price if the code is needed, and otherwise nothing.
    pub(crate) fn when(self, is_needed: bool) -> Price {
        if is_needed { self } else { Price::FREE }
    }
}

impl Payment {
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
            self.constants.values_mut().for_each(|payment| _ = payment.reuse());
        }
        Price { code: self.code * times, ..self }.when(times > 0)
    }
}

impl Sum for Price {
    fn sum<I: Iterator<Item = Price>>(prices: I) -> Price {
        prices.fold(Price::FREE, Add::add)
    }
}
