//! Makes a link with LTO smaller, and keeps it the user's link.
//!
//! ld.lld can write down the whole program as it is just before code generation, and the object that
//! it makes of that. The measurer's variants of the program become objects too, and each is linked in
//! the place of the plain one. Two proofs come before the user's output changes:
//!
//! 1. With nothing changed, that route gives the plain image, in its loaded bytes and its symbols.
//! 2. The new image has the same symbols, in the same order and ranges, and needs no more RAM.

mod arguments;
mod contents;
mod line;
mod linker;
mod lto;
mod mirror;
mod natives;
mod prevail;
mod rehearsal;
mod relink;
mod reports;
mod route;
mod script;
mod stand_in;
mod tools;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use contents::Kind;
use line::Line;
use linker::Linker;
use lto::Lto;
use rehearsal::Rehearsal;
use relink::Relink;
pub use stand_in::main;
use tools::Tools;

use crate::launch::LaunchArgs;
use crate::measure::Budget;
use crate::{files, llvm, response_file};

/// Options under which one module cannot stand for the bitcode, and what to say.
const OBSTACLES: [(&str, &str); 4] = [
    ("lto-partitions", "the code is generated in partitions"),
    ("fat-lto-objects", "fat LTO objects are not supported"),
    ("dwo_dir", "split debug information is not supported with LTO"),
    ("opt-remarks-filename", "an optimization record has to cover the whole link"),
];
/// Options under which a linker writes no image.
const WITHOUT_IMAGE: [&str; 5] =
    ["lto-emit-llvm", "lto-emit-asm", "thinlto-index-only", "version", "help"];

/// A linker and its arguments.
pub(crate) struct Link {
    linker: Linker,
    line: Line,
}

impl Link {
    pub(crate) fn new(command: &Command) -> Link {
        let args: Vec<OsString> = command.get_args().map(OsString::from).collect();
        let (flavor, args) = arguments::split_flavor(&args);
        Link {
            linker: Linker { program: command.get_program().into(), flavor: flavor.to_vec() },
            line: Line::new(args),
        }
    }

    /// Whether the linker is `consthoist-ld`, which has done all that can be done.
    pub(crate) fn is_by_stand_in(&self) -> bool {
        llvm::real_path(&self.linker.program)
            .file_stem()
            .is_some_and(|name| name == "consthoist-ld")
    }

    pub(crate) fn has_bitcode(&self) -> bool {
        self.line.first_bitcode().is_some()
    }

    /// Fails unless the linker is one whose LTO we can follow.
    pub(crate) fn require_lld(&self) -> Result<()> {
        ensure!(
            self.linker.is_lld(),
            "{}: with LTO, the linker has to be ld.lld",
            files::name(&self.line.output)
        );
        Ok(())
    }

    /// The link has run, and printed `stdout`. Replaces its output by a smaller one if it can.
    pub(crate) fn improve(
        &self,
        launch: &LaunchArgs,
        may_merge: bool,
        scratch: &Path,
        stdout: &mut Vec<u8>,
    ) -> Result<()> {
        let output = &self.line.output;
        if !output.is_file() || self.line.options(&WITHOUT_IMAGE).next().is_some() {
            return Ok(());
        }
        self.shrink(launch, may_merge, scratch, stdout).with_context(|| files::name(output))
    }

    fn shrink(
        &self,
        launch: &LaunchArgs,
        may_merge: bool,
        scratch: &Path,
        stdout: &mut Vec<u8>,
    ) -> Result<()> {
        self.refuse_obstacles()?;
        ensure!(
            !rehearsal::has_thin_modules(self, scratch)?,
            "ThinLTO is not supported, only full LTO"
        );
        let tools = Tools::find(&self.linker, launch.llvm_bin.as_deref())?;

        let rehearsal = Rehearsal::new(self, scratch, &tools)?;
        let Some(bitcode) = rehearsal.bitcode() else { return Ok(()) };
        let (capture, plain) = (tools.capture(&bitcode)?, rehearsal.generated()?);
        let relink = Relink::new(self, &rehearsal, &plain.bytes, tools.version, scratch)?;

        let features: Vec<_> =
            self.line.llvm_options().filter_map(|it| it.strip_prefix("mattr=")).collect();
        let lto = Lto {
            link: self,
            tools: &tools,
            relink: &relink,
            scratch,
            may_merge,
            features: features.join(","),
            plain,
            plain_image: &rehearsal.image,
            reproduced: Default::default(),
            objection: Default::default(),
        };
        let before = rehearsal.image.layout.flash();
        let Some(winner) = launch.measure(&capture, &lto, Budget::LINK)? else {
            launch.report(&self.line.output, before, before);
            return lto.objection.into_inner().map_or(Ok(()), Err);
        };

        let image = relink.rehearse(&winner.product.bytes)?;
        relink.deliver(&winner.product.bytes, &image, stdout)?;
        launch.report(&self.line.output, before, image.layout.flash());
        Ok(())
    }

    fn refuse_obstacles(&self) -> Result<()> {
        let line = &self.line;
        if let Some((_, reason)) = OBSTACLES.iter().find(|(name, _)| line.has(name)) {
            bail!(*reason);
        }
        ensure!(
            line.value("oformat").is_none_or(|it| it != Path::new("binary")),
            "the output is not an ELF file"
        );
        let mut words = line.arguments.iter().flat_map(|(it, _)| &it.words);
        ensure!(
            !words.any(|it| response_file::path(it).is_some_and(Path::exists)),
            "a response file is a pipe"
        );
        for input in line.inputs() {
            ensure!(
                input.kind != Kind::Stream,
                "{} is not a regular file",
                files::name(&input.path)
            );
            let is_output = same_file::is_same_file(&input.path, &line.output).unwrap_or_default();
            ensure!(!is_output, "the output has overwritten one of the inputs");
        }
        Ok(())
    }
}
