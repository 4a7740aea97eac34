//! The command as the build system gave it, and the little that we need to know before asking clang.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use bstr::{BString, ByteSlice};

/// Flags that the driver acts on itself, so that they show in no job.
const DRIVER_TASKS: [&str; 4] =
    ["-MJ", "-gen-cdb-fragment-path", "-gen-reproducer", "-fproc-stat-report"];
const SOURCE_EXTENSIONS: [&str; 9] = ["c", "cc", "cpp", "cxx", "c++", "C", "i", "ii", "m"];

pub(super) struct Invocation<'a> {
    command: &'a [OsString],
    /// The arguments, and roughly those in response files. They are looked at and never passed on.
    words: Vec<BString>,
}

impl<'a> Invocation<'a> {
    /// `command` is not empty.
    pub(super) fn new(command: &'a [OsString]) -> Invocation<'a> {
        let mut words: Vec<BString> =
            command[1..].iter().map(|arg| arg.as_encoded_bytes().into()).collect();
        for file in response_files(command).filter(|file| file.is_file()) {
            let text = fs::read(file).unwrap_or_default();
            let is_separator = |c: char| c.is_whitespace() || c == '"' || c == '\'';
            words.extend(text.fields_with(is_separator).map(BString::from));
        }
        Invocation { command, words }
    }

    pub(super) fn original(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    /// The command that lists the jobs, with their intermediate files in `scratch`.
    pub(super) fn question(&self, scratch: &Path) -> Command {
        // The flag goes after the second word of `ccache clang`, and before any `--`.
        let is_word = |arg: &&OsString| !matches!(arg.as_encoded_bytes(), [b'-' | b'@', ..]);
        let args = &self.command[1..];
        let (words, rest) = args.split_at(args.iter().take_while(is_word).count());
        let mut command = Command::new(&self.command[0]);
        command.args(words).arg("-###").args(rest).env("TMPDIR", scratch).stdin(Stdio::null());
        command
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    pub(super) fn stops_before_code(&self) -> bool {
        ["-E", "-M", "-MM", "-fsyntax-only", "-###"].iter().any(|flag| self.has(flag))
    }

    /// A guess, for when the compiler cannot be asked. It decides only whether we print a note.
    pub(super) fn seems_to_compile(&self) -> bool {
        let is_source = |word: &BString| {
            let extension = word.rsplit_once_str(".").map(|(_, extension)| extension);
            SOURCE_EXTENSIONS.iter().any(|known| Some(known.as_bytes()) == extension)
        };
        let level = self.words.iter().rfind(|word| word.starts_with(b"-O"));
        self.words.iter().any(is_source) && level.is_none_or(|level| level != "-O0")
    }

    /// Asking the compiler would use up such a file.
    pub(super) fn reads_arguments_from_pipe(&self) -> bool {
        response_files(self.command).any(|file| file.exists() && !file.is_file())
    }

    pub(super) fn driver_task(&self) -> Option<&'static str> {
        let is_given = |flag: &&str| self.words.iter().any(|word| word.starts_with_str(flag));
        DRIVER_TASKS.into_iter().find(is_given)
    }

    /// Whether clang would choose colour if it saw our standard error and not a pipe.
    pub(super) fn wants_colour(&self) -> bool {
        let refusals =
            ["-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never"];
        io::stderr().is_terminal()
            && env::var_os("TERM").is_some_and(|terminal| terminal != "dumb")
            && env::var_os("NO_COLOR").is_none()
            && !refusals.iter().any(|flag| self.has(flag))
    }
}

fn response_files(command: &[OsString]) -> impl Iterator<Item = PathBuf> {
    let name = |arg: &OsString| {
        Some(arg.as_encoded_bytes().strip_prefix(b"@")?.to_path().ok()?.to_owned())
    };
    command[1..].iter().filter_map(name)
}
