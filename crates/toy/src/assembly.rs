//! Prints a program for the assembler, one machine instruction to a line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::Program;
use crate::machine::{Inst, Op, ZERO};
use crate::runtime::START;

const NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
    "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
    "t5", "t6",
];

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let routines: BTreeMap<_, _> = self.symbols.iter().map(|(name, at)| (at, name)).collect();
        let targets: BTreeSet<usize> = self.insts.iter().filter_map(Inst::target).collect();
        if !self.data.is_empty() || self.insts.iter().any(|inst| matches!(inst, Inst::Page(..))) {
            data(f, &self.data)?;
        }
        writeln!(f, "    .text\n    .globl _start")?;
        for (index, inst) in self.insts.iter().enumerate() {
            if let Some(name) = routines.get(&index) {
                writeln!(f, "\n{}:", symbol(name))?;
            }
            if targets.contains(&index) {
                writeln!(f, ".L{index}:")?;
            }
            writeln!(f, "    {}", line(inst))?;
        }
        Ok(())
    }
}

fn data(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    // The linker would drop a `lui` in the belief that it can change the `%lo` that goes with it.
    writeln!(f, "    .option norelax\n    .data\n    .balign 4096\n.Ldata:")?;
    let words: Vec<u64> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    words.chunk_by(|&a, &b| a | b == 0).try_for_each(|run| match run {
        [0, ..] => writeln!(f, "    .zero {}", 8 * run.len()),
        _ => writeln!(f, "    .quad {:#x}", run[0]),
    })?;
    writeln!(f)
}

/// The prefix keeps a function's name from being read as a register, or as `_start`.
fn symbol(name: &str) -> String {
    if name == START { "_start".to_owned() } else { format!("toy.{name}") }
}

fn line(inst: &Inst) -> String {
    let mnemonic = |name: &dyn fmt::Debug| format!("{name:?}").to_lowercase();
    let size = |bytes: usize| ["b", "h", "w", "d"][bytes.ilog2() as usize];
    match *inst {
        Inst::Op(op, to, left, right) => {
            format!("{} {}, {}, {}", mnemonic(&op), NAMES[to], NAMES[left], NAMES[right])
        }
        Inst::OpImm(Op::Add, to, ZERO, value) => format!("li {}, {value}", NAMES[to]),
        Inst::OpImm(Op::Add, to, from, 0) => format!("mv {}, {}", NAMES[to], NAMES[from]),
        Inst::OpImm(op, to, from, operand) => {
            let mnemonic = match op {
                Op::Addw => "addiw".to_owned(),
                Op::Sltu => "sltiu".to_owned(),
                _ => mnemonic(&op) + "i",
            };
            format!("{mnemonic} {}, {}, {operand}", NAMES[to], NAMES[from])
        }
        Inst::Lui(to, upper) => format!("lui {}, {:#x}", NAMES[to], upper as u32 >> 12),
        Inst::Page(to, offset) => format!("lui {}, %hi(.Ldata{offset:+})", NAMES[to]),
        Inst::Load { bytes, to, base, offset } => {
            let unsigned = if bytes < 8 { "u" } else { "" };
            format!("l{}{unsigned} {}, {offset}({})", size(bytes), NAMES[to], NAMES[base])
        }
        Inst::Store { bytes, from, base, offset } => {
            format!("s{} {}, {offset}({})", size(bytes), NAMES[from], NAMES[base])
        }
        Inst::Branch(condition, left, right, target) => {
            format!("b{} {}, {}, .L{target}", mnemonic(&condition), NAMES[left], NAMES[right])
        }
        Inst::Jump(target) => format!("j .L{target}"),
        Inst::Call { ref callee, .. } => format!("jal {}", symbol(callee)),
        Inst::Return => "ret".to_owned(),
        Inst::SystemCall => "ecall".to_owned(),
    }
}
