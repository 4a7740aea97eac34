//! Runs compilers, and takes them along when a signal ends this process.

use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// The process ids of the children that are running.
static CHILDREN: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn children() -> MutexGuard<'static, Vec<u32>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `command` to its end, with the streams that it was given or else our own.
pub(crate) fn run(command: &mut Command) -> Result<Output> {
    let mut run = || -> io::Result<Output> {
        let child = {
            let mut children = children();
            command.spawn().inspect(|child| children.push(child.id()))?
        };
        let id = child.id();
        let output = child.wait_with_output();
        children().retain(|&other| other != id);
        output
    };
    let output = run();
    system::stop_if_signalled();
    output.with_context(|| cannot_run(command))
}

/// Runs `command` and collects what it prints.
pub(crate) fn capture(command: &mut Command) -> Result<Output> {
    run(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
}

/// As [`capture`], where any exit status but 0 is an error that holds the first messages.
pub(crate) fn succeed(command: &mut Command) -> Result<Output> {
    let output = capture(command)?;
    ensure!(
        output.status.success(),
        "{} failed ({}): {}",
        command.get_program().display(),
        output.status,
        String::from_utf8_lossy(&output.stderr).lines().take(5).collect::<Vec<_>>().join("\n")
    );
    Ok(output)
}

/// As [`succeed`], with `input` as standard input. That is a file without a name and not a pipe, so
/// that the command cannot take half a module for a whole one if we are killed.
pub(crate) fn filter(command: &mut Command, input: &[u8]) -> Result<Output> {
    let spool = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind().map(|()| file)
    };
    succeed(command.stdin(spool().context("cannot write a temporary file")?))
}

/// A temporary folder, which a signal to stop removes too.
pub(crate) fn scratch() -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("consthoist-").tempdir();
    let folder = folder.context("there is no temporary folder")?;
    system::clean_up_on_signal(folder.path().to_owned())?;
    Ok(folder)
}

/// Makes `command` take the place of this process.
pub(crate) fn replace_with(command: &mut Command) -> Result<ExitCode> {
    system::replace_with(command).with_context(|| cannot_run(command))
}

fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

pub(crate) use system::exit_code;

#[cfg(unix)]
mod system {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::{Arc, LazyLock};
    use std::{fs, thread};

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    use super::*;

    static IS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

    /// From now on, a signal to stop also stops the children and removes `folder`.
    pub(super) fn clean_up_on_signal(folder: PathBuf) -> io::Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&IS_SIGNALLED))?;
        }
        let watch = move || {
            let Some(signal) = signals.forever().next() else { return };
            // The lock is held to the end, so that no other child starts.
            let children = children();
            for &child in children.iter() {
                _ = kill(Pid::from_raw(child as i32), Signal::SIGTERM);
            }
            _ = fs::remove_dir_all(folder);
            _ = signal_hook::low_level::emulate_default_handler(signal);
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    /// Waits for the end if it is coming: a child that the same signal killed has not failed.
    pub(super) fn stop_if_signalled() {
        while IS_SIGNALLED.load(Ordering::SeqCst) {
            thread::park();
        }
    }

    pub(super) fn replace_with(command: &mut Command) -> io::Result<ExitCode> {
        stop_if_signalled();
        Err(command.exec())
    }

    /// The exit code that a shell would make of `status`.
    pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub(super) fn clean_up_on_signal(_: PathBuf) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn stop_if_signalled() {}

    pub(super) fn replace_with(command: &mut Command) -> io::Result<ExitCode> {
        command.status().map(exit_code)
    }

    pub(crate) fn exit_code(status: ExitStatus) -> ExitCode {
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        code.map_or(ExitCode::FAILURE, ExitCode::from)
    }
}
