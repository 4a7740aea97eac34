//! The checks of `consthoist run`, `consthoist cc`, `consthoist-ld` and `consthoist tune`.
//!
//! Most run one command twice, and compare the outcomes: the *plain* or *direct* run is without
//! consthoist, and *ours* or the *launched* run is with it.

mod compiled;
mod effects;
pub(super) mod hard_links;
pub(super) mod launcher;
pub(super) mod link;
pub(super) mod objects;
pub(super) mod pools;
pub(super) mod projects;
pub(super) mod random_links;
pub(super) mod run;
pub(super) mod rust;
pub(super) mod side_files;
pub(super) mod tune;

/// The oldest and newest versions of clang that the launcher is tested with.
const VERSIONS: [u32; 2] = [14, 22];

/// Each of `cases` with each version of clang.
fn with_versions<T>(cases: &[T]) -> Vec<(u32, &T)> {
    cases.iter().flat_map(|case| VERSIONS.map(|version| (version, case))).collect()
}
