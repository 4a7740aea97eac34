//! What we need to know of ld.lld's arguments.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::inputs;
use crate::response_file;

/// Options that name a report on the link's inputs. The original link's report is the true one.
pub(super) const OF_INPUTS: [&str; 4] =
    ["dependency-file", "why-extract", "print-archive-stats", "reproduce"];
/// Options that name a file which has to agree with the image.
pub(super) const OF_IMAGE: [&str; 3] = ["Map", "out-implib", "lto-obj-path"];
/// Parts of options under which one module cannot stand for the bitcode, and what to say.
const OBSTACLES: [(&str, &str); 5] = [
    ("lto-partitions", "the code is generated in partitions"),
    ("fat-lto-objects", "fat LTO objects are not supported"),
    ("dwo_dir", "split debug information is not supported with LTO"),
    ("opt-remarks-filename", "an optimization record has to cover the whole link"),
    ("oformat", "the output is not an ELF file"),
];
/// Options whose value, in the next word, may look like an option.
const TAKE_ANY_VALUE: [&str; 3] = ["-mllvm", "--mllvm", "-plugin-opt"];

/// With those in response files.
pub(super) struct Arguments(Vec<OsString>);

impl Arguments {
    pub(super) fn new(args: &[OsString]) -> Arguments {
        Arguments(response_file::expand(args))
    }

    pub(super) fn words(&self) -> &[OsString] {
        &self.0
    }

    pub(super) fn output(&self) -> &Path {
        self.values("output", Some("-o")).last().unwrap_or(Path::new("a.out"))
    }

    pub(super) fn map_file(&self) -> Option<&Path> {
        self.values("Map", None).last()
    }

    /// Whether an option holds `part`. Many have several spellings, as `-plugin-opt=` can go before them.
    pub(super) fn mentions(&self, part: &str) -> bool {
        let is_path = |word: &&[u8]| word.starts_with(b"-L") || word.starts_with(b"-T");
        let words = self.0.iter().map(|word| word.as_encoded_bytes());
        words
            .filter(|word| word.starts_with(b"-") && !is_path(word))
            .any(|word| word.contains_str(part))
    }

    pub(super) fn obstacle(&self) -> Option<&'static str> {
        if self.0.iter().filter_map(response_file::path).any(Path::exists) {
            return Some("a response file is a pipe");
        }
        OBSTACLES.iter().find(|(part, _)| self.mentions(part)).map(|&(_, reason)| reason)
    }

    pub(super) fn stops_before_image(&self) -> bool {
        ["emit-llvm", "emit-asm", "thinlto-index-only"].iter().any(|part| self.mentions(part))
            || self.0.iter().any(|word| word == "--version" || word == "--help")
    }

    /// Features that the linker sets hold only for functions that name none of their own.
    pub(super) fn allows_pools(&self) -> bool {
        !self.mentions("mattr") && !self.mentions("-execute-only")
    }

    /// Whether standard output describes the image.
    pub(super) fn prints_layout(&self) -> bool {
        ["-print-memory-usage", "-print-map", "-cref"].iter().any(|part| self.mentions(part))
            || self.0.iter().any(|word| word == "-M")
            || self.map_file() == Some(Path::new("-"))
    }

    /// Options that send those of the `reports` that are asked for into `folder`. The last one counts.
    pub(super) fn redirections(&self, reports: &[&str], folder: &Path) -> Vec<OsString> {
        let wanted = reports.iter().filter(|name| self.mentions(name.trim_start_matches("lto-")));
        wanted.map(|name| joined(&format!("--{name}="), &folder.join(name))).collect()
    }

    /// The content of an input that is bitcode. Inputs that only a linker script names are not seen.
    pub(super) fn first_bitcode(&self) -> Option<Vec<u8>> {
        let file_name = |library: &Path| match library.to_string_lossy().strip_prefix(':') {
            Some(name) => name.to_owned(),
            None => format!("lib{}.a", library.display()),
        };
        let libraries = self.values("library", Some("-l")).map(file_name).filter_map(|name| {
            self.values("library-path", Some("-L")).map(|it| it.join(&name)).find(|it| it.is_file())
        });
        let named = self.0.iter().map(PathBuf::from).filter(|file| file != self.output());
        named.chain(libraries).find_map(|file| inputs::bitcode_in(&file))
    }

    /// The values of `--long=VALUE`, `--long VALUE`, `-sVALUE` and `-s VALUE`. One dash does for two.
    fn values<'a>(
        &'a self,
        long: &'a str,
        short: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Path> {
        let value = move |index: usize| {
            let word = self.0[index].as_encoded_bytes();
            let name = word.strip_prefix(b"--").or(word.strip_prefix(b"-"))?;
            let rest = match name.strip_prefix(long.as_bytes()) {
                Some(rest @ []) => rest,
                Some([b'=', rest @ ..]) => rest,
                _ => word.strip_prefix(short?.as_bytes())?,
            };
            if rest.is_empty() { self.0.get(index + 1).map(Path::new) } else { rest.to_path().ok() }
        };
        let is_option = |&index: &usize| {
            index == 0 || !TAKE_ANY_VALUE.iter().any(|it| self.0[index - 1] == *it)
        };
        (0..self.0.len()).filter(is_option).filter_map(value)
    }
}

/// Splits off the `-flavor gnu` that rustc puts first.
pub(super) fn split_flavor(args: &[OsString]) -> (&[OsString], &[OsString]) {
    args.split_at(if args.len() > 1 && args[0] == "-flavor" { 2 } else { 0 })
}

pub(super) fn strips_symbols(word: &OsStr) -> bool {
    ["-s", "--strip-all", "-strip-all", "-x", "--discard-all", "-discard-all"]
        .iter()
        .any(|it| word == *it)
}

pub(super) fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_output_and_the_map_are_found_in_every_spelling() {
        let parse =
            |line: &str| Arguments::new(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        for line in
            ["-o x -Map m", "-oy -ox --Map=m", "--output=x -Map=m -mllvm -optimize-regalloc"]
        {
            let arguments = parse(line);
            assert_eq!(
                (arguments.output(), arguments.map_file()),
                ("x".as_ref(), Some("m".as_ref()))
            );
        }
        assert_eq!(parse("a.o --oformat binary").output(), Path::new("a.out"));
    }
}
