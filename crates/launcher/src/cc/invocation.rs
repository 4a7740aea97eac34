//! The compiler command as the build system gave it, and the variations of it that we run.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, io};

use bstr::ByteSlice;

use super::dump::Dump;
use crate::program::{self, Gcc, Name};
use crate::response_file::{self, Quoting};
use crate::{Settings, assembler, temporary};

const SOURCE_EXTENSIONS: [&str; 9] = ["c", "cc", "cpp", "cxx", "c++", "C", "i", "ii", "m"];
/// The environment variable that makes clang's driver log each job as it starts it.
const JOB_LOG_VARIABLE: &str = "CC_PRINT_OPTIONS";
const COMPILER_PATH: &str = "COMPILER_PATH";

pub(super) struct Invocation<'a> {
    command: &'a [OsString],
    /// The arguments with response files expanded. The user's own run gets `command` instead.
    words: Vec<OsString>,
    /// The `COMPILER_PATH` to run with.
    compiler_path: Option<OsString>,
}

impl<'a> Invocation<'a> {
    /// `command` is not empty.
    pub(super) fn new(command: &'a [OsString]) -> Invocation<'a> {
        let words = response_file::expand(&command[1..], Quoting::Gnu);
        Invocation { command, words, compiler_path: env::var_os(COMPILER_PATH) }
    }

    /// Makes a GCC for Arm run our stand-in for its assembler, if the `settings` have a use for it.
    pub(super) fn with_assembler(mut self, settings: &Settings) -> Invocation<'a> {
        let is_question = |word: &OsString| {
            ["-print-", "--print-"].iter().any(|it| word.as_encoded_bytes().starts_with_str(it))
        };
        let path = self.compiler_path.as_deref();
        if settings.no_shared_pools || self.words.iter().any(is_question) {
            self.compiler_path = assembler::without_stand_ins(path);
        } else if let Some(host) = &settings.assembler_host {
            // The compiler is the second word of `ccache gcc`.
            let compilers = self.command.iter().take(2).map(Into::into);
            self.compiler_path = assembler::with_stand_ins(path, compilers, host);
        }
        self
    }

    /// This invocation with another `command`.
    pub(super) fn with_command<'c>(&self, command: &'c [OsString]) -> Invocation<'c> {
        Invocation { compiler_path: self.compiler_path.clone(), ..Invocation::new(command) }
    }

    /// The compiler, with no arguments yet.
    fn bare(&self) -> Command {
        let mut command = Command::new(self.compiler());
        match &self.compiler_path {
            unchanged if *unchanged == env::var_os(COMPILER_PATH) => &mut command,
            Some(path) => command.env(COMPILER_PATH, path),
            None => command.env_remove(COMPILER_PATH),
        };
        command
    }

    pub(super) fn original(&self) -> Command {
        let mut command = self.bare();
        command.args(&self.command[1..]);
        command
    }

    /// [Claims](program::claim) the outputs of a `command` that runs this invocation or one of its
    /// jobs, unless the link is left to `consthoist-ld`.
    pub(super) fn claiming(&self, mut command: Command) -> Command {
        if !self.links_by_stand_in() {
            program::claim(&mut command);
        }
        command
    }

    /// Whether the user has named `consthoist-ld` as the linker. Only that knows the real one.
    pub(super) fn links_by_stand_in(&self) -> bool {
        let linker = |word: &OsString| {
            let (flag, path) = word.as_encoded_bytes().split_once_str("=")?;
            matches!(flag, b"--ld-path" | b"-fuse-ld").then(|| Name::of(&path.to_path_lossy()))
        };
        self.words.iter().filter_map(linker).any(|it| it.is_consthoist_ld())
    }

    /// Whether it is plain, without asking the compiler, that we have nothing to do. Of GCC's work
    /// we shrink only links for Arm.
    pub(super) fn is_of_no_interest(&self) -> bool {
        let is_idle = |gcc| gcc == Gcc::ForAnotherProcessor || !self.seems_to_link();
        self.runs_no_job() || Gcc::of(self.compiler().as_ref()).is_some_and(is_idle)
    }

    /// The flags that make the command dump its IR, where that is possible.
    pub(super) fn dump(&self, scratch: &Path) -> Option<Dump> {
        Dump::new(self.compiler(), &self.words, scratch).filter(|_| {
            env::var_os(JOB_LOG_VARIABLE).is_none() && !self.reads_arguments_from_pipe()
        })
    }

    pub(super) fn compiler(&self) -> &OsStr {
        &self.command[0]
    }

    /// The user's command, extended to write its IR to the `dump` and its jobs to `log`. If the
    /// user has turned on job logging already, that is left alone and `log` is not written.
    pub(super) fn with_job_log(&self, log: &Path, dump: Option<&Dump>) -> Command {
        let mut command = self.claiming(self.bare());
        command.args(dump.iter().flat_map(|it| it.driver_flags())).args(&self.command[1..]);
        if env::var_os(JOB_LOG_VARIABLE).is_none() {
            command.env(JOB_LOG_VARIABLE, "1").env(format!("{JOB_LOG_VARIABLE}_FILE"), log);
        }
        command
    }

    /// The command with `-###` and `more` flags, which lists the jobs without running them. Their
    /// intermediate files get names in `folder`.
    pub(super) fn dry_run(&self, folder: &Path, more: &[&str]) -> Command {
        // The flag goes after the second word of `ccache clang`, and before any `--`.
        let is_word = |arg: &&OsString| !matches!(arg.as_encoded_bytes(), [b'-' | b'@', ..]);
        let args = &self.command[1..];
        let (words, rest) = args.split_at(args.iter().take_while(is_word).count());
        let mut command = self.claiming(self.bare());
        temporary::redirect(&mut command, folder)
            .args(words)
            .arg("-###")
            .args(more)
            .args(rest)
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        command
    }

    /// The command with response files expanded and without `-pipe`, or `None` if that changes
    /// nothing. Only then does GCC's `-###` name every file: it would pass a response file on as a
    /// temporary one, and a pipe between jobs has no name.
    ///
    /// Objects that would not fit a command line go into a file in `folder`, which only the linker
    /// reads.
    pub(super) fn with_files_named(&self, folder: &Path) -> io::Result<Option<Vec<OsString>>> {
        let is_object = |word: &OsString| {
            let extension = Path::new(word).extension().unwrap_or_default();
            !word.as_encoded_bytes().starts_with(b"-")
                && ["o", "obj", "a"].iter().any(|it| extension == *it)
        };
        let mut command = vec![self.command[0].clone()];
        // The first of a run may be the value of a flag, so it stays.
        for run in self.words.chunk_by(|a, b| is_object(a) && is_object(b)) {
            command.extend((run[0] != "-pipe").then(|| run[0].clone()));
            let rest = response_file::shorten(run[1..].to_vec(), Quoting::Gnu, folder)?;
            command.extend(rest.into_iter().map(|word| match response_file::path(&word) {
                Some(_) => [OsStr::new("-Wl,"), &word].into_iter().collect(),
                None => word,
            }));
        }
        Ok((command != self.command).then_some(command))
    }

    fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// Whether the driver lists jobs that it does not run.
    fn runs_no_job(&self) -> bool {
        self.has("-###") || self.has("-fdriver-only")
    }

    /// Whether the flags seem to ask only for preprocessing. This is a guess; the driver's jobs are
    /// authoritative.
    pub(super) fn seems_to_preprocess(&self) -> bool {
        ["-E", "-M", "-MM"].iter().any(|flag| self.has(flag))
    }

    /// Whether no flag seems to stop the driver before the link.
    pub(super) fn seems_to_link(&self) -> bool {
        let stops = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];
        // In `-Xlinker -S`, the second word is the linker's.
        let previous = [None].into_iter().chain(self.words.iter().map(Some));
        let mut own =
            self.words.iter().zip(previous).filter(|it| it.1.is_none_or(|it| it != "-Xlinker"));
        !own.any(|(word, _)| stops.iter().any(|it| word == it))
    }

    /// The first argument that looks like a source file, unless the flags rule out optimized code.
    /// This guess is for when the compiler cannot list its jobs, and decides only whether we print
    /// a note.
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

    /// Whether a response file could not be expanded, as when it is a pipe. The user's command
    /// consumes a pipe, so the command cannot be run again.
    pub(super) fn reads_arguments_from_pipe(&self) -> bool {
        self.words.iter().filter_map(response_file::path).any(Path::exists)
    }
}
