//! Files of arguments, which compilers and linkers take as `@FILE`.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{fs, io, iter};

use bstr::{ByteSlice, ByteVec};
use bytes::Bytes;

use crate::files;

/// The limit on nested response files, which stops a cycle.
const MAX_DEPTH: usize = 16;
/// The most bytes of arguments that we put on a command line. On Windows a wrapper may be a batch
/// file, which can take no more than 8,191 characters.
pub const MAX_COMMAND_LINE: usize = if cfg!(windows) { 6_000 } else { 60_000 };

/// How a program splits a response file into words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    /// A backslash escapes any character, even within quotes, which may be single or double. GCC,
    /// clang and GNU ld read this on every host.
    Gnu,
    /// Backslashes are special only before a double quote. LLD reads this on Windows.
    Windows,
}

impl Quoting {
    /// What LLD reads by default, which is the way of the host.
    pub const OF_LLD: Quoting = if cfg!(windows) { Quoting::Windows } else { Quoting::Gnu };

    /// This quoting, unless the `args` choose one, as those of clang and LLD can.
    fn unless_chosen_in(self, args: &[OsString]) -> Quoting {
        let choice = |index: usize| match args[index].to_str()?.strip_prefix("--rsp-quoting")? {
            "" => args.get(index + 1)?.to_str(),
            rest => rest.strip_prefix('='),
        };
        match (0..args.len()).rev().find_map(choice) {
            Some("windows") => Quoting::Windows,
            Some("posix") => Quoting::Gnu,
            _ => self,
        }
    }

    fn split(self, text: &[u8]) -> Vec<OsString> {
        let words = match self {
            Quoting::Gnu => split_as_gnu(text),
            Quoting::Windows => split_as_windows(text),
        };
        let decode = |word: Vec<u8>| {
            word.into_os_string().unwrap_or_else(|it| it.into_vec().to_str_lossy().as_ref().into())
        };
        words.into_iter().filter(|word| !word.is_empty()).map(decode).collect()
    }

    /// The `words` in quotes, each on a line of its own, which is all that flip-link can read.
    fn join(self, words: &[OsString]) -> Vec<u8> {
        let mut text = Vec::new();
        for word in words.iter().map(|it| it.as_encoded_bytes()) {
            text.push(b'"');
            for (index, &byte) in word.iter().enumerate() {
                let precedes_quote =
                    || word[index..].iter().find(|it| **it != b'\\').is_none_or(|it| *it == b'"');
                if byte == b'"' || byte == b'\\' && (self == Quoting::Gnu || precedes_quote()) {
                    text.push(b'\\');
                }
                text.push(byte);
            }
            text.extend(b"\"\n");
        }
        text
    }
}

/// The path in an argument of the form `@FILE`.
pub fn path(arg: &OsString) -> Option<&Path> {
    arg.as_encoded_bytes().strip_prefix(b"@")?.to_path().ok()
}

/// `args`, with each `@FILE` replaced by the arguments in that file. `usual` is the quoting that
/// their program reads by default. A pipe can be read only once, so only regular files are expanded.
pub fn expand(args: &[OsString], usual: Quoting) -> Vec<OsString> {
    fn expand_into(words: &mut Vec<OsString>, args: &[OsString], quoting: Quoting, depth: usize) {
        for arg in args {
            match path(arg).filter(|file| depth < MAX_DEPTH && file.is_file()).and_then(read) {
                Some(text) => expand_into(words, &quoting.split(&text), quoting, depth + 1),
                _ => words.push(arg.clone()),
            }
        }
    }
    let mut words = Vec::new();
    expand_into(&mut words, args, usual.unless_chosen_in(args), 0);
    words
}

fn read(file: &Path) -> Option<Bytes> {
    files::decode(fs::read(file).ok()?.into()).ok()
}

/// The arguments by which to pass `words` to a program: themselves if they fit a command line, as
/// not every wrapper reads response files, and else such files in `folder`. These cannot hold an
/// empty word, so those stay on the command line, between the files.
pub fn shorten(words: Vec<OsString>, quoting: Quoting, folder: &Path) -> io::Result<Vec<OsString>> {
    if words.iter().map(|it| it.len() + 1).sum::<usize>() <= MAX_COMMAND_LINE {
        return Ok(words);
    }
    let mut arguments = Vec::new();
    for run in words.split(|word| word.is_empty()) {
        let file = tempfile::NamedTempFile::with_prefix_in("arguments", folder)?
            .into_temp_path()
            .keep()?;
        fs::write(&file, quoting.join(run))?;
        arguments
            .extend([OsString::new(), [OsStr::new("@"), file.as_os_str()].into_iter().collect()]);
    }
    Ok(arguments.split_off(1))
}

/// Unlike a shell, this knows no comments.
fn split_as_gnu(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, Some(opening)) if byte == opening => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words
}

/// Before a quote, each pair of backslashes stands for one, and an odd one escapes the quote.
/// Within quotes, so does a second quote.
fn split_as_windows(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                let count = 1 + iter::from_fn(|| bytes.next_if_eq(&b'\\')).count();
                let precedes_quote = bytes.peek() == Some(&b'"');
                word.extend(iter::repeat_n(b'\\', if precedes_quote { count / 2 } else { count }));
                word.extend(bytes.next_if(|_| precedes_quote && count % 2 == 1));
            }
            b'"' if is_quoted && bytes.next_if_eq(&b'"').is_some() => word.push(b'"'),
            b'"' => is_quoted = !is_quoted,
            _ if !is_quoted && byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_gnu_tools_do() {
        let words = Quoting::Gnu.split(br#" a\ b 'c\'d'"e f" #g  \\ "#);
        assert_eq!(words, ["a b", "c'de f", "#g", "\\"]);
    }

    #[test]
    fn words_are_split_as_windows_does() {
        let text = [r#"C:\a\b.o "\\host\my libs\\" it's"#, r#"a\\\"b "c""d" e\"#].join("\r\n");
        let expected = [r"C:\a\b.o", r"\\host\my libs\", "it's", r#"a\"b"#, r#"c"d"#, r"e\"];
        assert_eq!(Quoting::Windows.split(text.as_bytes()), expected);
    }

    #[test]
    fn words_survive_a_response_file_in_either_quoting() {
        let odd = [r"C:\my libs\", r#"a\\"b"#, "\"", "it's", "", "a\nb"].map(OsString::from);
        let long: Vec<_> =
            odd.iter().cloned().chain(["x".repeat(MAX_COMMAND_LINE).into()]).collect();
        let folder = tempfile::tempdir().unwrap();
        for quoting in [Quoting::Gnu, Quoting::Windows] {
            assert_eq!(shorten(odd.to_vec(), quoting, folder.path()).unwrap(), odd);
            let arguments = shorten(long.clone(), quoting, folder.path()).unwrap();
            assert_eq!(arguments.len(), 3);
            assert_eq!(expand(&arguments, quoting), long);
        }
    }

    #[test]
    fn the_last_option_chooses_the_quoting() {
        let chosen = |line: &str| {
            Quoting::Gnu.unless_chosen_in(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
        };
        assert_eq!(chosen("--rsp-quoting=posix @a --rsp-quoting windows"), Quoting::Windows);
        assert_eq!(chosen("--rsp-quoting=windows --rsp-quoting=posix"), Quoting::Gnu);
    }
}
