//! Makes a link smaller, and keeps it the user's link.
//!
//! The link is rehearsed, to learn which objects it loads and makes. Two steps may then change those:
//! with full LTO, constants are hoisted in the whole program, and for Cortex-M, literal pools are shared.
//! The user's command is then repeated on the new objects. Before the user's output changes:
//!
//! 1. With LTO, our route with nothing changed gives the plain image, in its loaded bytes and its symbols.
//! 2. Each step's own checker accepts what the step has made.
//! 3. The new image has the same symbols, in the same order and ranges, and needs no more RAM.

mod arguments;
mod bitcode_link;
mod gcc_lto;
mod in_place;
mod line;
mod linker;
mod loaded;
mod lto;
mod mirror;
mod named_sections;
mod outcome;
mod pools;
mod prevail;
mod rehearsal;
mod relink;
mod reports;
mod route;
mod script;
mod stand_in;
mod substitutes;
mod symbol_order;
mod tools;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail, ensure};
use consthoist_objects::elf::arm_profile;
use consthoist_objects::{FileKind, Layout, is_file_for_arm};
pub use gcc_lto::answer_as_lto_wrapper;
use line::Line;
use linker::{Family, Linker};
use lto::WholeProgram;
use outcome::Outcome;
use pools::Candidate;
use rehearsal::{Bitcode, Rehearsal};
use relink::Relink;
pub use stand_in::LinkerSettings;
use tools::Tools;

use crate::launch::Subject;
use crate::{Details, Launcher, Saving, Step, files, llvm, response_file};

/// Options under which LTO cannot be repeated, and what to say.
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
    has_bitcode: OnceLock<bool>,
    is_for_cortex_m: OnceLock<bool>,
}

/// What the caller knows besides the link.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) launch: &'a Launcher<'a>,
    /// Whether the user lets the back end merge variables.
    pub(crate) may_merge: &'a dyn Fn() -> bool,
    pub(crate) scratch: &'a Path,
}

impl Link {
    pub(crate) fn new(command: &Command) -> Link {
        let args: Vec<OsString> = command.get_args().map(OsString::from).collect();
        let (flavor, args) = arguments::split_flavor(&args);
        let (linker, line) = (Linker::new(command, flavor), Line::new(args));
        Link { linker, line, has_bitcode: OnceLock::new(), is_for_cortex_m: OnceLock::new() }
    }

    /// Whether the linker is `consthoist-ld`, which has done all that can be done.
    pub(crate) fn is_by_stand_in(&self) -> bool {
        llvm::real_path(&self.linker.program)
            .file_stem()
            .is_some_and(|name| name == "consthoist-ld")
    }

    pub(crate) fn has_bitcode(&self) -> bool {
        *self.has_bitcode.get_or_init(|| self.line.first_bitcode().is_some())
    }

    /// Whether it has run, and made a static program for an M-profile processor.
    pub(crate) fn is_for_cortex_m(&self) -> bool {
        let output = &self.line.output;
        let is_static = || self.line.options(&["relocatable", "shared", "pie"]).next().is_none();
        let shows_it = |image: Vec<u8>| match arm_profile(&image) {
            Some(_) => consthoist_pools::is_cortex_m(&image),
            // A script may discard the image's attributes.
            None => is_static() && self.line.arm_profile() == Some(b'M'),
        };
        *self
            .is_for_cortex_m
            .get_or_init(|| is_file_for_arm(output) && fs::read(output).is_ok_and(shows_it))
    }

    fn subject(&self) -> Subject {
        Subject {
            step: Step::Link,
            output: self.line.output.clone(),
            name: files::name(&self.line.output),
        }
    }

    /// Logs the size of an image that neither step applies to.
    pub(crate) fn report_untouched(&self, launch: &Launcher<'_>) {
        let output = &self.line.output;
        let flash = || {
            let bytes = fs::read(output).ok().filter(|it| FileKind::of(it) == FileKind::Other)?;
            Some(Layout::read(&bytes).ok()?.flash())
        };
        if let Some(flash) =
            (launch.observer.wants_details() && output.is_file()).then(flash).flatten()
        {
            let details = Details::unchanged(match launch.settings.no_shared_pools {
                true => "no LTO, and shared pools are turned off",
                false => "no LTO, and not for Cortex-M",
            });
            launch.report(Step::Link, output, Some(Saving { plain: flash, ours: flash }), details);
        }
    }

    /// The link has run, and printed `stdout`. Replaces its output by a smaller one if it can.
    pub(crate) fn improve(&self, context: &Context<'_>, stdout: &mut Vec<u8>) -> Result<()> {
        let has_image = self.line.output.is_file();
        // Linkers for other formats name their output in other ways, and are still to be told of.
        if self.line.options(&WITHOUT_IMAGE).next().is_some()
            || !has_image && self.linker.is_for_elf()
        {
            return Ok(());
        }
        if !self.has_bitcode() && !self.shares_pools(context) {
            self.report_untouched(context.launch);
            return Ok(());
        }
        self.shrink(context, stdout).with_context(|| self.subject())
    }

    fn shares_pools(&self, context: &Context<'_>) -> bool {
        !context.launch.settings.no_shared_pools && self.is_for_cortex_m()
    }

    fn shrink(&self, context: &Context<'_>, stdout: &mut Vec<u8>) -> Result<()> {
        self.refuse_obstacles()?;
        let family = self.family()?;
        let bitcode = Bitcode::of(self, context.scratch)?;
        let tools = self.tools_for_hoisting(family, bitcode, context);
        // Without them, the rest is of use only where there are pools to share.
        let tools = if self.shares_pools(context) { tools } else { Ok(tools?) };

        let rehearsal = Rehearsal::run(self, family, bitcode, context)?;
        let program = tools.and_then(|tools| WholeProgram::of(&rehearsal, tools));
        let capture = program.iter().flatten().next().map(|it| &it.capture);
        let relink = Relink::new(self, &rehearsal, family, capture, context)?;
        let plain = Candidate::new(&relink, relink.plain(&rehearsal)?);
        let hoisted = program.and_then(|program| lto::hoist(program, &rehearsal, &relink, &plain));

        let outcome = Outcome::choose(plain, hoisted)?;
        outcome.best.iter().try_for_each(|best| relink.deliver(best, stdout))?;
        outcome.report(context.launch, &self.line.output, rehearsal.image.layout.flash());
        Ok(())
    }

    fn family(&self) -> Result<Family> {
        let family = self.linker.family();
        let is_lld = matches!(family, Ok(Family::Lld(_)));
        ensure!(is_lld || !self.has_bitcode(), "with LTO, the linker has to be ld.lld");
        family
    }

    /// What hoisting constants needs, if the link has full LTO.
    fn tools_for_hoisting(
        &self,
        family: Family,
        bitcode: Bitcode,
        context: &Context<'_>,
    ) -> Result<Option<Tools>> {
        match (family, bitcode) {
            (Family::Lld(version), Bitcode::Full) => {
                Tools::find(&self.linker, version, context.launch.settings.llvm_bin.as_deref())
                    .map(Some)
            }
            (_, Bitcode::Thin) if !self.shares_pools(context) => {
                bail!("ThinLTO is not supported, only full LTO")
            }
            _ => Ok(None),
        }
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
                input.kind != FileKind::Stream,
                "{} is not a regular file",
                files::name(&input.path)
            );
            let is_output = same_file::is_same_file(&input.path, &line.output).unwrap_or_default();
            ensure!(!is_output, "the output has overwritten one of the inputs");
        }
        Ok(())
    }
}
