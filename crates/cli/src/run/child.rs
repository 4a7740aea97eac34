//! Runs a command so that signals and its exit status pass through this process, which still gets
//! to clean up.

use std::process::{Command, ExitCode, ExitStatus};

use consthoist_launcher::StartError;
pub(crate) use system::Supervisor;

use crate::launch;

impl Supervisor {
    /// Runs `command` to its end, with our own streams.
    pub(crate) fn run(self, command: &mut Command) -> Result<ExitStatus, StartError> {
        let status = command.spawn().and_then(|child| self.wait(child));
        status.map_err(|source| StartError::Spawn { program: command.get_program().into(), source })
    }
}

/// Ends this process as one that had this `status`. A shell stops its script only if a command has
/// really died of Ctrl-C.
pub(crate) fn end_as(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    {
        use std::os::unix::process::ExitStatusExt;
        // A core dump of ours could replace that of the command.
        if let Some(signal) = status.signal().filter(|_| !status.core_dumped()) {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
    launch::exit_code(status)
}

#[cfg(unix)]
mod system {
    use std::process::{Child, ExitStatus};
    use std::{fs, io};

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

    /// While this exists, a signal does not end the process. It is kept for the command.
    pub(crate) struct Supervisor(SignalsInfo<WithRawSiginfo>);

    impl Supervisor {
        pub(crate) fn new() -> io::Result<Supervisor> {
            // The command inherits that a signal is ignored, as under nohup, only if we do not catch it.
            let ignored = ignored_signals().unwrap_or(bit(SIGHUP));
            let caught = PASSED_ON.into_iter().filter(|&it| ignored & bit(it) == 0);
            SignalsInfo::new(caught.chain([SIGCHLD])).map(Supervisor)
        }

        pub(super) fn wait(mut self, mut child: Child) -> io::Result<ExitStatus> {
            loop {
                if let Some(status) = child.try_wait()? {
                    return Ok(status);
                }
                for info in self.0.wait() {
                    // The terminal's Ctrl-C has reached the command too. Linux marks it as the kernel's.
                    let is_from_keyboard = cfg!(target_os = "linux")
                        && matches!(info.si_signo, SIGINT | SIGQUIT)
                        && info.si_code > 0;
                    if info.si_signo != SIGCHLD && !is_from_keyboard {
                        _ = kill(
                            Pid::from_raw(child.id() as i32),
                            Signal::try_from(info.si_signo).ok(),
                        );
                    }
                }
            }
        }
    }

    /// The set of signals that this process ignores. Only Linux tells.
    fn ignored_signals() -> Option<u128> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let set = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u128::from_str_radix(set.trim(), 16).ok()
    }

    fn bit(signal: i32) -> u128 {
        1 << (signal - 1)
    }
}

#[cfg(not(unix))]
mod system {
    use std::io;
    use std::process::{Child, ExitStatus};
    use std::sync::Arc;

    /// Once this exists, Ctrl-C does not end the process. The console sends it to the command too.
    pub(crate) struct Supervisor;

    impl Supervisor {
        pub(crate) fn new() -> io::Result<Supervisor> {
            signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())
                .map(|_| Supervisor)
        }

        pub(super) fn wait(self, mut child: Child) -> io::Result<ExitStatus> {
            child.wait()
        }
    }
}
