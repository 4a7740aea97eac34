//! Scans a linker script for the files, section patterns and symbols that it names, without parsing
//! it in full.

use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use glob::Pattern;

use super::mirror;

const LISTS_OF_INPUTS: [&[u8]; 4] = [b"INPUT", b"GROUP", b"AS_NEEDED", b"STARTUP"];

/// What a word of a script stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Input,
    Include,
    SearchFolder,
    Output,
    /// A word in a position where a file pattern may stand. That includes keywords and symbols,
    /// which is harmless since they match no file.
    FilePattern,
    SectionPattern,
}

/// The byte range and role of each word in a script. A range includes the word's quotes.
pub(super) fn words(text: &[u8]) -> Vec<(Range<usize>, Role)> {
    // `openers` holds the token before each parenthesis that is still open.
    let (mut openers, mut previous, mut found) = (Vec::new(), &b""[..], Vec::new());
    for range in tokens(text) {
        let token = &text[range.clone()];
        match token {
            b"(" => openers.push(previous),
            b")" => _ = openers.pop(),
            [first, ..] if *first == b'"' || is_in_word(*first) => {
                let is_keyword = token == b"AS_NEEDED" || token == b"INCLUDE";
                let role =
                    if previous == b"INCLUDE" { Role::Include } else { role_within(&openers) };
                found.extend((!is_keyword).then_some((range, role)));
            }
            _ => {}
        }
        previous = token;
    }
    found
}

/// The symbols that a script's expressions refer to, as in `LONG(handler)` or
/// `start = handler & ~1`. The result also has some other words, which name no function.
pub(super) fn operands(text: &[u8]) -> Vec<&[u8]> {
    let tokens: Vec<_> = tokens(text).map(|range| unquoted(&text[range])).collect();
    let (mut operands, mut is_in_list_of_roots) = (Vec::new(), false);
    for (index, &token) in tokens.iter().enumerate() {
        is_in_list_of_roots =
            matches!(token, b"ENTRY" | b"EXTERN") || is_in_list_of_roots && token != b")";
        let is_assigned = tokens
            .get(index + 1)
            .is_some_and(|next| next.starts_with(b"=") && !next.starts_with(b"=="));
        // Without spaces, an assignment and its operators are one token.
        let value = token.rsplit_str("=").next().filter(|_| !is_in_list_of_roots && !is_assigned);
        operands
            .extend(value.into_iter().flat_map(|it| it.split(|byte| b"+-*/~!?:^".contains(byte))));
    }
    operands
}

/// The symbols that a script sets to a plain number, as in `PROVIDE(UART = 0x40002000);`.
pub(super) fn constants(text: &[u8]) -> Vec<&[u8]> {
    let atoms: Vec<_> = atoms(text).into_iter().map(|range| &text[range]).collect();
    let assignments =
        atoms.windows(4).filter(|it| matches!(it, [_, b"=", [b'0'..=b'9', ..], b";" | b")"]));
    assignments.map(|it| it[0]).collect()
}

fn role_within(openers: &[&[u8]]) -> Role {
    let only_wraps = |it: &&[u8]| *it == b"KEEP" || it.starts_with(b"SORT") || *it == b"REVERSE";
    match openers.last().copied().unwrap_or_default() {
        opener if LISTS_OF_INPUTS.contains(&opener) => Role::Input,
        b"SEARCH_DIR" => Role::SearchFolder,
        b"OUTPUT" => Role::Output,
        b"EXCLUDE_FILE" => Role::FilePattern,
        _ if openers.iter().all(only_wraps) => Role::FilePattern,
        _ => Role::SectionPattern,
    }
}

fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (end, text.get(end..)?);
            let through = |from: usize, last: &str| {
                rest[from..].find(last).map_or(rest.len(), |at| from + at + last.len())
            };
            let (length, is_token) = match rest {
                [] => return None,
                [b'/', b'*', ..] => (through(2, "*/"), false),
                [b'#', ..] => (through(1, "\n"), false),
                [b'"', ..] => (through(1, "\""), true),
                [first, ..] => {
                    let word = rest.iter().take_while(|&&byte| is_in_word(byte)).count();
                    (word.max(1), !first.is_ascii_whitespace())
                }
            };
            end += length;
            if is_token {
                return Some(start..end);
            }
        }
    })
}

/// The byte range of each name, number, string and sign in a script. These are finer than its
/// words, since a file pattern such as `a-b:c` is one word.
pub(super) fn atoms(text: &[u8]) -> Vec<Range<usize>> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    let mut atoms = Vec::new();
    for Range { mut start, end } in tokens(text) {
        let (token, is_string) = (&text[start..end], text[start] == b'"');
        for atom in token.chunk_by(|a, b| is_string || is_in_name(a) && is_in_name(b)) {
            atoms.push(start..start + atom.len());
            start += atom.len();
        }
    }
    atoms
}

/// The `text` with each range replaced. The ranges must not overlap.
pub(super) fn edited(text: &[u8], mut edits: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut result, mut end) = (Vec::new(), 0);
    for (range, new) in edits {
        result.extend([&text[end..range.start], &new].concat());
        end = range.end;
    }
    [&result, &text[end..]].concat()
}

pub(super) fn quoted(file: &Path) -> Vec<u8> {
    [b"\"", file.as_os_str().as_encoded_bytes(), b"\""].concat()
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.$/\\~=+[]*?-!^:".contains(&byte)
}

pub(super) fn unquoted(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(word)
}

/// Compiles a script's wildcard pattern, or gives `None` if it is not valid. A linker's `*` matches
/// slashes too.
pub(super) fn pattern(word: &[u8]) -> Option<Pattern> {
    let mut letters: Vec<char> = unquoted(word).replace("[^", "[!").chars().collect();
    letters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    Pattern::new(&String::from_iter(letters)).ok()
}

/// The file pattern `word` with `prefix` put in front of its path. The result is unquoted, so
/// characters that need quotes become `?`.
pub(super) fn with_prefix(prefix: &str, word: &[u8]) -> Vec<u8> {
    // `:x.o` matches a file that is in no archive.
    let (colon, rest) = unquoted(word).split_at(usize::from(unquoted(word).starts_with(b":")));
    let (_, rest) = mirror::split_drive(rest);
    let rest: Vec<u8> =
        rest.iter().map(|&byte| if is_in_word(byte) { byte } else { b'?' }).collect();
    [colon, prefix.as_bytes(), &rest].concat()
}

/// As [`with_prefix`], for a `word` of the form `ARCHIVE:MEMBER` in which both parts get the
/// prefix. A part that is empty or starts with `*` needs none.
pub(super) fn with_prefix_on_both(prefix: &str, word: &[u8]) -> Vec<u8> {
    let parts = unquoted(word).splitn_str(2, ":").map(|part| match part {
        [] | [b'*', ..] => with_prefix("", part),
        _ => with_prefix(prefix, part),
    });
    bstr::join(":", parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_role(text: &str, role: Role) -> String {
        let found = words(text.as_bytes()).into_iter().filter(|(_, it)| *it == role);
        found.map(|(range, _)| &text[range]).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn inputs_are_found_outside_comments() {
        let text =
            "/* INPUT(no.o) */ GROUP(a.o, \"b c.o\" AS_NEEDED(-lc)) # INPUT(no.o)\nINCLUDE x.ld";
        assert_eq!(with_role(text, Role::Input), "a.o \"b c.o\" -lc");
        assert_eq!(with_role(text, Role::Include), "x.ld");
    }

    #[test]
    fn a_name_that_is_only_assigned_or_kept_is_no_operand() {
        let found = operands(b"ENTRY(a) EXTERN(b c) PROVIDE(d = e); f=g+1; LONG(h & ~1) /* i */");
        assert_eq!(bstr::concat(found.iter().filter(|it| matches!(it, [b'a'..=b'z']))), b"egh");
    }

    #[test]
    fn patterns_for_files_are_told_from_those_for_sections() {
        let text = "KEEP(lib.a:*(.a)) dir/*.o(EXCLUDE_FILE(x.o) SORT(.b*)) SORT(y*)(.c)";
        assert_eq!(with_role(text, Role::FilePattern), "KEEP lib.a:* dir/*.o x.o SORT y*");
        assert_eq!(with_role(text, Role::SectionPattern), ".a EXCLUDE_FILE SORT .b* .c");
    }
}
