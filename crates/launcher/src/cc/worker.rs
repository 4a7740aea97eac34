//! A long-lived clang that compiles one module after another, because starting clang takes longer
//! than compiling most modules.
//!
//! clang must be given all its inputs at the start. So every input but the first is a pipe, on
//! which clang blocks until we write a module. If we die, the pipes close and clang exits.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::job::Job;
use crate::measure::Switches;
use crate::process::Background;
use consthoist_objects::{Frames, MeasuredObject};

/// How many modules one clang can compile after its first. Only on Unix can a pipe be opened by a
/// path.
const PIPES: usize = if cfg!(unix) { 7 } else { 0 };
const POLLING_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct Worker {
    clang: Background,
    /// The write ends of the inputs that clang has yet to read.
    pipes: VecDeque<PipeWriter>,
    folder: TempDir,
}

impl Worker {
    /// Starts the back end of `job` on a first `module`.
    pub(super) fn start(
        job: &Job,
        switches: Switches,
        module: &[u8],
        scratch: &Path,
    ) -> Result<Worker> {
        let folder = tempfile::tempdir_in(scratch)?;
        let path = |name: &str| folder.path().join(name);
        let inputs: Vec<PathBuf> = (0..=PIPES).map(|index| path(&format!("{index}.ll"))).collect();
        fs::write(&inputs[0], module)?;
        let (_readers, pipes): (Vec<_>, _) =
            inputs[1..].iter().map(|it| pipe_at(it)).collect::<Result<_, _>>()?;

        let job = job.for_measuring(folder.path()).reporting_frames(&path("frames"));
        let mut command = job.back_end(switches, &inputs).writing_beside_inputs().command();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(path("messages"))?);
        Ok(Worker { clang: Background::start(&mut command)?, pipes, folder })
    }

    /// Sends clang the next `module`. Returns false if no pipe is left or the write fails.
    pub(super) fn feed(&mut self, module: &[u8]) -> bool {
        self.pipes.pop_front().is_some_and(|mut pipe| pipe.write_all(module).is_ok())
    }

    /// Waits for the object file of the module that was sent last, and measures it.
    pub(super) fn wait_for_object(&mut self) -> Result<MeasuredObject> {
        let path = |name: &str| self.folder.path().join(name);
        let object = path(&format!("{}.o", PIPES - self.pipes.len()));
        loop {
            // clang renames an object into place only once it is complete.
            let (has_ended, is_complete) = (self.clang.has_ended(), object.exists());
            // Even a warning is fatal: it may be about a limit, such as on frame size, that only
            // our variant exceeds.
            ensure!(fs::metadata(path("messages"))?.len() == 0, "the code generator has a message");
            if is_complete {
                let frames = frames(&fs::read(path("frames")).unwrap_or_default());
                return Ok(MeasuredObject::read(fs::read(object)?)?.with_frames(&frames));
            }
            ensure!(!has_ended, "the code generator has stopped");
            thread::sleep(POLLING_INTERVAL);
        }
    }
}

/// Parses a `-fstack-usage` report, whose lines are `FILE:FUNCTION BYTES KIND` with tabs between.
fn frames(report: &[u8]) -> Frames {
    let entry = |line| {
        let mut fields = <[u8]>::rsplit_str(line, "\t").skip(1);
        let bytes = fields.next()?.to_str().ok()?.parse().ok()?;
        Some((fields.next()?.rsplit_once_str(":")?.1.into(), bytes))
    };
    report.lines().filter_map(entry).collect()
}

/// Creates a pipe that a child process can open at `path`. The child inherits the read end, so it
/// must be spawned before the returned reader is dropped.
#[cfg(unix)]
fn pipe_at(path: &Path) -> io::Result<(PipeReader, PipeWriter)> {
    use std::os::fd::AsRawFd;

    use nix::fcntl::{FcntlArg, FdFlag, fcntl};

    let (reader, writer) = io::pipe()?;
    fcntl(&reader, FcntlArg::F_SETFD(FdFlag::empty()))?;
    std::os::unix::fs::symlink(format!("/dev/fd/{}", reader.as_raw_fd()), path)?;
    Ok((reader, writer))
}

#[cfg(not(unix))]
fn pipe_at(_: &Path) -> io::Result<(PipeReader, PipeWriter)> {
    Err(io::ErrorKind::Unsupported.into())
}
