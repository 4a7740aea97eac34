//! Makes a link smaller, and keeps it the user's link.
//!
//! The link is rehearsed, to learn which objects it loads and makes. Two steps may then change those:
//! with full LTO, constants are hoisted in the whole program, and for Cortex-M, literal pools are shared.
//! Two proofs come before the user's output changes:
//!
//! 1. With nothing changed, our route gives the plain image, in its loaded bytes and its symbols.
//! 2. The new image has the same symbols, in the same order and ranges, and needs no more RAM.

mod arguments;
mod contents;
mod gnu;
mod line;
mod linker;
mod lto;
mod mirror;
mod natives;
mod pools;
mod prevail;
mod rehearsal;
mod relink;
mod reports;
mod route;
mod script;
mod stand_in;
mod tools;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use contents::Kind;
use line::Line;
use linker::{Family, Linker};
use lto::Hoisted;
use rehearsal::{Bitcode, Rehearsal};
use relink::Relink;
pub use stand_in::LinkerSettings;
use tools::Tools;

use crate::launch::Subject;
use crate::{Details, Launcher, Saving, Step, files, llvm, response_file};
use consthoist_objects::Layout;

const NEEDS_LLD: &str = "with LTO, the linker has to be ld.lld";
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
        Link { linker, line, is_for_cortex_m: OnceLock::new() }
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

    /// Whether it has run, and made a program whose pools might be shared.
    pub(crate) fn is_for_cortex_m(&self) -> bool {
        let output = &self.line.output;
        *self.is_for_cortex_m.get_or_init(|| {
            contents::is_for_arm(output)
                && fs::read(output).is_ok_and(|it| consthoist_pools::is_cortex_m(&it))
        })
    }

    /// Fails if it has bitcode, and a linker whose LTO we cannot follow.
    pub(crate) fn require_lld_for_bitcode(&self) -> Result<()> {
        match self.linker.is_lld() || !self.has_bitcode() {
            true => Ok(()),
            false => Err(anyhow!(NEEDS_LLD).context(self.subject())),
        }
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
            let bytes = fs::read(output).ok().filter(|it| Kind::of(it) == Kind::Other)?;
            Some(Layout::read(&bytes).ok()?.flash())
        };
        if let Some(flash) =
            (launch.observer.wants_details() && output.is_file()).then(flash).flatten()
        {
            let details = Details::unchanged("no LTO, and not for Cortex-M");
            launch.report(Step::Link, output, Some(Saving { plain: flash, ours: flash }), details);
        }
    }

    /// The link has run, and printed `stdout`. Replaces its output by a smaller one if it can.
    pub(crate) fn improve(&self, context: &Context<'_>, stdout: &mut Vec<u8>) -> Result<()> {
        let output = &self.line.output;
        if !output.is_file() || self.line.options(&WITHOUT_IMAGE).next().is_some() {
            return Ok(());
        }
        self.shrink(context, stdout).with_context(|| self.subject())
    }

    fn shrink(&self, context: &Context<'_>, stdout: &mut Vec<u8>) -> Result<()> {
        let (Context { launch, scratch, .. }, output) = (*context, &self.line.output);
        let (has_bitcode, may_share) = (self.has_bitcode(), self.is_for_cortex_m());
        if !has_bitcode && !may_share {
            self.report_untouched(launch);
            return Ok(());
        }
        self.refuse_obstacles()?;
        let family = self.linker.family()?;
        let bitcode = if has_bitcode { Bitcode::of(self, family, scratch)? } else { Bitcode::None };
        ensure!(may_share || bitcode != Bitcode::Thin, "ThinLTO is not supported, only full LTO");
        let tools = match family {
            Family::Lld(version) if bitcode == Bitcode::Full => {
                Some(Tools::find(&self.linker, version, launch.settings.llvm_bin.as_deref()))
            }
            _ => None,
        };
        // Without them, the rest is of use only where there are pools to share.
        let tools = if may_share { tools } else { tools.transpose()?.map(Ok) };

        let rehearsal = Rehearsal::new(self, family, bitcode, scratch)?;
        let relink = Relink::new(self, &rehearsal, family, scratch)?;
        let mut details = Details::default();
        let hoist = |tools| lto::hoist(&tools, &rehearsal, &relink, context, &mut details);
        let hoisted = tools.transpose().and_then(|tools| tools.map_or(Ok(None), hoist));
        let (hoisted, shared) = match hoisted {
            Ok(Some(Hoisted { linked, shared })) => (Ok(Some(linked)), shared),
            none if may_share => (none.map(|_| None), pools::share_plain(&relink, &rehearsal)),
            none => (none.map(|_| None), Ok(None)),
        };
        if let Ok(Some(shared)) = &shared {
            let unshared = hoisted.iter().flatten().next().map_or(&rehearsal.image, |it| &it.image);
            details.shared_pools = unshared.layout.flash() - shared.image.layout.flash();
        }

        let plain = rehearsal.image.layout.flash();
        let (best, failure) = match (hoisted, shared) {
            (hoisted, Ok(Some(shared))) => {
                (shared, hoisted.err().map(|it| (it, "only the pools are shared")))
            }
            (Ok(Some(hoisted)), shared) => {
                (hoisted, shared.err().map(|it| (it, "the pools are not shared")))
            }
            (hoisted, shared) => {
                hoisted.and(shared)?;
                details.unchanged.get_or_insert("no pool could be shared".to_owned());
                launch.report(Step::Link, output, Some(Saving { plain, ours: plain }), details);
                return Ok(());
            }
        };
        relink.deliver(&best, stdout)?;
        if let Some((reason, consequence)) = failure {
            launch.say_why(&reason.context(files::name(output)), consequence);
        }
        let bytes = Saving { plain, ours: best.image.layout.flash() };
        launch.report(Step::Link, output, Some(bytes), Details { unchanged: None, ..details });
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
