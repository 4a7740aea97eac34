//! Huge functions, in the shapes that make a careless pass quadratic or overflow its stack.

/// A name and the text of a module for each shape, with about this many blocks.
pub(crate) fn all(blocks: usize) -> impl Iterator<Item = (String, String)> {
    let flows: [(&str, Flow); 5] =
        [("chain", chain), ("nest", nest), ("loops", loops), ("ladder", ladder), ("tree", tree)];
    let constants: [(&str, Constants); 2] = [("distinct", distinct), ("neighbours", neighbours)];
    flows.into_iter().flat_map(move |(flow_name, flow)| {
        constants.into_iter().map(move |(name, constants)| {
            (format!("{flow_name}-{name}"), module(blocks, flow, constants))
        })
    })
}

/// The two successors of a block, given the number of blocks. Any past the last means the exit.
type Flow = fn(usize, usize) -> [usize; 2];
/// The constant of a block, given the number of blocks.
type Constants = fn(usize, usize) -> u64;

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
fn distinct(block: usize, blocks: usize) -> u64 {
    (1 + block % (blocks / 2)) as u64 * 0x0000_79b9_7f4a_7c15 + 0x0123_0000_0000_0000
}

/// One constant for each block, eight past the last.
fn neighbours(block: usize, _: usize) -> u64 {
    0x0123_4567_89ab_cdef + 8 * block as u64
}

fn module(blocks: usize, flow: Flow, constants: Constants) -> String {
    let block = |block: usize| {
        let [yes, no] = flow(block, blocks).map(|next| next.min(blocks));
        format!(
            "b{block}:
  %x{block} = load volatile i64, ptr %p
  %c{block} = icmp ult i64 %x{block}, {}
  br i1 %c{block}, label %b{yes}, label %b{no}
",
            constants(block, blocks)
        )
    };
    format!(
        r#"target triple = "aarch64-unknown-linux-gnu"

define void @huge(ptr %p) {{
entry:
  br label %b0
{}b{blocks}:
  ret void
}}
"#,
        (0..blocks).map(block).collect::<String>()
    )
}
