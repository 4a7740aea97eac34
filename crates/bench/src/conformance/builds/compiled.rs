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
    /// Runs a `script` among these `files`, each given by its name and text.
    pub(super) fn new(files: &[(String, String)], script: &str, version: u32) -> Result<Compiled> {
        let root = tempfile::tempdir()?;
        let folder = root.path().join("compiled");
        fs::create_dir(&folder)?;
        files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        Tool::new("sh").arg("-ec").arg(script).within(&folder).run()?;
        Ok(Compiled { root, version })
    }

    /// Runs a `script` on a copy of the objects, and keeps the file `out` that it makes under this `name`.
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
