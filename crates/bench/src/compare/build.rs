//! Compiles the corpus for the size, instruction-count and speed benchmarks.
//!
//! The input is the chosen libraries and targets. clang turns each source file into a [`Module`] of
//! IR. llc turns that into a [`Build`] of three objects: with no hoisting, with LLVM's pass, and
//! with consthoist.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cache::Cache;
use super::corpus::{Kind, LIBRARIES, Sources};
use super::{Args, Backend, is_chosen};
use crate::machine::{self, Machine};
use crate::progress;
use crate::tool::Tool;

pub(super) struct Builder<'a> {
    args: &'a Args,
    pub(super) cache: Cache,
    libraries: Vec<Sources>,
}

/// One source file, as IR for one machine.
pub(super) struct Module<'a> {
    pub(super) machine: &'static Machine,
    pub(super) sources: &'a Sources,
    pub(super) file: &'a Path,
    pub(super) ir: PathBuf,
}

/// A module's object files: with no hoisting, with LLVM's pass, and with consthoist.
pub(super) struct Build<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) objects: [PathBuf; 3],
}

impl Module<'_> {
    /// Whether the module is part of a program whose executed instructions are counted.
    pub(super) fn is_run(&self) -> bool {
        self.machine.is_hosted() && self.sources.library.kind == Kind::Driven
    }
}

impl<'a> Builder<'a> {
    pub(super) fn new(args: &'a Args) -> Result<Builder<'a>> {
        let cache = Cache::open()?;
        let chosen: Vec<_> = LIBRARIES.iter().filter(|it| is_chosen(&args.only, it.name)).collect();
        let libraries = progress::each("fetching", &chosen, |library| {
            library.fetch(&cache.folder.join(library.name))
        })?;
        Ok(Builder { args, cache, libraries })
    }

    /// The chosen modules, by machine and then by library.
    pub(super) fn modules(&self) -> Result<Vec<Module<'_>>> {
        let mut jobs = Vec::new();
        for machine in machine::all().filter(|machine| is_chosen(&self.args.targets, machine.name))
        {
            let suits = |it: &&Sources| !machine.is_hosted() || it.library.kind != Kind::Firmware;
            for sources in self.libraries.iter().filter(suits) {
                jobs.extend(sources.files.iter().map(|file| (machine, sources, file)));
            }
        }
        progress::each("clang", &jobs, |&(machine, sources, file)| {
            let clang = machine.optimizing_clang().flags("-w -fno-pic -DNDEBUG -S -emit-llvm -o -");
            let ir = self.cache.output(clang.args(&sources.flags).arg(file), "ll")?;
            Ok(Module { machine, sources, file, ir })
        })
    }

    pub(super) fn compile<'m>(&self, modules: &[&'m Module<'m>]) -> Result<Vec<Build<'m>>> {
        const NO_LLVM_HOISTING: &str = "-disable-constant-hoisting";
        progress::each("llc", modules, |&module| {
            let plain = fs::read(&module.ir)?;
            let hoisted = self.consthoist().arg(&module.ir).bytes()?;
            let objects = [
                self.llc(&plain, NO_LLVM_HOISTING)?,
                self.llc(&plain, "")?,
                self.llc(&hoisted, NO_LLVM_HOISTING)?,
            ];
            Ok(Build { module, objects })
        })
    }

    /// The consthoist command for this benchmark. The caller adds the input file.
    pub(super) fn consthoist(&self) -> Tool {
        Tool::consthoist().args(&self.args.tool).flags(match self.args.backend {
            Backend::Llc => "",
            Backend::Simple => "--backend simple",
        })
    }

    fn llc(&self, module: &[u8], flags: &str) -> Result<PathBuf> {
        let llc =
            Tool::new("llc-22").flags("-O2 -function-sections -filetype=obj -o -").flags(flags);
        let llc = llc.flags(match self.args.backend {
            Backend::Llc => "",
            Backend::Simple => {
                "-disable-machine-cse -disable-machine-licm -disable-postra-machine-licm"
            }
        });
        self.cache.output(llc.input(module), "o")
    }
}
