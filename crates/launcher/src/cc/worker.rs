//! A clang that compiles one module after another. It takes longer to start than to compile most.
//!
//! clang has to be told all its inputs when it starts. So the later ones are pipes, on each of which it
//! waits until we have a module for it. If we die, they all end and so does clang.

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

/// How many modules can follow the first. Only on Unix can a pipe be a file.
const PIPES: usize = if cfg!(unix) { 7 } else { 0 };
const POLLING_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct Worker {
    clang: Background,
    /// The inputs that it has yet to read.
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

    /// Gives it the next `module`. Returns false if it can take no more.
    pub(super) fn feed(&mut self, module: &[u8]) -> bool {
        self.pipes.pop_front().is_some_and(|mut pipe| pipe.write_all(module).is_ok())
    }

    /// Waits for the object of the last module.
    pub(super) fn product(&mut self) -> Result<MeasuredObject> {
        let path = |name: &str| self.folder.path().join(name);
        let object = path(&format!("{}.o", PIPES - self.pipes.len()));
        loop {
            // clang gives an object its name when it is complete.
            let (has_ended, is_complete) = (self.clang.has_ended(), object.exists());
            // Even a warning may be about a limit, such as a frame's size, that only our code would pass.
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

/// Reads the lines `FILE:FUNCTION BYTES KIND`.
fn frames(report: &[u8]) -> Frames {
    let entry = |line| {
        let mut fields = <[u8]>::rsplit_str(line, "\t").skip(1);
        let bytes = fields.next()?.to_str().ok()?.parse().ok()?;
        Some((fields.next()?.rsplit_once_str(":")?.1.into(), bytes))
    };
    report.lines().filter_map(entry).collect()
}

/// A pipe that a child can open at `path`, if it is started while the reader lives.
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
