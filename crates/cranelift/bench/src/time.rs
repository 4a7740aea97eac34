//! Times `Compiler::compile` against Cranelift's own `Context::compile`.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use consthoist_cranelift::{Compiler, Goal};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;

use crate::{empty_object, isa_for, translate};

/// How often each function is compiled with hoisting, and how often without. The shortest time
/// counts.
const ROUNDS: usize = 5;

/// Prints the total compile time of the functions of one `.ll` file, without and with hoisting.
pub(crate) fn print(input: &str) -> Result<()> {
    let source = consthoist::ir::Module::parse(fs::read(input)?)?;
    let isa = isa_for(&source.triple().context("the module has no triple")?)?;
    let (mut object, compiler) = (empty_object(&*isa)?, Compiler::new(isa.clone(), Goal::Speed)?);
    let (mut context, mut plain, mut hoisted) = (Context::new(), Duration::ZERO, Duration::ZERO);
    for (_, function) in source.functions() {
        let Some(function) = translate::function(&source, function, &mut object) else { continue };
        plain += shortest(&mut context, &function, |context| {
            context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| error.inner)?;
            Ok(())
        })?;
        hoisted += shortest(&mut context, &function, |context| {
            Ok(compiler.compile(context).map(drop)?)
        })?;
    }
    let percent = 100.0 * (hoisted.as_secs_f64() / plain.as_secs_f64() - 1.0);
    println!("{input}: {plain:.0?} alone, {hoisted:.0?} with hoisting, {percent:+.1}%");
    Ok(())
}

fn shortest(
    context: &mut Context,
    function: &Function,
    compile: impl Fn(&mut Context) -> Result<()>,
) -> Result<Duration> {
    (0..ROUNDS).try_fold(Duration::MAX, |shortest, _| {
        context.clear();
        context.func.clone_from(function);
        let start = Instant::now();
        compile(context)?;
        Ok(shortest.min(start.elapsed()))
    })
}
