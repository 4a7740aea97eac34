//! Generates the IR functions on which the cost model is scored.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Suite {
    Scalar,
    Vector,
    Immediate,
    Shuffle,
}

/// The constant operands of arithmetic, one for each row. A row's numbers fill a vector's lanes
/// cyclically, and a scalar takes the first.
const CONSTANTS: &[&[i64]] =
    &[&[2], &[3], &[7], &[10], &[32], &[100], &[-9], &[1000], &[999_999_937], &[6, 17, 5, 25]];
/// Shift amounts, in rows like those of `CONSTANTS`.
const SHIFT_AMOUNTS: &[&[i64]] = &[&[1], &[5], &[24], &[70], &[6, 3, 4, 2]];

impl Suite {
    /// The least percentage of exact predictions that passes.
    pub(super) fn floor(self) -> f64 {
        match self {
            Suite::Scalar => 85.0,
            Suite::Vector => 60.0,
            Suite::Immediate => 97.0,
            Suite::Shuffle => 100.0,
        }
    }

    /// The suite's functions. Scalar types are limited to `widest` bits.
    pub(super) fn functions(self, widest: u32) -> Vec<Function> {
        let floats = [32, 64].map(|bits| Type { is_float: true, ..Type::integer(bits) });
        let scalars = [8, 16, 32, 64, 128].map(Type::integer).into_iter().chain(floats);
        let vectors = |lane: Type| [128, 256].map(|bits| Type { lanes: bits / lane.bits, ..lane });
        let types: Vec<Type> = match self {
            Suite::Scalar => scalars.filter(|ty| ty.bits <= widest).collect(),
            Suite::Vector => scalars.filter(|lane| lane.bits < 128).flat_map(vectors).collect(),
            Suite::Immediate => return (0..1200).map(immediate).collect(),
            Suite::Shuffle => return (0..8 * 8 * 8 * 8).map(shuffle).collect(),
        };
        let each = |&ty: &Type| {
            let casts = types.iter().flat_map(move |&to| casts(ty, to));
            let bodies = if ty.is_float { float_operations(ty) } else { integer_operations(ty) };
            bodies
                .into_iter()
                .map(move |body| Function::new(ty, ty, body))
                .chain(moves(ty))
                .chain(casts)
        };
        types.iter().flat_map(each).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Type {
    bits: u32,
    lanes: u32,
    is_float: bool,
}

impl Type {
    fn integer(bits: u32) -> Type {
        Type { bits, lanes: 1, is_float: false }
    }

    fn lane(self) -> Type {
        Type { lanes: 1, ..self }
    }

    /// The result type of a comparison of this type.
    fn condition(self) -> Type {
        Type { lanes: self.lanes, ..Type::integer(1) }
    }

    fn literal(self, numbers: &[i64]) -> String {
        let lanes = numbers.iter().cycle().take(self.lanes as usize);
        let lanes: Vec<_> = lanes.map(|number| format!("{} {number}", self.lane())).collect();
        if self.lanes == 1 { numbers[0].to_string() } else { format!("<{}>", lanes.join(", ")) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type { lanes: 2.., .. } => write!(f, "<{} x {}>", self.lanes, self.lane()),
            Type { is_float: false, bits, .. } => write!(f, "i{bits}"),
            Type { bits, .. } => f.write_str(if bits == 32 { "float" } else { "double" }),
        }
    }
}

/// A test function, whose parameters are the names that its body uses. `%a`, `%b`, `%x` and `%y`
/// have the input type, `%e` has the type of one lane, and `%p` is a pointer.
pub(super) struct Function {
    input: Type,
    result: String,
    body: String,
}

impl Function {
    /// The function that returns the `%r` of `body`.
    fn new(input: Type, result: Type, body: String) -> Function {
        Function { input, result: result.to_string(), body: format!("{body}\nret {result} %r") }
    }

    fn without_result(input: Type, body: &str) -> Function {
        Function { input, result: "void".into(), body: format!("{body}\nret void") }
    }

    pub(super) fn empty() -> Function {
        Function::without_result(Type::integer(32), "")
    }

    pub(super) fn definition(&self, index: usize) -> String {
        let Function { input, result, body } = self;
        let params = ["%a", "%b", "%x", "%y"].map(|name| (input.to_string(), name));
        let others = [(input.lane().to_string(), "%e"), ("ptr".into(), "%p")];
        let used = params.into_iter().chain(others).filter(|(_, name)| body.contains(name));
        let params: Vec<_> = used.map(|(ty, name)| format!("{ty} {name}")).collect();
        format!("define {result} @f{index}({}) #0 {{\n{body}\n}}\n", params.join(", "))
    }
}

fn integer_operations(ty: Type) -> Vec<String> {
    let mut bodies = Vec::new();
    let arithmetic = ["add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "and", "or", "xor"];
    let largest = i64::MAX >> 64_u32.saturating_sub(ty.bits);
    for (opcodes, rows, most) in [
        (&arithmetic[..], CONSTANTS, largest),
        (&["shl", "lshr", "ashr"], SHIFT_AMOUNTS, i64::from(ty.bits) - 1),
    ] {
        let literals = rows.iter().filter(|row| row[0] <= most).map(|row| ty.literal(row));
        for operand in literals.chain(["%b".into()]) {
            bodies.extend(opcodes.iter().map(|opcode| format!("%r = {opcode} {ty} %a, {operand}")));
        }
    }
    let ones = ty.literal(&[-1]);
    for opcode in ["and", "or", "xor"] {
        bodies.push(format!("%n = xor {ty} %b, {ones}\n%r = {opcode} {ty} %a, %n"));
    }
    for opcode in ["add", "mul"] {
        bodies.push(format!("%m = load {ty}, ptr %p\n%r = {opcode} {ty} %a, %m"));
    }
    if ty.bits > 8 {
        bodies.push(format!("%m = load {ty}, ptr %p\n%r = call {ty} @llvm.bswap({ty} %m)"));
    }
    bodies.extend(["icmp ne", "icmp sgt", "icmp ule"].map(|test| compare_and_select(ty, test)));
    bodies
}

fn float_operations(ty: Type) -> Vec<String> {
    let binary =
        ["fadd", "fsub", "fmul", "fdiv"].map(|opcode| format!("%r = {opcode} {ty} %a, %b"));
    let unary = [format!("%r = fneg {ty} %a"), format!("%r = call {ty} @llvm.sqrt({ty} %a)")];
    binary.into_iter().chain(unary).chain([compare_and_select(ty, "fcmp ogt")]).collect()
}

fn compare_and_select(ty: Type, test: &str) -> String {
    format!("%c = {test} {ty} %a, %b\n%r = select {} %c, {ty} %x, {ty} %y", ty.condition())
}

/// Loads and stores of `ty`. For a vector, also lane extracts and inserts, and for an integer
/// vector, splats and reductions.
fn moves(ty: Type) -> Vec<Function> {
    let lane = ty.lane();
    let load =
        |index| format!("%q = getelementptr {ty}, ptr %p, i32 {index}\n%r = load {ty}, ptr %q");
    let mut all = Vec::from([0, 5, 5000].map(|index| Function::new(ty, ty, load(index))));
    all.push(Function::without_result(ty, &format!("store {ty} %a, ptr %p")));
    if ty.lanes == 1 {
        return all;
    }
    for at in [0, ty.lanes / 2] {
        all.push(Function::new(ty, lane, format!("%r = extractelement {ty} %a, i32 {at}")));
        all.push(Function::new(ty, ty, format!("%r = insertelement {ty} %a, {lane} %e, i32 {at}")));
    }
    if !ty.is_float {
        let mask = Type { bits: 32, ..ty };
        let splat = format!(
            "%i = insertelement {ty} poison, {lane} %e, i32 0
             %s = shufflevector {ty} %i, {ty} poison, {mask} zeroinitializer"
        );
        let by_splat = |opcode| format!("{splat}\n%r = {opcode} {ty} %a, %s");
        all.extend(["add", "shl", "ashr"].map(|opcode| Function::new(ty, ty, by_splat(opcode))));
        let reduce = |step| format!("%r = call {lane} @llvm.vector.reduce.{step}({ty} %a)");
        all.extend(["add", "umin", "smax"].map(|step| Function::new(ty, lane, reduce(step))));
    }
    all
}

fn casts(from: Type, to: Type) -> Vec<Function> {
    let opcodes: &[&str] = match (from.is_float, to.is_float, from.bits < to.bits) {
        _ if from == to || from.lanes != to.lanes => &[],
        (false, false, true) => &["sext", "zext"],
        (false, false, false) => &["trunc"],
        (false, true, _) => &["sitofp", "uitofp"],
        (true, false, _) => &["fptosi", "fptoui"],
        (true, true, true) => &["fpext"],
        (true, true, false) => &["fptrunc"],
    };
    let cast = |opcode| Function::new(from, to, format!("%r = {opcode} {from} %a to {to}"));
    opcodes.iter().map(cast).collect()
}

/// A function that returns a constant, with one of the bit patterns that back ends have short
/// materialization sequences for.
fn immediate(index: u64) -> Function {
    let mix = |seed: u64| (seed ^ seed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let random = mix(mix(index + 1));
    let distance = (mix(random) >> 58) as u32;
    let value = match index % 6 {
        0 => random >> distance,
        1 => (random >> distance).wrapping_neg(),
        2 => (random >> 53).rotate_left(distance),
        3 => (u64::MAX >> (random >> 58)).rotate_left(distance),
        4 => (random >> 48) * 0x0001_0001_0001_0001,
        _ => random & !0xffff_u64.rotate_left(distance & 48),
    };
    let ty = Type::integer(if index % 12 < 6 { 64 } else { 32 });
    let value = if ty.bits == 64 { value as i64 } else { (value as i32).into() };
    // `signext` matches C's `int`. Without it, PowerPC zero-extends a returned word.
    Function { input: ty, result: format!("signext {ty}"), body: format!("ret {ty} {value}") }
}

fn shuffle(index: i64) -> Function {
    let ty = Type { lanes: 4, ..Type::integer(32) };
    let mask = ty.literal(&[9, 6, 3, 0].map(|shift| index >> shift & 7));
    Function::new(ty, ty, format!("%r = shufflevector {ty} %a, {ty} %b, {ty} {mask}"))
}
