//! Parses a linker's arguments from left to right, as the linker does, so that an option's value is
//! never mistaken for an option or an input.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;

/// The options that may have their value in the next word, after one dash or two.
const WITH_VALUE: &str = "Map Tbss Tdata Ttext Ttext-segment auxiliary call-graph-ordering-file \
    compress-debug-sections dT defsym dynamic-linker dynamic-list entry exclude-libs filter fini format \
    hash-style init just-symbols keep-unique library library-path mllvm orphan-handling plugin \
    plugin-opt print-symbol-order retain-symbols-file rpath rpath-link script section-ordering-file \
    section-start soname sort-section split-stack-adjust-size sysroot target2 trace-symbol undefined \
    unresolved-symbols version-script wrap";
/// Options that may have their value in the next word, but only after two dashes. With one,
/// `-output` means `-o utput`.
const WITH_VALUE_AFTER_TWO_DASHES: &str = "android-memtag-mode compress-sections default-script \
    dependency-file error-handling-script error-limit export-dynamic-symbol export-dynamic-symbol-list \
    image-base in-implib irpgo-profile load-pass-plugin lto-known-safe-vtables oformat \
    opt-remarks-filename opt-remarks-format opt-remarks-hotness-threshold opt-remarks-passes out-implib \
    output pack-dyn-relocs remap-inputs reproduce rsp-quoting shuffle-sections symbol-ordering-file \
    thinlto-cache-policy thinlto-distributor-arg thinlto-remote-compiler-arg \
    thinlto-remote-compiler-prepend-arg threads time-trace-granularity undefined-glob \
    warn-backrefs-exclude why-live";
/// One-letter options that may have their value in the next word.
const LETTERS_WITH_VALUE: &[u8] = b"befFGhlLmoORTuyz";
/// One-letter options whose value may be attached, as in `-lfoo`. No valueless long option with one
/// dash starts with these letters, so the rest of the word must be a value.
const JOINED_LETTERS: &[u8] = b"lLoTy";
/// Aliases of the options that we look for, each with its canonical name.
const ALIASES: [(&str, &str); 18] = [
    ("b", "format"),
    ("dT", "default-script"),
    ("i", "relocatable"),
    ("l", "library"),
    ("L", "library-path"),
    ("M", "print-map"),
    ("o", "output"),
    ("r", "relocatable"),
    ("s", "strip-all"),
    ("t", "trace"),
    ("T", "script"),
    ("x", "discard-all"),
    ("y", "trace-symbol"),
    ("static", "Bstatic"),
    ("dn", "Bstatic"),
    ("non_shared", "Bstatic"),
    ("dy", "Bdynamic"),
    ("call_shared", "Bdynamic"),
];

/// An option with its value, or the name of an input.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Argument {
    /// The one or two words of the argument, as the user wrote them.
    pub(super) words: Vec<OsString>,
    /// The long name of the option, without dashes. Empty for an input.
    pub(super) name: String,
    pub(super) value: Option<OsString>,
}

impl Argument {
    pub(super) fn is_one_of(&self, names: &[&str]) -> bool {
        names.contains(&&*self.name)
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.value.as_deref().map(Path::new)
    }
}

pub(super) fn parse(words: &[OsString]) -> Vec<Argument> {
    let (mut rest, mut arguments) = (words, Vec::new());
    while let [word, following @ ..] = rest {
        let (name, value) = split(word.as_encoded_bytes());
        let (value, length) = match value {
            Value::Next => (following.first().cloned(), rest.len().min(2)),
            Value::Joined(value) => (Some(value.to_os_str_lossy().into_owned()), 1),
            Value::None => (None, 1),
        };
        let argument =
            Argument { words: rest[..length].to_vec(), name: name.to_str_lossy().into(), value };
        arguments.push(with_long_name(argument));
        rest = &rest[length..];
    }
    arguments
}

enum Value<'a> {
    None,
    Joined(&'a [u8]),
    Next,
}

/// The name of the option in `word`, and where its value is.
fn split(word: &[u8]) -> (&[u8], Value<'_>) {
    let Some(option) = word.strip_prefix(b"-").filter(|it| !it.is_empty()) else {
        return (b"", Value::Joined(word));
    };
    let (has_two_dashes, option) =
        option.strip_prefix(b"-").map_or((false, option), |it| (true, it));
    let (name, joined) = option.split_once_str("=").map_or((option, None), |(a, b)| (a, Some(b)));
    let is_in = |list: &str| list.split(' ').any(|it| it.as_bytes() == name);
    match option {
        _ if is_in(WITH_VALUE) || has_two_dashes && is_in(WITH_VALUE_AFTER_TWO_DASHES) => {
            (name, joined.map_or(Value::Next, Value::Joined))
        }
        [letter] if !has_two_dashes && LETTERS_WITH_VALUE.contains(letter) => (option, Value::Next),
        [letter, value @ ..]
            if !has_two_dashes && (JOINED_LETTERS.contains(letter) || option == b"bbinary") =>
        {
            (&option[..1], Value::Joined(value))
        }
        _ => (name, joined.map_or(Value::None, Value::Joined)),
    }
}

/// Gives an option its canonical name. This resolves aliases and unwraps plugin options:
/// `-plugin-opt=obj-path=x` becomes `lto-obj-path` with the value `x`, and `-plugin-opt=-x` becomes
/// `mllvm`.
fn with_long_name(mut argument: Argument) -> Argument {
    if let Some((_, long)) = ALIASES.iter().find(|(alias, _)| *alias == argument.name) {
        argument.name = (*long).to_owned();
    }
    let Some(inner) = argument.value.clone().filter(|_| argument.name == "plugin-opt") else {
        return argument;
    };
    let inner = inner.as_encoded_bytes();
    if inner.starts_with(b"-") {
        return Argument { name: "mllvm".to_owned(), ..argument };
    }
    let (name, value) = inner.split_once_str("=").map_or((inner, None), |(a, b)| (a, Some(b)));
    let prefix = if matches!(name, b"obj-path" | b"emit-llvm") { "lto-" } else { "" };
    let value = value.map(|it| it.to_os_str_lossy().into_owned());
    Argument { name: format!("{prefix}{}", name.as_bstr()), value, ..argument }
}

/// Splits off the `-flavor gnu` that rustc puts first.
pub(super) fn split_flavor(args: &[OsString]) -> (&[OsString], &[OsString]) {
    args.split_at(if args.len() > 1 && args[0] == "-flavor" { 2 } else { 0 })
}

pub(super) fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        let arguments = parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        let show =
            |it: &Argument| format!("{}[{}]", it.name, it.path().unwrap_or("-".as_ref()).display());
        arguments.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_option_has_one_name_in_every_spelling() {
        for line in ["-o x -Map m", "-ox --Map=m", "--output=x -Map=m", "--output x --Map m"] {
            assert_eq!(read(line), "output[x] Map[m]");
        }
        assert_eq!(read("-plugin-opt=obj-path=x -plugin-opt -a=b"), "lto-obj-path[x] mllvm[-a=b]");
    }

    #[test]
    fn a_value_is_neither_an_option_nor_an_input() {
        assert_eq!(
            read("-soname  -Ttext=8 -e -s -R a.o a.o"),
            "soname[] Ttext[8] e[-s] R[a.o] [a.o]"
        );
        assert_eq!(read("-mllvm -optimize-regalloc -z -x"), "mllvm[-optimize-regalloc] z[-x]");
    }

    #[test]
    fn a_long_option_is_not_a_letter_with_a_value() {
        assert_eq!(
            read("-orphan-handling=warn -shared -L=/d"),
            "orphan-handling[warn] shared[-] library-path[=/d]"
        );
        assert_eq!(read("-output -l:x.o -Tx.ld"), "output[utput] library[:x.o] script[x.ld]");
    }
}
