//! Tests the judge itself. It must accept the pass's result for each kind of transformation, and
//! reject each corruption of that result.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{Folded, Llvm};
use crate::conformance::Args;
use crate::tool::Tool;
use crate::{progress, workspace};

/// Each row is a file in `testdata`, some text in the pass's result for it, and a wrong replacement
/// for that text. The corrupted result is still valid IR.
#[rustfmt::skip]
const CORRUPTIONS: &[[&str; 3]] = &[
    ["costs/powerpc", "%const, -56", "%const, -48"],
    ["costs/powerpc", "(i64 2246800662264969664)", "(i64 2246800662264969665)"],
    ["costs/powerpc", r#"asm "","#, r#"asm "nop","#],
    ["costs/powerpc", "=r,0", "=r,r"],
    ["rules/structured_fields", "%p, i64 604", "%p, i64 601"],
    ["rules/structured_fields", "%const, i64 29", "%const, i64 32"],
    ["rules/structured_fields", "(ptr %const.at)", "(ptr %p)"],
    ["text/typed_fields", "%const, i64 20", "%const, i64 16"],
    ["costs/fields_of_literal", "%const, -4", "%const, 4"],
    ["costs/switch_far_cases", "%k, -2147199999", "%k, -2147199998"],
    ["costs/switch_far_cases", "i32 84,", "i32 85,"],
    ["costs/switch_far_cases", "i32 84, label %c2", ""],
    ["rules/rotated_switch", "%const, 22", "%const, 23"],
    ["rules/rotated_switch", "switch i32 %const.rotated", "switch i32 %const.lshr10"],
    ["rules/strings_that_stay", "%const, i64 6", "%const, i64 7"],
    ["rules/strings_that_stay", "onetwo", "onetwi"],
    ["rules/strings_that_stay", "align 4", "align 2"],
    ["rules/strings_that_stay", r#"c"shared"#, r#"c"shaped"#],
    ["rules/float_bits", "float 0x7FF4DEAD20000000", "float 0x7FFCDEAD20000000"],
    ["rules/float_bits", "float -0.000000e+00", "float 0.000000e+00"],
    ["rules/float_bits", "%const, i64 12", "%const, i64 16"],
    ["rules/float_bits", "private constant", "private global"],
];

pub(crate) fn run(_: &Args) -> Result<String> {
    let files: Vec<_> = CORRUPTIONS.chunk_by(|a, b| a[0] == b[0]).collect();
    progress::each("judge", &files, |rows| reject(rows).context(rows[0][0]))?;
    Ok(format!("{} corruptions", CORRUPTIONS.len()))
}

fn reject(corruptions: &[[&str; 3]]) -> Result<()> {
    let before =
        fs::read_to_string(workspace::path(&format!("testdata/{}.ll", corruptions[0][0])))?;
    let (llvm, after) =
        (Llvm::of(&before), Tool::consthoist().arg("--no-ram-code").input(&before).text()?);
    let input = Folded::of(before.as_bytes(), llvm)?;
    Folded::of(after.as_bytes(), llvm)?.compare_with(&input)?;
    for [_, right, wrong] in corruptions {
        ensure!(after.contains(right), "the result has no `{right}`");
        let corrupted = Folded::of(after.replacen(right, wrong, 1).as_bytes(), llvm)?;
        ensure!(corrupted.compare_with(&input).is_err(), "`{wrong}` passes for `{right}`");
    }
    Ok(())
}
