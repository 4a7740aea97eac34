//! Rewrites a module's text so that LLVM's constant folder can see through the pass's changes: it
//! removes barriers, undoes switch rebasing, and turns field addresses into constants. It shares no
//! code with the pass or its checker.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

const LOCAL: &str = r#"%(?:[-\w$.]+|"[^"]*")"#;

/// Compiles a regex in which `LOCAL` stands for the name of an SSA value.
fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("LOCAL", LOCAL)).expect("the pattern is valid")
}

/// Returns the module `text` without barriers, with the original switches, and with each field
/// address as a constant offset from a symbol.
pub(super) fn module(text: &str) -> String {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?ms)^(define .*?\n)\}$"));
    let mut symbols = BTreeSet::new();
    let text = FUNCTION.replace_all(text, |function: &Captures<'_>| {
        let body = restore_switches(&remove_barriers(&function[1]));
        let (body, roots) = replace_roots(&body);
        symbols.extend(roots.iter().map(|root| symbol_for(root)));
        // Keep the instructions that compute the roots alive, by uses in an unreachable block. Such
        // a block may use any value, whether or not it is dominated.
        let uses = roots.iter().map(|root| format!("store ptr {root}, ptr {}\n", symbol_for(root)));
        format!("{body}\"the roots\":\n{}unreachable\n}}", uses.collect::<String>())
    });
    let declarations =
        symbols.iter().map(|symbol| format!("{symbol} = external global [0 x i8]\n"));
    text.into_owned() + &declarations.collect::<String>()
}

fn remove_barriers(body: &str) -> String {
    static BARRIER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"= call (\w+) asm "", "=(?:r|l|\^cr),0"\((.*)\) #\d+"#));
    BARRIER.replace_all(body, "= bitcast $2 to $1").into_owned()
}

fn symbol_for(root: &str) -> String {
    format!("@\"root {}\"", root[1..].trim_matches('"'))
}

/// Substitutes a global symbol for each *root*: a non-constant pointer to which a constant offset
/// is added. LLVM can then fold each field's offset, from its own knowledge of the types. Returns
/// the new body and the roots.
fn replace_roots(body: &str) -> (String, BTreeSet<String>) {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        let rest = r"(?: to ptr|(?:, i\d+ -?\d+)*)(?:, !.*)?";
        pattern(&format!(
            r"(?m)^(  (LOCAL) = (?:getelementptr .*,|bitcast) ptr )(LOCAL|@\S+|\w+ [^%\n]*\))({rest})$"
        ))
    });
    static LITERAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^  (LOCAL) = inttoptr i\d+ (?:-?\d|%const)"));
    let steps = STEP.captures_iter(body).filter_map(|step| step.get(2));
    let literals = LITERAL.captures_iter(body).filter_map(|cast| cast.get(1));
    let folding: HashSet<&str> = steps.chain(literals).map(|name| name.as_str()).collect();
    let mut roots = BTreeSet::new();
    let body = STEP.replace_all(body, |step: &Captures<'_>| {
        let (whole, [start, _, pointer, rest]) = step.extract();
        if !pointer.starts_with('%') || folding.contains(pointer) {
            return whole.to_owned();
        }
        roots.insert(pointer.to_owned());
        format!("{start}{}{rest}", symbol_for(pointer))
    });
    (body.into_owned(), roots)
}

/// The opcode and operands of each instruction that may take part in rebasing a switch, by the name
/// of its result.
type Arithmetic<'a> = HashMap<&'a str, [&'a str; 3]>;

/// Undoes switch rebasing: a switch on `x - lowest`, rotated or not, becomes a switch on `x` with
/// the original cases.
fn restore_switches(body: &str) -> String {
    static BINARY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^  (%const[\w.]*) = (\w+) i\d+ (LOCAL), (LOCAL|-?\d+)"));
    static SWITCH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)  switch i(\d+) (%const[\w.]*)(, .*?\n  \])"));
    static CASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^    i\d+ (-?\d+),"));
    let definitions = BINARY.captures_iter(body).map(|it| it.extract().1);
    let arithmetic: Arithmetic<'_> =
        definitions.map(|[name, op, a, b]| (name, [op, a, b])).collect();
    let restore = |switch: &Captures<'_>| {
        let bits = switch[1].parse().ok().filter(|&bits| bits <= 64)?;
        let (base, by) = rotation(&arithmetic, &switch[2], bits).unwrap_or((&switch[2], 0));
        let ["sub", operand, lowest] = *arithmetic.get(base)? else { return None };
        let (lowest, mask) = (lowest.parse::<i128>().ok()? as u128, (1 << bits) - 1);
        let cases = CASE.replace_all(&switch[3], |case: &Captures<'_>| {
            let case = case[1].parse::<i128>().expect("it has at most 64 bits") as u128 & mask;
            format!(
                "    i{bits} {},",
                (case << by | case >> (bits - by)).wrapping_add(lowest) & mask
            )
        });
        Some(format!("  switch i{bits} {operand}{cases}"))
    };
    SWITCH.replace_all(body, |it: &Captures<'_>| restore(it).unwrap_or(it[0].into())).into_owned()
}

/// If `name` is a rotation, the rotated value and the number of bits to the right.
fn rotation<'a>(arithmetic: &Arithmetic<'a>, name: &str, bits: u32) -> Option<(&'a str, u32)> {
    let ["or", low, high] = *arithmetic.get(name)? else { return None };
    let (["lshr", value, right], ["shl", same, left]) =
        (*arithmetic.get(low)?, *arithmetic.get(high)?)
    else {
        return None;
    };
    let (right, left) = (right.parse::<u32>().ok()?, left.parse::<u32>().ok()?);
    (value == same && right + left == bits).then_some((value, right))
}
