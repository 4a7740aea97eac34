//! Keeps the IR of a compile or link, so that `explain` and `check` can be run on it.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::printable;
use crate::measure::{Capture, Winner};
use crate::{files, process};

/// Writes to `folder` the IR that was captured for `output`, and the IR of the `winner` if there is
/// one. Returns the paths written.
pub(crate) fn write(
    folder: &Path,
    output: &Path,
    capture: &Capture,
    winner: Option<&Winner>,
    default_features: Option<&str>,
) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", files::name(folder)))?;
    // Outputs in different folders often have the same file name, so add a hash of the full path.
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(path::absolute(output)?) as u32;
    let folder = path::absolute(folder)?;
    let [before, after] = ["before", "after"].map(|side| {
        let mut name = output.file_name().unwrap_or_default().to_owned();
        name.push(format!(".{hash:08x}.{side}.ll"));
        folder.join(name)
    });
    process::write(&before, &capture.editable())?;
    let Some(winner) = winner else {
        // An earlier build may have left an `after` file.
        _ = fs::remove_file(after);
        return Ok(vec![before]);
    };
    let mut heading =
        format!("; The back end's options: {}\n", winner.switches.options(|_| false).join(" "));
    if let Some(features) = default_features.filter(|_| winner.needs_default_features(capture)) {
        heading += &format!("; For `check`: --features={}\n", printable(features.as_bytes()));
    }
    process::write(&after, &[heading.as_bytes(), &winner.ir].concat())?;
    Ok(vec![before, after])
}
