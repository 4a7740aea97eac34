//! Runs a line of shell in a folder, and takes down all that a user could notice.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::tool::Tool;
use crate::workspace;

#[derive(PartialEq)]
pub(super) struct Effects {
    pub(super) status: Option<i32>,
    stdout: String,
    pub(super) messages: Vec<String>,
    /// Temporary files are among them.
    files: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Effects {
    /// Runs `script` in `folder`, and then removes that. In the script `$CLANG` is plain clang of this
    /// `version`, and `cc` is that behind the `launcher`, which may use `$CONSTHOIST`.
    pub(super) fn of(script: &str, folder: &Path, version: u32, launcher: &str) -> Result<Effects> {
        let prelude = format!(
            "cd \"$1\"; export TMPDIR=\"$1\"; IFS=; CONSTHOIST=$0; CLANG=clang-{version}
            launcher() {{ {launcher} \"$@\"; }}; cc() {{ launcher $CLANG \"$@\"; }}"
        );
        let shell = Tool::new("sh").arg("-c").arg(format!("{prelude}\n{script}"));
        let output = shell.arg(workspace::binary("consthoist")).arg(folder).attempt()?;
        let (mut files, mut folders) = (BTreeMap::new(), vec![folder.to_owned()]);
        while let Some(next) = folders.pop() {
            for entry in next.read_dir()? {
                let path = entry?.path();
                folders.extend(path.is_dir().then(|| path.clone()));
                files.insert(path.strip_prefix(folder)?.to_owned(), fs::read(&path).ok());
            }
        }
        fs::remove_dir_all(folder)?;
        let messages = String::from_utf8_lossy(&output.stderr).lines().map(str::to_owned).collect();
        let stdout = output.stdout.escape_ascii().to_string();
        Ok(Effects { status: output.status.code(), stdout, messages, files })
    }

    pub(super) fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(Path::new(name))?.as_deref()
    }

    /// Takes out the line of ours that holds `words`.
    pub(super) fn take_note(&mut self, words: &str) -> Result<()> {
        let is_note = |line: &String| line.starts_with("consthoist: ") && line.contains(words);
        let note = self.messages.iter().position(is_note);
        self.messages
            .remove(note.with_context(|| format!("no note says {words:?}: {:#?}", self.messages))?);
        Ok(())
    }

    /// Whether all is as in `direct`, apart from the content of the files that are not `compared`.
    pub(super) fn matches(&self, direct: &Effects, compared: impl Fn(&Path) -> bool) -> Result<()> {
        ensure!(
            direct.messages == self.messages,
            "{:#?} became {:#?}",
            direct.messages,
            self.messages
        );
        ensure!(direct.status == self.status, "the exit status differs");
        ensure!(direct.stdout == self.stdout, "{:.300} became {:.300}", direct.stdout, self.stdout);
        for name in direct.files.keys().chain(self.files.keys()) {
            let (old, new) = (direct.files.get(name), self.files.get(name));
            ensure!(
                old == new || !compared(name) && old.and(new).is_some(),
                "{} differs",
                name.display()
            );
        }
        Ok(())
    }
}
