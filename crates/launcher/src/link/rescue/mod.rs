//! Rescues a link that has failed only because the program does not fit its memory.
//!
//! Such a link leaves no image to start from, so we link the program once more with room to spare,
//! and shrink that link as any other, under all the same proofs.
//!
//! ```text
//! diagnose   read from the linker's messages which limits were passed  (overflow.rs)
//! make room  link the same program without those limits                (roomy.rs)
//! shrink     as for a link that succeeded                              (Link::shrink)
//! deliver    link the winner by the user's own command and scripts     (Relink::deliver)
//! ```
//!
//! The link with room ignores other errors too, but the last one ignores none. So it is the linker
//! that decides whether the program now fits, and its image must load the very bytes that were
//! checked.

mod overflow;
mod roomy;

use std::fs;
use std::path::Path;
use std::process::{ExitStatus, Output};

use anyhow::{Context as _, Error, Result, anyhow};
use bstr::ByteSlice;
use consthoist_objects::Layout;
use overflow::Overflow;

use super::linker::Family;
use super::relink::FinalLink;
use super::{Context, Link, rehearsal};
use crate::launch::{self, first_line};
use crate::{Details, Launched, Launcher, Observer, Report, Step, files, messages, process};

/// Makes GNU ld tell how full each region is, where its errors do not.
const PRINT_USAGE: &str = "--print-memory-usage";

/// How an attempt at a rescue has ended, with the line for the user.
pub(crate) enum Verdict {
    /// The image has been written.
    Fits(String),
    /// The program is too large even for us.
    TooLarge(String),
    /// The failure is not of a kind that less code would mend.
    Unrelated,
}

impl Launcher<'_> {
    /// As [`Launcher::finish`], for a command whose messages may have been held back. If those tell
    /// of an overflow, `rescue` is called with them. They are passed on afterwards, and without the
    /// errors if it has saved the build.
    pub(crate) fn finish_or_rescue(
        &self,
        mut output: Output,
        improve: impl FnOnce(&mut Vec<u8>) -> Result<()>,
        rescue: impl FnOnce(&Launcher<'_>, &[u8], &mut Vec<u8>) -> Result<Verdict>,
    ) -> Launched {
        let held = std::mem::take(&mut output.stderr);
        if output.status.success() || !overflow::is_possible(&held) {
            messages::pass_on(&held);
            return self.finish(output, improve);
        }
        let launch = Launcher { settings: self.settings.clone(), observer: &Marker(self.observer) };
        let verdict = launch::catch_bugs(|| rescue(&launch, &held, &mut output.stdout));
        if let Ok(Verdict::Fits(_)) = verdict {
            output.status = ExitStatus::default();
            messages::pass_on(&overflow::without_errors(&held));
        } else {
            messages::pass_on(&held);
        }
        match verdict {
            Ok(Verdict::Fits(line) | Verdict::TooLarge(line)) => self.observer.complain(&line),
            Err(error) if Overflow::read(&held).is_some() => {
                self.say_why(&error, "the link cannot be rescued")
            }
            Ok(Verdict::Unrelated) | Err(_) => {}
        }
        Launched::Finished(output)
    }
}

/// Notes in the report on each image that it is the result of a rescue. One that fails leaves no
/// image.
struct Marker<'a>(&'a dyn Observer);

impl Observer for Marker<'_> {
    fn report(&self, mut report: Report) {
        report.details.would_not_have_fitted = report.step == Step::Link && report.output.is_file();
        self.0.report(report);
    }

    fn note(&self, line: &str) {
        self.0.note(line);
    }

    fn complain(&self, line: &str) {
        self.0.complain(line);
    }

    fn wants_details(&self) -> bool {
        self.0.wants_details()
    }
}

impl Link {
    /// Tries to write the image of this link, which has failed with these `messages`. `stdout` is
    /// what the linker printed, and is updated to match.
    pub(crate) fn rescue(
        &self,
        messages: &[u8],
        context: &Context<'_>,
        stdout: &mut Vec<u8>,
    ) -> Result<Verdict> {
        if !self.is_worth_rescuing(context) {
            return Ok(Verdict::Unrelated);
        }
        self.attempt_rescue(messages, context, stdout)
            .with_context(|| files::name(&self.line.output))
    }

    fn attempt_rescue(
        &self,
        messages: &[u8],
        context: &Context<'_>,
        stdout: &mut Vec<u8>,
    ) -> Result<Verdict> {
        self.refuse_unsupported()?;
        let family = self.family()?;
        let mut strict = self.with_all_errors_in_english(family);
        let Some(mut before) = strict.diagnose(messages, context.scratch)? else {
            return Ok(Verdict::Unrelated);
        };
        let adds_usage = family == Family::Gnu && before.lacks_a_number();
        if adds_usage {
            let words = [strict.line.words(), vec![PRINT_USAGE.into()]].concat();
            strict = Link::of(strict.linker, &words);
            before = strict.repeat_failure(Some(PRINT_USAGE), context.scratch)?.unwrap_or(before);
        }
        let is_usage_unwanted = adds_usage && !stdout.contains_str(overflow::USAGE_HEADING);
        let roomy = match roomy::link(strict, family, &before.regions(), context.scratch) {
            Err(error) if has_other_cause(&error) => return Ok(Verdict::Unrelated),
            roomy => roomy?,
        };
        let plain = Layout::read(&fs::read(&roomy.image)?)?;
        let outcome = roomy.shrink(context, stdout);
        if let Some(start) = stdout.rfind(overflow::USAGE_HEADING).filter(|_| is_usage_unwanted) {
            stdout.truncate(start);
        }
        Ok(match outcome {
            Ok(outcome) if outcome.best.is_some() => {
                outcome.report(context.launch, &self.line.output);
                self.fits(Some(&before))
            }
            Ok(outcome) => self.give_up(&before, &plain, &anyhow!(outcome.reason()), context),
            Err(error) if error.is::<FinalLink>() && has_other_cause(&error) => Verdict::Unrelated,
            Err(error) => self.give_up(&before, &plain, &error, context),
        })
    }

    /// The verdict on a link that failed with these `messages`, and has succeeded since its objects
    /// were made smaller.
    pub(crate) fn fits_despite(&self, messages: &[u8]) -> Verdict {
        self.fits(Overflow::read(messages).as_ref())
    }

    fn fits(&self, before: Option<&Overflow>) -> Verdict {
        let name = files::name(&self.line.output);
        let by = before.and_then(Overflow::largest);
        let by = by.map(|it| format!(", for lack of {} {}", it.amount(), it.limit));
        Verdict::Fits(format!(
            "{name}: would not have fitted without consthoist{}",
            by.unwrap_or_default()
        ))
    }

    /// There is no image to tell the processor, so this goes by the inputs.
    fn is_worth_rescuing(&self, context: &Context<'_>) -> bool {
        let (output, no_pools) = (&self.line.output, context.launch.settings.no_shared_pools);
        (output.is_file() || !output.exists())
            && (self.has_bitcode() || !no_pools && self.has_inputs_for_cortex_m())
    }

    /// This link, made to report every error in words that [`Overflow`] can read.
    fn with_all_errors_in_english(&self, family: Family) -> Link {
        let mut words = self.line.words();
        words.extend((family != Family::Gnu).then(|| "--error-limit=0".into()));
        Link::of(self.linker.clone().with_variable("LC_ALL", "C"), &words)
    }

    /// The overflow that made the link fail, if that was the cause. The link is repeated if the
    /// user's `messages` are translated or cut short.
    fn diagnose(&self, messages: &[u8], scratch: &Path) -> Result<Option<Overflow>> {
        if overflow::are_complete(messages) {
            return Ok(Overflow::read(messages));
        }
        self.repeat_failure(None, scratch)
    }

    /// Runs this link again, with any further `option`, and reads the overflow that it fails with.
    fn repeat_failure(&self, option: Option<&str>, scratch: &Path) -> Result<Option<Overflow>> {
        let folder = tempfile::tempdir_in(scratch)?;
        let mut words = rehearsal::user_arguments(self);
        words.extend(option.map(Into::into));
        let outcome = self.linker.run(&self.line, words, folder.path());
        Ok(outcome.err().as_ref().and_then(overflow_in))
    }

    /// The verdict when shrinking has ended in `error`. `before` is the overflow of the `plain`
    /// image.
    fn give_up(
        &self,
        before: &Overflow,
        plain: &Layout,
        error: &Error,
        context: &Context<'_>,
    ) -> Verdict {
        let after = overflow_in(error);
        let left = after.as_ref().unwrap_or(before);
        let Some(missing) = left.largest().filter(|_| !left.is_of_ram_alone(before, plain)) else {
            return Verdict::Unrelated;
        };
        let remark = match before.at(&missing.limit).filter(|_| after.is_some()) {
            Some(first) => format!("down from {}", first.bytes),
            None => format!("since {}", first_line(error)),
        };
        let reason =
            format!("does not fit: {} still missing {}, {remark}", missing.amount(), missing.limit);
        // ld.lld leaves the image of an earlier build, which must not be taken for this one.
        let output = &self.line.output;
        _ = fs::remove_file(output);
        context.launch.report(Step::Link, output, None, Details::unchanged(&reason));
        Verdict::TooLarge(format!("{}: {reason}", files::name(output)))
    }
}

/// The overflow of one of our links that failed with `error`.
fn overflow_in(error: &Error) -> Option<Overflow> {
    let failure = error.downcast_ref::<process::Failure>()?;
    Some(Overflow::read(&failure.messages)?.with_usage(&failure.stdout))
}

/// Whether `error` is that of a link which has failed although it had room.
fn has_other_cause(error: &Error) -> bool {
    error.is::<process::Failure>() && overflow_in(error).is_none()
}
