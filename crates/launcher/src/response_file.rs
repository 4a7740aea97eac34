//! Files of arguments, which compilers and linkers take as `@FILE`.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{fs, io};

use bstr::{ByteSlice, ByteVec};
use bytes::Bytes;

use crate::files;

/// The limit on nested response files, which stops a cycle.
const MAX_DEPTH: usize = 16;

/// The path in an argument of the form `@FILE`.
pub fn path(arg: &OsString) -> Option<&Path> {
    arg.as_encoded_bytes().strip_prefix(b"@")?.to_path().ok()
}

/// `args`, with each `@FILE` replaced by the arguments in that file. A pipe can be read only once,
/// so only regular files are expanded.
pub fn expand(args: &[OsString]) -> Vec<OsString> {
    fn expand_into(words: &mut Vec<OsString>, args: &[OsString], depth: usize) {
        for arg in args {
            match path(arg).filter(|file| depth < MAX_DEPTH && file.is_file()).and_then(read) {
                Some(text) => expand_into(words, &split(&text), depth + 1),
                _ => words.push(arg.clone()),
            }
        }
    }
    let mut words = Vec::new();
    expand_into(&mut words, args, 0);
    words
}

fn read(file: &Path) -> Option<Bytes> {
    files::decode(fs::read(file).ok()?.into()).ok()
}

/// Writes `words` to response files in `folder`, since they may not fit a command line, and returns
/// the arguments to pass instead. A response file cannot hold an empty word, so those stay on the
/// command line, between the files.
pub fn write(words: &[OsString], folder: &Path) -> io::Result<Vec<OsString>> {
    let mut arguments = Vec::new();
    for (index, run) in words.split(|word| word.is_empty()).enumerate() {
        let file = folder.join(format!("arguments{index}"));
        fs::write(&file, text(run))?;
        arguments
            .extend([OsString::new(), [OsStr::new("@"), file.as_os_str()].into_iter().collect()]);
    }
    Ok(arguments.split_off(1))
}

fn text(words: &[OsString]) -> Vec<u8> {
    let escaped =
        |word: &OsString| word.as_encoded_bytes().replace("\\", "\\\\").replace("\"", "\\\"");
    words.iter().flat_map(|word| [&b"\""[..], &escaped(word), b"\"\n"].concat()).collect()
}

/// Splits as GNU tools do, which is not as a shell does: a backslash escapes within any quotes, and
/// nothing starts a comment.
fn split(text: &[u8]) -> Vec<OsString> {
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
    let words = words.into_iter().chain([word]).filter(|word| !word.is_empty());
    words
        .map(|word| {
            word.clone().into_os_string().unwrap_or_else(|_| word.to_str_lossy().as_ref().into())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_gnu_tools_do_and_survive_being_written() {
        let words = split(br#" a\ b 'c\'d'"e f" #g  \\ "#);
        assert_eq!(words, ["a b", "c'de f", "#g", "\\"]);
        assert_eq!(split(&text(&words)), words);
    }
}
