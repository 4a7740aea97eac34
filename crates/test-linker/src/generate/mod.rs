//! Generates random programs whose functions use mostly the same constants, as those of firmware do.

mod function;

use function::Convention;
use object::elf;

use crate::{Body, ENTRY, Item, Op, Tool, Unused, Word, assemble};

/// How many random bytes a seed expands to: more than most programs need for their choices.
const CHOICE_BYTES: usize = 8192;
/// The names of the local symbols that every object defines. The fragment reads and changes
/// callee-saved registers, as outlined code does.
const STATIC_FUNCTION: &str = "helper";
const FRAGMENT: &str = "fragment";
const STATIC_VARIABLES: [&str; 3] = ["state", "count", "flags"];
/// The function that every object defines. At most one definition is strong, and the others are
/// weak.
const WEAK_FUNCTION: &str = "handler";
/// The function that never returns.
const HALT: &str = "halt";

const TOOLS: [Tool; 8] = [
    Tool::GCC,
    Tool { has_thumb2: false, ..Tool::GCC },
    Tool::CLANG,
    Tool::CLANG,
    Tool { goal: 2, ..Tool::CLANG },
    Tool { goal: 4, has_thumb2: false, ..Tool::CLANG },
    Tool::RUSTC,
    Tool::ASSEMBLER,
];

/// The objects of a program, and how to link them. No constant in the program equals an address in
/// its image. It can be run, if every read from a variable or a peripheral gives a number below 3.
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
        let mut generator =
            Generator { bytes: bytes.iter(), objects: 0, functions: 0, tool: Tool::ASSEMBLER };
        let unused = generator.pick(&[Unused::Keep, Unused::Discard]);
        (generator.objects, generator.functions) = (2 + generator.below(2), 1 + generator.below(4));
        let objects = (0..generator.objects).map(|it| generator.object(it)).collect();
        Program { objects, unused }
    }
}

struct Generator<'a> {
    bytes: std::slice::Iter<'a, u8>,
    objects: usize,
    /// How many global functions each object has.
    functions: usize,
    /// That of the current object.
    tool: Tool,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.bytes.next().map_or(0, |&byte| usize::from(byte) % bound)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..=self.below(most)).map(|_| make(self)).collect()
    }

    fn object(&mut self, index: usize) -> Vec<u8> {
        self.tool = self.pick(&TOOLS);
        let mut items = self.code(index);
        let local = |name| Item { binding: elf::STB_LOCAL, ..Item::new(name, Body::Zeros(8)) };
        items.extend(STATIC_VARIABLES.map(local));
        items.extend([
            Item::new(&format!("variable{index}"), Body::Variable(vec![self.word(), self.word()])),
            Item::new(&format!("table{index}"), Body::Constants(self.several(4, Self::word))),
        ]);
        if index == 0 {
            let mut vectors = vec![Word::Number(0x2010_0000), Word::address(ENTRY)];
            vectors.extend(self.several(4, |it| Word::address(&it.callee())));
            items.push(Item::new("vectors", Body::Constants(vectors)).in_section(".isr_vector"));
        }
        assemble(self.tool, &items)
    }

    /// The functions of the object `index`, in one section or each in its own.
    fn code(&mut self, index: usize) -> Vec<Item> {
        let names = (0..self.functions).map(|it| format!("f{index}_{it}"));
        let mut items: Vec<_> = names.map(|it| self.function(&it, None)).collect();
        let strength = if index == 1 && self.one_in(2) { elf::STB_GLOBAL } else { elf::STB_WEAK };
        for (binding, name, convention) in [
            (elf::STB_LOCAL, STATIC_FUNCTION, None),
            (elf::STB_LOCAL, FRAGMENT, Some(Convention::Fragment)),
            (strength, WEAK_FUNCTION, None),
        ] {
            let item = Item { binding, ..self.function(name, convention) };
            items.insert(self.below(items.len() + 1), item);
        }
        if index == 0 {
            let mut calls = self.several(12, |it| Op::Call(it.callee()));
            calls.push(Op::Call(HALT.to_owned()));
            items.insert(self.below(items.len()), Item::new(ENTRY, Body::Code(calls)));
            items.push(Item::new(HALT, Body::Code(vec![Op::Raw(vec![0xde00])])));
        }
        if self.one_in(3) {
            return items.into_iter().map(|it| it.in_section(".text")).collect();
        }
        if self.one_in(6) {
            items.insert(self.below(items.len()), Item::new(&format!("mark{index}"), Body::Mark));
        }
        items
    }

    fn word(&mut self) -> Word {
        if self.one_in(12) { Word::address(&self.callee()) } else { self.base() }
    }

    /// The address of a peripheral or of data.
    fn base(&mut self) -> Word {
        match self.below(8) {
            0..=3 => Word::Number(self.number()),
            4 | 5 => Word::Address(self.pick(&STATIC_VARIABLES).to_owned(), self.pick(&[0, 4])),
            6 => Word::address(&format!("variable{}", self.below(self.objects))),
            _ => Word::address(&format!("table{}", self.below(self.objects))),
        }
    }

    /// Most numbers lie close together, so that functions have literals and bases to share.
    fn number(&mut self) -> u32 {
        let offset = self.pick(&[0, 0, 4, 8, 0x20, 0x7c, 0x80, 0x400]);
        0x4000_0000 + offset + if self.one_in(6) { 0x1000 * self.below(256) as u32 } else { 0 }
    }

    /// A function that follows the procedure call standard.
    fn callee(&mut self) -> String {
        match self.below(8) {
            0..=4 => format!("f{}_{}", self.below(self.objects), self.below(self.functions)),
            5 | 6 => STATIC_FUNCTION.to_owned(),
            _ => WEAK_FUNCTION.to_owned(),
        }
    }
}
