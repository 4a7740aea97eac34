//! The parsed link line: a linker's arguments, resolved to the files that they name directly or
//! through linker scripts.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use consthoist_objects::elf::arm_profile;
use consthoist_objects::{Archive, FileKind};

use super::arguments::{self, Argument};
use super::script::{self, Role};
use crate::response_file::{self, Quoting};

/// The limit on nested linker scripts, which stops a cycle.
const MAX_DEPTH: usize = 16;

pub(super) struct LinkLine {
    /// The arguments, with response files expanded. Each is paired with the file that it makes the
    /// linker read, if any.
    pub(super) arguments: Vec<(Argument, Option<Input>)>,
    pub(super) output: PathBuf,
}

pub(super) struct Input {
    pub(super) path: PathBuf,
    pub(super) kind: FileKind,
    pub(super) script: Option<Script>,
}

pub(super) struct Script {
    pub(super) text: Vec<u8>,
    pub(super) words: Vec<ScriptWord>,
}

/// A word of a linker script, with the file that it names, if any.
pub(super) struct ScriptWord {
    pub(super) range: Range<usize>,
    pub(super) role: Role,
    pub(super) input: Option<Input>,
}

impl LinkLine {
    pub(super) fn new(args: &[OsString], quoting: Quoting) -> LinkLine {
        let arguments = arguments::parse(&response_file::expand(args, quoting));
        let values =
            |name| arguments.iter().filter(move |it| it.name == name).filter_map(Argument::path);
        let mut resolver = InputResolver {
            sysroot: values("sysroot").next_back().map(Path::to_owned),
            ..InputResolver::default()
        };
        resolver.folders = values("library-path").map(|it| resolver.in_sysroot(it)).collect();
        let inputs: Vec<_> = arguments.iter().map(|it| resolver.follow(it)).collect();
        let output = values("output").next_back().map(Path::to_owned).or(resolver.output);
        LinkLine {
            output: output.unwrap_or("a.out".into()),
            arguments: arguments.into_iter().zip(inputs).collect(),
        }
    }

    /// The words of all arguments, with response files expanded.
    pub(super) fn words(&self) -> Vec<OsString> {
        self.arguments.iter().flat_map(|(it, _)| it.words.clone()).collect()
    }

    /// The options of these `names`.
    pub(super) fn options<'a>(
        &'a self,
        names: &'a [&str],
    ) -> impl DoubleEndedIterator<Item = &'a Argument> {
        self.arguments.iter().map(|(argument, _)| argument).filter(|it| it.is_one_of(names))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.options(&[name]).next().is_some()
    }

    /// The value of the last option of this `name`, which overrides earlier ones.
    pub(super) fn value(&self, name: &str) -> Option<&Path> {
        self.arguments.iter().rev().find(|(it, _)| it.name == name)?.0.path()
    }

    /// The options that go to LLVM, without their dashes.
    pub(super) fn llvm_options(&self) -> impl Iterator<Item = &str> {
        let values = self.options(&["mllvm"]).filter_map(|it| it.value.as_ref()?.to_str());
        values.map(|it| it.trim_start_matches('-'))
    }

    /// Every input file in link order, including scripts and the files that they load.
    pub(super) fn inputs(&self) -> Vec<&Input> {
        fn add<'a>(input: &'a Input, all: &mut Vec<&'a Input>) {
            all.push(input);
            let words = input.script.iter().flat_map(|script| &script.words);
            let loading = words.filter(|word| word.role != Role::FilePattern);
            loading.filter_map(|word| word.input.as_ref()).for_each(|input| add(input, all));
        }
        let mut all = Vec::new();
        self.arguments
            .iter()
            .filter_map(|(_, input)| input.as_ref())
            .for_each(|it| add(it, &mut all));
        all
    }

    /// The words of all scripts that have this `role`.
    pub(super) fn script_words(&self, role: Role) -> impl Iterator<Item = &[u8]> {
        self.inputs().into_iter().filter_map(|it| it.script.as_ref()).flat_map(move |script| {
            let words = script.words.iter().filter(move |word| word.role == role);
            words.map(|word| &script.text[word.range.clone()])
        })
    }

    /// The symbols that expressions in linker scripts and `--defsym` refer to.
    pub(super) fn script_operands(&self) -> BTreeSet<&[u8]> {
        let scripts = self.inputs().into_iter().flat_map(|it| &it.script).map(|it| &it.text[..]);
        let definitions =
            self.options(&["defsym"]).filter_map(|it| Some(it.value.as_ref()?.as_encoded_bytes()));
        scripts.chain(definitions).flat_map(script::operands).collect()
    }

    /// The symbols that linker scripts set to plain numbers.
    pub(super) fn script_constants(&self) -> BTreeSet<&[u8]> {
        let scripts = self.inputs().into_iter().flat_map(|it| &it.script);
        scripts.flat_map(|it| script::constants(&it.text)).collect()
    }

    /// The content of the first input or archive member that is bitcode.
    pub(super) fn first_bitcode(&self) -> Option<Vec<u8>> {
        self.files_of_kind(FileKind::Bitcode).next()
    }

    /// The Arm architecture profile, such as `b'M'` for Cortex-M. It comes from the first object
    /// whose attributes give one, or else from the triple in the first bitcode.
    pub(super) fn arm_profile(&self) -> Option<u8> {
        const TRIPLES: [&str; 4] = ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8"];
        let of_bitcode = || {
            let bitcode = self.first_bitcode()?;
            TRIPLES.iter().any(|triple| bitcode.contains_str(triple)).then_some(b'M')
        };
        self.files_of_kind(FileKind::Object).find_map(|it| arm_profile(&it)).or_else(of_bitcode)
    }

    /// The contents of the inputs of this `kind`, and of the first such member of each archive.
    fn files_of_kind(&self, kind: FileKind) -> impl Iterator<Item = Vec<u8>> {
        self.inputs().into_iter().filter_map(move |input| match input.kind {
            FileKind::Archive => Archive::first_member(&input.path, kind),
            _ => (input.kind == kind).then(|| fs::read(&input.path).ok())?,
        })
    }

    /// The objects and archives that a script's file patterns name without wildcards. GNU ld loads
    /// such a file even if it is not on the link line.
    pub(super) fn named_by_patterns(&self) -> impl Iterator<Item = &Input> {
        let words = self.inputs().into_iter().flat_map(|it| &it.script).flat_map(|it| &it.words);
        words.filter(|word| word.role == Role::FilePattern).filter_map(|word| word.input.as_ref())
    }
}

/// Finds input files as the linker does. It holds the state that earlier options and scripts have
/// set.
#[derive(Default)]
struct InputResolver {
    sysroot: Option<PathBuf>,
    folders: Vec<PathBuf>,
    is_static: bool,
    /// The values of `is_static` that `--push-state` has saved.
    were_static: Vec<bool>,
    /// Whether `--format=binary` is in effect, which makes inputs raw bytes whatever they look
    /// like.
    is_binary: bool,
    /// The file named by the first `OUTPUT` command of a script.
    output: Option<PathBuf>,
    depth: usize,
}

impl InputResolver {
    fn follow(&mut self, argument: &Argument) -> Option<Input> {
        match &*argument.name {
            "" => return self.input(argument.path()?.to_owned()),
            "library" => return self.input(self.library(argument.value.as_ref()?)?),
            "script" | "default-script" => return self.script(self.find(argument.path()?)?),
            "section-ordering-file" => {
                // Its patterns put sections in order, and send none to another place.
                let mut order = self.script(self.find(argument.path()?)?)?;
                order.script.as_mut()?.words.retain(|word| word.role != Role::SectionPattern);
                return Some(order);
            }
            "Bstatic" | "Bdynamic" => self.is_static = argument.name == "Bstatic",
            "push-state" => self.were_static.push(self.is_static),
            "pop-state" => self.is_static = self.were_static.pop()?,
            "format" => self.is_binary = argument.value.as_ref()? == "binary",
            _ => {}
        }
        None
    }

    fn input(&mut self, path: PathBuf) -> Option<Input> {
        match FileKind::of_file(&path)? {
            FileKind::Text if !self.is_binary => self.script(path),
            kind @ FileKind::Stream => Some(Input { path, kind, script: None }),
            kind => Some(Input {
                path,
                kind: if self.is_binary { FileKind::Other } else { kind },
                script: None,
            }),
        }
    }

    fn script(&mut self, path: PathBuf) -> Option<Input> {
        let kind = FileKind::of_file(&path).filter(|_| self.depth < MAX_DEPTH)?;
        let text = if kind == FileKind::Stream { Vec::new() } else { fs::read(&path).ok()? };
        self.depth += 1;
        let follow = |(range, role): (Range<usize>, Role)| {
            let name = script::unquoted(&text[range.clone()]).to_path().ok();
            ScriptWord {
                input: name.and_then(|name| self.follow_word(name, role, &path)),
                range,
                role,
            }
        };
        let words = script::words(&text).into_iter().map(follow).collect();
        self.depth -= 1;
        Some(Input { path, kind, script: Some(Script { text, words }) })
    }

    fn follow_word(&mut self, name: &Path, role: Role, script: &Path) -> Option<Input> {
        match role {
            Role::Input => return self.input(self.named_in(script, name)?),
            Role::Include => return self.script(self.find(name)?),
            Role::SearchFolder => self.folders.push(self.in_sysroot(name)),
            Role::Output => _ = self.output.get_or_insert_with(|| name.to_owned()),
            Role::FilePattern
                if name.extension().is_some_and(|it| it == "o" || it == "obj" || it == "a") =>
            {
                let path = self.find(name)?;
                return Some(Input { kind: FileKind::of_file(&path)?, path, script: None });
            }
            Role::FilePattern | Role::SectionPattern => {}
        }
        None
    }

    fn named_in(&self, script: &Path, name: &Path) -> Option<PathBuf> {
        if let Some(library) = name.as_os_str().as_encoded_bytes().strip_prefix(b"-l") {
            return self.library(library.to_os_str().ok()?);
        }
        let home = match (name.strip_prefix("/"), &self.sysroot) {
            (Ok(name), Some(root)) if script.starts_with(root) => root.join(name),
            _ => script.with_file_name("").join(name),
        };
        Some(home).filter(|it| it.exists()).or_else(|| self.find(&self.in_sysroot(name)))
    }

    fn library(&self, name: &OsStr) -> Option<PathBuf> {
        let names = match name.as_encoded_bytes().strip_prefix(b":") {
            Some(exact) => vec![exact.to_os_str().ok()?.to_owned()],
            None => {
                let named = |extension: &&str| {
                    ["lib".as_ref(), name, extension.as_ref()].into_iter().collect()
                };
                [".so", ".a"][usize::from(self.is_static)..].iter().map(named).collect()
            }
        };
        self.folders
            .iter()
            .flat_map(|folder| names.iter().map(|it| folder.join(it)))
            .find(|it| it.exists())
    }

    fn find(&self, name: &Path) -> Option<PathBuf> {
        let elsewhere = self.folders.iter().map(|folder| folder.join(name));
        [name.to_owned()].into_iter().chain(elsewhere).find(|it| it.exists())
    }

    /// Expands a leading `=` in a path to the sysroot.
    fn in_sysroot(&self, path: &Path) -> PathBuf {
        let Some(rest) = path.as_os_str().as_encoded_bytes().strip_prefix(b"=") else {
            return path.to_owned();
        };
        let root = self.sysroot.as_deref().map_or("".as_ref(), Path::as_os_str);
        [root, &rest.to_os_str_lossy()].into_iter().collect::<OsString>().into()
    }
}
