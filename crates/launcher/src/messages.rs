//! Holds back what a link writes to standard error, until we know whether its errors stand.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

use crate::{StartError, process};

/// Runs the user's `command`, and collects what it prints.
pub(crate) fn hold_back(command: &mut Command) -> Result<Output, StartError> {
    command.stdout(Stdio::piped());
    #[cfg(unix)]
    if let Some(terminal) = terminal::Terminal::like_ours() {
        return terminal.run(command);
    }
    process::run(command.stderr(Stdio::piped()))
}

/// Writes `messages` that were held back to where the command would have written them.
pub(crate) fn pass_on(messages: &[u8]) {
    _ = io::stderr().write_all(messages);
}

/// Compilers and linkers colour their messages only for a terminal. So if the user has one, the
/// command gets a pseudo-terminal and not a pipe.
#[cfg(unix)]
mod terminal {
    use std::fs::File;
    use std::io::Read;
    use std::thread;

    use nix::pty::{OpenptyResult, openpty};
    use nix::sys::termios::{OutputFlags, tcgetattr};

    use super::*;

    pub(super) struct Terminal(OpenptyResult);

    impl Terminal {
        /// `None` unless our standard error is a terminal.
        pub(super) fn like_ours() -> Option<Terminal> {
            let mut settings = tcgetattr(io::stderr()).ok()?;
            // The user's terminal will add the carriage returns.
            settings.output_flags.remove(OutputFlags::OPOST);
            openpty(None, &settings).ok().map(Terminal)
        }

        pub(super) fn run(self, command: &mut Command) -> Result<Output, StartError> {
            let (OpenptyResult { master, slave }, mut stderr) = (self.0, Vec::new());
            let output = thread::scope(|scope| {
                // Reading ends, on Linux with an error, once the last writer is closed.
                scope.spawn(|| File::from(master).read_to_end(&mut stderr));
                let output = process::run(command.stderr(slave));
                command.stderr(Stdio::inherit());
                output
            });
            Ok(Output { stderr, ..output? })
        }
    }
}
