//! The checks of `consthoist cc` and `consthoist tune`.

pub(super) mod launcher;
pub(super) mod projects;
pub(super) mod route;
pub(super) mod tune;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::tool::Tool;

/// The oldest and newest versions of clang that the launcher supports.
const VERSIONS: [u32; 2] = [14, 22];

/// Each of `cases` with each version of clang.
fn with_versions<T>(cases: &[T]) -> Vec<(u32, &T)> {
    cases.iter().flat_map(|case| VERSIONS.map(|version| (version, case))).collect()
}

/// The bytes in each section of a file that holds code or a constant pool.
fn code_sections(file: &Path) -> Result<BTreeMap<String, u64>> {
    let table = Tool::new("llvm-size-22").arg("-A").arg(file).text()?;
    let is_code =
        |name: &str| name.starts_with(".text") || name == "__text" || name.contains(".cst");
    let section = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next().filter(|name| is_code(name))?;
        Some((name.to_owned(), words.next()?.parse::<u64>().ok()?))
    };
    let mut sizes = BTreeMap::new();
    for (name, size) in table.lines().filter_map(section) {
        *sizes.entry(name).or_default() += size;
    }
    Ok(sizes)
}
