//! Reads from the messages of GNU ld or ld.lld by how much a program is too large.
//!
//! ```text
//! ld: app.elf section `.text' will not fit in region `FLASH'
//! ld: region `FLASH' overflowed by 40 bytes
//! ld: section .config LMA [0001014c,0001014f] overlaps section .data LMA [00010148,0001014f]
//!
//! ld.lld: error: section '.text' will not fit in region 'FLASH': overflowed by 40 bytes
//! ld.lld: error: section .data load address range overlaps with .config
//! >>> .data range is [0x10148, 0x1014F]
//! >>> .config range is [0x1014C, 0x1014F]
//! ```
//!
//! GNU ld leaves out the number if the image has just one section, or under `--no-check-sections`.
//! It then has to come from the table of `--print-memory-usage`.

use std::{env, fmt};

use consthoist_objects::Layout;

use crate::files;

/// Words that show an overflow. The first also occurs in the `ASSERT`s of vendors' scripts.
const SIGNS: [&str; 4] =
    [" overflowed", "not fit in region", " overlaps section", " overlaps with"];
/// Words that show an error which no amount of room would mend.
const OTHER_ERRORS: [&str; 4] =
    ["undefined reference to", "undefined symbol:", "multiple definition of", "duplicate symbol:"];

/// How the table of `--print-memory-usage` starts.
pub(super) const USAGE_HEADING: &str = "Memory region ";

/// The limits that a program has passed. There are none if only an `ASSERT` has spoken.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Overflow(Vec<Excess>);

#[derive(Debug, PartialEq)]
pub(super) struct Excess {
    pub(super) limit: Limit,
    /// The first section that passes the limit.
    section: String,
    pub(super) bytes: u64,
}

#[derive(Debug, PartialEq)]
pub(super) enum Limit {
    /// The end of a region of `MEMORY`.
    Region(String),
    /// The start of a section at a fixed address.
    Section(String),
}

/// Whether a command that has failed with these `messages` may have done so for lack of room.
pub(super) fn is_possible(messages: &[u8]) -> bool {
    Overflow::read(messages).is_some() || !messages.is_empty() && may_be_translated()
}

/// Whether the `messages` tell of an overflow, and ld.lld has not stopped at its limit on errors.
pub(super) fn are_complete(messages: &[u8]) -> bool {
    Overflow::read(messages).is_some()
        && !String::from_utf8_lossy(messages).contains("too many errors emitted")
}

/// Whether the user has asked for messages in another language than English, as GNU ld has them.
fn may_be_translated() -> bool {
    let is_english = |name: &str| ["C", "POSIX", "en"].iter().any(|it| name.starts_with(it));
    let variables = ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"];
    let mut values = variables.into_iter().flat_map(env::var);
    values.find(|it| !it.is_empty()).is_some_and(|it| !is_english(&it))
}

/// The warnings among the `messages`. An error may run over many lines, so it is taken to end only
/// where a warning or its preamble starts.
pub(super) fn without_errors(messages: &[u8]) -> Vec<u8> {
    let mut is_error = false;
    let kept = messages.split_inclusive(|&byte| byte == b'\n').filter(|line| {
        let line = String::from_utf8_lossy(line);
        // An indented line quotes the source.
        if !line.starts_with(' ') {
            let is_warning = has_any(&line, &["warning: ", "in function"]);
            is_error =
                !is_warning && (is_error || line.contains("error:") || has_any(&line, &SIGNS));
        }
        !is_error
    });
    bstr::concat(kept)
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|it| text.contains(it))
}

impl Overflow {
    /// `None` unless the `messages` tell of an overflow, and of no error that is plainly another.
    pub(super) fn read(messages: &[u8]) -> Option<Overflow> {
        let text = String::from_utf8_lossy(messages);
        let lines: Vec<_> = text.lines().filter(|it| !it.contains("warning: ")).collect();
        let any_has = |phrases| lines.iter().any(|it| has_any(it, phrases));
        if !any_has(&SIGNS) || any_has(&OTHER_ERRORS) {
            return None;
        }
        let mut overflow = Overflow::default();
        for (index, line) in lines.iter().enumerate() {
            let overlap = || gnu_overlap(line).or_else(|| lld_overlap(&lines[index..]));
            full_region(line).or_else(overlap).into_iter().for_each(|it| overflow.add(it));
        }
        Some(overflow)
    }

    /// Whether a region is known to be full, but not by how much.
    pub(super) fn lacks_a_number(&self) -> bool {
        self.0.iter().any(|it| it.bytes == 0)
    }

    /// Takes the missing numbers from GNU ld's table of memory usage, if `stdout` has one.
    pub(super) fn with_usage(mut self, stdout: &[u8]) -> Overflow {
        let text = String::from_utf8_lossy(stdout);
        let table = text.rsplit_once(USAGE_HEADING).unwrap_or_default().1;
        for (region, bytes) in table.lines().filter_map(overused_region) {
            let limit = Limit::Region(region.to_owned());
            let unknown = self.0.iter_mut().filter(|it| it.limit == limit && it.bytes == 0);
            unknown.for_each(|it| it.bytes = bytes);
        }
        self
    }

    fn add(&mut self, excess: Excess) {
        match self.0.iter_mut().find(|it| it.limit == excess.limit) {
            Some(known) => known.bytes = known.bytes.max(excess.bytes),
            None => self.0.push(excess),
        }
    }

    /// The names of the regions that are full.
    pub(super) fn regions(&self) -> Vec<&str> {
        let names = self.0.iter().filter_map(|it| match &it.limit {
            Limit::Region(name) => Some(name.as_str()),
            Limit::Section(_) => None,
        });
        names.collect()
    }

    /// `None` if the linker has given no number.
    pub(super) fn largest(&self) -> Option<&Excess> {
        self.0.iter().filter(|it| it.bytes > 0).rev().max_by_key(|it| it.bytes)
    }

    pub(super) fn at(&self, limit: &Limit) -> Option<&Excess> {
        self.0.iter().find(|it| it.limit == *limit)
    }

    /// Whether RAM is full, and no less so than `before` the code shrank. Less code does help where
    /// it runs from RAM, or lies ahead of the initial values of variables.
    pub(super) fn is_of_ram_alone(&self, before: &Overflow, plain: &Layout) -> bool {
        self.0.iter().any(|it| {
            let section = plain.sections.get(it.section.as_bytes());
            section.is_some_and(|section| section.is_ram && !section.is_code)
                && !it.limit.is_named_as_flash()
                && before.at(&it.limit).is_some_and(|first| first.bytes <= it.bytes)
        })
    }
}

impl Excess {
    /// Of an overlap only the least is known, since more may follow the section that overlaps.
    pub(super) fn amount(&self) -> String {
        let bound = if matches!(self.limit, Limit::Section(_)) { "at least " } else { "" };
        format!("{bound}{} byte{}", self.bytes, if self.bytes == 1 { "" } else { "s" })
    }
}

impl Limit {
    /// A linker names `.data` whether the variables overflow RAM or their initial values flash, so
    /// only the region's name tells which it is.
    fn is_named_as_flash(&self) -> bool {
        matches!(self, Limit::Region(name) if has_any(&name.to_lowercase(), &["flash", "rom"]))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (preposition, name) = match self {
            Limit::Region(name) => ("in", name),
            Limit::Section(name) => ("before", name),
        };
        write!(f, "{preposition} {}", files::printable(name.as_bytes()))
    }
}

/// GNU ld gives the section and the bytes in two lines, and ld.lld in one.
fn full_region(line: &str) -> Option<Excess> {
    let quoted = |noun: &str| {
        let (_, rest) = line.rsplit_once(noun)?;
        Some(rest.strip_prefix(['`', '\''])?.split_once('\'')?.0.to_owned())
    };
    let bytes = match line.split_once(" overflowed by ") {
        Some((_, rest)) => rest.split(' ').next()?.parse().ok()?,
        None => line.contains("not fit in region").then_some(0)?,
    };
    let section = quoted("section ").unwrap_or_default();
    Some(Excess { limit: Limit::Region(quoted("region ")?), section, bytes })
}

/// Reads a `row` such as `FLASH: 1635 B 1 KB 159.67%`. A unit is used only where it divides evenly.
fn overused_region(row: &str) -> Option<(&str, u64)> {
    let (region, sizes) = row.trim().rsplit_once(':')?;
    let mut words = sizes.split_whitespace();
    let mut size = || {
        let (number, unit) = (words.next()?.parse::<u64>().ok()?, words.next()?);
        let power = ["B", "KB", "MB", "GB"].iter().position(|it| *it == unit)?;
        number.checked_mul(1 << (10 * power))
    };
    Some((region, size()?.checked_sub(size()?)?))
}

fn gnu_overlap(line: &str) -> Option<Excess> {
    let (first, second) = line.split_once(" overlaps section ")?;
    overlap([first.rsplit_once("section ")?.1, second])
}

fn lld_overlap(lines: &[&str]) -> Option<Excess> {
    let [heading, first, second, ..] = lines else { return None };
    heading.contains("address range overlaps with").then_some(())?;
    overlap([first.strip_prefix(">>> ")?, second.strip_prefix(">>> ")?])
}

/// Each of the two `sections` is given as `NAME ... [FIRST,LAST]`.
fn overlap(sections: [&str; 2]) -> Option<Excess> {
    let read = |text: &str| {
        let number = |it: &str| u64::from_str_radix(it.trim().trim_start_matches("0x"), 16).ok();
        let (first, last) = text.rsplit_once('[')?.1.split_once(']')?.0.split_once(',')?;
        Some((number(first)?, number(last)?, text.split(' ').next()?.to_owned()))
    };
    let mut ranges = [read(sections[0])?, read(sections[1])?];
    ranges.sort();
    let [(_, last, section), (start, _, next)] = ranges;
    let bytes = last.checked_sub(start)?.checked_add(1)?;
    Some(Excess { limit: Limit::Section(next), section, bytes })
}

#[cfg(test)]
mod tests {
    use super::*;

    const GNU: &str = "\
ld: app.elf section `.text' will not fit in region `FLASH'
ld: section .config LMA [0001012c,0001012f] overlaps section .text LMA [00010000,00010147]
ld: region `FLASH' overflowed by 36 bytes
ld: libc.a(closer.o): in function `_close_r':
closer.c:47: warning: _close is not implemented and will always fail
collect2: error: ld returned 1 exit status
";
    const LLD: &str = "\
ld.lld: warning: cannot find entry symbol _start
ld.lld: error:
the code must lie in flash
ld.lld: error: section '.text' will not fit in region 'FLASH': overflowed by 28 bytes
ld.lld: error: section '.data' will not fit in region 'FLASH': overflowed by 36 bytes
ld.lld: error: section .text virtual address range overlaps with .config
>>> .text range is [0x10000, 0x10147]
>>> .config range is [0x1012C, 0x1012F]
";

    #[test]
    fn both_linkers_say_the_same_with_either_line_ending() {
        let excess = |limit, bytes| Excess { limit, section: ".text".into(), bytes };
        let expected = Some(Overflow(vec![
            excess(Limit::Region("FLASH".into()), 36),
            excess(Limit::Section(".config".into()), 28),
        ]));
        for text in [GNU, LLD].into_iter().flat_map(|it| [it.to_owned(), it.replace('\n', "\r\n")])
        {
            assert_eq!(Overflow::read(text.as_bytes()), expected);
        }
    }

    #[test]
    fn a_missing_number_comes_from_the_memory_usage() {
        let overflow = Overflow::read(GNU.lines().next().unwrap().as_bytes()).unwrap();
        assert!(overflow.lacks_a_number());
        let table = "Memory region  Used Size  Region Size  %age Used\n\
            FLASH:  1635 B  1 KB  159.67%\n  RAM:  0 GB  1 MB  0.00%\n";
        assert_eq!(overflow.with_usage(table.as_bytes()).largest().unwrap().bytes, 611);
    }

    #[test]
    fn another_error_is_no_overflow() {
        let with_another = format!("{GNU}main.c:3: undefined reference to `f'\n");
        for text in [&with_another, "a.c:1: warning: the buffer may be overflowed\n", ""] {
            assert_eq!(Overflow::read(text.as_bytes()), None);
        }
    }

    #[test]
    fn full_ram_is_beyond_help_unless_less_code_has_relieved_it() {
        let mut plain = Layout::default();
        plain.sections.entry(".bss".into()).or_default().is_ram = true;
        plain.sections.entry(".text".into()).or_default().is_code = true;
        let full = |section: &str, bytes| {
            Overflow(vec![Excess {
                limit: Limit::Region("A".into()),
                section: section.into(),
                bytes,
            }])
        };
        assert!(full(".bss", 8).is_of_ram_alone(&full(".bss", 8), &plain));
        assert!(!full(".bss", 4).is_of_ram_alone(&full(".bss", 8), &plain));
        assert!(!full(".text", 8).is_of_ram_alone(&full(".text", 8), &plain));
    }

    #[test]
    fn only_warnings_outlive_a_rescue() {
        let kept = |text: &str| String::from_utf8(without_errors(text.as_bytes())).unwrap();
        assert_eq!(kept(GNU), GNU.split_inclusive('\n').skip(3).take(2).collect::<String>());
        assert_eq!(kept(LLD), "ld.lld: warning: cannot find entry symbol _start\n");
    }
}
