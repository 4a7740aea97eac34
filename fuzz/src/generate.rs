//! Turns any bytes into a valid function that is rich in related constants.

use std::fmt;

use libfuzzer_sys::arbitrary::{Arbitrary, Result, Unstructured};

const WIDTHS: [u32; 8] = [32, 64, 32, 64, 8, 16, 48, 128];
const BINARY: [&str; 10] =
    ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "udiv", "add nsw"];

/// The text of a module.
pub struct Program(pub String);

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.0)
    }
}

impl<'a> Arbitrary<'a> for Program {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Program> {
        let seeds = [input.arbitrary()?, input.arbitrary::<i32>()?.into(), 0x4002_1018];
        let (count, bits) = (input.int_in_range(1..=24)?, *input.choose(&WIDTHS)?);
        Generator { input, seeds, bits, values: Vec::new(), names: 0 }.module(count).map(Program)
    }
}

/// How a block ends, by the numbers of its successors.
enum Exit {
    Return,
    Jump(usize),
    Branch([usize; 2]),
    Switch([usize; 4]),
    /// It unwinds to the block after the last.
    Invoke([usize; 2]),
}

impl Exit {
    fn successors(&self) -> &[usize] {
        match self {
            Exit::Return => &[],
            Exit::Jump(to) => std::slice::from_ref(to),
            Exit::Branch(to) | Exit::Invoke(to) => to,
            Exit::Switch(to) => to,
        }
    }
}

struct Generator<'a, 'i> {
    input: &'i mut Unstructured<'a>,
    /// Every literal is derived from one of these.
    seeds: [i128; 3],
    /// The width of every value.
    bits: u32,
    /// The values that dominate the instruction being made.
    values: Vec<String>,
    names: usize,
}

impl Generator<'_, '_> {
    fn module(&mut self, count: usize) -> Result<String> {
        let mut exits = (0..count).map(|_| self.exit(count)).collect::<Result<Vec<_>>>()?;
        exits.push(Exit::Return);
        let ty = format!("i{}", self.bits);
        let mut lines = vec![
            "@table = external global [4096 x i8]".to_owned(),
            format!("declare {ty} @callee(...)"),
            format!("define {ty} @f({ty} %x, ptr %p, i1 %c) personality ptr @callee {{"),
        ];
        self.values.push("%x".to_owned());
        for (block, exit) in exits.iter().enumerate() {
            let from_entry = self.values.len();
            lines.push(format!("b{block}:"));
            lines.extend(self.phi(block, &exits)?);
            if block == count {
                lines.push("%pad = landingpad { ptr, i32 } cleanup".to_owned());
            }
            for _ in 0..self.input.int_in_range(0..=7)? {
                lines.push(self.instruction()?);
            }
            lines.push(self.terminator(exit)?);
            if block > 0 {
                self.values.truncate(from_entry);
            }
        }
        Ok(lines.join("\n") + "\n}\n")
    }

    fn exit(&mut self, count: usize) -> Result<Exit> {
        let kind = if count == 1 { 0 } else { self.input.int_in_range(0..=5)? };
        let mut to = || self.input.int_in_range(1..=count - 1);
        Ok(match kind {
            0 => Exit::Return,
            1 => Exit::Jump(to()?),
            2 => Exit::Switch([to()?, to()?, to()?, to()?]),
            3 => Exit::Invoke([to()?, count]),
            _ => Exit::Branch([to()?, to()?]),
        })
    }

    fn phi(&mut self, block: usize, exits: &[Exit]) -> Result<Option<String>> {
        let mut entries = Vec::new();
        for (from, exit) in exits.iter().enumerate() {
            let edges = exit.successors().iter().filter(|&&to| to == block).count();
            if edges > 0 {
                entries.extend(vec![format!("[ {}, %b{from} ]", self.operand()?); edges]);
            }
        }
        let phi = format!("phi i{} {}", self.bits, entries.join(", "));
        Ok((!entries.is_empty()).then(|| self.define(&phi)))
    }

    fn instruction(&mut self) -> Result<String> {
        let (ty, a, b) = (format!("i{}", self.bits), self.operand()?, self.operand()?);
        let (temporary, wide) = (format!("%t{}", self.names), self.literal(128)?);
        let (first, last) = match self.input.int_in_range(0..=8)? {
            0 => return Ok(format!("store {ty} {a}, ptr {}", self.address()?)),
            1 => (String::new(), format!("load {ty}, ptr {}", self.address()?)),
            2 => (
                String::new(),
                format!("call {ty} (...) @callee({ty} {a}, ptr {})", self.address()?),
            ),
            3 => (
                format!(
                    "{temporary} = icmp {} {ty} {a}, {b}\n",
                    self.input.choose(&["eq", "ult", "sgt"])?
                ),
                format!(
                    "select i1 {temporary}, {ty} {}, {ty} {}",
                    self.operand()?,
                    self.operand()?
                ),
            ),
            4 => (
                format!("{temporary} = inttoptr {ty} {a} to ptr\n"),
                format!("load volatile {ty}, ptr {temporary}"),
            ),
            5 if self.bits < 128 => (String::new(), format!("trunc i128 {wide} to {ty}")),
            6 => (String::new(), format!("sext i7 {} to {ty}", self.literal(7)?)),
            _ => (String::new(), format!("{} {ty} {a}, {b}", self.input.choose(&BINARY)?)),
        };
        Ok(first + &self.define(&last))
    }

    fn terminator(&mut self, exit: &Exit) -> Result<String> {
        let operand = format!("i{1} {0}", self.operand()?, self.bits);
        let case = |value, to| format!("i{} {value}, label %b{to}", self.bits);
        Ok(match *exit {
            Exit::Return => format!("ret {operand}"),
            Exit::Jump(to) => format!("br label %b{to}"),
            Exit::Branch([yes, no]) => format!("br i1 %c, label %b{yes}, label %b{no}"),
            Exit::Switch([other, a, b, c]) => {
                let cases = [case(1, a), case(2, b), case(100, c)].join(" ");
                format!("switch {operand}, label %b{other} [ {cases} ]")
            }
            Exit::Invoke([to, pad]) => {
                format!("invoke void (...) @callee({operand}) to label %b{to} unwind label %b{pad}")
            }
        })
    }

    fn define(&mut self, instruction: &str) -> String {
        self.names += 1;
        self.values.push(format!("%v{}", self.names));
        format!("%v{} = {instruction}", self.names)
    }

    fn operand(&mut self) -> Result<String> {
        if self.input.arbitrary()? {
            self.input.choose(&self.values).cloned()
        } else {
            self.literal(self.bits).map(|literal| literal.to_string())
        }
    }

    fn address(&mut self) -> Result<String> {
        Ok(match self.input.int_in_range(0..=4)? {
            0 => "%p".to_owned(),
            1 => "@table".to_owned(),
            2 => format!("getelementptr (i8, ptr @table, i32 {})", self.input.arbitrary::<i16>()?),
            _ => format!("inttoptr (i{1} {0} to ptr)", self.literal(self.bits)?, self.bits),
        })
    }

    fn literal(&mut self, bits: u32) -> Result<i128> {
        let seed = *self.input.choose(&self.seeds)?;
        let value = match self.input.int_in_range(0..=7)? {
            0 => seed.wrapping_add(self.input.arbitrary::<i8>()?.into()),
            1 => seed.wrapping_add(self.input.arbitrary::<i16>()?.into()),
            2 => !seed,
            3 => seed.wrapping_neg(),
            4 => seed << self.input.int_in_range(0..=127)?,
            5 => seed >> self.input.int_in_range(0..=127)?,
            _ => seed,
        };
        Ok(value << (128 - bits) >> (128 - bits))
    }
}
