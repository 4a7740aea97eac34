//! Finds and runs llvm-dis and llvm-as, which turn a linker's bitcode into text and back.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use consthoist::ir::Module;

use super::linker::Linker;
use crate::measure::Capture;
use crate::program::Name;
use crate::{llvm, process};

pub(super) struct Tools {
    disassembler: PathBuf,
    assembler: PathBuf,
}

impl Tools {
    /// Finds the tools in the `chosen` folder if there is one. Otherwise it looks beside the
    /// linker, and then on the `PATH` for tools of the linker's `version`.
    pub(super) fn find(linker: &Linker, version: u32, chosen: Option<&Path>) -> Result<Tools> {
        let with = |find: &dyn Fn(&str) -> Option<PathBuf>| {
            Some(Tools { disassembler: find("llvm-dis")?, assembler: find("llvm-as")? })
        };
        let within = |folder: &Path| with(&|name| which::which(folder.join(name)).ok());
        if let Some(folder) = chosen {
            return within(folder).with_context(|| {
                format!("there is no llvm-dis and llvm-as in {}", folder.display())
            });
        }
        let program = llvm::real_path(&linker.program);
        let matches = |it: &PathBuf| version_of(it) == Some(version);
        let installed =
            || with(&|name| llvm::installed(name, Some(version)).into_iter().find(matches));
        let advice = match Name::of(&program).is("rust-lld") {
            true => "run `rustup component add llvm-tools`".to_owned(),
            false => {
                format!("install them (`apt install llvm-{version}`) or set CONSTHOIST_LLVM_BIN")
            }
        };
        let tools = program.parent().and_then(within).or_else(installed);
        tools.with_context(|| {
            format!("a link needs llvm-dis and llvm-as of LLVM {version}: {advice}")
        })
    }

    /// Disassembles the file `bitcode`, and prepares the module to pass through the linker a second
    /// time unchanged.
    pub(super) fn capture(&self, bitcode: &Path) -> Result<Capture> {
        let mut command = Command::new(&self.disassembler);
        let text =
            process::succeed(command.arg(bitcode).args(["-preserve-ll-uselistorder", "-o", "-"]))?
                .stdout;
        // Up to LLVM 16 the linker adds this flag, and refuses a module that has it already.
        let text = text.replacen("!\"LTOPostLink\", i32", "!\"LTOPostLink.first\", i32", 1);
        let read = || {
            let mut module = Module::parse(text)?;
            module.hold_symbols()?;
            Capture::from_llvm(module.to_bytes())
        };
        read().context("cannot read the linker's IR")
    }

    /// Writes `ir` as bitcode, to a file in `folder`.
    pub(super) fn assemble(&self, ir: &[u8], folder: &Path) -> Result<PathBuf> {
        let file = folder.join("module.bc");
        // Skip the verifier, since the linker runs it anyway.
        let mut command = Command::new(&self.assembler);
        process::filter(command.args(["-disable-verify", "-o"]).arg(&file), ir)?;
        Ok(file)
    }
}

fn version_of(program: &Path) -> Option<u32> {
    let answer = process::capture(Command::new(program).arg("--version")).ok()?;
    llvm::version_after("LLVM version ", &answer.stdout)
}
