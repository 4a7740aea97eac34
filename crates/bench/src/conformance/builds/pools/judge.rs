//! Compares the symbols and debug information of two images, using LLVM's tools. It shares no code
//! with the checker in `consthoist-pools`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::tool::Tool;

/// A function's name, and its rank in address order among the functions of that name.
type Name = (String, usize);

#[derive(Clone, Copy)]
struct Function {
    start: u64,
    size: u64,
}

/// Fails unless `ours` has the same symbols as `plain`, its `keeps_*` functions keep their pools,
/// and its debug information describes each instruction as before.
pub(super) fn compare(plain: &Path, ours: &Path) -> Result<()> {
    let names = |image| Tool::new("llvm-nm-22").arg("-j").arg(image).text();
    ensure!(names(plain)? == names(ours)?, "the symbols differ");
    let (old, new) = (functions(plain)?, functions(ours)?);
    for (name, function) in old.iter().filter(|(name, _)| name.0.starts_with("keeps_")) {
        ensure!(new[name].size == function.size, "{name:?} has lost its pool");
    }
    let mut by_start: Vec<_> = old.iter().map(|(name, old)| (*old, new[name])).collect();
    by_start.sort_by_key(|(old, _)| (old.start, old.size));
    // Maps the end of an address range in `plain` to where it must end in `ours`. `None` if it is
    // not in a function.
    let moved_end = |address: u64| {
        let (old, new) =
            by_start[by_start.partition_point(|it| it.0.start < address).checked_sub(1)?];
        (address <= old.start + old.size).then(|| new.start + (address - old.start).min(new.size))
    };

    // GNU ld points the debug information of a discarded copy of an inline function at the kept
    // copy, but only while their sizes agree.
    let is_discarded = |new| by_start.first().is_some_and(|it| new < it.1.start);
    // An empty range may end at the start of a function.
    let is_at_start = |old, new| by_start.iter().any(|it| (it.0.start, it.1.start) == (old, new));

    let old_dump = dump(plain)?;
    let (old_ends, new_ends) = (ends(&old_dump)?, ends(&dump(ours)?)?);
    ensure!(old_ends.len() == new_ends.len() && !old_ends.is_empty(), "there are other ranges");
    for (&old, &new) in old_ends.iter().zip(&new_ends) {
        ensure!(
            moved_end(old).is_none_or(|it| it == new) || is_at_start(old, new) || is_discarded(new),
            "a range that ended at {old:#x} ends at {new:#x}"
        );
    }
    // `llvm-dwarfdump --verify` hangs on a call site within a block, which GCC emits and newlib
    // contains. Verify only the line tables then.
    let part = if ["\"GNU C", "_call_site"].iter().all(|it| old_dump.contains(it)) {
        "--debug-line"
    } else {
        ""
    };
    ensure!(errors(ours, part)? <= errors(plain, part)?, "llvm-dwarfdump finds new errors");

    let halfwords = |(old, new): &(Function, Function)| {
        let (old, new) = (old.start, *new);
        (0..new.size).step_by(2).map(move |offset| (old + offset, new.start + offset))
    };
    let (old, new): (Vec<_>, Vec<_>) = by_start.iter().flat_map(halfwords).unzip();
    let (before, after) = (lines(plain, &old)?, lines(ours, &new)?);
    let differing =
        before.split("\n\n").zip(after.split("\n\n")).zip(&old).find(|((a, b), _)| a != b);
    ensure!(differing.is_none(), "an instruction has another line: {differing:x?}");
    Ok(())
}

fn functions(image: &Path) -> Result<BTreeMap<Name, Function>> {
    let table = Tool::new("llvm-nm-22").flags("-nS --defined-only").arg(image).text()?;
    let mut functions = BTreeMap::new();
    for line in table.lines() {
        if let [start, size, "t" | "T" | "W", name] = line.split(' ').collect::<Vec<_>>()[..] {
            let (start, size) =
                (u64::from_str_radix(start, 16)? & !1, u64::from_str_radix(size, 16)?);
            let mut keys = (0..).map(|index| (name.to_owned(), index));
            let key =
                keys.find(|key| !functions.contains_key(key)).context("too many namesakes")?;
            functions.extend((size > 0).then_some((key, Function { start, size })));
        }
    }
    Ok(functions)
}

fn dump(image: &Path) -> Result<String> {
    let dump = Tool::new("llvm-dwarfdump-22")
        .flags("--debug-info --debug-aranges --debug-frame --debug-line");
    Ok(String::from_utf8_lossy(&dump.arg(image).attempt()?.stdout).into_owned())
}

/// The end of each address range in a `dump`: those of debug entries, locations, frames and line
/// sequences.
fn ends(dump: &str) -> Result<Vec<u64>> {
    let end = Regex::new(
        r"(?m-u)\[0x\w+, 0x(\w+)\)|DW_AT_high_pc\s+\(0x(\w+)\)| pc=\w+\.\.\.(\w+)|^0x(\w+) [ \w]* end_sequence$",
    )?;
    end.captures_iter(dump).map(|it| Ok(u64::from_str_radix(it.extract::<1>().1[0], 16)?)).collect()
}

fn errors(image: &Path, part: &str) -> Result<usize> {
    let output = Tool::new("timeout")
        .flags("20 llvm-dwarfdump-22 --verify")
        .flags(part)
        .arg(image)
        .attempt()?;
    ensure!(matches!(output.status.code(), Some(0 | 1)), "llvm-dwarfdump does not end");
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).matches("error:").count())
}

/// The function and source line of each address, including the frames that it is inlined into.
fn lines(image: &Path, addresses: &[u64]) -> Result<String> {
    let input: String = addresses.iter().map(|address| format!("{address:#x}\n")).collect();
    Tool::new("llvm-symbolizer-22").arg("--obj").arg(image).input(input).text()
}
