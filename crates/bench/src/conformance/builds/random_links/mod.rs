//! Random links give the same program with consthoist as without, and nearly all get smaller.

mod judge;
mod project;
mod sources;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use project::Project;

use super::effects::Effects;
use crate::conformance::Args;
use crate::progress;
use crate::tool::Tool;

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

/// The inner error holds what consthoist said of a link that it left unchanged.
fn compare(project: &Project) -> Result<Result<(), Vec<String>>> {
    let root = tempfile::tempdir()?;
    let [compiled, folder, plain, ours] =
        ["compiled", "work", "plain", "ours"].map(|it| root.path().join(it));
    fs::create_dir(&compiled)?;
    project.files.iter().try_for_each(|(name, text)| fs::write(compiled.join(name), text))?;
    Tool::new("sh").arg("-ec").arg(&project.compile).within(&compiled).run()?;

    let link = |linker: &str, image: &Path| -> Result<Effects> {
        Tool::new("cp").arg("-R").arg(&compiled).arg(&folder).run()?;
        let script =
            format!("export CONSTHOIST_MERGE=1; {linker} {} && {}", project.link, project.run);
        let effects = Effects::of(&script, &folder, project.version, "")?;
        fs::write(image, effects.file("out").with_context(|| format!("{:#?}", effects.messages))?)?;
        Ok(effects)
    };
    let direct = link(&format!("ld.lld-{}", project.version), &plain)?;
    ensure!(direct.status == Some(0), "the program fails without us: {:#?}", direct.messages);
    let mut launched = link("$CONSTHOIST-ld", &ours)?;
    let notes = launched.messages.extract_if(.., |line| line.starts_with("consthoist: ")).collect();
    launched.matches(&direct, |name| name.file_stem() != Some("out".as_ref()))?;
    if direct.file("out") == launched.file("out") {
        return Ok(Err(notes));
    }
    judge::compare(&plain, &ours).map(Ok)
}
