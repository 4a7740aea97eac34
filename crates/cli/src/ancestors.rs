//! The processes that have led to this one, where the system tells of them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, iter};

use bstr::ByteSlice;

/// Whether [`all`] can find any.
pub(crate) const ARE_KNOWN: bool = cfg!(target_os = "linux");

/// A process, as its folder in `/proc`.
pub(crate) struct Process(PathBuf);

/// The parent of this process, then its parent, and so on.
pub(crate) fn all() -> impl Iterator<Item = Process> {
    iter::successors(Process("/proc/self".into()).parent(), Process::parent)
}

impl Process {
    fn parent(&self) -> Option<Process> {
        let status = fs::read(self.0.join("status")).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix(b"PPid:"))?;
        Some(Process(format!("/proc/{}", id.trim_ascii().to_str().ok()?).into()))
    }

    /// The file that it runs.
    pub(crate) fn program(&self) -> Option<PathBuf> {
        self.0.join("exe").read_link().ok()
    }

    /// Its command line, from the name that it was called by.
    pub(crate) fn arguments(&self) -> Option<Vec<OsString>> {
        let line = fs::read(self.0.join("cmdline")).ok()?;
        let words = line.strip_suffix(b"\0")?.split_str("\0");
        Some(words.map(|word| word.to_os_str_lossy().into_owned()).collect())
    }

    /// A path at which its standard error can be opened, if that is a pipe.
    pub(crate) fn error_pipe(&self) -> Option<PathBuf> {
        let path = self.0.join("fd/2");
        path.read_link().ok()?.to_str()?.starts_with("pipe:").then_some(path)
    }
}
