//! Tests `hoist` through Cranelift's interpreter and its machine code.

mod code;
mod random;

use consthoist_cranelift::{Report, hoist};
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, verify_function};

const TRIPLES: [&str; 3] = ["aarch64", "riscv64gc-unknown-linux-gnu", "x86_64"];

fn isa_for(triple: &str) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed").unwrap();
    isa::lookup_by_name(triple).unwrap().finish(settings::Flags::new(flags)).unwrap()
}

fn parse(text: &str) -> Function {
    cranelift_reader::parse_functions(text)
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .remove(0)
}

fn optimized(function: Function, isa: &OwnedTargetIsa) -> Function {
    let mut context = Context::for_function(function);
    context.optimize(&**isa, &mut Default::default()).unwrap();
    context.func
}

fn hoisted(mut function: Function, isa: &OwnedTargetIsa) -> (Function, Report) {
    let report = hoist(&mut function, &**isa).unwrap();
    report.plan.check(&report.problem).unwrap();
    verify_function(&function, &**isa).unwrap_or_else(|errors| panic!("{errors}\n{function}"));
    (function, report)
}
