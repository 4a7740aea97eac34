//! Stands in for a linker: runs the real one, and shrinks its image.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use consthoist_objects::{FileKind, is_file_for_arm};

use super::arguments::split_flavor;
use super::line::LinkLine;
use super::{Context, Link, default_linker, gcc_lto};
use crate::program::{self, Name};
use crate::response_file::Quoting;
use crate::{Launched, Launcher, StartError, messages, process};

/// Settings that a compiler driver would know, but that cannot be read from a linker's arguments.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkerSettings {
    /// The real linker, which may be a wrapper such as flip-link. By default it is the one that
    /// GCC or rustc would have run, and else the LLD that is likeliest to read the link's bitcode.
    pub program: Option<PathBuf>,
    /// Whether LTO may merge more global variables than it does by default. This has to be asked
    /// for, since a linker is not told of `-mno-global-merge`.
    pub may_merge: bool,
}

impl Launcher<'_> {
    /// Runs a linker, which may be ld.lld or GNU ld, and makes its image smaller.
    ///
    /// The command is [skipped](Launched::Skipped) if another launcher has run the compiler or
    /// wrapper that asks for it, since that one will shrink the image.
    pub fn link(
        &self,
        linker: &LinkerSettings,
        arguments: &[OsString],
    ) -> Result<Launched, StartError> {
        let (flavor, arguments) = split_flavor(arguments);
        let program = match &linker.program {
            Some(program) => program.clone(),
            None => {
                default_linker::choose(&LinkLine::new(arguments, Quoting::OF_LLD), self.observer)?
            }
        };
        let mut original = Command::new(&program);
        original.args(flavor_for(&program, flavor)).args(arguments);
        self.run_linker(original, linker.may_merge)
    }

    /// Runs the `original` command of a linker as it is, and makes its image smaller.
    pub(crate) fn run_linker(
        &self,
        original: Command,
        may_merge: bool,
    ) -> Result<Launched, StartError> {
        if program::is_claimed() || Name::of(original.get_program().as_ref()).is_consthoist_ld() {
            return Ok(Launched::Skipped(original));
        }
        let link = Link::new(&original);
        let scratch = self.is_of_interest(&link).then(|| self.ok_or_note(process::scratch()));
        let Some(scratch) = scratch.flatten() else { return Ok(Launched::Skipped(original)) };
        // Generating the code of GCC's LTO may take as long as all the compiles, so do it only once.
        let host = self.settings.lto_wrapper_host.as_ref();
        let host = host.filter(|_| !self.settings.no_shared_pools && may_be_for_arm(&link));
        let mut original = host
            .and_then(|it| gcc_lto::recording(it, &original, scratch.path()))
            .unwrap_or(original);
        let context = Context { launch: self, may_merge: &|| may_merge, scratch: scratch.path() };
        Ok(self.finish_or_rescue(
            messages::hold_back(program::claim(&mut original))?,
            |stdout| link.improve(&context, stdout),
            |launch, messages, stdout| {
                link.rescue(messages, &Context { launch, ..context }, stdout)
            },
        ))
    }

    /// Whether a `link` that has yet to run may have anything to gain or to report.
    fn is_of_interest(&self, link: &Link) -> bool {
        // Without inputs this is a question, such as `ld -v`, and any `a.out` is not its image.
        !link.line.inputs().is_empty()
            && (self.observer.wants_details() || may_be_for_arm(link) || link.has_bitcode())
    }
}

fn may_be_for_arm(link: &Link) -> bool {
    let first_object = link.line.inputs().into_iter().find(|it| it.kind == FileKind::Object);
    first_object.is_none_or(|it| is_file_for_arm(&it.path))
}

/// The `-flavor` option that `program` needs, if we were `given` this one or none. rustc decides
/// by our name, and not by that of the linker behind us. LLD under a generic name needs the option,
/// as does a wrapper around it, and GNU ld refuses it.
fn flavor_for(program: &Path, given: &[OsString]) -> Vec<OsString> {
    let (name, gnu) = (Name::of(program), ["-flavor", "gnu"].map(OsString::from));
    let answers = |words: &str| {
        let mut question = Command::new(program);
        let answer =
            process::capture(program::claim(&mut question).arg("--version").stdin(Stdio::null()));
        answer.is_ok_and(|it| it.stdout.contains_str(words) || it.stderr.contains_str(words))
    };
    match given {
        [] if name.is_generic_lld() || !name.is_ld() && answers("generic driver") => gnu.to_vec(),
        [_, _] if !name.is_generic_lld() && answers("GNU ld") => Vec::new(),
        _ => given.to_vec(),
    }
}
