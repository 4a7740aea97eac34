//! Counts the instructions that llc emits for an operation, leaving out those that the calling
//! convention and the register allocator add.

use anyhow::Result;

use crate::tool::Tool;

/// Prefixes of the prologue and epilogue instructions.
const FRAME: &[&str] = &["ret", "bx lr", "blr", "br %r14", "push", "pop ", "popq", "vzeroupper"];

const COPIES: &[&str] = &[
    "mov", "movs", "movl", "movq", "movaps", "movapd", "movdqa", "vmovaps", "vmovapd", "vmovdqa",
    "mv", "move", "mr", "fmv.s", "fmv.d", "lr", "lgr", "ldr", "vlr",
];

const CALLS: &[&str] = &["call", "callq", "tail", "bl", "brasl"];

const STACK_POINTERS: &[&str] = &["sp", "%rsp", "%r15"];

/// The length of an instruction sequence, in instructions and in bytes.
pub(super) struct Size {
    pub(super) count: u64,
    pub(super) bytes: u64,
}

/// A compiled function.
pub(super) struct Code {
    pub(super) size: Size,
    pub(super) has_pool: bool,
}

/// Compiles `module` and measures each function. `None` for one that calls a library or uses the
/// stack.
pub(super) fn compile(module: &str) -> Result<Vec<Option<Code>>> {
    let text = Tool::new("llc-22").flags("-O2 -show-mc-encoding").input(module).text()?;
    Ok(text.split("-- Begin function").skip(1).map(code).collect())
}

fn code(function: &str) -> Option<Code> {
    let mut size = Size { count: 0, bytes: 0 };
    for (text, encoding) in instructions(function) {
        let words: Vec<_> = text.split([' ', ',', '(', ')']).filter(|w| !w.is_empty()).collect();
        let is_stack = |word: &&str| STACK_POINTERS.contains(&word.trim_matches(['[', ']', '!']));
        let is_library = CALLS.contains(words.first()?) || text.contains(" __");
        if is_library || words.iter().any(is_stack) {
            return None;
        }
        if !FRAME.iter().any(|start| text.starts_with(start)) && !is_copy(&text) {
            size.count += 1;
            size.bytes += encoding.split(',').count() as u64;
        }
    }
    Some(Code { size, has_pool: function.contains(".LCPI") })
}

/// For each instruction, its text with single spaces and no comment, and the comma-separated bytes
/// of its encoding.
fn instructions(function: &str) -> impl Iterator<Item = (String, &str)> {
    // The encoding is in a comment, which may be on a later line.
    let mut latest = "";
    function.lines().filter_map(move |line| {
        if line.starts_with('\t') {
            latest = line;
        }
        let (_, encoding) = line.split_once("encoding: ")?;
        let words = latest.split_whitespace().take_while(|word| !["#", "@", "//"].contains(word));
        Some((words.collect::<Vec<_>>().join(" "), encoding))
    })
}

fn is_copy(instruction: &str) -> bool {
    let [mnemonic, to, from] = instruction.split(' ').collect::<Vec<_>>()[..] else { return false };
    let [to, from] = [to.trim_end_matches(','), from].map(register_file);
    COPIES.contains(&mnemonic) && to.is_some() && to == from
}

/// The register file of an operand. `None` unless it is a whole register, other than the zero
/// register.
fn register_file(operand: &str) -> Option<&'static str> {
    let name = operand.trim_start_matches('%');
    let is_register = name.starts_with(char::is_alphabetic) && !name.contains(['(', '[']);
    let file = ["xmm", "ymm", "v"].into_iter().find(|file| name.starts_with(file));
    (is_register && !name.ends_with("zr")).then_some(file.unwrap_or("general"))
}

#[cfg(test)]
mod tests {
    use super::code;

    #[test]
    fn only_the_work_is_counted() {
        let function = "\tmovl\t%edi, %eax  # encoding: [1,2]\n\
            \tmovq\t%rax, %xmm0  # xmm0 = rax\n  # encoding: [1,2,3,4,5]\n\
            \tretq  # encoding: [1]\n";
        let size = code(function).unwrap().size;
        assert_eq!((size.count, size.bytes), (1, 5));
    }

    #[test]
    fn a_call_or_the_stack_rules_a_function_out() {
        assert!(code("\tbl\tfmod  // encoding: [1,2,3,4]\n").is_none());
        assert!(code("\tldr\tr2, [sp]  @ encoding: [1,2]\n").is_none());
    }
}
