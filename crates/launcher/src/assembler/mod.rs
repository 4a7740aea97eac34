//! Stands in for GCC's assembler, to note in each object which functions need no word alignment.
//!
//! Only the assembly text tells that (see [`consthoist_pools::note_unaligned`]), and only the
//! assembler sees all of that text, the output of LTO included.
//!
//! ```text
//! lead GCC to the stand-in, by COMPILER_PATH          (folder.rs)
//!   -> run the real assembler as GCC would have
//!   -> find the functions that asked for nothing      (scan.rs)
//!   -> and those with inline assembly to protect      (inline.rs)
//!   -> list them in the object
//! ```

mod folder;
mod inline;
mod scan;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

use folder::Folder;
pub use folder::{with_stand_ins, without_stand_ins};

use crate::{StartError, launch};

/// If this process was started in the place of GCC's assembler, does that job and returns the real
/// assembler's status. The `host` of [`with_stand_ins`] calls this first.
pub fn answer_as_stand_in() -> Option<Result<ExitStatus, StartError>> {
    let mut arguments = env::args_os();
    let folder = Folder::holding(arguments.next()?.as_ref())?;
    let arguments: Vec<_> = arguments.collect();
    // A build may have asked GCC for our path, and then run us itself.
    let gcc = env::var_os("COLLECT_GCC").map(PathBuf::from);
    let files = gcc.as_ref().and_then(|_| Files::of(&arguments));
    let run = || {
        let real = folder.real_assembler(gcc.as_deref());
        let program = real.map_err(|source| StartError::Spawn { program: "as".into(), source })?;
        let mut command = Command::new(&program);
        command.args(&arguments);
        let status = match files {
            Some(files) => files.assemble(&mut command),
            None => command.status(),
        };
        status.map_err(|source| StartError::Spawn { program, source })
    };
    Some(run())
}

/// The files of an assembler's command.
#[derive(Debug, PartialEq)]
struct Files<'a> {
    /// `None` for standard input.
    source: Option<&'a Path>,
    object: &'a Path,
}

impl<'a> Files<'a> {
    /// `None` unless the `arguments` end as GCC's do, and name no other source, whose macros might
    /// hide an alignment.
    fn of(arguments: &'a [OsString]) -> Option<Files<'a>> {
        let (options, object, source) = match arguments {
            [options @ .., flag, object] if flag == "-o" => (options, object, None),
            [options @ .., flag, object, source] if flag == "-o" => (options, object, Some(source)),
            _ => return None,
        };
        let source = source.filter(|it| *it != "-").map(Path::new);
        let has_other_source = options.iter().any(|it| Path::new(it).is_file());
        (!has_other_source).then_some(Files { source, object: object.as_ref() })
    }

    /// Runs the real assembler's `command`, and adds the note to its object.
    fn assemble(&self, command: &mut Command) -> io::Result<ExitStatus> {
        let (status, text) = match self.source {
            // A named pipe cannot be read twice.
            Some(file) if !file.is_file() => (command.status()?, Vec::new()),
            Some(file) => (command.status()?, fs::read(file).unwrap_or_default()),
            None => relay_input(command)?,
        };
        if status.success() && self.object.is_file() {
            add_note(self.object, &text)?;
        }
        Ok(status)
    }
}

/// Runs `command` on our standard input, and returns a copy of that.
fn relay_input(command: &mut Command) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text)?;
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    // An assembler that stops reading says why.
    _ = child.stdin.take().map(|mut pipe| pipe.write_all(&text));
    Ok((child.wait()?, text))
}

/// Fails only if the `object` is lost. Without the note it is as right as with it.
fn add_note(object: &Path, assembly: &[u8]) -> io::Result<()> {
    let versions = launch::catch_bugs(|| {
        let (unaligned, inline) =
            (scan::unaligned_functions(assembly), inline::functions(assembly));
        if unaligned.is_empty() && inline.is_empty() {
            return Ok(None);
        }
        let plain = fs::read(object)?;
        let Some(noted) = consthoist_pools::note_unaligned(&plain, || unaligned)? else {
            return Ok(None);
        };
        Ok(Some((plain, consthoist_pools::note_assembly(&noted, &inline)?.unwrap_or(noted))))
    });
    let Ok(Some((plain, noted))) = versions else { return Ok(()) };
    // Write in place, as the assembler does: a durable replacement would wait for the disk.
    fs::write(object, noted).or_else(|_| fs::write(object, plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_with_one_source_is_understood() {
        let files = |line: &str| {
            let words: Vec<_> = line.split(' ').map(OsString::from).collect();
            Files::of(&words).map(|it| (it.source.map(Path::to_owned), it.object.to_owned()))
        };
        assert_eq!(files("-I src -o a.o a.s"), Some((Some("a.s".into()), "a.o".into())));
        assert_eq!(files("-meabi=5 -o a.o"), Some((None, "a.o".into())));
        assert_eq!(files("-o a.o -"), Some((None, "a.o".into())));
        for line in ["--version", "-o a.o a.s b.s", "Cargo.toml -o a.o a.s"] {
            assert_eq!(files(line), None, "{line}");
        }
    }
}
