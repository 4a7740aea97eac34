//! `consthoist check`: proves that a rewritten file folds back to the original.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use consthoist::CheckError;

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
        Some(features) => consthoist::check_with_features(before, after, features),
        None => consthoist::check_owned(before, after),
    };
    match proof {
        Ok(()) if io::stderr().is_terminal() => failure::say(&format!("{new} folds back to {old}")),
        Ok(()) => {}
        Err(CheckError::Before(error)) => return Err(failure::invalid(&old, &error)),
        Err(CheckError::After(error)) => return Err(failure::invalid(&new, &error)),
        Err(CheckError::Differ { before, after }) => {
            let message = format!("{new} does not fold back to {old}");
            return Err(Located {
                message,
                places: vec![(new, *after, "this differs"), (old, *before, "from this")],
            }
            .into());
        }
    }
    Ok(())
}
