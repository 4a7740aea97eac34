//! A builder for the command lines of external programs, and ways to run them.

use std::ffi::OsStr;
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{ErrorKind, Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail};

use crate::workspace;

/// A command line under construction.
pub(crate) struct Tool {
    command: Command,
    input: Vec<u8>,
}

impl Tool {
    /// A program on the `PATH`, or the one at a path.
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Tool {
        Tool { command: Command::new(program), input: Vec::new() }
    }

    /// The `consthoist` command of this build.
    pub(crate) fn consthoist() -> Tool {
        Tool::new(workspace::binary("consthoist"))
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Tool {
        self.command.arg(arg);
        self
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Tool {
        self.command.args(args);
        self
    }

    /// Adds each word of `flags` as an argument.
    pub(crate) fn flags(self, flags: &str) -> Tool {
        self.args(flags.split_whitespace())
    }

    /// Sets what the program reads from standard input.
    pub(crate) fn input(mut self, bytes: impl AsRef<[u8]>) -> Tool {
        self.input = bytes.as_ref().to_vec();
        self
    }

    /// Sets the folder that the program runs in.
    pub(crate) fn within(mut self, folder: &Path) -> Tool {
        self.command.current_dir(folder);
        self
    }

    /// Appends this command line to that of `wrapper`, such as `timeout` or `env`. Keeps the
    /// standard input, but not the working folder.
    pub(crate) fn under(self, wrapper: Tool) -> Tool {
        wrapper.arg(self.command.get_program()).args(self.command.get_args()).input(self.input)
    }

    /// Feeds `hasher` the command line, the input, and the files that the command line names.
    pub(crate) fn fingerprint(&self, hasher: &mut impl Hasher) {
        (self.command.get_program(), &self.input).hash(hasher);
        self.command.get_args().for_each(|arg| (arg, fs::read(arg).ok()).hash(hasher));
    }

    /// Runs the program to its end, whatever its exit status.
    pub(crate) fn attempt(&mut self) -> Result<Output> {
        // A file, unlike a pipe, cannot fill up while the program waits for us to read.
        let mut input = tempfile::tempfile()?;
        input.write_all(&self.input)?;
        input.rewind()?;
        match self.command.stdin(Stdio::from(input)).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(
                "{} is not installed: run `just install-tools`",
                self.command.get_program().display()
            ),
            result => result.with_context(|| format!("cannot run {:?}", self.command)),
        }
    }

    /// Runs the program and returns what it wrote. Any exit status but 0 is an error.
    pub(crate) fn output(mut self) -> Result<Output> {
        let output = self.attempt()?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let messages: Vec<&str> = stderr.lines().take(20).collect();
            bail!("{:?} failed with {}\n{}", self.command, output.status, messages.join("\n"));
        }
        Ok(output)
    }

    /// Runs the program as [`Tool::output`] does, and returns only its standard output.
    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output()?.stdout)
    }

    /// Runs the program, which must succeed, and returns its standard output as text.
    pub(crate) fn text(self) -> Result<String> {
        Ok(String::from_utf8(self.bytes()?)?)
    }

    /// Runs the program, which must succeed, and discards its output.
    pub(crate) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }
}
