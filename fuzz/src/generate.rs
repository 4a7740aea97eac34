//! Turns any bytes into a valid function that is rich in related constants, far fields, wide
//! switches and private strings.

use std::fmt;

use libfuzzer_sys::arbitrary::{Arbitrary, Result, Unstructured};

const WIDTHS: [u32; 8] = [32, 64, 32, 64, 8, 16, 48, 128];
const BINARY: [&str; 10] =
    ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "udiv", "add nsw"];
const STRINGS: usize = 6;
const FLAGS: [&str; 3] = ["", "inbounds", "nuw"];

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
        let far = *input.choose(&[600, 160, -5000, 40_000, i32::MAX.into()])?;
        let (values, pointers) = (vec!["%x".to_owned()], vec!["%p".to_owned()]);
        Generator { input, seeds, far, bits, values, pointers, names: 0 }.module(count).map(Program)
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
    /// Most fields lie near this offset.
    far: i64,
    /// The width of every value.
    bits: u32,
    /// The values that dominate the instruction being made.
    values: Vec<String>,
    /// The pointers that dominate the instruction being made.
    pointers: Vec<String>,
    names: usize,
}

impl Generator<'_, '_> {
    fn module(&mut self, count: usize) -> Result<String> {
        let mut exits = (0..count).map(|_| self.exit(count)).collect::<Result<Vec<_>>>()?;
        exits.push(Exit::Return);
        let ty = format!("i{}", self.bits);
        let mut lines = (0..STRINGS).map(|index| self.string(index)).collect::<Result<Vec<_>>>()?;
        lines.extend([
            "@table = external global [4096 x i8]".to_owned(),
            format!("declare {ty} @callee(...)"),
            format!("define {ty} @f({ty} %x, ptr %p, i1 %c) personality ptr @callee {{"),
        ]);
        for (block, exit) in exits.iter().enumerate() {
            let from_entry = (self.values.len(), self.pointers.len());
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
                self.values.truncate(from_entry.0);
                self.pointers.truncate(from_entry.1);
            }
        }
        Ok(lines.join("\n") + "\n}\n")
    }

    fn string(&mut self, index: usize) -> Result<String> {
        let length = *self.input.choose(&[3, 0, 1, 9, 300])?;
        let (text, align) = (index.to_string().repeat(length), self.input.choose(&[1, 1, 4, 16])?);
        let linkage =
            self.input.choose(&["private unnamed_addr", "private unnamed_addr", "private"])?;
        Ok(format!("@s{index} = {linkage} constant [{length} x i8] c\"{text}\", align {align}"))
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
        let (first, last) = match self.input.int_in_range(0..=12)? {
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
            7 => return self.pointer(),
            8 => {
                let field = self.pointer()?;
                let store = format!("\nstore volatile {ty} {a}, ptr %p{}", self.names);
                let stores = store.repeat(self.input.int_in_range(0..=5)?);
                (field + &stores + "\n", format!("load {ty}, ptr %p{}", self.names))
            }
            9 => {
                let [x, y, z] = [self.address()?, self.address()?, self.address()?];
                return Ok(format!("call void (...) @callee(ptr {x}, ptr {y}, ptr {z})"));
            }
            10 => {
                let [x, y, z] = [self.float()?, self.float()?, self.float()?];
                let double = self.literal(64)? as u64;
                let sum = format!("{temporary} = fadd float {x}, {y}\n");
                let arguments = format!("float {temporary}, float {z}, double 0x{double:016X}");
                (sum, format!("call {ty} (...) @callee({arguments})"))
            }
            _ => (String::new(), format!("{} {ty} {a}, {b}", self.input.choose(&BINARY)?)),
        };
        Ok(first + &self.define(&last))
    }

    /// Defines a field of any address, or a new pointer that can have fields.
    fn pointer(&mut self) -> Result<String> {
        let root = if self.input.arbitrary()? { self.address()? } else { "%p".to_owned() };
        let (flags, near) = (self.input.choose(&FLAGS)?, self.input.int_in_range(-2..=9)?);
        let instruction = match self.input.int_in_range(0..=5)? {
            0..=2 => format!("getelementptr {flags} i8, ptr {root}, i64 {}", self.far + 4 * near),
            3 => format!(
                "getelementptr {flags} {{ [601 x i8], [9 x i32] }}, ptr {root}, i32 0, i32 1, i32 {near}"
            ),
            4 => format!("getelementptr {flags} i16, ptr {root}, i8 {near}"),
            _ => format!("load ptr, ptr {root}"),
        };
        self.names += 1;
        self.pointers.push(format!("%p{}", self.names));
        Ok(format!("%p{} = {instruction}", self.names))
    }

    fn terminator(&mut self, exit: &Exit) -> Result<String> {
        let operand = format!("i{1} {0}", self.operand()?, self.bits);
        Ok(match *exit {
            Exit::Return => format!("ret {operand}"),
            Exit::Jump(to) => format!("br label %b{to}"),
            Exit::Branch([yes, no]) => format!("br i1 %c, label %b{yes}, label %b{no}"),
            Exit::Switch([other, a, b, c]) => {
                let (bits, lowest) = (self.bits, self.literal(self.bits)?);
                let stride = 1_i128 << self.input.int_in_range(0..=bits - 8)?;
                let cases = [(30, a), (0, b), (101, c)].map(|(strides, to)| {
                    let case = truncate(lowest.wrapping_add(strides * stride), bits);
                    format!("i{bits} {case}, label %b{to}")
                });
                let cases = cases.join(" ");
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

    fn float(&mut self) -> Result<String> {
        Ok(format!("0x{:016X}", f64::from(f32::from_bits(self.literal(32)? as u32)).to_bits()))
    }

    fn address(&mut self) -> Result<String> {
        Ok(match self.input.int_in_range(0..=7)? {
            0 | 3 => self.input.choose(&self.pointers)?.clone(),
            4 | 5 => format!("@s{}", self.input.choose_index(STRINGS)?),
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
        Ok(truncate(value, bits))
    }
}

fn truncate(value: i128, bits: u32) -> i128 {
    value << (128 - bits) >> (128 - bits)
}

#[cfg(test)]
mod tests {
    use consthoist::ir::Module;
    use consthoist::target::by_name;
    use consthoist::{Backend, Goal, Options, hoist_text};

    use super::*;

    #[test]
    fn each_kind_is_hoisted_in_some_programs() {
        let (mut state, mut outputs) = (1_u64, String::new());
        let mut byte = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 56) as u8
        };
        for choice in 0..500 {
            let bytes: Vec<u8> = (0..1000).map(|_| byte()).collect();
            let Program(text) = Unstructured::new(&bytes).arbitrary().unwrap();
            crate::assert_sound(Module::parse(text.as_str()).unwrap(), choice);
            let target = by_name(["x86_64", "aarch64", "riscv32"][choice % 3]).unwrap();
            let mut options = Options {
                target: Some(&*target),
                backend: Some(Backend::Llc),
                goal: Some(Goal::Size),
                ..Options::default()
            };
            options.tuning.no_ram_code = true;
            outputs += &hoist_text(text, &options).unwrap().0.to_string();
        }
        for sign in [
            "%const.at = getelementptr i8, ptr %p",
            "%const.rotated",
            "@const.strings.f",
            "@const.table.f",
        ] {
            assert!(outputs.contains(sign), "no output has `{sign}`");
        }
    }
}
