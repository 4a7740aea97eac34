//! Compiles the functions of an `.ll` file with Cranelift, once as they are and once hoisted.
//!
//! `consthoist-cranelift-bench MODULE.ll PLAIN.o HOISTED.o` prints a line for each function that it
//! can translate: its bytes in the two objects, the predicted saving, and its name.
//! `consthoist-cranelift-bench --time MODULE.ll...` prints how much time hoisting adds to compiling.

mod instruction;
mod intrinsic;
mod time;
mod translate;

use std::{env, fs};

use anyhow::{Context as _, Result, anyhow, bail};
use consthoist_cranelift::{hoist, lowering_isa};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::{Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};

fn main() -> Result<()> {
    match &env::args().collect::<Vec<_>>()[..] {
        [_, flag, inputs @ ..] if flag == "--time" => {
            inputs.iter().try_for_each(|it| time::print(it))
        }
        [_, input, plain, hoisted] => compare(input, plain, hoisted),
        _ => bail!(
            "usage: consthoist-cranelift-bench MODULE.ll PLAIN.o HOISTED.o | --time MODULE.ll..."
        ),
    }
}

fn compare(input: &str, plain_path: &str, hoisted_path: &str) -> Result<()> {
    let source = consthoist::ir::Module::parse(fs::read(input)?)?;
    let isa = isa_for(&source.triple().context("the module has no triple")?)?;
    let (mut plain, mut hoisted) = (empty_object(&*isa)?, empty_object(&*isa)?);
    for (_, function) in source.functions() {
        let name = source.symbol_name(function.symbol);
        // Translate once for each object, so that both declare the same symbols under the same
        // numbers.
        let [Some(translated), _] =
            [&mut plain, &mut hoisted].map(|object| translate::function(&source, function, object))
        else {
            continue;
        };
        let mut context = Context::for_function(translated);
        context.optimize(&*isa, &mut ControlPlane::default()).with_context(|| name.clone())?;
        let before = define(&mut plain, &name, context.func.clone())?;
        let report = hoist(&mut context.func, &*isa)?;
        report.plan.check(&report.problem)?;
        let after = define(&mut hoisted, &name, context.func)?;
        println!("{before} {after} {} {name}", report.bytes_saved());
    }
    fs::write(plain_path, plain.finish().emit()?)?;
    Ok(fs::write(hoisted_path, hoisted.finish().emit()?)?)
}

fn empty_object(isa: &dyn TargetIsa) -> Result<ObjectModule> {
    Ok(ObjectModule::new(ObjectBuilder::new(lowering_isa(isa)?, "", default_libcall_names())?))
}

fn isa_for(triple: &str) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed")?;
    flags.set("enable_verifier", "false")?;
    flags.enable("enable_llvm_abi_extensions")?;
    let mut builder = isa::lookup_by_name(triple).map_err(|error| anyhow!("{triple}: {error}"))?;
    if triple.starts_with("riscv64") {
        builder.enable("has_c")?;
    }
    Ok(builder.finish(settings::Flags::new(flags))?)
}

/// Lowers `function` into `object`, and returns the bytes of its code and constants.
fn define(object: &mut ObjectModule, name: &str, function: Function) -> Result<usize> {
    let id = object.declare_function(name, Linkage::Export, &object.make_signature())?;
    let mut context = Context::for_function(function);
    object.define_function(id, &mut context).with_context(|| name.to_owned())?;
    Ok(context.compiled_code().context("it was not compiled")?.code_buffer().len())
}
