//! The source language of test programs: functions and variables, each in a section of its own.

use object::elf;

/// One of `r0` to `r7`.
pub type Register = u16;

/// Four bytes of a pool or a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    /// A constant, which needs no relocation.
    Number(u32),
    /// The address of a symbol, plus an addend.
    Address(String, u32),
}

/// One operation of a function. The literals of its loads go into a pool at the function's end.
#[derive(Clone, Debug)]
pub enum Op {
    /// Filler: this many 16-bit instructions that only increment `r7`.
    Work(usize),
    /// A narrow `ldr`, which reaches a kilobyte ahead.
    Load(Register, Word),
    /// `ldr.w`, which reaches four kilobytes both ways.
    LoadWide(Register, Word),
    /// `vldr s0`
    LoadFloat(u32),
    /// `vldr d0`
    LoadDouble(u64),
    /// `movw` and `movt` of a symbol's address.
    Build(Register, String),
    /// `str` of the register to the stack.
    Store(Register),
    /// `cmp` of the register with `r7`.
    Compare(Register),
    /// `bl`
    Call(String),
    /// `blx`
    CallRegister(Register),
    /// `b.w`
    TailCall(String),
    /// These operations, with a `beq` that may skip them.
    Maybe(Vec<Op>),
    /// `bx lr`
    Return,
}

/// What an [`Item`] holds.
#[derive(Clone, Debug)]
pub enum Body {
    /// A function.
    Code(Vec<Op>),
    /// A read-only table.
    Constants(Vec<Word>),
    /// A variable with initial values.
    Variable(Vec<Word>),
    /// A zero-initialized variable of this many bytes.
    Zeros(usize),
    /// An empty code section with an untyped symbol: a label between functions.
    Mark,
}

/// A symbol and its section.
#[derive(Clone, Debug)]
pub struct Item {
    /// The name of the symbol.
    pub name: String,
    /// Whether the symbol is local, global or weak.
    pub binding: elf::SymbolBind,
    /// The name of the section.
    pub section: String,
    /// The section's minimum alignment. A pool raises it to at least four bytes.
    pub align: u64,
    /// The content.
    pub body: Body,
}

impl Word {
    /// The address of the symbol with this `name`.
    pub fn address(name: &str) -> Word {
        Word::Address(name.to_owned(), 0)
    }
}

impl Item {
    /// A global item, in the section that a compiler would choose.
    pub fn new(name: &str, body: Body) -> Item {
        let (prefix, align) = match body {
            Body::Code(_) | Body::Mark => (".text", 2),
            Body::Constants(_) => (".rodata", 4),
            Body::Variable(_) => (".data", 4),
            Body::Zeros(_) => (".bss", 4),
        };
        let section = format!("{prefix}.{name}");
        Item { name: name.to_owned(), binding: elf::STB_GLOBAL, section, align, body }
    }

    /// Moves the item to the named `section`.
    pub fn in_section(self, section: &str) -> Item {
        Item { section: section.to_owned(), ..self }
    }
}
