//! Checks that debug information says the same of both instructions of each pair.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::hex;
use super::pairs::{OURS, PLAIN, Pairs};
use crate::tool::Tool;

/// What `llvm-dwarfdump` prints of an image.
#[derive(Default)]
struct Dump<'a> {
    /// The ranges of entries, locations and frames, each with the expression that follows it, if any.
    ranges: Vec<(Range<u64>, &'a str)>,
    return_addresses: Vec<u64>,
    /// The rules for unwinding that hold from each address on. They are empty between functions.
    frame_rows: BTreeMap<u64, &'a str>,
}

pub(super) fn compare(plain: &Path, ours: &Path, pairs: &Pairs) -> Result<()> {
    let texts = [dump(plain)?, dump(ours)?];
    let dumps = texts.each_ref().map(|it| Dump::parse(it));
    compare_ranges(&dumps, pairs)?;
    compare_calls(&dumps, pairs)?;
    for pair in &pairs.all {
        let [old, new] = [PLAIN, OURS].map(|it| dumps[it].frame_row(pair.addresses[it]));
        ensure!(old == new, "the frame {old:?} became {new:?} at {pair:x?}");
    }
    compare_lines(plain, ours, pairs, "llvm-addr2line-22")?;
    compare_lines(plain, ours, pairs, "arm-none-eabi-addr2line")?;

    // `llvm-dwarfdump --verify` hangs on a call site within a block, which GCC emits and newlib
    // contains. Verify only the line tables then.
    let may_hang = ["\"GNU C", "_call_site"].iter().all(|it| texts[PLAIN].contains(it));
    let part = if may_hang { "--debug-line" } else { "" };
    ensure!(errors(ours, part)? <= errors(plain, part)?, "llvm-dwarfdump finds new errors");
    Ok(())
}

/// Each range must cover the same instructions, and no variable may be in a rebased register.
fn compare_ranges([old, new]: &[Dump<'_>; 2], pairs: &Pairs) -> Result<()> {
    ensure!(!old.ranges.is_empty(), "the plain image has no debug information");
    ensure!(old.ranges.len() == new.ranges.len(), "there are other ranges");
    for ((old, expression), (new, _)) in old.ranges.iter().zip(&new.ranges) {
        let covered = pairs.within(PLAIN, old);
        ensure!(
            covered == pairs.within(OURS, new) || is_discarded(pairs, new.start),
            "the range {old:x?} became {new:x?}"
        );
        // An entry value is that of a register when the function was called.
        if expression.contains("reg") && !expression.contains("entry_value") {
            for pair in covered.into_iter().flat_map(|it| &pairs.all[it]) {
                let mut words = expression.split([' ', ',', '+', '-', ')']);
                let is_read = |register: &String| words.any(|it| it.eq_ignore_ascii_case(register));
                ensure!(
                    !pair.rebased.as_ref().is_some_and(is_read),
                    "{pair:x?} spoils{expression}"
                );
            }
        }
    }
    Ok(())
}

fn compare_calls([old, new]: &[Dump<'_>; 2], pairs: &Pairs) -> Result<()> {
    for (&old, &new) in old.return_addresses.iter().zip(&new.return_addresses) {
        ensure!(
            pairs.before(PLAIN, old) == pairs.before(OURS, new) || is_discarded(pairs, new),
            "a call that returned to {old:#x} returns to {new:#x}"
        );
    }
    Ok(())
}

/// Whether debug information at this `address` of our image describes no code. GNU ld points that of
/// a discarded copy of an inline function at the kept copy, but only while their sizes agree.
fn is_discarded(pairs: &Pairs, address: u64) -> bool {
    address < pairs.all[0].addresses[OURS]
}

/// Compares the function and source line of each instruction, and those that it is inlined into.
fn compare_lines(plain: &Path, ours: &Path, pairs: &Pairs, addr2line: &str) -> Result<()> {
    let look_up = |image: &Path, side: usize| {
        let input: String =
            pairs.all.iter().map(|it| format!("{:#x}\n", it.addresses[side])).collect();
        Tool::new(addr2line).flags("-a -f -i -e").arg(image).input(input).text()
    };
    let texts = [look_up(plain, PLAIN)?, look_up(ours, OURS)?];
    // Each answer starts with a line that repeats the address.
    let [mut old, mut new] =
        texts.each_ref().map(|it| it.split("\n0x").filter_map(|it| it.split_once('\n')));
    for pair in &pairs.all {
        let ((_, old), (_, new)) = old.next().zip(new.next()).context("an answer is missing")?;
        ensure!(old == new, "{addr2line} gives {new:?} for {old:?} at {pair:x?}");
    }
    Ok(())
}

fn dump(image: &Path) -> Result<String> {
    let dump = Tool::new("llvm-dwarfdump-22").flags("--debug-info --debug-aranges --debug-frame");
    Ok(String::from_utf8_lossy(&dump.arg(image).attempt()?.stdout).into_owned())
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

impl<'a> Dump<'a> {
    fn parse(text: &'a str) -> Dump<'a> {
        let (mut dump, mut low_pc, mut is_call) = (Dump::default(), 0, false);
        let range = |start, end| Some(hex(start)?..hex(end)?);
        for line in text.lines().map(str::trim_ascii_start) {
            if let Some((name, value)) = line.split_once("\t(") {
                // lld marks what it has discarded with an address that prints as "dead code".
                let address = || hex(value.trim_end_matches(')')).unwrap_or_default();
                match name {
                    "DW_AT_low_pc" | "DW_AT_call_return_pc" if is_call => {
                        dump.return_addresses.push(address())
                    }
                    "DW_AT_low_pc" => low_pc = address(),
                    // For assembly, both may have the Thumb bit.
                    "DW_AT_high_pc" => dump.ranges.push((low_pc & !1..address() & !1, "")),
                    _ => {}
                }
            } else if let Some((bounds, expression)) =
                line.strip_prefix('[').and_then(|it| it.split_once(')'))
            {
                let bounds = bounds.split_once(", ").and_then(|(start, end)| range(start, end));
                dump.ranges.extend(bounds.map(|it| (it, expression)));
            } else if line.contains("DW_TAG_") {
                is_call = line.ends_with("_call_site");
            } else if let Some((address, row)) = line.split_once(": CFA=") {
                dump.frame_rows.extend(hex(address).map(|it| (it, row)));
            } else if let Some(frame) = line
                .split_once(" pc=")
                .and_then(|it| it.1.split_once("..."))
                .and_then(|(start, end)| range(start, end))
            {
                dump.frame_rows.entry(frame.end).or_default();
                dump.ranges.push((frame, ""));
            }
        }
        dump
    }

    fn frame_row(&self, address: u64) -> &'a str {
        self.frame_rows.range(..=address).next_back().map_or("", |it| it.1)
    }
}
