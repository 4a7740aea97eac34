//! Finds the code sections that a linker script singles out, and so may place or copy separately.

use bstr::ByteSlice;
use consthoist_objects::DEFAULT_CODE_SECTIONS;
use glob::Pattern;

use super::line::LinkLine;
use super::script::{self, Role};

/// The section patterns of all linker scripts, except those that match all code, such as `.text*`.
pub(super) struct NamedSections(Vec<Pattern>);

impl NamedSections {
    pub(super) fn of(line: &LinkLine) -> NamedSections {
        let takes_all = |it: &Pattern| {
            DEFAULT_CODE_SECTIONS
                .iter()
                .any(|name| it.matches(name) || it.matches(&format!("{name}.\0")))
        };
        let patterns = line.script_words(Role::SectionPattern).filter_map(script::pattern);
        NamedSections(patterns.filter(|it| !takes_all(it)).collect())
    }

    pub(super) fn contains(&self, section: &[u8]) -> bool {
        let name = section.to_str_lossy();
        self.0.iter().any(|it| it.matches(&name))
    }
}
