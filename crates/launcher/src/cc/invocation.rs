//! The command as the build system gave it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use super::dump::Dump;
use crate::response_file;

const SOURCE_EXTENSIONS: [&str; 9] = ["c", "cc", "cpp", "cxx", "c++", "C", "i", "ii", "m"];
/// Makes clang's driver write down each job as it starts it.
const LOGGING: &str = "CC_PRINT_OPTIONS";

pub(super) struct Invocation<'a> {
    command: &'a [OsString],
    /// The arguments, and those in response files. The user's own run does not get them from here.
    words: Vec<OsString>,
}

impl<'a> Invocation<'a> {
    /// `command` is not empty.
    pub(super) fn new(command: &'a [OsString]) -> Invocation<'a> {
        Invocation { command, words: response_file::expand(&command[1..]) }
    }

    pub(super) fn original(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    /// What makes the command write down its IR, where that is possible.
    pub(super) fn dump(&self, scratch: &Path) -> Option<Dump> {
        Dump::new(self.compiler(), &self.words, scratch)
            .filter(|_| env::var_os(LOGGING).is_none() && !self.reads_arguments_from_pipe())
    }

    pub(super) fn compiler(&self) -> &OsStr {
        &self.command[0]
    }

    /// The original command, which also writes its IR to the `dump`, and its jobs to `log` unless the
    /// user keeps such a log.
    pub(super) fn watched(&self, log: &Path, dump: Option<&Dump>) -> Command {
        let mut command = Command::new(self.compiler());
        command.args(dump.iter().flat_map(|it| it.driver_flags())).args(&self.command[1..]);
        if env::var_os(LOGGING).is_none() {
            command.env(LOGGING, "1").env(format!("{LOGGING}_FILE"), log);
        }
        command
    }

    /// The command that lists the jobs, with `more` flags, and their intermediate files in `folder`.
    pub(super) fn question(&self, folder: &Path, more: &[&str]) -> Command {
        // The flag goes after the second word of `ccache clang`, and before any `--`.
        let is_word = |arg: &&OsString| !matches!(arg.as_encoded_bytes(), [b'-' | b'@', ..]);
        let args = &self.command[1..];
        let (words, rest) = args.split_at(args.iter().take_while(is_word).count());
        let mut command = Command::new(&self.command[0]);
        command
            .args(words)
            .arg("-###")
            .args(more)
            .args(rest)
            .env("TMPDIR", folder)
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        command
    }

    /// The same command for GCC to answer with the name of each file. `None` if it does so anyway. It would
    /// pass a response file on as a temporary one, and has no file where it has a pipe.
    pub(super) fn with_files_named(&self) -> Option<Vec<OsString>> {
        let words = self.words.iter().filter(|word| *word != "-pipe");
        let command: Vec<_> = self.command[..1].iter().chain(words).cloned().collect();
        (command != self.command).then_some(command)
    }

    fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// Whether the driver lists jobs that it does not run.
    pub(super) fn runs_no_job(&self) -> bool {
        self.has("-###") || self.has("-fdriver-only")
    }

    /// Whether it seems to ask for the preprocessor's output. Another job shows that it does not.
    pub(super) fn seems_to_preprocess(&self) -> bool {
        ["-E", "-M", "-MM"].iter().any(|flag| self.has(flag))
    }

    /// The first source that it seems to compile. This guess, for when the compiler cannot be asked,
    /// decides only whether we print a note.
    pub(super) fn apparent_source(&self) -> Option<&Path> {
        let is_source = |word: &&OsString| {
            let extension = Path::new(word).extension();
            extension.is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it == *known))
        };
        let level = self.words.iter().rfind(|word| word.as_encoded_bytes().starts_with(b"-O"));
        let optimizes = level.is_none_or(|level| level != "-O0")
            && !self.seems_to_preprocess()
            && !self.has("-fsyntax-only");
        self.words.iter().find(is_source).filter(|_| optimizes).map(Path::new)
    }

    /// The original command has used up such a file.
    pub(super) fn reads_arguments_from_pipe(&self) -> bool {
        self.words.iter().filter_map(response_file::path).any(Path::exists)
    }
}
