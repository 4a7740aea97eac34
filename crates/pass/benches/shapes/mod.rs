//! Huge functions, in the shapes that make a careless pass quadratic or overflow its stack.

const WIDE: u64 = 0x0123_4567_89ab_cdef;

/// A name and the text of a module for each shape, with about this many blocks.
pub(crate) fn all(blocks: usize) -> impl Iterator<Item = (String, String)> {
    let flows: [(&str, Flow); 5] =
        [("chain", chain), ("nest", nest), ("loops", loops), ("ladder", ladder), ("tree", tree)];
    let bodies: [(&str, Body); 3] =
        [("distinct", distinct), ("neighbours", neighbours), ("fields", fields)];
    let branching = flows.into_iter().flat_map(move |(flow_name, flow)| {
        bodies
            .into_iter()
            .map(move |(name, body)| (format!("{flow_name}-{name}"), branches(blocks, flow, body)))
    });
    let others: [(&str, Code); 3] =
        [("one-block", one_block), ("one-switch", one_switch), ("switches", switches)];
    let others = others.into_iter().map(move |(name, code)| (name.to_owned(), code(blocks)));
    branching.chain(others).map(move |(name, code)| {
        // Only where far offsets have longer encodings do fields earn a base under llc.
        let arch = if name.ends_with("fields") { "x86_64" } else { "aarch64" };
        (name, module(arch, blocks, &code))
    })
}

/// The blocks from `b0` on, given the number of the exit.
type Code = fn(usize) -> String;
/// The two successors of a block, given the number of blocks. Any past the last means the exit.
type Flow = fn(usize, usize) -> [usize; 2];
/// The offset that a block loads from and the constant that it compares with, given the number of blocks.
type Body = fn(usize, usize) -> (usize, u64);

/// Every block can leave by one shared exit.
fn chain(block: usize, blocks: usize) -> [usize; 2] {
    [block + 1, blocks]
}

/// The first half are the headers of loops within loops, and the second half their latches.
fn nest(block: usize, blocks: usize) -> [usize; 2] {
    [block + 1, (block + 1).min(blocks - 1 - block)]
}

/// One nest of five loops after another.
fn loops(block: usize, _: usize) -> [usize; 2] {
    nest(block % 10, 10).map(|within| block / 10 * 10 + within)
}

/// Two rails, and a rung from the even one to the odd one at every step.
fn ladder(block: usize, _: usize) -> [usize; 2] {
    [block + 2, block + 1 + block % 2]
}

/// A balanced tree of branches.
fn tree(block: usize, _: usize) -> [usize; 2] {
    [2 * block + 1, 2 * block + 2]
}

/// Half as many unrelated constants as blocks, each used once in either half.
fn distinct(block: usize, blocks: usize) -> (usize, u64) {
    (0, (1 + block % (blocks / 2)) as u64 * 0x0000_79b9_7f4a_7c15 + 0x0123_0000_0000_0000)
}

/// One constant for each block, eight past the last.
fn neighbours(block: usize, _: usize) -> (usize, u64) {
    (0, WIDE + 8 * block as u64)
}

/// One far field for each block, eight past the last.
fn fields(block: usize, _: usize) -> (usize, u64) {
    (40_000 + 8 * block, 1)
}

fn branches(blocks: usize, flow: Flow, body: Body) -> String {
    let block = |block: usize| {
        let [yes, no] = flow(block, blocks).map(|next| next.min(blocks));
        let (offset, constant) = body(block, blocks);
        let load = match offset {
            0 => format!("%x{block} = load volatile i64, ptr %p"),
            _ => format!(
                "%f{block} = getelementptr i8, ptr %p, i64 {offset}
  %x{block} = load volatile i64, ptr %f{block}"
            ),
        };
        format!(
            "b{block}:
  {load}
  %c{block} = icmp ult i64 %x{block}, {constant}
  br i1 %c{block}, label %b{yes}, label %b{no}
"
        )
    };
    (0..blocks).map(block).collect()
}

/// As many neighbouring constants as the others have blocks, all in one.
fn one_block(exit: usize) -> String {
    let stores =
        (0..exit as u64).map(|n| format!("  store volatile i64 {}, ptr %p\n", WIDE + 8 * n));
    format!("b0:\n{}  br label %b{exit}\n", stores.collect::<String>())
}

/// One switch with a case for each block.
fn one_switch(exit: usize) -> String {
    let blocks = (1..exit).map(|block| format!("b{block}:\n  br label %b{exit}\n"));
    switch(0, 1..exit, exit) + &blocks.collect::<String>()
}

/// Each block switches on the same value, to the next three.
fn switches(exit: usize) -> String {
    (0..exit).map(|block| switch(block, (1..4).map(|n| exit.min(block + n)), exit)).collect()
}

/// The cases are wide, and too far apart for a jump table.
fn switch(block: usize, successors: impl Iterator<Item = usize>, default: usize) -> String {
    let lowest = WIDE + ((block as u64) << 24);
    let case = |(n, to)| format!("    i64 {}, label %b{to}\n", lowest + 40 * n as u64);
    let cases: String = successors.enumerate().map(case).collect();
    format!("b{block}:\n  switch i64 %k, label %b{default} [\n{cases}  ]\n")
}

fn module(arch: &str, exit: usize, code: &str) -> String {
    format!(
        r#"target triple = "{arch}-unknown-linux-gnu"

define void @huge(ptr %p, i64 %k) {{
entry:
  br label %b0
{code}b{exit}:
  ret void
}}
"#
    )
}
