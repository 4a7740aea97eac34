//! What an object is made from: functions and variables, each in a section of its own.

use object::elf;

/// One of `r0` to `r7`.
pub type Register = u16;

/// Four bytes of a pool or a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    /// It is the same in every image.
    Number(u32),
    /// That of a symbol, and an offset from it.
    Address(String, u32),
}

/// One step of a function. Its literals go into a pool at the function's end.
#[derive(Clone, Debug)]
pub enum Op {
    /// So many narrow instructions that only count in `r7`.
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
    /// `beq` over these steps.
    Maybe(Vec<Op>),
    /// `bx lr`
    Return,
}

/// What an [`Item`] holds.
#[derive(Clone, Debug)]
pub enum Body {
    /// A function.
    Code(Vec<Op>),
    /// A table that is only read.
    Constants(Vec<Word>),
    /// A variable with initial values.
    Variable(Vec<Word>),
    /// A variable of so many bytes without.
    Zeros(usize),
    /// Nothing but a label between functions.
    Mark,
}

/// A symbol and its section.
#[derive(Clone, Debug)]
pub struct Item {
    /// Of the symbol.
    pub name: String,
    /// Whether that is local, global or weak.
    pub binding: elf::SymbolBind,
    /// The name of the section.
    pub section: String,
    /// The least alignment. A pool raises it to a word.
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
    /// A global one, in the section that a compiler would choose.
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

    /// The same in a `section` of another name.
    pub fn in_section(self, section: &str) -> Item {
        Item { section: section.to_owned(), ..self }
    }
}
