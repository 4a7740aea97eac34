//! Random functions: any flow of control, and constants that are akin to each other.

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// A function that prints as a valid module. It shrinks by losing blocks and statements.
#[derive(Clone)]
pub(crate) struct Program {
    /// What its constants are made from.
    roots: Vec<i128>,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
struct Block {
    /// The type of its phi, and a constant for each predecessor.
    phi: (Kind, Vec<Constant>),
    statements: Vec<(&'static str, Constant, Constant)>,
    exit: Exit,
    successors: [Index; 4],
}

#[derive(Clone, Copy, Debug)]
enum Exit {
    Return,
    Jump,
    Branch,
    Switch,
    /// An `invoke` that unwinds to a `catchswitch`, which has a handler and unwinds to a cleanup.
    Invoke,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Integer,
    Address,
}

#[derive(Clone, Copy, Debug)]
struct Constant {
    root: Index,
    change: Change,
    bits: u32,
    is_symbol: bool,
}

#[derive(Clone, Copy, Debug)]
enum Change {
    Add(i128),
    Not,
    Negate,
    Shift(u32),
}

/// `$v` is a fresh name. `$t` is an integer type and `$x` a parameter of it. `$a` and `$b` are
/// literals of it, and `$p` is a constant address. `$f` is a far offset, and each `$s` the next string.
/// `$g` and `$h` are a `float`, and `$d` a `double`, with any bits.
const STATEMENTS: &[&str] = &[
    "$v = xor $t $x, $a",
    "$v = add nsw $t $x, $a",
    "$v = sub $t $a, $x",
    "$v = mul nuw $t $x, $a",
    "$v = and $t $x, $a",
    "$v = or $t $a, $b",
    "$v = lshr $t $a, $x",
    "$v = icmp ult $t $x, $a",
    "$v = select i1 %c, $t $a, $t $b",
    "$v = udiv $t $b, $a",
    "$v = load volatile $t, ptr $p",
    "$v = atomicrmw add ptr $p, i32 1 monotonic",
    "$v = getelementptr i8, ptr $p, $t $a\n  store volatile ptr $v, ptr %p",
    "$v = alloca i8, $t $a",
    "store $t $a, ptr $p",
    "store volatile ptr $p, ptr %p",
    "call void (...) @sink($t $a, $t $b, ptr $p)",
    "call void asm sideeffect \"\", \"i\"($t $a)",
    "$v = inttoptr $t $a to ptr\n  store volatile $t $b, ptr $v",
    "$v = sext $t $a to i256\n  store volatile i256 $v, ptr %p",
    "store volatile $t $a, ptr %port",
    "$v = getelementptr inbounds i8, ptr %p, i64 $f\n  store volatile i32 %x32, ptr $v",
    "$v = getelementptr i8, ptr %field, i32 $f\n  $v.1 = load i32, ptr $v\n  store i32 0, ptr $v",
    "$v = getelementptr i8, ptr %port, i64 $f\n  store volatile i32 %x32, ptr $v",
    "$v = getelementptr inbounds i8, ptr %field, i64 $f\n  $w",
    "$v.root = load ptr, ptr %field\n  $v = getelementptr nuw i8, ptr $v.root, i64 $f\n  $w",
    "call void (...) @sink(ptr $s, ptr $s, ptr $s)",
    "$v = select i1 %c, ptr $s, ptr $s",
    "call void (...) @sink(float $g, double $d, float $h, double $d)",
    "$v = load float, ptr %p\n  $v.1 = fmul float $v, $g\n  $v.2 = fcmp olt float $v.1, $h",
    "$v = select i1 %c, float $g, float $h\n  store volatile double $d, ptr %p",
];

/// What `$w` stands for: enough accesses near `$v` to earn it a base.
const ACCESSES: &str = "$v.next = getelementptr i32, ptr $v, i64 2
  store volatile i32 %x32, ptr $v
  store volatile i32 %x32, ptr $v.next
  $v.first = load volatile i32, ptr $v
  $v.second = load volatile i32, ptr $v.next
  store volatile i32 $v.second, ptr $v
  store volatile i32 $v.first, ptr $v.next";

/// The contents and alignment of each string.
const STRINGS: [(&str, u32); 6] =
    [("one", 1), ("", 1), ("three", 4), ("four", 1), ("5", 2), ("six", 1)];

pub(crate) fn programs() -> impl Strategy<Value = Program> {
    let root = prop_oneof![
        any::<i128>(),
        any::<i32>().prop_map(i128::from),
        (0..127).prop_map(|bit| 1i128 << bit),
    ];
    (vec(root, 1..4), vec(blocks(), 1..12)).prop_map(|(roots, blocks)| Program { roots, blocks })
}

fn blocks() -> impl Strategy<Value = Block> {
    use Exit::{Branch, Invoke, Jump, Return, Switch};
    let phi = (select(&[Kind::Integer, Kind::Address][..]), vec(constants(), 1..4));
    let statements = vec((select(STATEMENTS), constants(), constants()), 0..5);
    let exit = select(&[Return, Jump, Branch, Branch, Branch, Switch, Invoke][..]);
    (phi, statements, exit, any::<[Index; 4]>())
        .prop_map(|(phi, statements, exit, successors)| Block { phi, statements, exit, successors })
}

fn constants() -> impl Strategy<Value = Constant> {
    let change = prop_oneof![
        2 => Just(Change::Add(0)),
        3 => (-8..32i128).prop_map(|words| Change::Add(4 * words)),
        1 => (-5000..5000i128).prop_map(Change::Add),
        1 => Just(Change::Not),
        1 => Just(Change::Negate),
        1 => (1..40u32).prop_map(Change::Shift),
    ];
    let bits = select(&[64, 64, 64, 64, 32, 32, 32, 1, 16, 33, 128][..]);
    (any::<Index>(), change, bits, prop::bool::weighted(0.3))
        .prop_map(|(root, change, bits, is_symbol)| Constant { root, change, bits, is_symbol })
}

fn truncate(value: i128, bits: u32) -> i128 {
    value << (128 - bits) >> (128 - bits)
}

impl Program {
    fn integer(&self, constant: Constant, bits: u32) -> i128 {
        let root = *constant.root.get(&self.roots);
        let value = match constant.change {
            Change::Add(offset) => root.wrapping_add(offset),
            Change::Not => !root,
            Change::Negate => root.wrapping_neg(),
            Change::Shift(by) => root << by,
        };
        truncate(value, bits)
    }

    fn string(&self, constant: Constant, turn: usize) -> String {
        format!("@s{}", (constant.root.index(STRINGS.len()) + turn) % STRINGS.len())
    }

    fn float(&self, constant: Constant) -> String {
        let value = f32::from_bits(self.integer(constant, 32) as u32);
        format!("0x{:016X}", f64::from(value).to_bits())
    }

    fn far_offset(&self, constant: Constant) -> i128 {
        let near = if let Change::Add(offset) = constant.change { offset } else { 0 };
        [600, 600, -5000, 40_000][self.roots[0] as usize % 4] + near
    }

    fn address(&self, constant: Constant) -> String {
        let bits = constant.bits;
        match (constant.is_symbol, constant.change) {
            (true, Change::Add(offset)) => {
                format!("getelementptr inbounds (i8, ptr @table, i64 {offset})")
            }
            (true, Change::Shift(by)) => self.string(constant, by as usize),
            (true, _) => "@table".to_owned(),
            (false, _) => format!("inttoptr (i{bits} {} to ptr)", self.integer(constant, bits)),
        }
    }

    /// The blocks that `block` leads to, once for each edge.
    fn successors(&self, block: &Block) -> Vec<usize> {
        let count = match block.exit {
            Exit::Return => 0,
            Exit::Jump => 1,
            Exit::Branch => 2,
            Exit::Invoke => 3,
            Exit::Switch => 4,
        };
        block.successors[..count].iter().map(|next| next.index(self.blocks.len())).collect()
    }

    /// The label of the source of each edge into a block.
    fn predecessors(&self, of: usize) -> Vec<String> {
        let mut labels = if of == 0 { vec!["entry".to_owned()] } else { Vec::new() };
        for (index, block) in self.blocks.iter().enumerate() {
            let edges = self.successors(block).into_iter().enumerate();
            labels.extend(edges.filter(|&(_, to)| to == of).map(|(edge, _)| match block.exit {
                Exit::Invoke => format!("{}{index}", ["b", "catch", "tidy"][edge]),
                _ => format!("b{index}"),
            }));
        }
        labels
    }

    fn phi(&self, name: &str, block: &Block, predecessors: &[String]) -> String {
        let (kind, constants) = &block.phi;
        let bits = constants[0].bits;
        let entry = |label: &String| {
            // Repeated edges must agree.
            let first = predecessors.iter().position(|other| other == label).unwrap();
            let constant = constants[first % constants.len()];
            match kind {
                Kind::Integer => format!("[ {}, %{label} ]", self.integer(constant, bits)),
                Kind::Address => format!("[ {}, %{label} ]", self.address(constant)),
            }
        };
        let entries: Vec<String> = predecessors.iter().map(entry).collect();
        match kind {
            _ if entries.is_empty() => String::new(),
            Kind::Integer => format!("  %{name} = phi i{bits} {}\n", entries.join(", ")),
            Kind::Address => format!("  %{name} = phi ptr {}\n", entries.join(", ")),
        }
    }

    fn exit(&self, i: usize, block: &Block) -> String {
        let literal = self.integer(block.phi.1[0], 64);
        match self.successors(block)[..] {
            [] => format!("ret i64 {literal}"),
            [a] => format!("br label %b{a}"),
            [a, b] => format!("br i1 %c, label %b{a}, label %b{b}"),
            [a, b, c] => format!(
                "invoke void (...) @sink(i64 {literal}) to label %b{a} unwind label %pick{i}
pick{i}:
  %cs{i} = catchswitch within none [label %catch{i}] unwind label %unwind{i}
catch{i}:
  %cp{i} = catchpad within %cs{i} []
  catchret from %cp{i} to label %b{b}
unwind{i}:
{}  %again{i} = catchswitch within none [label %tidy{i}] unwind to caller
tidy{i}:
  %tp{i} = catchpad within %again{i} []
  catchret from %tp{i} to label %b{c}",
                self.phi(&format!("why{i}"), block, &[format!("pick{i}")])
            ),
            [a, b, c, d, ..] => self.switch(block.phi.1[0], a, [b, c, d]),
        }
    }

    /// Its cases lie some strides past `lowest`, and may wrap around.
    fn switch(&self, lowest: Constant, default: usize, successors: [usize; 3]) -> String {
        let bits = lowest.bits.max(16);
        let stride = if lowest.is_symbol { 1 << (bits / 4 + 1) } else { 1 };
        let cases = [30, 0, 101].into_iter().zip(successors).map(|(strides, to)| {
            let case = truncate(self.integer(lowest, bits).wrapping_add(strides * stride), bits);
            format!("i{bits} {case}, label %b{to} ")
        });
        format!("switch i{bits} %x{bits}, label %b{default} [ {}]", cases.collect::<String>())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (text, align)) in STRINGS.iter().enumerate() {
            let contents = format!("[{} x i8] c\"{text}\"", text.len());
            writeln!(f, "@s{index} = private unnamed_addr constant {contents}, align {align}")?;
        }
        writeln!(
            f,
            "@table = external global [4096 x i32]
declare void @sink(...)
declare i32 @__CxxFrameHandler3(...)
define i64 @f(i1 %c, ptr %p, i1 %x1, i16 %x16, i32 %x32, i33 %x33, i64 %x64, i128 %x128) personality ptr @__CxxFrameHandler3 {{
entry:
  %port = inttoptr i64 {} to ptr
  %field = getelementptr inbounds {{ i8, [3 x i32] }}, ptr %p, i64 0, i32 1, i64 1
  br label %b0",
            self.roots[0] as i64
        )?;
        for (index, block) in self.blocks.iter().enumerate() {
            let phi = self.phi(&format!("in{index}"), block, &self.predecessors(index));
            write!(f, "b{index}:\n{phi}")?;
            for (step, &(template, a, b)) in block.statements.iter().enumerate() {
                let statement = template
                    .replace("$w", ACCESSES)
                    .replace("$v", &format!("%v{index}.{step}"))
                    .replace("$t", &format!("i{}", a.bits))
                    .replace("$x", &format!("%x{}", a.bits))
                    .replace("$a", &self.integer(a, a.bits).to_string())
                    .replace("$b", &self.integer(b, a.bits).to_string())
                    .replace("$f", &self.far_offset(a).to_string())
                    .replace("$g", &self.float(a))
                    .replace("$h", &self.float(b))
                    .replace("$d", &format!("0x{:016X}", self.integer(a, 64) as u64))
                    .replace("$p", &self.address(b));
                let statement = (0..3)
                    .fold(statement, |text, turn| text.replacen("$s", &self.string(a, turn), 1));
                writeln!(f, "  {statement}")?;
            }
            writeln!(f, "  {}", self.exit(index, block))?;
        }
        writeln!(f, "}}")
    }
}

/// A failure shows the text, which can be saved as a test.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
