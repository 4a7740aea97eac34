//! One of the commands that clang's driver would run, and the commands that we make of it.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::anyhow;
use bstr::{ByteSlice, ByteVec};

/// The starts of flags under which two halves do not add up to the whole job, and what to call them.
const OBSTACLES: [(&str, &str); 8] = [
    ("-fthinlto-index=", LTO),
    ("-fembed-bitcode", "the object file is to hold bitcode"),
    ("-mlink-b", "the job links bitcode"),
    ("-opt-record-file", "an optimization record has to cover the whole compile"),
    ("-ftime-trace", "-ftime-trace has to cover the whole compile"),
    ("-ftime-report", "-ftime-report has to cover the whole compile"),
    ("-stats-file=", "-save-stats has to cover the whole compile"),
    ("-disable-llvm-passes", "LLVM's passes are turned off"),
];
const LTO: &str = "with LTO, the linker generates the code";
/// The flags that make a job generate machine code.
const CODE_ACTIONS: [&str; 2] = ["-emit-obj", "-S"];
const NO_HOISTING: &str = "-disable-constant-hoisting";

#[derive(Clone)]
pub(super) struct Job {
    program: OsString,
    args: Vec<OsString>,
}

impl Job {
    pub(super) fn new(words: Vec<OsString>) -> Option<Job> {
        let mut words = words.into_iter();
        let mut job = Job { program: words.next()?, args: words.collect() };
        // These record the driver's command line, which our question was not part of.
        for flag in ["-dwarf-debug-flags", "-record-command-line"] {
            if let Some(line) = job.value(flag) {
                let line = line.as_encoded_bytes().replacen(" -###", "", 1);
                job = job.with_value(flag, line.into_os_string().ok()?);
            }
        }
        Some(job)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        command
    }

    pub(super) fn makes_optimized_code(&self) -> bool {
        self.optimizes() && self.position(&CODE_ACTIONS).is_some()
    }

    /// Why the pass cannot take part in this job, if it otherwise would.
    pub(super) fn obstacle(&self) -> Option<anyhow::Error> {
        if self.optimizes() && self.last_starting("-flto=").is_some() {
            return Some(anyhow!(LTO));
        }
        if !self.makes_optimized_code() {
            return None;
        }
        let triple = self.value("-triple").unwrap_or_default().to_string_lossy();
        if consthoist::target::for_triple(&triple, "", "").is_err() {
            return Some(anyhow!("the target {triple} is not supported"));
        }
        // If we had to give up later, a stream could not be read again.
        let source = Path::new(self.source());
        if source == Path::new("-") || source.exists() && !source.is_file() {
            return Some(anyhow!("the source is not a regular file"));
        }
        let found = OBSTACLES.iter().find(|(flag, _)| self.last_starting(flag).is_some());
        found.map(|&(_, reason)| anyhow!(reason))
    }

    /// The driver puts the input last, after `-x` and its language.
    pub(super) fn source(&self) -> &OsStr {
        self.args.last().map_or(OsStr::new(""), OsString::as_os_str)
    }

    /// Where `-fstack-usage` writes.
    pub(super) fn stack_usage_file(&self) -> Option<&Path> {
        self.value("-stack-usage-file").map(Path::new)
    }

    pub(super) fn in_colour(mut self) -> Job {
        if self.is_compiler() {
            self.args.insert(1, "-fcolor-diagnostics".into());
        }
        self
    }

    /// The first half: from the source to optimized IR in the file `ir`.
    pub(super) fn front_end(&self, ir: &Path) -> Job {
        self.clone().with_action("-emit-llvm").with_value("-o", ir)
    }

    /// The second half: from IR on standard input to the job's output.
    pub(super) fn back_end(&self) -> Job {
        let mut job = self.clone().with_value("-x", "ir");
        job.args.pop();
        // Text with named values cannot be read by a compiler that discards names.
        while let Some(index) = job.position(&["-discard-value-names", "-v"]) {
            job.args.remove(index);
        }
        job.args.extend(["-", "-disable-llvm-passes"].map(OsString::from));
        job.without("-serialize-diagnostic-file").without("-diagnostic-log-file")
    }

    /// Makes a [back end](Self::back_end) print an object file and write nothing else.
    pub(super) fn for_measuring(self) -> Job {
        let job = self.with_action("-emit-obj").with_value("-o", "-");
        job.without("-stack-usage-file").without("-split-dwarf-output").without("-split-dwarf-file")
    }

    pub(super) fn without_llvm_hoisting(self) -> Job {
        self.with_llvm_option(NO_HOISTING)
    }

    /// Sets `-name` or `-name=value`. LLVM 14 rejects an option that comes twice.
    pub(super) fn with_llvm_option(mut self, option: &str) -> Job {
        let name = option.split('=').next().unwrap_or(option);
        let sets_it = |pair: &[OsString]| {
            pair[0] == "-mllvm" && pair[1].as_encoded_bytes().starts_with_str(name)
        };
        while let Some(index) = self.args.windows(2).position(sets_it) {
            self.args.drain(index..index + 2);
        }
        self.args.extend(["-mllvm", option].map(OsString::from));
        self
    }

    fn is_compiler(&self) -> bool {
        self.args.first().is_some_and(|mode| mode == "-cc1")
    }

    fn optimizes(&self) -> bool {
        self.is_compiler() && self.last_starting("-O").is_some_and(|level| level != "-O0")
    }

    /// The arguments and their indices, without values that look like flags: RISC-V has a feature `-v`.
    fn flags(&self) -> impl Iterator<Item = (usize, &OsStr)> {
        let takes_any_value = |flag: &OsStr| flag == "-target-feature" || flag == "-mllvm";
        let pairs = self.args.windows(2).enumerate();
        pairs
            .filter(move |(_, pair)| !takes_any_value(&pair[0]))
            .map(|(index, pair)| (index + 1, &*pair[1]))
    }

    fn position(&self, flags: &[&str]) -> Option<usize> {
        self.flags().find(|(_, arg)| flags.iter().any(|flag| arg == flag)).map(|(index, _)| index)
    }

    fn last_starting(&self, start: &str) -> Option<&OsStr> {
        let flags = self.flags().map(|(_, arg)| arg);
        flags.filter(|arg| arg.as_encoded_bytes().starts_with_str(start)).last()
    }

    /// The index of the value that follows the last `flag`.
    fn value_index(&self, flag: &str) -> Option<usize> {
        self.args.windows(2).rposition(|pair| pair[0] == flag).map(|index| index + 1)
    }

    fn value(&self, flag: &str) -> Option<&OsStr> {
        self.value_index(flag).map(|index| &*self.args[index])
    }

    fn with_value(mut self, flag: &str, value: impl Into<OsString>) -> Job {
        if let Some(index) = self.value_index(flag) {
            self.args[index] = value.into();
        }
        self
    }

    /// Leaves out `flag` and its value.
    fn without(mut self, flag: &str) -> Job {
        if let Some(index) = self.value_index(flag) {
            self.args.drain(index - 1..=index);
        }
        self
    }

    fn with_action(mut self, action: &str) -> Job {
        if let Some(index) = self.position(&CODE_ACTIONS) {
            self.args[index] = action.into();
        }
        self
    }
}
