//! The module under measurement, and the texts that are made of it.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use consthoist::Survey;
use consthoist::ir::{Function, FunctionId, Module, Span};

use super::functions::Footprint;
use super::prepare::{Original, prepare};
use super::sizes::Sizes;

pub(crate) struct Subject {
    pub(crate) given: Vec<u8>,
    /// What plans are made for.
    pub(super) module: Module,
    /// One for each function, or none if `module` is what was given.
    originals: Vec<Original>,
}

/// Another form of one function.
pub(super) struct Variant {
    pub(super) function: FunctionId,
    /// Without one, the function differs by its literal pools alone.
    pub(super) plan: Option<Survey>,
}

/// What becomes of the functions that have no variant in a text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Others {
    Stay,
    /// They compile fast, and keep the linkage and attributes that decide how they are called.
    BecomeStubs,
}

impl Subject {
    /// A module in which nothing may change but what the pass changes.
    pub(crate) fn new(module: Module) -> Subject {
        Subject { given: module.source().to_vec(), module, originals: Vec::new() }
    }

    /// A module that LLVM has just printed, and that only LLVM will read.
    pub(crate) fn from_llvm(text: &[u8], allows_pools: bool) -> Result<Subject> {
        let prepared = prepare(text, allows_pools);
        let module = Module::parse(prepared.text)?;
        ensure!(module.functions().len() == prepared.functions.len(), "LLVM did not print this");
        Ok(Subject { given: prepared.given, module, originals: prepared.functions })
    }

    pub(super) fn may_have_pools(&self, function: FunctionId) -> bool {
        self.originals.get(function.index()).is_some_and(|original| original.has_pools)
    }

    /// `None` for a function that leaves no symbol.
    pub(super) fn footprint(&self, function: FunctionId, sizes: &Sizes) -> Option<Footprint> {
        let name = self.module.symbol_name(self.module[function].symbol);
        // This mark tells LLVM not to mangle a name.
        sizes.functions.get(name.trim_start_matches('\x01')).copied()
    }

    /// The module with these `variants` in the place of their functions.
    pub(super) fn text(&self, variants: &[Rc<Variant>], others: Others) -> Result<Vec<u8>> {
        if variants.is_empty() {
            return Ok(self.given.clone());
        }
        let edited = Module::parse(self.edited(variants)).context("a bug in consthoist")?;
        let varied: BTreeSet<usize> = variants.iter().map(|it| it.function.index()).collect();
        let (mut text, mut stubs, mut copied) = (Vec::new(), BTreeSet::new(), 0);
        for (id, function) in edited.functions().filter(|(id, _)| !varied.contains(&id.index())) {
            let span = function.span.range();
            text.extend(&edited.source()[copied..span.start]);
            copied = span.end;
            if others == Others::BecomeStubs {
                text.extend(edited.text(header(&edited, function)));
                text.extend(b" unreachable }");
                stubs.insert(edited.text(edited[function.symbol].name));
            } else {
                let original = self.originals.get(id.index());
                text.extend(original.map_or(edited.text(function.span), |it| &it.text));
            }
        }
        text.extend(&edited.source()[copied..]);
        Ok(without_block_addresses(&text, &stubs))
    }

    /// Proves that the `variants` compute what was given. The planner never saw some of their plans.
    pub(super) fn check(&self, variants: &[Rc<Variant>]) -> Result<()> {
        let proof = consthoist::check(self.module.source(), &self.edited(variants)[..]);
        proof.context("a bug in consthoist")
    }

    fn edited(&self, variants: &[Rc<Variant>]) -> Vec<u8> {
        let mut edited = self.module.clone();
        variants.iter().flat_map(|it| &it.plan).for_each(|plan| _ = plan.apply(&mut edited));
        edited.to_bytes()
    }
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
    use super::*;

    #[test]
    fn stubs_lose_their_bodies_and_block_addresses() {
        let module = |table: &str, body: &str| {
            format!(
                "target triple = \"riscv64\"\n\
                 @table = constant [2 x ptr] [ptr {table}, ptr blockaddress(@g, %b)]\n\
                 define internal {{ i32 }} @f() prefix {{ i8 }} {{ i8 1 }} {{{body}}}\n\
                 define void @g() {{\n  br label %b\nb:\n  ret void\n}}\n"
            )
        };
        let body = "\nentry: ; {\n  br label %a\na:\n  ret { i32 } { i32 0 }\n";
        let subject = Subject::new(Module::parse(module("blockaddress(@f, %a)", body)).unwrap());
        let variant = Rc::new(Variant { function: FunctionId::new(1), plan: None });
        let trial = subject.text(&[variant], Others::BecomeStubs).unwrap();
        assert_eq!(trial.as_bstr(), module("null", " unreachable "));
    }
}
