//! What has to be known of a job's files before it runs a second time.

use std::env;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Job, REPORT_FILES, is_stream};

/// With [`REPORT_FILES`], the flags of clang, GCC and their linkers whose values are not read as files.
const OUTPUT_FILES: [&str; 7] = ["-o", "-MF", "-MD", "-MMD", "-MT", "-MQ", "-Map"];
/// The flags of clang whose files it adds to.
const APPENDED_FILES: [&str; 2] = ["-header-include-file", "-diagnostic-log-file"];

impl Job {
    /// Whether `other` reads its output.
    pub(in crate::cc) fn feeds(&self, other: &Job) -> bool {
        let output = self.output().filter(|_| !self.prints());
        output.is_some_and(|output| other.inputs().any(|input| input == output))
    }

    /// Why it would not do the same if it ran again, having used up or overwritten one of its inputs.
    pub(in crate::cc) fn reason_not_to_repeat(&self) -> Option<&'static str> {
        if self.inputs().any(|input| is_stream(input) || is_pipe(input)) {
            return Some("an input is not a regular file");
        }
        // Only a partial link can have its own output as an input. Another word may just be spelled like it.
        let is_partial = self.output().and_then(Path::extension).is_some_and(|it| it == "o");
        let is_overwritten = self.may_link() && is_partial && self.feeds(self);
        is_overwritten.then_some("the output has overwritten one of the inputs")
    }

    /// The reports to which it adds, where it would replace any other.
    pub(in crate::cc) fn appended_files(&self) -> Vec<PathBuf> {
        let path = |name: &[u8]| name.to_path().ok().map(Path::to_owned);
        let of_clang = APPENDED_FILES.iter().filter_map(|flag| self.value(flag).map(PathBuf::from));
        let remarks = self.args.iter().filter_map(|arg| {
            path(arg.as_encoded_bytes().strip_prefix(b"-fopt-info")?.split_once_str("=")?.1)
        });
        // GCC takes a file and then a target from these.
        let variables =
            ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"].into_iter().filter_map(env::var_os);
        let dependencies =
            variables.filter_map(|it| path(it.as_encoded_bytes().split_str(" ").next()?));
        of_clang.chain(remarks).chain(dependencies).collect()
    }

    /// The arguments that may name a file for it to read.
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
