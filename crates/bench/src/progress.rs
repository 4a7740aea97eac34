//! Runs a list of jobs with a progress bar.

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

/// Runs `work` on every job in parallel, and returns the results in order. A failing job does not
/// stop the others, and the error lists the first few failures.
pub(crate) fn each<J: Sync, T: Send>(
    title: &str,
    jobs: &[J],
    work: impl Fn(&J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    const SHOWN: usize = 10;
    let bar = bar(title, jobs.len())?;
    let results: Vec<Result<T>> = jobs.par_iter().map(&work).inspect(|_| bar.inc(1)).collect();
    bar.finish_and_clear();
    let errors = results.iter().filter_map(|result| result.as_ref().err());
    let errors: Vec<String> = errors.map(|error| format!("{error:#}")).collect();
    if !errors.is_empty() {
        let shown = errors[..errors.len().min(SHOWN)].join("\n\n");
        bail!("{} of {} jobs failed\n\n{shown}", errors.len(), jobs.len());
    }
    results.into_iter().collect()
}

/// Runs `work` on the jobs one at a time, and stops at the first failure.
pub(crate) fn in_turn<J, T>(
    title: &str,
    jobs: &[J],
    work: impl Fn(&J) -> Result<T>,
) -> Result<Vec<T>> {
    bar(title, jobs.len())?.wrap_iter(jobs.iter()).map(work).collect()
}

fn bar(title: &str, jobs: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:24} {wide_bar} {pos}/{len} {elapsed}")?;
    Ok(ProgressBar::new(jobs as u64).with_style(style).with_message(title.to_owned()))
}
