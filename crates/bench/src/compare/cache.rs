//! Caches the output of LLVM's tools on disk, keyed by a hash of the command line, its input files,
//! the corpus's headers and the installed package versions.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::tool::Tool;
use crate::workspace;

/// The packages whose programs and headers the results depend on.
const PACKAGES: &str = "clang-22 llvm-22 libc6-dev* libnewlib-dev libstb-dev libxxhash-dev";
/// The files that sources include, and that no command line names.
const HEADERS: [&str; 2] =
    ["crates/bench/corpus/drivers/driver.h", "crates/bench/corpus/loops/loop.h"];

pub(super) struct Cache {
    pub(super) folder: PathBuf,
    /// The package versions and the headers, which any result may depend on.
    environment: String,
}

impl Cache {
    pub(super) fn open() -> Result<Cache> {
        let folder = workspace::path("target/bench");
        fs::create_dir_all(&folder)?;
        let mut environment = Tool::new("dpkg-query").arg("--show").flags(PACKAGES).text()?;
        for header in HEADERS {
            environment += &fs::read_to_string(workspace::path(header))?;
        }
        Ok(Cache { folder, environment })
    }

    /// The path of a file that holds the standard output of `tool`. Runs the tool only on a cache
    /// miss.
    pub(super) fn output(&self, tool: Tool, extension: &str) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        self.environment.hash(&mut hasher);
        tool.fingerprint(&mut hasher);
        let path = self.folder.join(format!("{:016x}.{extension}", hasher.finish()));
        if !path.exists() {
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(&tool.bytes()?)?;
            file.persist(&path)?;
        }
        Ok(path)
    }
}
