//! The runtime that replaces a C library: the start-up code and `print`.

use std::ops::Range;

use crate::immediate::build;
use crate::machine::{ARGUMENTS, Block, Condition, Inst, Op, Routine, SP, VIRTUAL, ZERO};

/// The addresses that a program may load from and store to.
pub(crate) const MEMORY: Range<u64> = 0x4000_0000..0x4010_0000;

/// Linux's numbers for its system calls.
pub(crate) const WRITE: u64 = 64;
pub(crate) const EXIT: u64 = 93;
const MMAP: u64 = 222;
const STANDARD_OUTPUT: u64 = 1;

/// Names of runtime routines. They contain a dot, so no function in a program can clash with them.
pub(crate) const START: &str = ".start";
pub(crate) const PRINT_BYTES: &str = "print.bytes";

pub(crate) fn routines() -> Vec<Routine> {
    vec![
        routine(START, vec![start()]),
        routine("print", print()),
        routine(PRINT_BYTES, vec![print_bytes()]),
    ]
}

fn routine(name: &str, blocks: Vec<Vec<Inst>>) -> Routine {
    let blocks = blocks.into_iter().map(|insts| Block { insts, frequency: 1.0 }).collect();
    Routine { name: name.to_owned(), blocks, registers: VIRTUAL }
}

/// The code for a Linux system call. Argument registers beyond `arguments` keep their values.
fn system_call(number: u64, arguments: &[u64]) -> Vec<Inst> {
    let registers = ARGUMENTS.into_iter().zip(arguments).chain([(ARGUMENTS[7], &number)]);
    let setup = registers.flat_map(|(to, &value)| build(to, value as i64));
    setup.chain([Inst::SystemCall]).collect()
}

fn start() -> Vec<Inst> {
    let (read_write, private_fixed_anonymous, no_file) = (0x3, 0x32, u64::MAX);
    let size = MEMORY.end - MEMORY.start;
    [
        system_call(MMAP, &[MEMORY.start, size, read_write, private_fixed_anonymous, no_file, 0]),
        vec![Inst::Call { callee: "main".into(), arguments: 0 }],
        system_call(EXIT, &[0]),
    ]
    .concat()
}

/// Prints a number in decimal. It fills a stack buffer backwards: a line feed, then the digits.
fn print() -> Vec<Vec<Inst>> {
    let [value, cursor, length, ten, digit, end, ..] = ARGUMENTS;
    let prepare = vec![
        Inst::copy(end, SP),
        Inst::OpImm(Op::Add, SP, SP, -32),
        Inst::OpImm(Op::Add, cursor, end, -1),
        // Ten is also the code of a line feed.
        Inst::set(ten, 10),
        Inst::Store { bytes: 1, from: ten, base: cursor, offset: 0 },
        Inst::Jump(1),
    ];
    let next_digit = vec![
        Inst::Op(Op::Remu, digit, value, ten),
        Inst::Op(Op::Divu, value, value, ten),
        Inst::OpImm(Op::Add, digit, digit, b'0'.into()),
        Inst::OpImm(Op::Add, cursor, cursor, -1),
        Inst::Store { bytes: 1, from: digit, base: cursor, offset: 0 },
        Inst::Branch(Condition::Ne, value, ZERO, 1),
        Inst::Jump(2),
    ];
    let write = [
        vec![Inst::Op(Op::Sub, length, end, cursor)],
        system_call(WRITE, &[STANDARD_OUTPUT]),
        vec![Inst::copy(SP, end), Inst::Return],
    ];
    vec![prepare, next_digit, write.concat()]
}

/// Prints the bytes at an address, given the address and a length.
fn print_bytes() -> Vec<Inst> {
    let [first, second, third, ..] = ARGUMENTS;
    let arguments = vec![Inst::copy(third, second), Inst::copy(second, first)];
    [arguments, system_call(WRITE, &[STANDARD_OUTPUT]), vec![Inst::Return]].concat()
}
