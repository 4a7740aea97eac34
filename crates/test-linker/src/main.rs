//! A stand-in for ld.lld, which accepts as much of its command line as the launcher uses.
//!
//! It adds one option. With `--require=SECTION=HEX` the link fails unless some object has a section
//! of that name with exactly those bytes. This imitates a failing `ASSERT` in a linker script.

mod load;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use consthoist_objects::elf::Elf;
use consthoist_test_linker::{Unused, link};

fn main() -> Result<()> {
    let mut words = expand(env::args().skip(1))?.into_iter();
    let (mut output, mut map, mut extractions, mut required) =
        ("a.out".to_owned(), None, None, None);
    let (mut unused, mut traces, mut strips) = (Unused::Keep, false, false);
    let (mut folders, mut inputs) = (Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=').unwrap_or((&word, "")) {
            ("--version", _) => {
                println!("LLD 22.0.0 (imitated for tests)");
                return Ok(());
            }
            ("-o", _) => output = words.next().context("-o needs a file")?,
            ("--Map" | "-Map", file) => map = Some(file.to_owned()),
            ("--why-extract", file) => extractions = Some(file.to_owned()),
            ("--require", section) => required = Some(section.to_owned()),
            ("--gc-sections", _) => unused = Unused::Discard,
            ("--trace", _) => traces = true,
            ("-s", _) => strips = true,
            ("--no-demangle", _) => {}
            _ if word.starts_with("-L") => folders.push(PathBuf::from(&word[2..])),
            _ if word.starts_with("-l") || !word.starts_with('-') => inputs.push(word),
            _ => bail!("unknown argument: {word}"),
        }
    }

    let paths: Vec<_> = inputs.iter().map(|it| find(it, &folders)).collect::<Result<_>>()?;
    let loaded = load::all(&paths)?;
    if traces {
        loaded.names.iter().for_each(|name| println!("{name}"));
    }
    required.iter().try_for_each(|it| require(it, &loaded.objects))?;
    let linked = link(&loaded.objects, unused)?;
    if let Some(file) = map {
        fs::write(file, linked.map(&loaded.objects, &loaded.names)?)?;
    }
    if let Some(file) = extractions {
        fs::write(file, format!("reference\textracted\tsymbol\n{}", loaded.extractions))?;
    }
    Ok(fs::write(output, if strips { linked.stripped } else { linked.image })?)
}

/// Replaces each `@FILE` among the `arguments` with the words of that response file.
fn expand(arguments: impl Iterator<Item = String>) -> Result<Vec<String>> {
    let words = |argument: String| match argument.strip_prefix('@') {
        Some(file) => shlex::split(&fs::read_to_string(file)?).context("a quote is not closed"),
        None => Ok(vec![argument]),
    };
    Ok(arguments.map(words).collect::<Result<Vec<_>>>()?.concat())
}

/// Resolves an `input` to a path: `-lNAME` is searched for in `folders`, and anything else is a
/// path already.
fn find(input: &str, folders: &[PathBuf]) -> Result<PathBuf> {
    let Some(name) = input.strip_prefix("-l") else { return Ok(Path::new(input).to_owned()) };
    let mut candidates = folders.iter().map(|it| it.join(format!("lib{name}.a")));
    candidates.find(|it| it.exists()).with_context(|| format!("unable to find library {input}"))
}

fn require(requirement: &str, objects: &[Vec<u8>]) -> Result<()> {
    let (name, wanted) = requirement.split_once('=').context("--require needs the bytes")?;
    let hex = |bytes: &[u8]| bytes.iter().map(|it| format!("{it:02x}")).collect::<String>();
    let has_it = |object: Elf<'_>| {
        object.sections.iter().any(|it| it.name == name.as_bytes() && hex(it.data) == wanted)
    };
    ensure!(objects.iter().any(|it| Elf::parse(it).is_ok_and(has_it)), "{name} has changed");
    Ok(())
}
