//! Compares the symbols and debug information of two images, using the tools of LLVM and binutils.
//! It shares no code with `consthoist-pools`, and is not told of the edits.

mod debug_info;
mod pairs;

use std::path::Path;

use anyhow::{Result, ensure};
use pairs::Pairs;

use crate::tool::Tool;

/// Fails unless `ours` has the same symbols as `plain`, its `keeps_*` functions keep their pools,
/// and its debug information describes each remaining instruction as before. Returns the number of
/// those instructions.
pub(crate) fn compare(plain: &Path, ours: &Path) -> Result<usize> {
    let names = |image| Tool::new("llvm-nm-22").arg("-j").arg(image).text();
    ensure!(names(plain)? == names(ours)?, "the symbols differ");
    let (old, new) = (sizes_to_keep(plain)?, sizes_to_keep(ours)?);
    ensure!(old == new, "{old:?} became {new:?}");
    let pairs = Pairs::new(plain, ours)?;
    debug_info::compare(plain, ours, &pairs)?;
    Ok(pairs.all.len())
}

/// The size and name of each `keeps_*` function.
fn sizes_to_keep(image: &Path) -> Result<Vec<String>> {
    let table = Tool::new("llvm-nm-22").flags("-S --defined-only").arg(image).text()?;
    let kept = table.lines().filter(|it| it.contains(" keeps_"));
    Ok(kept.filter_map(|it| Some(it.split_once(' ')?.1.to_owned())).collect())
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits.trim().trim_start_matches("0x"), 16).ok()
}
