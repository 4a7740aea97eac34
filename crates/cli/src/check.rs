//! `consthoist check`: proves that a rewritten file folds back to the original.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use bytes::Bytes;
use consthoist::CheckError;
use consthoist::ir::Position;

use crate::failure::{self, Located};
use crate::files;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  consthoist in.ll | consthoist check in.ll -")]
pub(crate) struct CheckArgs {
    /// The original file
    before: PathBuf,
    /// The rewritten file, or - for standard input
    after: PathBuf,
    /// The back end's default target features. Needed if a function with no "target-features" attribute was switched to literal pools
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Option<String>,
}

pub(crate) fn run(args: &CheckArgs) -> Result<()> {
    let (old, new) = (files::name(&args.before), files::name(&args.after));
    let (before, after) = (files::read(&args.before)?, files::read_result(&args.after)?);
    let proof = match &args.features {
        Some(features) => consthoist::check_with_features(before.clone(), after.clone(), features),
        None => consthoist::check_owned(before.clone(), after.clone()),
    };
    match proof {
        Ok(()) if io::stderr().is_terminal() => failure::say(&format!("{new} folds back to {old}")),
        Ok(()) => {}
        Err(CheckError::Before(error)) => return Err(failure::invalid(&old, &error)),
        Err(CheckError::After(error)) => return Err(failure::invalid(&new, &error)),
        Err(CheckError::Differ { before: old_place, after: new_place }) => {
            let help = suggest_features(before, after, &new_place);
            let message = format!("{new} does not fold back to {old}");
            return Err(Located {
                message,
                places: vec![(new, *new_place, "this differs"), (old, *old_place, "from this")],
                help,
            }
            .into());
        }
    }
    Ok(())
}

/// Says which `--features` to give, if they remove the `difference` in `after`.
fn suggest_features(before: Bytes, after: Bytes, difference: &Position) -> Option<String> {
    // The list comes from a file and will be pasted into a shell.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-,._".contains(c);
    let features = consthoist::assumed_features(before.clone(), after.clone())
        .filter(|list| list.chars().all(is_plain))?;
    let remainder = match consthoist::check_with_features(before, after, &features) {
        Ok(()) => String::new(),
        Err(CheckError::Differ { after, .. }) if *after != *difference => {
            format!("; line {} of the result would still differ", after.line)
        }
        Err(_) => return None,
    };
    let claim = match features.is_empty() {
        true => "if the back end has no default target features",
        false => "if these are the back end's default target features",
    };
    Some(format!("{claim}, as the result assumes, give `--features={features}`{remainder}"))
}
