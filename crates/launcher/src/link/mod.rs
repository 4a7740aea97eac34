//! Shrinks the image of a link that has already run, by relinking it from edited objects.
//!
//! The input is the linker's command and the plain image that it wrote. The output is a smaller
//! image, with its map and other reports, in the same files.
//!
//! ```text
//! survey    learn which linker it is, and which kind of LTO it does
//! rehearse  repeat the link with tracing, to learn which objects it loads  (rehearsal.rs)
//! relink    with LTO, link the same program from native objects alone      (relink.rs)
//! share     for Cortex-M, share literal pools between functions            (pools.rs)
//! hoist     with full LTO, hoist constants in the whole program            (lto.rs)
//! choose    take the best link, if any beats the plain one                 (outcome.rs)
//! deliver   overwrite the user's image and reports                         (relink.rs)
//! ```
//!
//! A link that has failed for lack of room gets its plain image from `rescue`, and then takes the
//! same steps.
//!
//! The user's output changes only if all of these hold:
//!
//! 1. With LTO, relinking the unchanged objects gives the plain image's loaded bytes and symbols.
//! 2. The checkers of hoisting and of pool sharing each accept their step's result.
//! 3. The new image has the same symbols, in the same order and ranges, and needs no more RAM.

mod advice;
mod arguments;
mod bitcode_link;
mod default_linker;
mod gcc_lto;
mod in_place;
mod line;
mod line_rewriter;
mod linker;
mod loaded;
mod lto;
mod mirror;
mod named_sections;
mod outcome;
mod pool_options;
mod pools;
mod prevail;
mod rehearsal;
mod relink;
mod reports;
mod rescue;
mod script;
mod stand_in;
mod substitutes;
mod symbol_order;
mod tools;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail, ensure};
use consthoist_objects::elf::arm_profile;
use consthoist_objects::{FileKind, Layout, is_file_for_arm};
use filebuffer::FileBuffer;
pub use gcc_lto::answer_as_lto_wrapper;
use line::LinkLine;
use linker::{Family, Linker};
use lto::WholeProgram;
use outcome::Outcome;
use pools::Candidate;
use rehearsal::{LtoKind, Rehearsal};
use relink::Relink;
pub(crate) use rescue::Verdict;
pub use stand_in::LinkerSettings;
use tools::Tools;

use crate::launch::AffectedOutput;
use crate::{Details, Launcher, Saving, Step, files, response_file};

/// Options under which LTO cannot be repeated, each with the reason to give the user.
const UNSUPPORTED_OPTIONS: [(&str, &str); 4] = [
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
    line: LinkLine,
    /// The file that holds the plain image. It is the user's output, except in a rescue.
    image: PathBuf,
    /// In a rescue this link has more room than the user's, which is given here.
    stands_for: Option<Box<Link>>,
    has_bitcode: OnceLock<bool>,
    is_for_cortex_m: OnceLock<bool>,
}

/// What shrinking a link needs besides the linker's command.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) launch: &'a Launcher<'a>,
    /// Whether the user lets the back end merge variables.
    pub(crate) may_merge: &'a dyn Fn() -> bool,
    pub(crate) scratch: &'a Path,
}

/// What kind of link this is, and what is at hand to shrink it.
struct Survey {
    family: Family,
    lto: LtoKind,
    /// See [`Link::tools_for_hoisting`].
    tools: Result<Option<Tools>>,
}

impl Link {
    pub(crate) fn new(command: &Command) -> Link {
        let args: Vec<OsString> = command.get_args().map(OsString::from).collect();
        let (flavor, args) = arguments::split_flavor(&args);
        Link::of(Linker::new(command, flavor), args)
    }

    fn of(linker: Linker, args: &[OsString]) -> Link {
        let line = LinkLine::new(args, linker.quoting());
        Link {
            linker,
            image: line.output.clone(),
            line,
            stands_for: None,
            has_bitcode: OnceLock::new(),
            is_for_cortex_m: OnceLock::new(),
        }
    }

    pub(crate) fn has_bitcode(&self) -> bool {
        *self.has_bitcode.get_or_init(|| self.line.first_bitcode().is_some())
    }

    /// Whether the output is a static executable for an M-profile processor. The link must have
    /// run.
    pub(crate) fn is_for_cortex_m(&self) -> bool {
        let shows_it = |image: FileBuffer| match arm_profile(&image) {
            Some(_) => consthoist_pools::is_cortex_m(&image),
            // A linker script may discard the image's Arm attributes, so fall back on the inputs.
            None => self.has_inputs_for_cortex_m(),
        };
        *self.is_for_cortex_m.get_or_init(|| {
            is_file_for_arm(&self.image) && FileBuffer::open(&self.image).is_ok_and(shows_it)
        })
    }

    fn has_inputs_for_cortex_m(&self) -> bool {
        let is_static = self.line.options(&["relocatable", "shared", "pie"]).next().is_none();
        is_static && self.line.arm_profile() == Some(b'M')
    }

    fn affected_output(&self) -> AffectedOutput {
        AffectedOutput {
            step: Step::Link,
            output: self.line.output.clone(),
            name: files::name(&self.line.output),
        }
    }

    /// Logs the size of an image to which neither hoisting nor pool sharing applies.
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

    /// Replaces the output of the link, which has run, by a smaller one if possible. `stdout` is
    /// what the linker printed, and is updated to match.
    pub(crate) fn improve(&self, context: &Context<'_>, stdout: &mut Vec<u8>) -> Result<()> {
        let has_image = self.line.output.is_file();
        // Linkers for other formats name their output with other options, so no image is found.
        // They go on, so that the user is told that they are not supported.
        if self.line.options(&WITHOUT_IMAGE).next().is_some()
            || !has_image && self.linker.is_for_elf()
        {
            return Ok(());
        }
        if !self.has_bitcode() && !self.shares_pools(context) {
            self.report_untouched(context.launch);
            return Ok(());
        }
        let outcome = self.shrink(context, stdout).with_context(|| self.affected_output())?;
        outcome.report(context.launch, &self.line.output);
        Ok(())
    }

    fn shares_pools(&self, context: &Context<'_>) -> bool {
        !context.launch.settings.no_shared_pools && self.is_for_cortex_m()
    }

    fn shrink(&self, context: &Context<'_>, stdout: &mut Vec<u8>) -> Result<Outcome> {
        let Survey { family, lto, tools } = self.survey(context)?;
        let rehearsal = Rehearsal::run(self, family, lto, context)?;
        let program = WholeProgram::of(&rehearsal, tools);
        let relink = Relink::new(self, &rehearsal, family, lto::capture(&program), context)?;
        let shared = Candidate::new(&relink, relink.plain(&rehearsal)?);
        let hoisted = lto::hoist(program, &rehearsal, &relink, &shared);
        let outcome = Outcome::choose(shared, hoisted)?;
        if let Some(best) = &outcome.best {
            relink.deliver(best, stdout)?;
        }
        Ok(outcome)
    }

    /// Fails if the link is of a kind in which nothing can be gained.
    fn survey(&self, context: &Context<'_>) -> Result<Survey> {
        self.refuse_unsupported()?;
        let family = self.family()?;
        let lto = LtoKind::of(self, context.scratch)?;
        let tools = self.tools_for_hoisting(family, lto, context);
        // If the tools are missing, go on only if there are pools to share.
        let tools = if self.shares_pools(context) { tools } else { Ok(tools?) };
        Ok(Survey { family, lto, tools })
    }

    fn family(&self) -> Result<Family> {
        let family = self.linker.family();
        let is_lld = matches!(family, Ok(Family::Lld(_)));
        ensure!(is_lld || !self.has_bitcode(), "with LTO, the linker has to be ld.lld");
        family
    }

    /// The llvm-dis and llvm-as that hoisting needs. `None` unless the link has full LTO.
    fn tools_for_hoisting(
        &self,
        family: Family,
        lto: LtoKind,
        context: &Context<'_>,
    ) -> Result<Option<Tools>> {
        match (family, lto) {
            (Family::Lld(version), LtoKind::Full) => {
                Tools::find(&self.linker, version, context.launch.settings.llvm_bin.as_deref())
                    .map(Some)
            }
            (_, LtoKind::Thin) if !self.shares_pools(context) => {
                bail!("ThinLTO is not supported, only full LTO")
            }
            _ => Ok(None),
        }
    }

    fn refuse_unsupported(&self) -> Result<()> {
        let line = &self.line;
        if let Some((_, reason)) = UNSUPPORTED_OPTIONS.iter().find(|(name, _)| line.has(name)) {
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
