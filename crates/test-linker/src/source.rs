//! The source language of test programs: functions and variables.

use object::elf;

/// One of `r0` to `r7`.
pub type Register = u16;

/// A place in a function. Each function numbers its own.
pub type Label = usize;

/// Four bytes of a pool or a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    /// A constant, which needs no relocation.
    Number(u32),
    /// The address of a symbol, plus an addend.
    Address(String, u32),
}

/// The memory at a register plus an offset, and how many bytes of it: 1, 2 or 4.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// The register that holds the address.
    pub base: Register,
    /// Less than 4096. The instruction is narrow if this fits.
    pub offset: u16,
    /// In bytes.
    pub size: u16,
}

/// One operation of a function. The literal of a load goes into the next [`Op::Pool`], or else to
/// the function's end.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Filler: this many 16-bit instructions that only increment `r7`.
    Work(usize),
    /// A narrow `ldr`, which reaches a kilobyte ahead.
    Load(Register, Word),
    /// `ldr.w`, which reaches four kilobytes both ways.
    LoadWide(Register, Word),
    /// A narrow `ldr` of the [`Op::Data`] with this label.
    LoadFrom(Register, Label),
    /// `vldr s0`
    LoadFloat(u32),
    /// `vldr d0`
    LoadDouble(u64),
    /// `movw` of the low half of a word.
    MoveLow(Register, Word),
    /// `movt` of the high half of a word.
    MoveHigh(Register, Word),
    /// `movs`, which sets the flags.
    Set(Register, u8),
    /// `adr` of the [`Op::Data`] with this label.
    PointAt(Register, Label),
    /// `ldr`, `ldrh` or `ldrb`
    Read(Register, Memory),
    /// `str`, `strh` or `strb`
    Write(Register, Memory),
    /// `str` of the register to the stack.
    Store(Register),
    /// `cmp` of the register with zero.
    Compare(Register),
    /// `push {r4-r6, lr}`
    Enter,
    /// `pop {r4-r6, pc}`
    Leave,
    /// `bl`
    Call(String),
    /// `blx`
    CallRegister(Register),
    /// `b.w`
    TailCall(String),
    /// `bx lr`
    Return,
    /// These operations, with a `beq` that may skip them.
    Maybe(Vec<Op>),
    /// `it eq`, which makes the next instruction conditional.
    IfEqual,
    /// `b`
    Jump(Label),
    /// `beq`
    JumpIfEqual(Label),
    /// `tbb` or `tbh`, by the size of an entry, and its table.
    Switch(Register, usize, Vec<Label>),
    /// Any other instruction, by its halfwords.
    Raw(Vec<u16>),
    /// Defines a label.
    Label(Label),
    /// Defines a local symbol without a type.
    Symbol(String),
    /// Aligned words with a label.
    Data(Label, Vec<Word>),
    /// The literals of the loads since the last pool.
    Pool,
    /// Ends the size of the function's symbol early, as `.size` before a pool does in assembly.
    EndOfSize,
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
    /// A symbol with this value and no section, as if a linker script had set it.
    Absolute(u32),
}

/// A symbol and its section.
#[derive(Clone, Debug)]
pub struct Item {
    /// The name of the symbol.
    pub name: String,
    /// Whether the symbol is local, global or weak.
    pub binding: elf::SymbolBind,
    /// The name of the section. Consecutive items that name the same one share it.
    pub section: String,
    /// The item's alignment. A pool raises that of its section to at least four bytes.
    pub align: u64,
    /// Whether the section has the flag `SHF_ARM_PURECODE`.
    pub is_execute_only: bool,
    /// The content.
    pub body: Body,
}

/// What an object says of how it was built.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tool {
    /// The contents of `.comment`.
    pub signature: &'static str,
    /// `Tag_ABI_optimization_goals`: 2 for `-O3`, 3 for `-Os`, 4 for `-Oz`, and 0 to say nothing.
    pub goal: u8,
    /// Whether the architecture is Armv7E-M, and not Armv6-M.
    pub has_thumb2: bool,
}

impl Tool {
    /// An assembler, which signs nothing.
    pub const ASSEMBLER: Tool = Tool { signature: "", goal: 0, has_thumb2: true };
    /// GCC with `-Os`.
    pub const GCC: Tool = Tool { signature: "GCC: (GNU) 14.2.1", goal: 4, has_thumb2: true };
    /// Clang with `-Os`.
    pub const CLANG: Tool = Tool { signature: "clang version 22.1.0", goal: 3, has_thumb2: true };
    /// A rustc that names no goal.
    pub const RUSTC: Tool = Tool { signature: "rustc version 1.90.0", goal: 0, has_thumb2: true };
}

impl Memory {
    /// The word at `base` plus `offset`.
    pub fn word(base: Register, offset: u16) -> Memory {
        Memory { base, offset, size: 4 }
    }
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
            Body::Constants(_) | Body::Absolute(_) => (".rodata", 4),
            Body::Variable(_) => (".data", 4),
            Body::Zeros(_) => (".bss", 4),
        };
        let section = format!("{prefix}.{name}");
        Item {
            name: name.to_owned(),
            binding: elf::STB_GLOBAL,
            section,
            align,
            is_execute_only: false,
            body,
        }
    }

    /// Moves the item to the named `section`.
    pub fn in_section(self, section: &str) -> Item {
        Item { section: section.to_owned(), ..self }
    }
}
