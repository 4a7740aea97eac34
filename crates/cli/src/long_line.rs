//! `consthoist @FILE`. SCons moves all of a long command but its first word into such a file.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use consthoist_launcher::ProgramName;
use consthoist_launcher::response_file::{self, MAX_COMMAND_LINE, Quoting};

use crate::run::{self, Supervisor};
use crate::{files, launch};

/// The command line of this process.
pub(crate) struct Line {
    pub(crate) words: Vec<OsString>,
    is_from_file: bool,
}

/// The command line, with a first argument `@FILE` replaced by the arguments in that file. Any
/// later one is the compiler's to read, and a file whose own name starts with `@` is an input.
pub(crate) fn arguments() -> Result<Line> {
    let mut words: Vec<_> = env::args_os().collect();
    let first = words.get(1).filter(|it| !Path::new(it).exists());
    let Some(file) = first.and_then(response_file::path) else {
        return Ok(Line { words, is_from_file: false });
    };
    let cannot_read = || format!("cannot read arguments from {}", files::name(file));
    ensure!(
        fs::metadata(file).with_context(cannot_read)?.is_file(),
        "{}: it is not a regular file",
        cannot_read()
    );
    // Expansion would pass over a file that is unreadable or damaged.
    consthoist_launcher::files::decode(fs::read(file).with_context(cannot_read)?.into())
        .with_context(cannot_read)?;
    // SCons quotes in the way of the host, as LLD does.
    let expanded = response_file::expand(&words[1..2], Quoting::OF_LLD);
    words.splice(1..2, expanded);
    Ok(Line { words, is_from_file: true })
}

impl Line {
    /// Whether the words might not fit the command line of a compiler.
    pub(crate) fn is_too_long(&self) -> bool {
        self.is_from_file
            && self.words.iter().map(|it| it.len() + 1).sum::<usize>() > MAX_COMMAND_LINE
    }

    /// Runs this line again, with the arguments of the `compiler` that ends it in a response file.
    pub(crate) fn run_shortened(&self, compiler: &[OsString]) -> ExitCode {
        // The second word of `ccache gcc` has to stay where ccache looks for it.
        let names = 1 + compiler.get(1).map_or(0, |it| usize::from(which::which(it).is_ok()));
        let (kept, moved) = self.words.split_at(self.words.len() - compiler.len() + names);
        let is_lld = ProgramName::of(compiler[names - 1].as_ref()).parts().1.ends_with("lld");
        let quoting = if is_lld { Quoting::OF_LLD } else { Quoting::Gnu };
        let run = || {
            let supervisor = Supervisor::new()?;
            let folder = tempfile::Builder::new().prefix("consthoist-").tempdir();
            let folder = folder.context("there is no temporary folder")?;
            let files = response_file::shorten(moved.to_vec(), quoting, folder.path())
                .context("cannot write a response file")?;
            anyhow::Ok(
                supervisor.run(Command::new(env::current_exe()?).args(&kept[1..]).args(files))?,
            )
        };
        run().map_or_else(launch::failed, run::end_as)
    }
}
