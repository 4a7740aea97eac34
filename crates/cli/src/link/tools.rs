//! Finds the programs that turn a linker's bitcode into text and back.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Link;
use crate::{llvm, process};

pub(super) struct Tools {
    disassembler: PathBuf,
    assembler: PathBuf,
}

impl Tools {
    /// Those in the `chosen` folder, or else those beside the linker, or else those of its version.
    pub(super) fn find(link: &Link, chosen: Option<&Path>) -> Result<Tools> {
        if let Some(folder) = chosen {
            let missing = || format!("there is no llvm-dis and llvm-as in {}", folder.display());
            return Tools::within(folder).with_context(missing);
        }
        let linker = real_path(&link.program);
        if let Some(tools) = linker.parent().and_then(Tools::within) {
            return Ok(tools);
        }
        let version = version(&mut link.command(), "LLD ").context("the linker is not ld.lld")?;
        let find = |name| {
            let matches = |it: &PathBuf| {
                self::version(&mut Command::new(it), "LLVM version ") == Some(version)
            };
            llvm::installed(name, Some(version)).into_iter().find(matches)
        };
        let advice = match linker.file_stem().is_some_and(|name| name == "rust-lld") {
            true => "run `rustup component add llvm-tools`".to_owned(),
            false => {
                format!("install them (`apt install llvm-{version}`) or set CONSTHOIST_LLVM_BIN")
            }
        };
        let tools = || Some(Tools { disassembler: find("llvm-dis")?, assembler: find("llvm-as")? });
        tools().with_context(|| {
            format!("a link needs llvm-dis and llvm-as of LLVM {version}: {advice}")
        })
    }

    fn within(folder: &Path) -> Option<Tools> {
        let find = |name| which::which(folder.join(name)).ok();
        Some(Tools { disassembler: find("llvm-dis")?, assembler: find("llvm-as")? })
    }

    pub(super) fn disassemble(&self, bitcode: &Path) -> Result<Vec<u8>> {
        let text =
            process::succeed(Command::new(&self.disassembler).arg(bitcode).args(["-o", "-"]))?
                .stdout;
        // Up to LLVM 16 the linker adds this flag, and refuses a module that has it already.
        Ok(text.replacen("!\"LTOPostLink\", i32", "!\"LTOPostLink.first\", i32", 1))
    }

    /// Writes `ir` as bitcode, to a file in `folder`.
    pub(super) fn assemble(&self, ir: &[u8], folder: &Path) -> Result<PathBuf> {
        let file = folder.join("module.bc");
        process::filter(Command::new(&self.assembler).arg("-o").arg(&file), ir)?;
        Ok(file)
    }
}

/// Where `program` is, after the `PATH` and all symbolic links.
pub(super) fn real_path(program: &Path) -> PathBuf {
    let found = which::which(program).ok().and_then(|path| fs::canonicalize(path).ok());
    found.unwrap_or_else(|| program.to_owned())
}

fn version(program: &mut Command, name: &str) -> Option<u32> {
    llvm::version_after(name, &process::capture(program.arg("--version")).ok()?.stdout)
}
