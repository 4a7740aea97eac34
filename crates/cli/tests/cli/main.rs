//! Runs the `consthoist` binary as a user would, each time in an empty folder.

mod bad_input;
mod check;
mod cost;
mod explain;
mod explain_kinds;
mod hoist;
#[cfg(unix)]
mod run;
mod saved_forms;
#[cfg(target_os = "linux")]
mod system;
#[cfg(unix)]
mod tools;

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_consthoist");

/// Three sibling blocks need a four-instruction constant or its neighbour, and size is the goal.
/// Any cost model hoists that.
const COSTLY: &str = r#"target triple = "aarch64-unknown-linux-gnu"

; A comment.
define i64 @pick(i32 %k, i64 %x) minsize optsize {
entry:
  switch i32 %k, label %a [
    i32 1, label %b
    i32 5, label %c
  ]
a:
  %ra = xor i64 %x, 2246800662264969608
  ret i64 %ra
b:
  %rb = and i64 %x, 2246800662264969608
  ret i64 %rb
c:
  %rc = mul i64 %x, 2246800662264969616
  ret i64 %rc
}
"#;

/// Nothing here can be hoisted.
const PLAIN: &str = r#"target triple = "aarch64-unknown-linux-gnu"
define i64 @next(i64 %x) {
  %y = add i64 %x, 1
  ret i64 %y
}
"#;

/// A temporary folder to run in.
struct Folder(TempDir);

/// How a run ended.
#[derive(Debug)]
struct Run(Output);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The binary with these arguments, which are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_remove("NO_COLOR");
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run(self.command(arguments).output().unwrap())
    }

    fn run_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        Run(self.command(arguments).stdin(file).output().unwrap())
    }
}

impl Run {
    /// The standard output of a run, which must have succeeded with nothing on standard error.
    #[track_caller]
    fn bytes(self) -> Vec<u8> {
        assert!(self.0.status.success() && self.0.stderr.is_empty(), "{self:?}");
        self.0.stdout
    }

    #[track_caller]
    fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    /// The standard error of a run that ended with `status` and printed no result.
    #[track_caller]
    fn error(self, status: i32) -> String {
        assert!(self.0.status.code() == Some(status) && self.0.stdout.is_empty(), "{self:?}");
        String::from_utf8(self.0.stderr).unwrap()
    }
}

/// Runs the binary with `input` as its standard input.
fn pipe(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    Folder::with(&[]).run_with_input(arguments, input)
}

/// The pass's output for [`COSTLY`].
fn hoisted() -> String {
    let text = pipe("", COSTLY).text();
    assert_contains(&text, "%const = bitcast i64 ");
    text
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
