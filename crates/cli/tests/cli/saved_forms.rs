//! The line endings, whitespace and encoding with which a file was saved do not affect hoisting.

use crate::{COSTLY, Folder, PLAIN, assert_contains, hoisted, pipe};

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

/// Checks that the pass preserves a spelling: hoisting after `respell` gives the same bytes as
/// `respell` after hoisting.
#[track_caller]
fn assert_is_kept(respell: impl Fn(&str) -> Vec<u8>) {
    let (output, expected) = (pipe("", respell(COSTLY)).bytes(), respell(&hoisted()));
    assert_ne!(expected, hoisted().as_bytes());
    assert_eq!(output.escape_ascii().to_string(), expected.escape_ascii().to_string());
    assert_contains(&pipe("explain -", respell(COSTLY)).text(), "3 of 3 uses hoisted");
}

#[test]
fn inserted_lines_end_as_the_others_do() {
    assert_is_kept(|text| text.replace('\n', "\r\n").into());
    assert_is_kept(|text| text.replace('\n', "\r").into());
}

#[test]
fn no_final_newline() {
    assert_is_kept(|text| text.trim_end().into());
}

#[test]
fn tabs() {
    assert_is_kept(|text| text.replace("  ", "\t").into());
}

#[test]
fn latin_1_in_a_comment() {
    assert_is_kept(|text| text.replace("comment", "café").chars().map(|c| c as u8).collect());
}

#[test]
fn quoted_and_non_ascii_names() {
    assert_is_kept(|text| {
        let text = text.replace("@pick", "@\"größe 選\"").replace("%x", "%\"; x \\22\"");
        text.replace("label %b", "label %\"блок\"").replace("\nb:", "\n\"блок\":").into()
    });
}

#[test]
fn empty_files() {
    for empty in [&b""[..], b"\xef\xbb\xbf", b"\xff\xfe"] {
        assert_eq!(pipe("", empty).text(), "");
        assert_eq!(pipe("explain -", empty).text(), "<stdin>: no costly constants\n");
    }
}

/// LLVM reads neither a byte-order mark nor UTF-16, so every result is plain UTF-8.
#[test]
fn byte_order_marks_and_utf_16() {
    let respell = |text: &str| text.replace("comment", "größe 🦀").replace('\n', "\r\n");
    let (text, expected) = (respell(COSTLY), respell(&hoisted()));
    let marked = format!("\u{feff}{text}").into_bytes();
    for saved in [marked, utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes)] {
        let folder = Folder::with(&[("clean.ll", COSTLY)]);
        folder.write("a.ll", &saved);
        assert_eq!(pipe("", &saved).text(), expected);
        assert_eq!(pipe("explain -", &saved).text(), pipe("explain -", COSTLY).text());
        folder.run("check clean.ll a.ll").text();
        folder.run("-i a.ll").text();
        assert_eq!(folder.read("a.ll"), expected);
    }
}

#[test]
fn in_place_does_not_convert_a_file_with_nothing_to_hoist() {
    let (folder, saved) = (Folder::with(&[]), utf16(PLAIN, u16::to_le_bytes));
    folder.write("a.ll", &saved);
    folder.run("-i a.ll").text();
    assert_eq!(std::fs::read(folder.path("a.ll")).unwrap(), saved);
}

#[test]
fn utf_16_that_cannot_be_converted_without_loss_is_refused() {
    let whole = utf16(&format!("{COSTLY}; "), u16::to_le_bytes);
    for half_a_character in [&b"\x3e\xd8"[..], b"x"] {
        let (folder, saved) = (Folder::with(&[]), [&whole, half_a_character].concat());
        folder.write("a.ll", &saved);
        assert_contains(&folder.run("-i a.ll").error(1), "a.ll: this is damaged UTF-16LE");
        assert_eq!(std::fs::read(folder.path("a.ll")).unwrap(), saved);
    }
}

#[test]
fn forms_that_cannot_be_read_are_named() {
    let error = |input: &[u8]| pipe("", input).error(1);
    assert_contains(
        &error(&utf16(COSTLY, u16::to_le_bytes)[2..]),
        "UTF-16 without a byte-order mark",
    );
    assert_contains(
        &error(&utf16(COSTLY, u16::to_be_bytes)[2..]),
        "UTF-16 without a byte-order mark",
    );
    assert_contains(&error(COSTLY.replace("  ", "\u{a0}").as_bytes()), "no-break space");
    assert_contains(&error(COSTLY.replace("xor ", "xor\u{a0}").as_bytes()), "no-break space");
    assert_contains(&error(COSTLY.replace("xor", "\x1b[1mxor\x1b[0m").as_bytes()), "colour codes");
}
