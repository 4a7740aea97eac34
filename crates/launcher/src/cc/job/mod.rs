//! A job: one of the commands that a compiler driver runs, such as `clang -cc1`, the assembler or
//! the linker.
//!
//! The methods inspect a job's flags, and derive new commands from it. A compile is split in two,
//! so that the IR can be edited in between:
//!
//! ```text
//! job        clang -cc1 -emit-obj  -Os -o a.o  -x c  a.c
//! front_end  clang -cc1 -emit-llvm -Os -o a.ll -x c  a.c -emit-llvm-uselists
//! back_end   clang -cc1 -emit-obj  -Os -o a.o  -x ir -disable-llvm-passes a.ll
//! ```

mod repeat;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use bstr::{ByteSlice, ByteVec};

use crate::measure::Switches;
use crate::response_file;

/// Prefixes of flags under which running the front end and the back end separately differs from
/// running the whole job, each with the reason to give the user.
const UNSUPPORTED_FLAGS: [(&str, &str); 7] = [
    ("-fthinlto-index=", "ThinLTO is not supported"),
    ("-fembed-bitcode", "the object file is to hold bitcode"),
    ("-mlink-b", "the job links bitcode"),
    ("-opt-record-file", "an optimization record has to cover the whole compile"),
    ("-ftime-trace", "-ftime-trace has to cover the whole compile"),
    ("-stats-file=", "-save-stats has to cover the whole compile"),
    ("-disable-llvm-passes", "LLVM's passes are turned off"),
];
/// The flags that make a job generate machine code.
const CODE_ACTIONS: [&str; 2] = ["-emit-obj", "-S"];
/// Flags whose value is a report that the front end writes: dependencies or diagnostics.
const REPORT_FILES: [&str; 4] = [
    "-dependency-file",
    "-header-include-file",
    "-serialize-diagnostic-file",
    "-diagnostic-log-file",
];
/// Prefixes of flags that embed a command line in the output.
const COMMAND_LINE_RECORDING_FLAGS: [&str; 4] =
    ["-dwarf-debug-flags", "-record-command-line", "-gcodeview", "-fembed-bitcode"];
const STACK_USAGE: &str = "-stack-usage-file";
const SPLIT_DWARF: &str = "-split-dwarf-output";

#[derive(Clone)]
pub(super) struct Job {
    program: OsString,
    /// Which tool a multi-call `program` is to be, as in `llvm clang -cc1`.
    tool: Option<OsString>,
    args: Vec<OsString>,
    /// The environment variables that GCC's driver sets for the job.
    pub(super) environment: Vec<(OsString, OsString)>,
}

impl Job {
    pub(super) fn new(words: Vec<OsString>) -> Option<Job> {
        let names_tool = matches!(&words[..], [_, tool, mode, ..]
            if !tool.as_encoded_bytes().starts_with(b"-") && is_mode_of_clang(mode));
        let mut words = words.into_iter();
        let (program, tool) = (words.next()?, if names_tool { words.next() } else { None });
        let mut job = Job { program, tool, args: words.collect(), environment: Vec::new() };
        // These flags record the driver's command line, which must not show the `-###` that we
        // added to list the jobs.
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
        command.args(&self.tool).args(&self.args).envs(self.environment.iter().cloned());
        command
    }

    pub(super) fn makes_optimized_code(&self) -> bool {
        self.optimizes() && self.position(&CODE_ACTIONS).is_some()
    }

    pub(super) fn makes_object(&self) -> bool {
        self.has("-emit-obj")
    }

    pub(super) fn preprocesses(&self) -> bool {
        self.has("-E") && self.is_compiler()
    }

    pub(super) fn is_for_lto(&self) -> bool {
        self.is_compiler() && self.last_starting("-flto=").is_some()
    }

    /// Whether the job may be a link, which holds for any job that is not `clang -cc1` or `-cc1as`.
    pub(super) fn may_link(&self) -> bool {
        !self.args.first().is_some_and(|mode| is_mode_of_clang(mode))
    }

    /// Whether the job names a response file that no longer exists. The driver uses a temporary one
    /// when the arguments are too long for a command line.
    pub(super) fn has_deleted_response_file(&self) -> bool {
        self.args.iter().filter_map(response_file::path).any(|file| !file.exists())
    }

    /// Why we cannot improve this job, given that it generates optimized code.
    pub(super) fn unsupported_reason(&self) -> Option<String> {
        let triple = self.value("-triple").unwrap_or_default().to_string_lossy();
        if consthoist::target::for_triple(&triple, "", "").is_err() {
            return Some(format!("the target {triple} is not supported"));
        }
        // A stream cannot be read again.
        if is_stream(self.source()) || !self.source().is_file() {
            return Some("the source is not a regular file".to_owned());
        }
        let found = UNSUPPORTED_FLAGS.iter().find(|(flag, _)| self.last_starting(flag).is_some());
        found.map(|&(_, reason)| reason.to_owned())
    }

    /// The driver puts the input last, after `-x` and its language.
    pub(super) fn source(&self) -> &Path {
        self.args.last().map_or(Path::new(""), Path::new)
    }

    pub(super) fn output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    /// Why this compile has no optimized machine code for us to work on, as a reason for the log.
    /// `None` if it has some, or if the job is not a compile.
    pub(super) fn reason_to_skip(&self) -> Option<&'static str> {
        match self.position(&CODE_ACTIONS) {
            _ if self.is_for_lto() && !self.preprocesses() => Some("left to the link by -flto"),
            Some(_) if self.is_compiler() && !self.optimizes() => Some("not optimized"),
            _ => None,
        }
    }

    pub(super) fn writes_to_stdout(&self) -> bool {
        self.output().is_some_and(is_stream)
    }

    /// The job's target features, separated by commas. The back end gives them to each function
    /// that has no `target-features` attribute.
    pub(super) fn features(&self) -> String {
        let values = self.args.windows(2).filter(|pair| pair[0] == "-target-feature");
        values.map(|pair| pair[1].to_string_lossy()).collect::<Vec<_>>().join(",")
    }

    /// Whether the job was given `-mno-global-merge`.
    pub(super) fn forbids_merging(&self) -> bool {
        self.args.iter().any(|arg| arg.as_encoded_bytes().ends_with(b"global-merge=false"))
    }

    /// Whether an `-align-all-*` option makes the back end align functions or blocks, which the IR
    /// does not show.
    pub(super) fn aligns_code(&self) -> bool {
        self.args.iter().any(|arg| arg.as_encoded_bytes().contains_str("align-all-"))
    }

    /// Whether each function gets a section of its own, while all constants share one.
    pub(super) fn splits_code_but_not_data(&self) -> bool {
        self.has("-ffunction-sections") && !self.has("-fdata-sections")
    }

    /// Whether the back end may fuse any multiplication with an addition.
    pub(super) fn has_fast_fp_contract(&self) -> bool {
        self.last_starting("-ffp-contract=").is_some_and(|flag| flag == "-ffp-contract=fast")
    }

    /// Whether the job assumes that no floating-point value is infinite or NaN.
    pub(super) fn assumes_finite_math(&self) -> bool {
        self.has("-menable-no-infs") && self.has("-menable-no-nans")
    }

    /// Whether the job's output embeds its command line, or the driver's.
    pub(super) fn records_command_line(&self) -> bool {
        COMMAND_LINE_RECORDING_FLAGS.iter().any(|start| self.last_starting(start).is_some())
    }

    /// Removes the first place where `flags` occur consecutively.
    pub(super) fn without_flags(mut self, flags: &[OsString]) -> Job {
        if let Some(start) = self.args.windows(flags.len()).position(|run| run == flags) {
            self.args.drain(start..start + flags.len());
        }
        self
    }

    /// Where `-fstack-usage` writes.
    pub(super) fn stack_usage_file(&self) -> Option<&Path> {
        self.value(STACK_USAGE).map(Path::new)
    }

    /// Whether the job also writes a file that must match the code: a `.dwo` or stack usage report.
    pub(super) fn has_side_outputs(&self) -> bool {
        self.value(STACK_USAGE).or(self.value(SPLIT_DWARF)).is_some()
    }

    /// The job without dependency files, diagnostic logs, module output and verbose printing, all
    /// of which the user's own run has produced already.
    pub(super) fn without_reports(&self) -> Job {
        let mut job = REPORT_FILES.iter().fold(self.clone(), |job, flag| job.without(flag));
        while let Some(index) = job.position(&["-v", "-ftime-report"]) {
            job.args.remove(index);
        }
        job.args.retain(|arg| !arg.as_encoded_bytes().starts_with(b"-fmodule-output="));
        job
    }

    /// The job for a trial compile: it emits an object file, writes no reports, and puts any split
    /// DWARF in `scratch`.
    pub(super) fn for_measuring(&self, scratch: &Path) -> Job {
        let job = self.without_reports().with_action("-emit-obj").without(STACK_USAGE);
        job.with_value(SPLIT_DWARF, scratch.join("split.dwo"))
    }

    /// Makes the job write the size of each function's stack frame to `file`.
    pub(super) fn reporting_frames(mut self, file: &Path) -> Job {
        self.args.splice(1..1, [STACK_USAGE.into(), file.into()]);
        self
    }

    /// The job's front end and optimizer alone: compiles the source to optimized IR in the file
    /// `ir`, with use-list order preserved.
    pub(super) fn front_end(&self, ir: &Path) -> Job {
        let mut job = self.without_reports().with_action("-emit-llvm").writing_to(ir);
        job.args.push("-emit-llvm-uselists".into());
        job
    }

    /// The job's code generator alone: compiles each of the IR `inputs` without optimizing it
    /// again.
    pub(super) fn back_end(self, switches: Switches, inputs: &[impl AsRef<OsStr>]) -> Job {
        let mut job = self.with_value("-x", "ir");
        job.args.pop();
        // LLVM refuses textual IR with named values if it is told to discard names.
        job.args.retain(|arg| arg != "-discard-value-names");
        let is_set =
            |name: &str| job.args.iter().any(|arg| arg.as_encoded_bytes().contains_str(name));
        for option in switches.options(is_set) {
            job.args.extend(["-mllvm".into(), option.into()]);
        }
        // The user's own run has already warned about unknown warning options.
        job.args
            .extend(["-disable-llvm-passes", "-Wno-unknown-warning-option"].map(OsString::from));
        job.args.extend(inputs.iter().map(OsString::from));
        job
    }

    pub(super) fn writing_to(self, file: &Path) -> Job {
        self.with_value("-o", file)
    }

    /// Makes clang name each output after its input, with another extension. It writes to a
    /// temporary file first, so an output that exists is complete.
    pub(super) fn writing_beside_inputs(mut self) -> Job {
        self.args.retain(|arg| arg != "-fno-temp-file");
        self.without("-o")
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

    fn has(&self, flag: &str) -> bool {
        self.position(&[flag]).is_some()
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

/// Whether a first argument makes clang compile or assemble, and not act as a driver.
fn is_mode_of_clang(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-cc1")
}

fn is_stream(file: &Path) -> bool {
    ["-", "/dev/stdin", "/dev/stdout"].iter().any(|name| file == Path::new(name))
}
