//! Generates random programs whose functions load mostly the same literals, as those of firmware
//! do.

use object::elf;

use crate::assemble::OPTIONAL;
use crate::{Body, ENTRY, Item, Op, Unused, Word, assemble};

/// How many random bytes a seed expands to: more than any program needs for its choices.
const CHOICE_BYTES: usize = 8192;
/// The names of the local symbols that every object defines.
const STATIC_FUNCTION: &str = "helper";
const STATIC_VARIABLE: &str = "state";
/// The function that every object defines. At most one definition is strong, and the others are
/// weak.
const WEAK_FUNCTION: &str = "handler";

/// The objects of a program, and how to link them. No constant in the program equals an address in
/// its image.
pub struct Program {
    /// The first object has the entry point and the vector table.
    pub objects: Vec<Vec<u8>>,
    /// Whether to link with `--gc-sections`.
    pub unused: Unused,
}

impl Program {
    /// Generates a program, deterministically for each `seed`.
    pub fn from_seed(seed: u64) -> Program {
        let mut bytes = vec![0; CHOICE_BYTES];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Program::from_bytes(&bytes)
    }

    /// Generates a program in which each of the `bytes` decides one choice, so that a fuzzer can
    /// steer. Any bytes are valid.
    pub fn from_bytes(bytes: &[u8]) -> Program {
        let mut generator = Generator { bytes: bytes.iter(), objects: 0, functions: 0 };
        let unused = [Unused::Keep, Unused::Discard][generator.below(2)];
        (generator.objects, generator.functions) = (2 + generator.below(3), 2 + generator.below(7));
        let objects = (0..generator.objects).map(|it| assemble(&generator.object(it))).collect();
        Program { objects, unused }
    }
}

struct Generator<'a> {
    bytes: std::slice::Iter<'a, u8>,
    objects: usize,
    /// How many global functions each object has.
    functions: usize,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.bytes.next().map_or(0, |&byte| usize::from(byte) % bound)
    }

    fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..=self.below(most)).map(|_| make(self)).collect()
    }

    fn object(&mut self, index: usize) -> Vec<Item> {
        let bound = |binding, item| Item { binding, ..item };
        let mut items: Vec<_> =
            (0..self.functions).map(|it| self.function(&format!("f{index}_{it}"))).collect();
        let is_strong = index == 1 && self.below(2) == 0;
        let strength = if is_strong { elf::STB_GLOBAL } else { elf::STB_WEAK };
        for (binding, name) in [(elf::STB_LOCAL, STATIC_FUNCTION), (strength, WEAK_FUNCTION)] {
            items.insert(self.below(items.len() + 1), bound(binding, self.function(name)));
        }
        if self.below(8) == 7 {
            items.insert(self.below(items.len()), Item::new(&format!("mark{index}"), Body::Mark));
        }
        items.extend([
            bound(elf::STB_LOCAL, Item::new(STATIC_VARIABLE, Body::Zeros(16))),
            Item::new(&format!("variable{index}"), Body::Variable(vec![self.word(), self.word()])),
            Item::new(&format!("table{index}"), Body::Constants(self.several(4, Self::word))),
        ]);
        if index == 0 {
            let mut calls = self.several(12, |it| Op::Call(it.callee()));
            calls.push(Op::TailCall(ENTRY.to_owned()));
            items.insert(self.below(items.len()), Item::new(ENTRY, Body::Code(calls)));
            let mut vectors = vec![Word::Number(0x2010_0000), Word::address(ENTRY)];
            vectors.extend(self.several(4, |it| Word::address(&it.callee())));
            items.push(Item::new("vectors", Body::Constants(vectors)).in_section(".isr_vector"));
        }
        items
    }

    /// Generates a function. Only a wide load may precede a long stretch of filler, since no other
    /// would reach the pool.
    fn function(&mut self, name: &str) -> Item {
        let mut ops = Vec::new();
        if self.below(6) == 5 {
            ops.extend([Op::LoadWide(4, self.word()), Op::Work(6 * self.below(250))]);
        }
        ops.extend(self.several(10, Self::op));
        if self.below(6) == 5 {
            ops.push(Op::Work(self.below(256)));
        }
        ops.push(match self.below(8) {
            0..=4 => Op::Return,
            5 => Op::TailCall(self.callee()),
            6 => Op::Call(self.callee()),
            _ => Op::CallRegister(3),
        });
        let align = if self.below(16) == 15 { 4 << self.below(4) } else { 2 };
        Item { align, ..Item::new(name, Body::Code(ops)) }
    }

    fn op(&mut self) -> Op {
        let register = self.below(7) as u16;
        match self.below(20) {
            0..=7 => Op::Load(register, self.word()),
            8 | 9 => Op::LoadWide(register, self.word()),
            10 => Op::LoadFloat(self.number()),
            11 => Op::LoadDouble(u64::from(self.number()) << 32 | u64::from(self.number())),
            12 => Op::Build(register, self.symbol()),
            13 => Op::Store(register),
            14 => Op::Compare(register),
            15 => Op::CallRegister(register),
            16 => Op::Call(self.callee()),
            17 => Op::Maybe(vec![Op::Load(register, self.word()), Op::Call(self.callee())]),
            18 => Op::Maybe(vec![Op::Return]),
            _ => Op::Work(1 + self.below(8)),
        }
    }

    fn word(&mut self) -> Word {
        match self.below(8) {
            0..=3 => Word::Number(self.number()),
            4 | 5 => Word::Address(STATIC_VARIABLE.to_owned(), 4 * self.below(2) as u32),
            _ => Word::address(&self.symbol()),
        }
    }

    /// Generates a constant. Most come from a set of four, so that functions have literals to
    /// share.
    fn number(&mut self) -> u32 {
        let choices = if self.below(4) == 3 { 256 } else { 4 };
        0x4000_0000 + 0x404 * self.below(choices) as u32
    }

    fn symbol(&mut self) -> String {
        match self.below(5) {
            0 | 1 => format!("variable{}", self.below(self.objects)),
            2 | 3 => format!("table{}", self.below(self.objects)),
            _ => self.callee(),
        }
    }

    fn callee(&mut self) -> String {
        match self.below(12) {
            0..=7 => format!("f{}_{}", self.below(self.objects), self.below(self.functions)),
            8 | 9 => STATIC_FUNCTION.to_owned(),
            10 => WEAK_FUNCTION.to_owned(),
            _ => OPTIONAL.to_owned(),
        }
    }
}
