//! Checks that llc compiles the optimization barriers that the pass inserts. They are inline
//! assembly, and LLVM's verifier does not know which constraints a target supports.

use anyhow::{Context, Result, ensure};

use super::judge::{Llvm, judge};
use super::{Args, programs};
use crate::{machine, progress, workspace};

const FLAGS: [&str; 3] = ["-Os -fPIC", "-Oz -fno-pic", "-O2 -g"];
/// Targets whose pointers are narrower than their registers.
const ILP32: [&str; 2] = ["--target=x86_64-linux-gnux32", "--target=arm64_32-apple-watchos"];

pub(super) fn run(args: &Args) -> Result<String> {
    let source = workspace::path("testdata/programs/records.c");
    let mut jobs = Vec::new();
    for (turn, llvm) in [Llvm::V14, Llvm::V22].into_iter().enumerate() {
        let machines = machine::all().filter(|machine| llvm.knows(machine));
        for (index, target) in machines.map(|machine| &*machine.flags).chain(ILP32).enumerate() {
            let usual = FLAGS[(turn + index) % FLAGS.len()];
            let wanted = FLAGS.into_iter().filter(|&flags| args.all_flags || flags == usual);
            jobs.extend(wanted.map(|flags| (llvm, format!("{target} {flags}"))));
        }
    }
    let counts = progress::each("barriers", &jobs, |(llvm, flags)| {
        let before = programs::emit_ir(llvm.tool("clang").flags(flags), &source).bytes()?;
        compile(&before, *llvm, flags).with_context(|| format!("{llvm:?} {flags}"))
    })?;
    let barriers: usize = counts.iter().sum();
    ensure!(barriers > 0, "no module has a barrier");
    Ok(format!("{} modules, {barriers} barriers", jobs.len()))
}

/// Runs the pass on a module and compiles the result. Returns the number of barriers in the result.
fn compile(before: &[u8], llvm: Llvm, flags: &str) -> Result<usize> {
    let Some(after) = judge(before, llvm, &["--backend llc"])?.pop() else { return Ok(0) };
    let model = flags.contains("-fPIC").then_some("-relocation-model=pic");
    llvm.tool("llc").args(model).flags("-filetype=obj").input(&after).run()?;
    Ok(String::from_utf8(after)?.matches(r#"asm "", "="#).count())
}
