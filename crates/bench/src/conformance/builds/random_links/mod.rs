//! Checks that randomly generated links give an equivalent program with and without consthoist, and
//! that at least nine in ten get smaller.

mod judge;
mod project;
mod sources;

use anyhow::{Context, Result, ensure};
use project::Project;

use super::compiled::Compiled;
use crate::conformance::Args;
use crate::progress;

pub(in crate::conformance) fn run(args: &Args) -> Result<String> {
    let seeds: Vec<u64> = (0..args.links).collect();
    let outcomes = progress::each("random links", &seeds, |&seed| {
        let project = Project::new(seed);
        compare(&project).with_context(|| format!("seed {seed}: {}", project.link))
    })?;
    let unchanged: Vec<_> =
        seeds.iter().zip(outcomes).filter_map(|(seed, it)| Some((seed, it.err()?))).collect();
    ensure!(unchanged.len() * 10 <= seeds.len(), "too many links get no saving: {unchanged:#?}");
    Ok(format!("{} links, of which {} are smaller", seeds.len(), seeds.len() - unchanged.len()))
}

/// Links `project` both ways, and compares the results. The inner `Err` means that the image is
/// unchanged, and holds consthoist's notes on why.
fn compare(project: &Project) -> Result<Result<(), Vec<String>>> {
    let compiled = Compiled::new(&project.files, &project.compile, project.version)?;
    let script =
        |linker| format!("export CONSTHOIST_MERGE=1; {linker} {} && {}", project.link, project.run);
    let (direct, plain) =
        compiled.link(&script(format!("ld.lld-{}", project.version)), "", "plain")?;
    ensure!(direct.status == Some(0), "the program fails without us: {:#?}", direct.messages);
    let (mut launched, ours) = compiled.link(&script("$CONSTHOIST-ld".into()), "", "ours")?;
    let notes = launched.messages.extract_if(.., |line| line.starts_with("consthoist: ")).collect();
    launched.matches(&direct, |name| name.file_stem() != Some("out".as_ref()))?;
    if direct.file("out") == launched.file("out") {
        return Ok(Err(notes));
    }
    judge::compare(&plain, &ours).map(Ok)
}
