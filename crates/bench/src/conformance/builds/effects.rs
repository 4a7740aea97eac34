//! Runs a shell script in a folder, and records everything that a user could observe: the exit
//! status, standard output, messages and files.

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
    /// Everything left in the folder, including temporary files. A subfolder has `None` as its
    /// contents.
    files: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Effects {
    /// Runs `script` in `folder`, and then removes the folder. In the script, `$CLANG` is plain
    /// clang of this `version`, and `cc` is that clang behind the `launcher` command, which may use
    /// `$CONSTHOIST`.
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

    /// Removes from `messages` the note from consthoist that contains `words`. Fails if there is
    /// none.
    pub(super) fn take_note(&mut self, words: &str) -> Result<()> {
        let is_note = |line: &String| line.starts_with("consthoist: ") && line.contains(words);
        let note = self.messages.iter().position(is_note);
        self.messages
            .remove(note.with_context(|| format!("no note says {words:?}: {:#?}", self.messages))?);
        Ok(())
    }

    /// Fails unless these effects equal those of the `direct` run. A file that is not `compared`
    /// must exist in both, but its contents may differ.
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
