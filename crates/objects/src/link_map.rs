//! Parses the link map (`-Map`) of GNU ld or ld.lld.
//!
//! The input is the map's text. The output is an [`Entry`] for each input section, fill, data
//! command and location-counter assignment, with its address and size. The parser relies on no
//! heading of GNU ld's, since those are localized.

use bstr::ByteSlice;

/// The linker-script commands that emit data into a section.
const DATA_COMMANDS: [&str; 7] =
    ["BYTE", "SHORT", "LONG", "QUAD", "SQUAD", "ASCIZ", "LINKER_VERSION"];
/// A gap shorter than this counts as alignment padding, and not as fill.
const SHORTEST_FILL: u64 = 16;

/// The text of a link's map.
#[derive(Clone, Copy)]
pub struct LinkMap<'a>(pub &'a [u8]);

/// One address range of an output section, as the map lists it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Entry<'a> {
    /// The name and the address of the output section.
    pub(crate) output: (&'a [u8], u64),
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) source: Source<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source<'a> {
    /// An input section. Linker-generated sections are listed this way too, with a placeholder or
    /// the first object as their `file`.
    Input { file: &'a [u8], section: &'a [u8] },
    /// The output of a data command such as `LONG(...)`.
    ScriptData,
    /// An assignment from the location counter, as in `start = ABSOLUTE(.)`. It has no size.
    Mark,
    /// A gap that a script or an alignment asks for.
    Fill,
}

impl<'a> LinkMap<'a> {
    /// The gaps that are more than alignment padding, each with the name of its output section and
    /// its size. The image takes this room however small its code is.
    pub fn fills(self) -> Vec<(&'a [u8], u64)> {
        let gaps = self.entries().into_iter().filter(|it| it.source == Source::Fill);
        gaps.filter(|it| it.size >= SHORTEST_FILL).map(|it| (it.output.0, it.size)).collect()
    }

    pub(crate) fn entries(self) -> Vec<Entry<'a>> {
        let is_of_lld = self.0.trim_ascii_start().starts_with(b"VMA");
        if is_of_lld { lld_entries(self.0) } else { gnu_entries(self.0) }
    }
}

/// Parses ld.lld's format. Each line has the VMA, LMA, size and alignment, and then a name whose
/// indentation tells an output section, an input section and a symbol apart.
///
/// ```text
///  10000    10000       34     4 .text
///  10000    10000       34     4         libc.a(exit.o):(.text.exit)
///  10001    10001       34     1                 exit
/// ```
fn lld_entries(map: &[u8]) -> Vec<Entry<'_>> {
    const INDENT: [u8; 8] = [b' '; 8];
    // Most lines are symbols. Skip them quickly, by their blank `Out` and `In` columns.
    let columns = map.lines().next().and_then(|heading| heading.find("Out ")).unwrap_or_default();
    let is_of_symbol = |line: &[u8]| {
        line.get(columns..).is_some_and(|it| it.starts_with(&[b' '; 2 * INDENT.len()]))
    };
    let mut output = None;
    let entry = |line| {
        let (address, rest) = number(line, "")?;
        let (size, rest) = number(number(rest, "")?.1, "")?;
        let text = number(rest, "")?.1.strip_prefix(b" ")?;
        let Some(text) = text.strip_prefix(&INDENT) else {
            output = Some((text, address));
            return None;
        };
        let source = match text.strip_suffix(b")").and_then(|it| it.split_once_str(":(")) {
            _ if text.starts_with(b" ") => return None,
            Some((file, section)) => Source::Input { file, section },
            None if is_data_command(text) => Source::ScriptData,
            None if is_mark(text) => Source::Mark,
            None => Source::Fill,
        };
        Some(Entry { output: output?, address, size, source })
    };
    let mut entries: Vec<_> =
        map.lines().filter(|line| !is_of_symbol(line)).filter_map(entry).collect();
    entries.chunk_by_mut(|a, b| a.output == b.output).for_each(place_unwind_frames);
    entries
}

/// Corrects the addresses of `.eh_frame` records among the `entries` of one output section. ld.lld
/// lists them as if they started that section, even where a script has put them after other input
/// sections.
fn place_unwind_frames(entries: &mut [Entry<'_>]) {
    let is_record = |it: &Entry<'_>| matches!(it.source, Source::Input { section, .. } if section.starts_with(b".eh_frame+"));
    let Some(first) = entries.iter().position(is_record).filter(|&it| it > 0) else { return };
    let end = entries[first - 1].address.saturating_add(entries[first - 1].size);
    let shift = (end.saturating_add(3) & !3).saturating_sub(entries[first].address);
    for record in entries.iter_mut().filter(|it| is_record(it)) {
        record.address = record.address.saturating_add(shift);
    }
}

/// Parses GNU ld's format. An output section's name starts in the first column, and an input
/// section's in the second. After a long name, the address and size go on the next line.
///
/// ```text
/// .text           0x00010000       0x34
///  .text.unlikely.exit
///                 0x00010000       0x34 libc.a(exit.o)
///                 0x00010000                exit
/// ```
fn gnu_entries(map: &[u8]) -> Vec<Entry<'_>> {
    let start_of_number = memchr::memmem::Finder::new(" 0x");
    let (mut output, mut previous, mut end) = (None, &b""[..], 0);
    let entry = |line| {
        let before = std::mem::replace(&mut previous, line);
        let numbers = start_of_number.find_iter(line).find_map(|at| {
            let (address, rest) = number(&line[at..], "0x")?;
            let (size, rest) = number(rest, "0x")?;
            Some((line[..at].trim_ascii_end(), address, size, rest.trim_ascii()))
        });
        let Some((name, address, size, rest)) = numbers else {
            // An unindented line, such as a heading, ends the current output section.
            output = output.filter(|_| line.first().is_none_or(|&first| first == b' '));
            // The number before an assignment is the symbol's value, which need not be the location
            // counter. So use the end of the previous entry.
            let mark = number(line, "0x").filter(|(_, text)| is_mark(text));
            return mark.and(output).map(|output| Entry {
                output,
                address: end,
                size: 0,
                source: Source::Mark,
            });
        };
        let source = match if name.is_empty() { before } else { name } {
            _ if name.is_empty() && is_data_command(rest) => Source::ScriptData,
            b" *fill*" => Source::Fill,
            [b' ', section @ ..] => Source::Input { file: rest, section },
            name => {
                (output, end) = (Some((name, address)), address);
                return None;
            }
        };
        end = address.saturating_add(size);
        Some(Entry { output: output?, address, size, source })
    };
    map.lines().filter_map(entry).collect()
}

/// Parses a hexadecimal number after spaces and `prefix`. Returns it with the rest of `text`.
fn number<'a>(text: &'a [u8], prefix: &str) -> Option<(u64, &'a [u8])> {
    let text = text.trim_ascii_start().strip_prefix(prefix.as_bytes())?;
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| **byte != b' ').count());
    Some((u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?, rest))
}

/// Whether `text` assigns to a symbol an expression that uses the location counter, `.`.
fn is_mark(text: &[u8]) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    text.split_once_str("=").is_some_and(|(symbol, value)| {
        symbol.trim_ascii() != b"."
            && value.split(|byte| !is_in_name(byte)).any(|word| word == b".")
    })
}

fn is_data_command(text: &[u8]) -> bool {
    let word = text.split(|byte| b" (".contains(byte)).next().unwrap_or_default();
    DATA_COMMANDS.iter().any(|it| it.as_bytes() == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GNU: &str = "\
Discarded input sections

 .text.unused   0x00000000        0x8 a.o

FLASH            0x00010000         0x00010000         xr

Linker script and memory map

.text           0x00010000       0x44
 *(.text .text.*)
 .text.start    0x00010000        0x8 a.o
                0x00010000                start
 .text.a_name_that_is_long
                0x00010008        0x8 my libs/x.a(b.o)
                                  0x9 (size before relaxing)
                0x00010011                        last = (ABSOLUTE (.) + 0x1)
                0x00010040                        . = ALIGN (0x40)
 *fill*         0x00010010       0x30 ff
 *(.none)
                0x00010040        0x4 LONG 0x10000 start
";
    const LLD: &str = "     VMA      LMA     Size Align Out     In      Symbol
   10000    10000       44     4 .text
   10000    10000        8     4         a.o:(.text.start)
   10001    10001        8     1                 start
   10008    10008        8     4         my libs/x.a(b.o):(.text.a_name_that_is_long)
   10010    10010        0     1         last = ABSOLUTE(.) + 1
   10010    10010       30     1         . = ALIGN(0x40)
   10040    10040        4     1         LONG(start)
";

    #[test]
    fn both_linkers_say_the_same_with_either_line_ending() {
        let input = |file, section| Source::Input { file, section };
        let expected = [
            (0x10000, 8, input(b"a.o", b".text.start")),
            (0x10008, 8, input(b"my libs/x.a(b.o)", b".text.a_name_that_is_long")),
            (0x10010, 0, Source::Mark),
            (0x10010, 0x30, Source::Fill),
            (0x10040, 4, Source::ScriptData),
        ];
        let expected = expected.map(|(address, size, source)| Entry {
            output: (b".text", 0x10000),
            address,
            size,
            source,
        });
        for map in [GNU, LLD].into_iter().flat_map(|it| [it.to_owned(), it.replace('\n', "\r\n")]) {
            assert_eq!(LinkMap(map.as_bytes()).entries(), expected);
            assert_eq!(LinkMap(map.as_bytes()).fills(), [(&b".text"[..], 0x30)]);
        }
    }
}
