//! Short ways to write the operations and functions of example programs.

use consthoist_test_linker::{Body, Item, Memory, Op, Register, Word};

/// The address of a peripheral.
pub(crate) const PORT: u32 = 0x4002_1000;

/// Loads the address `offset` bytes after [`PORT`].
pub(crate) fn load(register: Register, offset: u32) -> Op {
    Op::Load(register, Word::Number(PORT + offset))
}

/// Builds the address `offset` bytes after [`PORT`] with `movw` and `movt`.
pub(crate) fn pair(register: Register, offset: u32) -> [Op; 2] {
    let word = Word::Number(PORT + offset);
    [Op::MoveLow(register, word.clone()), Op::MoveHigh(register, word)]
}

/// `str r0, [base, #offset]`
pub(crate) fn write(base: Register, offset: u16) -> Op {
    Op::Write(0, Memory::word(base, offset))
}

pub(crate) fn call(name: &str) -> Op {
    Op::Call(name.to_owned())
}

/// A function that runs `ops` and returns.
pub(crate) fn plain(name: &str, ops: &[Op]) -> Item {
    Item::new(name, Body::Code([ops, &[Op::Return]].concat()))
}

/// A function that runs `ops`, and saves `r4` to `r6` meanwhile.
pub(crate) fn framed(name: &str, ops: &[Op]) -> Item {
    Item::new(name, Body::Code([&[Op::Enter], ops, &[Op::Leave]].concat()))
}
