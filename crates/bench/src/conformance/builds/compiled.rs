//! Objects that are compiled once, and then linked with and without consthoist.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::effects::Effects;
use crate::tool::Tool;

pub(super) struct Compiled {
    root: TempDir,
    /// The version of clang and ld.lld that the links use.
    version: u32,
}

impl Compiled {
    /// Writes the `files`, each a name and a text, to a new folder, and runs the shell `script`
    /// there to compile them.
    pub(super) fn new(files: &[(String, String)], script: &str, version: u32) -> Result<Compiled> {
        let root = tempfile::tempdir()?;
        let folder = root.path().join("compiled");
        fs::create_dir(&folder)?;
        files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        Tool::new("sh").arg("-ec").arg(script).within(&folder).run()?;
        Ok(Compiled { root, version })
    }

    /// Runs the link `script` on a copy of the objects. Returns its effects, and the path of a copy
    /// of its output `out`, saved as `name`.
    pub(super) fn link(
        &self,
        script: &str,
        launcher: &str,
        name: &str,
    ) -> Result<(Effects, PathBuf)> {
        let [compiled, folder, image] =
            ["compiled", "work", name].map(|it| self.root.path().join(it));
        Tool::new("cp").arg("-R").arg(compiled).arg(&folder).run()?;
        let effects = Effects::of(script, &folder, self.version, launcher)?;
        fs::write(
            &image,
            effects.file("out").with_context(|| format!("{:#?}", effects.messages))?,
        )?;
        Ok((effects, image))
    }
}
