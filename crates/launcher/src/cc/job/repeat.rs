//! Works out whether a job can safely run a second time, and which of its files that affects.

use std::env;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Job, REPORT_FILES, is_stream};

/// Flags of clang, GCC and their linkers whose value is not an input file. [`REPORT_FILES`] has
/// more.
const OUTPUT_FILES: [&str; 7] = ["-o", "-MF", "-MD", "-MMD", "-MT", "-MQ", "-Map"];
/// Flags of clang whose file is appended to rather than overwritten.
const APPENDED_FILES: [&str; 2] = ["-header-include-file", "-diagnostic-log-file"];

impl Job {
    /// Whether `other` reads this job's output.
    pub(in crate::cc) fn feeds(&self, other: &Job) -> bool {
        let output = self.output().filter(|_| !self.writes_to_stdout());
        output.is_some_and(|output| other.inputs().any(|input| input == output))
    }

    /// Why a second run of the job would differ from the first: it has consumed or overwritten one
    /// of its inputs.
    pub(in crate::cc) fn reason_not_to_repeat(&self) -> Option<&'static str> {
        if self.inputs().any(|input| is_stream(input) || is_pipe(input)) {
            return Some("an input is not a regular file");
        }
        // Only a partial link can have its own output as an input. In any other job, an argument
        // equal to the output's name is a coincidence.
        let is_partial = self.output().and_then(Path::extension).is_some_and(|it| it == "o");
        let is_overwritten = self.may_link() && is_partial && self.feeds(self);
        is_overwritten.then_some("the output has overwritten one of the inputs")
    }

    /// The reports that the job appends to, in which a second run would duplicate entries.
    pub(in crate::cc) fn appended_files(&self) -> Vec<PathBuf> {
        let path = |name: &[u8]| name.to_path().ok().map(Path::to_owned);
        let of_clang = APPENDED_FILES.iter().filter_map(|flag| self.value(flag).map(PathBuf::from));
        let remarks = self.args.iter().filter_map(|arg| {
            path(arg.as_encoded_bytes().strip_prefix(b"-fopt-info")?.split_once_str("=")?.1)
        });
        // GCC reads these environment variables as `FILE [TARGET]`.
        let variables =
            ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"].into_iter().filter_map(env::var_os);
        let dependencies =
            variables.filter_map(|it| path(it.as_encoded_bytes().split_str(" ").next()?));
        of_clang.chain(remarks).chain(dependencies).collect()
    }

    /// The arguments that may name an input file: all but the values of output flags.
    fn inputs(&self) -> impl Iterator<Item = &Path> {
        let is_output = |index: usize| {
            let flag = index.checked_sub(1).map(|it| &self.args[it]);
            flag.is_some_and(|flag| OUTPUT_FILES.iter().chain(&REPORT_FILES).any(|it| flag == it))
        };
        (0..self.args.len()).filter(move |&it| !is_output(it)).map(|it| Path::new(&self.args[it]))
    }
}

#[cfg(unix)]
fn is_pipe(file: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;

    file.metadata().is_ok_and(|it| it.file_type().is_fifo())
}

#[cfg(not(unix))]
fn is_pipe(_: &Path) -> bool {
    false
}
