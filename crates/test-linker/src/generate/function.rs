//! Generates the code of one function. A function has one or more *segments*, each short enough for
//! its narrow loads to reach the pool at its end.

use super::{FRAGMENT, Generator, HALT};
use crate::assemble::OPTIONAL;
use crate::{Body, Item, Label, Memory, Op, Register, Tool, Word};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Convention {
    /// It saves `r4` to `r6`, and may call others.
    Framed,
    /// It uses only `r0` to `r3`.
    Leaf,
    /// It uses its caller's `r4` to `r6`.
    Fragment,
}

struct Writer<'g, 'a> {
    random: &'g mut Generator<'a>,
    convention: Convention,
    ops: Vec<Op>,
    /// The registers that may be read here.
    readable: Vec<Register>,
    labels: Label,
    /// The labels of the data that has to follow this segment.
    data: Vec<Label>,
    /// Whether it builds all its constants by moves, and so has no pool.
    prefers_moves: bool,
}

impl Generator<'_> {
    /// A function with this `convention`, or else with one that follows the standard.
    pub(super) fn function(&mut self, name: &str, convention: Option<Convention>) -> Item {
        use Convention::{Fragment, Framed, Leaf};
        let convention = convention.unwrap_or_else(|| self.pick(&[Framed, Framed, Leaf]));
        let mut writer = Writer {
            convention,
            ops: Vec::from_iter((convention == Framed).then_some(Op::Enter)),
            readable: (0..if convention == Fragment { 7 } else { 4 }).collect(),
            labels: 0,
            data: Vec::new(),
            prefers_moves: self.tool.has_thumb2 && self.tool.goal != 4 && self.one_in(2),
            random: self,
        };
        writer.body();
        let item = Item::new(name, Body::Code(writer.ops));
        Item { align: if self.one_in(24) { 4 << self.below(3) } else { 2 }, ..item }
    }
}

impl Writer<'_, '_> {
    fn body(&mut self) {
        if self.convention != Convention::Fragment && self.random.one_in(8) {
            for _ in 0..=self.random.below(3) {
                let next = self.label();
                self.ops.push(Op::Work(self.random.below(256)));
                self.segment(Op::Jump(next));
                self.ops.extend([Op::Pool, Op::Label(next)]);
            }
        }
        let may_jump = self.convention == Convention::Leaf && self.random.tool.has_thumb2;
        let end = match self.random.below(8) {
            6 if may_jump => Op::TailCall(self.random.callee()),
            7 => Op::Call(HALT.to_owned()),
            _ => self.exit(),
        };
        let returns = end == self.exit();
        self.segment(end);
        if returns && self.random.tool == Tool::ASSEMBLER && self.random.one_in(2) {
            self.ops.push(Op::EndOfSize);
        }
    }

    fn segment(&mut self, end: Op) {
        (0..=self.random.below(6)).for_each(|_| self.statement());
        self.ops.push(end);
        for label in std::mem::take(&mut self.data) {
            let words = [(); 2].map(|()| Word::Number(self.random.number()));
            self.ops.push(Op::Data(label, words.into()));
        }
    }

    fn statement(&mut self) {
        let ([first, second, end], has_thumb2) =
            ([(); 3].map(|()| self.label()), self.random.tool.has_thumb2);
        match self.random.below(16) {
            10 => {
                self.test();
                self.ops.push(Op::JumpIfEqual(end));
                self.arm(first, Some(self.exit()));
            }
            11 | 12 => {
                self.test();
                self.ops.push(Op::JumpIfEqual(second));
                self.arm(first, Some(Op::Jump(end)));
                self.arm(second, None);
            }
            13 => {
                self.arm(first, None);
                self.test();
                self.ops.push(Op::JumpIfEqual(first));
            }
            14 if has_thumb2 => {
                let (index, size) = (self.input(), self.random.pick(&[1, 2]));
                self.ops.push(Op::Switch(index, size, vec![first, second, end]));
                self.arm(first, Some(Op::Jump(end)));
                self.arm(second, None);
            }
            15 if has_thumb2 => {
                self.test();
                let (register, word) = (self.source(), self.random.base());
                let choices = [Op::Load(register, word), Op::Write(0, self.memory(register))];
                self.ops.extend([Op::IfEqual, choices[self.random.below(2)].clone()]);
            }
            _ => self.step(),
        }
        self.ops.push(Op::Label(end));
    }

    /// Steps that may be skipped, so that what they set cannot be read after them.
    fn arm(&mut self, label: Label, end: Option<Op>) {
        let readable = self.readable.clone();
        self.ops.push(Op::Label(label));
        (0..=self.random.below(2)).for_each(|_| self.step());
        self.ops.extend(end);
        self.readable = readable;
    }

    /// A few instructions without a branch.
    fn step(&mut self) {
        let (is_framed, tool) = (self.convention == Convention::Framed, self.random.tool);
        let (source, choice) = (self.source(), self.random.below(24));
        let op = match choice {
            10 => Op::Write(self.source(), self.memory(source)),
            11 => Op::Store(source),
            12 => Op::Set(self.target(), 1),
            13 => Op::Work(1 + self.random.below(4)),
            14 | 15 if is_framed => Op::Call(self.random.callee()),
            16 if is_framed => Op::Call(OPTIONAL.to_owned()),
            17 | 18 if is_framed => {
                let unset = (4..7).filter(|it| !self.readable.contains(it));
                self.ops.extend(unset.map(|it| Op::Set(it, 0)));
                Op::Call(FRAGMENT.to_owned())
            }
            19 if is_framed => {
                let callee = Word::address(&self.random.callee());
                Op::CallRegister(self.constant(callee))
            }
            20 if tool.has_thumb2 => match self.random.below(3) {
                0 => Op::LoadFloat(self.random.number()),
                1 => Op::LoadDouble(u64::from(self.random.number()) * 0x1_0000_0001),
                _ => Op::MoveLow(self.target(), Word::Number(0x1234)),
            },
            21 => {
                let (register, label) = (self.target(), self.label());
                self.data.push(label);
                self.ops.push(Op::PointAt(register, label));
                Op::Read(register, Memory::word(register, self.random.pick(&[0, 4])))
            }
            22 | 23 => {
                let word = self.random.word();
                Op::Store(self.constant(word))
            }
            _ => {
                let word = self.random.base();
                let base = self.constant(word);
                let memory = self.memory(base);
                if choice < 6 { Op::Write(source, memory) } else { Op::Read(self.target(), memory) }
            }
        };
        self.ops.push(op);
    }

    /// Sets the flags in a way that cannot be foreseen.
    fn test(&mut self) {
        let register = self.input();
        self.ops.push(Op::Compare(register));
    }

    /// Reads a peripheral, and returns the register that has the result.
    fn input(&mut self) -> Register {
        let address = Word::Number(self.random.number());
        let register = self.constant(address);
        self.ops.push(Op::Read(register, Memory::word(register, 0)));
        register
    }

    /// Builds a `word`, and returns the register that holds it.
    fn constant(&mut self, word: Word) -> Register {
        let register = self.target();
        if self.prefers_moves {
            self.ops.extend([Op::MoveLow(register, word.clone()), Op::MoveHigh(register, word)]);
        } else if self.random.tool.has_thumb2 && self.random.one_in(8) {
            self.ops.push(Op::LoadWide(register, word));
        } else {
            self.ops.push(Op::Load(register, word));
        }
        register
    }

    fn memory(&mut self, base: Register) -> Memory {
        let size = self.random.pick(&[4, 4, 2, 1]);
        let far = if self.random.tool.has_thumb2 { 200 } else { 31 };
        Memory { base, offset: size * self.random.pick(&[0, 0, 0, 1, 2, far]), size }
    }

    /// A register to read.
    fn source(&mut self) -> Register {
        if self.random.one_in(3) { self.random.pick(&self.readable) } else { 0 }
    }

    /// A register to set. Few are favoured, so that one constant often follows another.
    fn target(&mut self) -> Register {
        let register = match self.convention {
            Convention::Leaf => self.random.pick(&[3, 3, 2, 1, 0]),
            _ => self.random.pick(&[4, 4, 4, 5, 6, 3, 3, 0]),
        };
        self.readable.push(register);
        register
    }

    fn exit(&self) -> Op {
        if self.convention == Convention::Framed { Op::Leave } else { Op::Return }
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        self.labels
    }
}
