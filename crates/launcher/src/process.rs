//! Runs child processes and makes temporary folders. On `SIGINT` or `SIGTERM` it stops the children
//! and removes the folders.

use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::files::Replacement;
use crate::{StartError, temporary};

/// The process ids of the running children. The thread that cleans up after a signal holds this
/// lock until the process dies, so holding it keeps that cleanup from starting.
static CHILDREN: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// The temporary folders to remove on a signal.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn children() -> MutexGuard<'static, Vec<u32>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn spawn(command: &mut Command) -> Result<Child, StartError> {
    let mut children = children();
    command.spawn().inspect(|child| children.push(child.id())).map_err(|it| cannot_run(command, it))
}

fn forget(id: u32) {
    children().retain(|&other| other != id);
    system::stop_if_signalled();
}

/// Runs `command` to its end, with the streams that it was given or else our own.
pub(crate) fn run(command: &mut Command) -> Result<Output, StartError> {
    let child = spawn(command)?;
    let (id, output) = (child.id(), child.wait_with_output());
    forget(id);
    output.map_err(|it| cannot_run(command, it))
}

/// A child that runs in the background, and is killed when this is dropped.
pub(crate) struct Background(Child);

impl Background {
    pub(crate) fn start(command: &mut Command) -> Result<Background> {
        Ok(Background(spawn(command)?))
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
        forget(self.0.id());
    }
}

/// Runs `command` and collects what it prints.
pub(crate) fn capture(command: &mut Command) -> Result<Output, StartError> {
    run(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
}

/// A command that has ended with a nonzero status. It shows as the first lines of its messages.
#[derive(Debug, thiserror::Error)]
#[error("{} failed ({status}): {}", program.display(), first_lines(messages))]
pub(crate) struct Failure {
    program: PathBuf,
    status: ExitStatus,
    pub(crate) messages: Vec<u8>,
    pub(crate) stdout: Vec<u8>,
}

fn first_lines(messages: &[u8]) -> String {
    String::from_utf8_lossy(messages).lines().take(5).collect::<Vec<_>>().join("\n")
}

/// As [`capture`], but a nonzero exit status is a [`Failure`].
pub(crate) fn succeed(command: &mut Command) -> Result<Output> {
    let output = capture(command)?;
    if !output.status.success() {
        let program = command.get_program().into();
        let Output { status, stdout, stderr: messages } = output;
        bail!(Failure { program, status, messages, stdout });
    }
    Ok(output)
}

/// As [`succeed`], with `input` as standard input. It goes through an unnamed file rather than a
/// pipe, so that the command cannot mistake half a module for a whole one if we are killed.
pub(crate) fn filter(command: &mut Command, input: &[u8]) -> Result<Output> {
    let spool = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind().map(|()| file)
    };
    succeed(command.stdin(spool().context("cannot write a temporary file")?))
}

/// Creates the scratch folder, and installs the signal handling that removes it.
pub(crate) fn scratch() -> Result<TempDir> {
    let signals = system::catch_signals()?;
    let folder = temporary_folder("consthoist-");
    system::clean_up_on(signals)?;
    folder
}

/// Another temporary folder, whose name has this `prefix`. A signal removes it with the [`scratch`] folder.
pub(crate) fn temporary_folder(prefix: &str) -> Result<TempDir> {
    let _no_clean_up = children();
    let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(temporary::root());
    let (folder, mut known) = (folder.context("there is no temporary folder")?, folders());
    known.retain(|it| it.exists());
    known.push(folder.path().to_owned());
    Ok(folder)
}

/// Creates a folder and its parents within the scratch folder. It blocks if a signal's cleanup has
/// begun, so as not to recreate what that removes.
pub(crate) fn create_folders(path: &Path) -> io::Result<()> {
    let _no_clean_up = children();
    fs::create_dir_all(path)
}

/// Atomically replaces one of the user's files. A signal's cleanup waits for this, so that no
/// temporary file is left beside the file.
pub(crate) fn write(file: &Path, content: &[u8]) -> Result<()> {
    let _no_clean_up = children();
    Ok(Replacement::new(file, |out| out.write_all(content))?.commit()?)
}

fn cannot_run(command: &Command, source: io::Error) -> StartError {
    StartError::Spawn { program: command.get_program().into(), source }
}

#[cfg(unix)]
mod system {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Arc, LazyLock};
    use std::thread;
    use std::time::Duration;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    use super::*;

    static IS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

    pub(super) fn catch_signals() -> io::Result<Signals> {
        let signals = Signals::new([SIGINT, SIGTERM])?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&IS_SIGNALLED))?;
        }
        Ok(signals)
    }

    /// From now on, one of the `signals` also stops the children and removes the temporary folders.
    pub(super) fn clean_up_on(mut signals: Signals) -> io::Result<()> {
        let watch = move || {
            let Some(signal) = signals.forever().next() else { return };
            let (children, folders) = (children(), folders());
            let send = |signal: Option<Signal>| {
                children
                    .iter()
                    .filter(|&&id| kill(Pid::from_raw(id as i32), signal).is_ok())
                    .count()
            };
            send(Some(Signal::SIGTERM));
            // Children and other threads may go on writing for a moment, so retry the removal.
            for _ in 0..200 {
                let are_gone = send(None) == 0;
                folders.iter().for_each(|it| _ = fs::remove_dir_all(it));
                if are_gone && !folders.iter().any(|it| it.exists()) {
                    break;
                }
                thread::sleep(Duration::from_millis(5));
            }
            _ = signal_hook::low_level::emulate_default_handler(signal);
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    /// If a signal has arrived, blocks until the cleanup thread ends the process. A child that the
    /// same signal killed must not be reported as a failure.
    pub(super) fn stop_if_signalled() {
        while IS_SIGNALLED.load(Ordering::SeqCst) {
            thread::park();
        }
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub(super) struct Signals;

    pub(super) fn catch_signals() -> io::Result<Signals> {
        Ok(Signals)
    }

    pub(super) fn clean_up_on(_: Signals) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn stop_if_signalled() {}
}
