//! Takes what the launcher reports to where the user will see it.

use std::env;
use std::fs::File;
use std::io::Write;

use consthoist_launcher::{Observer, Report};

use crate::launch::LaunchArgs;
use crate::run::Journal;
use crate::stats::{self, Record};
use crate::{ancestors, failure, files};

/// The observer of `cc` and `consthoist-ld`.
pub(crate) struct Messages<'a> {
    options: &'a LaunchArgs,
    /// Within a run, notes wait here for its end, where the build's own output cannot bury them.
    journal: Option<Journal>,
}

impl Messages<'_> {
    pub(crate) fn new(options: &LaunchArgs) -> Messages<'_> {
        Messages { options, journal: Journal::of_enclosing_run() }
    }
}

impl Observer for Messages<'_> {
    fn report(&self, report: Report) {
        if let Some(bytes) = report.bytes.filter(|_| self.options.verbose) {
            say(&format!("{}: {}", files::name(&report.output), stats::with_and_without(bytes)));
        }
        let record = Record::new(report);
        for log in self.options.log.iter().chain(&self.journal.as_ref().map(Journal::log)) {
            // A log that cannot be written is no reason for a build to fail.
            if let Err(error) = record.append_to(log) {
                self.complain(&format!("{error:#}"));
            }
        }
    }

    fn note(&self, line: &str) {
        if !self.options.quiet && self.journal.as_ref().is_none_or(|it| it.add_note(line).is_err())
        {
            say(line);
        }
    }

    fn complain(&self, line: &str) {
        say(line);
    }

    fn wants_details(&self) -> bool {
        self.options.log.is_some() || self.journal.is_some()
    }
}

fn say(line: &str) {
    let line = format!("consthoist: {line}");
    let write = |mut out: File| out.write_all(format!("{line}\n").as_bytes()).ok();
    if around_rustc().and_then(write).is_none() {
        failure::say(&line);
    }
}

/// Where to write if rustc has run us for Cargo. It drops what a linker prints unless the link
/// fails, but Cargo shows all that rustc itself prints. Where that is out of reach, there may be a
/// terminal.
fn around_rustc() -> Option<File> {
    // Cargo sets this for rustc, and not for build scripts or the programs that it runs.
    env::var_os("CARGO_CRATE_NAME")?;
    let is_rustc = |it: &ancestors::Process| it.program().is_some_and(|it| it.ends_with("rustc"));
    let path = match ancestors::ARE_KNOWN {
        true => ancestors::all().find(is_rustc)?.error_pipe()?,
        false => if cfg!(windows) { "CONOUT$" } else { "/dev/tty" }.into(),
    };
    File::options().write(true).open(path).ok()
}
