//! Runs the scripts in `testdata/links`. Each reproduces a difficult link of the kind that firmware
//! has, with and without consthoist, and fails unless consthoist's result is correct.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::conformance::Args;
use crate::tool::Tool;
use crate::{progress, workspace};

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let scripts = workspace::files("testdata/links", "sh")?;
    progress::each("hard links", &scripts, |script| run_script(script))?;
    Ok(format!("{} scripts", scripts.len()))
}

fn run_script(script: &Path) -> Result<()> {
    let (ours, others) = (workspace::binary(""), env::var("PATH")?);
    let output = Tool::new("env")
        .arg(format!("PATH={}:{others}", ours.display()))
        .arg("bash")
        .arg(script)
        .attempt()?;
    let printed = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}\n{}", script.display(), String::from_utf8_lossy(&printed));
    Ok(())
}
