//! Writes a module in which only the functions under trial have a body, so that it compiles fast.

use std::collections::BTreeSet;
use std::io;

use bstr::ByteSlice;
use consthoist::Survey;
use consthoist::ir::{Function, Module, Span};

/// `module` with the `plans` carried out, and every other function cut down to a stub. A stub keeps
/// the linkage and attributes that decide how the function is called.
pub(super) fn text(module: &Module, plans: &[&Survey]) -> io::Result<Vec<u8>> {
    let mut edited = module.clone();
    plans.iter().for_each(|plan| _ = plan.apply(&mut edited));
    let kept: BTreeSet<usize> = plans.iter().map(|plan| plan.function().index()).collect();
    let (mut text, mut stubs, mut copied) = (Vec::new(), BTreeSet::new(), 0);
    for (id, function) in module.functions() {
        let span = function.span.range();
        text.extend(&module.source()[copied..span.start]);
        copied = span.end;
        if kept.contains(&id.index()) {
            edited.write_function(id, &mut text)?;
        } else {
            text.extend(module.text(header(module, function)));
            text.extend(b" unreachable }");
            stubs.insert(module.text(module[function.symbol].name));
        }
    }
    text.extend(&module.source()[copied..]);
    Ok(without_block_addresses(&text, &stubs))
}

/// From `define` to the brace that opens the body.
fn header(module: &Module, function: &Function) -> Span {
    let body = function.insts().next().map_or(function.span.end, |inst| function[inst].span.start);
    let span = Span { end: body, ..function.span };
    let brace = module.tokens(span).filter(|&token| module.text(token) == b"{").last();
    Span { end: brace.map_or(body, |brace| brace.end), ..span }
}

/// Makes null of each address of a block that went with the body of one of the `stubs`.
fn without_block_addresses(mut text: &[u8], stubs: &BTreeSet<&[u8]>) -> Vec<u8> {
    const START: &[u8] = b"blockaddress(@";
    let mut result = Vec::with_capacity(text.len());
    while let Some((before, rest)) = text.split_once_str(START) {
        result.extend(before);
        let is_gone = rest.split_once_str(",").is_some_and(|(name, _)| stubs.contains(name));
        let (replacement, after) = match rest.split_once_str(")") {
            Some((_, after)) if is_gone => (&b"null"[..], after),
            _ => (START, rest),
        };
        result.extend(replacement);
        text = after;
    }
    result.extend(text);
    result
}

#[cfg(test)]
mod tests {
    use consthoist::{Options, survey};

    use super::*;

    #[test]
    fn other_functions_lose_their_bodies_and_block_addresses() {
        let module = |table: &str, body: &str| {
            format!(
                "target triple = \"riscv64\"\n\
                 @table = constant [2 x ptr] [ptr {table}, ptr blockaddress(@g, %b)]\n\
                 define internal {{ i32 }} @f() prefix {{ i8 }} {{ i8 1 }} {{{body}}}\n\
                 define void @g() {{\n  br label %b\nb:\n  ret void\n}}\n"
            )
        };
        let body = "\nentry: ; {\n  br label %a\na:\n  ret { i32 } { i32 0 }\n";
        let whole = Module::parse(module("blockaddress(@f, %a)", body)).unwrap();
        let plans = survey(&whole, &Options::default()).unwrap();
        let trial = text(&whole, &[&plans[1]]).unwrap();
        assert_eq!(trial.as_bstr(), module("null", " unreachable "));
    }
}
