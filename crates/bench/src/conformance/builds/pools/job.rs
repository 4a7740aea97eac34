//! Links one program with and without consthoist, runs both images, and compares them.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::judge;
use super::setup::Setup;
use crate::compare::executed;
use crate::conformance::builds::compiled::Compiled;
use crate::conformance::builds::effects::Effects;
use crate::memory::Memory;
use crate::progress;

/// The exit status of `timeout` when the time is up.
const TIMED_OUT: i32 = 124;
/// The time limit for a program that is known to end.
const AMPLE_SECONDS: u32 = 60;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expect {
    Shrinks,
    /// The image shrinks, but `judge::compare` is of no use: the code differs too, or it has no
    /// symbols or debug information.
    ShrinksUnjudged,
}

pub(super) struct Job {
    pub(super) setup: Setup,
    pub(super) expect: Expect,
    /// Whether to give up on the program if its plain image runs for over a second.
    pub(super) may_not_end: bool,
    /// The scripts that compile and link the program. The output of the second is compared.
    pub(super) compile: String,
    pub(super) link: &'static str,
}

/// Each figure is that of the plain image, and then ours.
pub(super) struct Outcome {
    flash: [u64; 2],
    executed: [u64; 2],
}

/// Runs the `jobs`, and returns a summary. Fails if a program executes over 0.1% more instructions.
pub(super) fn run_all(title: &str, jobs: &[Job]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let plugin = executed::plugin(folder.path())?;
    let outcomes = progress::each(title, jobs, |job| {
        let context = || format!("{}\n{}; {}", job.setup.variables(), job.compile, job.link);
        job.run(&plugin).with_context(context)
    })?;
    let ended: Vec<_> = outcomes.iter().flatten().collect();
    ensure!(!ended.is_empty(), "no program ends");
    let percent = |[plain, ours]: [u64; 2]| 100.0 * (ours as f64 / plain as f64 - 1.0);
    let mean = |figure: fn(&Outcome) -> [u64; 2]| {
        ended.iter().map(|it| percent(figure(it))).sum::<f64>() / ended.len() as f64
    };
    let most = ended.iter().map(|it| percent(it.executed)).fold(f64::MIN, f64::max);
    Ok(format!(
        "{} of {} programs end; on average, flash {:+.2}% and executed instructions {:+.2}% (at most {most:+.2}%)",
        ended.len(),
        jobs.len(),
        mean(|it| it.flash),
        mean(|it| it.executed),
    ))
}

impl Job {
    /// `None` if the program is not expected to end, and does not.
    fn run(&self, plugin: &Path) -> Result<Option<Outcome>> {
        let script =
            |seconds, body: &str| format!("{}\n{body}", self.setup.prelude(plugin, seconds));
        let compiled = Compiled::new(&[], &script(AMPLE_SECONDS, &self.compile), 22)?;
        let seconds = if self.may_not_end { 1 } else { AMPLE_SECONDS };
        let (direct, plain) = compiled.link(&script(seconds, self.link), "", "plain")?;
        if self.may_not_end && direct.status == Some(TIMED_OUT) {
            return Ok(None);
        }
        ensure!(direct.status == Some(0), "the program fails without us: {:#?}", direct.messages);
        let (launched, ours) =
            compiled.link(&script(AMPLE_SECONDS, self.link), "\"$CONSTHOIST\" cc", "ours")?;
        launched.matches(&direct, |name| name.file_stem() != Some("out".as_ref()))?;
        let log = text(&launched, "out.log")?;
        ensure!(!log.contains("\"retried\""), "the first attempt fails: {log}");
        if self.expect == Expect::Shrinks {
            judge::compare(&plain, &ours)?;
        }

        let (before, after) = (Memory::of(&plain)?, Memory::of(&ours)?);
        after.saving(before).context(log.to_owned())?;
        let executed = [count(&direct)?, count(&launched)?];
        ensure!(executed[1] * 1000 <= executed[0] * 1001, "it executes more: {executed:?}");
        Ok(Some(Outcome { flash: [before.flash, after.flash], executed }))
    }
}

fn text<'a>(effects: &'a Effects, name: &str) -> Result<&'a str> {
    Ok(str::from_utf8(effects.file(name).with_context(|| format!("there is no {name}"))?)?)
}

/// How many instructions the program has executed.
fn count(effects: &Effects) -> Result<u64> {
    let messages = text(effects, "out.qemu")?;
    messages.lines().last().and_then(|it| it.parse().ok()).context(messages.to_owned())
}
