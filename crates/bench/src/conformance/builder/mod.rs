//! Checks the IR builder of `consthoist-ir` against LLVM. A built program must print the expected
//! output, and LLVM must accept every random function that the builder accepts.

mod program;
mod random;

use anyhow::{Context, Result, ensure};
use consthoist_ir::Module;

use super::Args;
use crate::tool::Tool;

const MODULES: u64 = 8;
const ATTEMPTS: usize = 5000;

pub(super) fn run(_: &Args) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let executable = folder.path().join("main");
    Tool::new("clang-22")
        .flags("--target=aarch64-linux-gnu -static -fuse-ld=lld -O1 -x ir - -o")
        .arg(&executable)
        .input(verified(&program::build()?)?)
        .run()?;
    let output = Tool::new("qemu-aarch64").arg(&executable).text()?;
    ensure!(output == program::OUTPUT, "the built program prints {output:?}");

    let mut accepted = 0;
    for seed in 0..MODULES {
        let module = random::module(seed, ATTEMPTS)?;
        verified(&module).with_context(|| format!("random module {seed}"))?;
        accepted += module.functions().len();
    }
    let refused = MODULES as usize * ATTEMPTS - accepted;
    ensure!(accepted.min(refused) > ATTEMPTS, "{accepted} were accepted and {refused} refused");
    Ok(format!("a program, and {accepted} random functions besides {refused} that were refused"))
}

/// The module's text. Fails unless both LLVM's verifier and our own parser accept it.
fn verified(module: &Module) -> Result<Vec<u8>> {
    let text = module.to_bytes();
    Tool::new("opt-22").flags("-passes=verify -disable-output").input(&text).run()?;
    Module::parse(text.clone())?;
    Ok(text)
}
