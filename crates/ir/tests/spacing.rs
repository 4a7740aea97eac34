//! The scanner is quickest with LLVM's own spacing, and must read the same under any other.

use consthoist_ir::Module;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const TEXT: &str = "%pair = type { i8, i32 }
@g = global i8 0
define i32 @f(ptr %0, i64 %n, double %d) #0 {
  %2 = getelementptr inbounds nuw i8, ptr %0, i64 4, !dbg !0
  %3 = getelementptr %pair, ptr @g, i64 %n, i32 1
  %4 = load i32, ptr %2, align 4, !tbaa !0
  store i8 255, ptr inttoptr (i32 64 to ptr), align 1
  %5 = icmp samesign ult i32 %4, 4000000000
  br i1 %5, label %6, label %done.1, !llvm.loop !0

6:                                                ; preds = %6, %1
  %7 = phi i32 [ 999999999, %1 ], [ %9, %6 ]
  %8 = add nuw nsw i32 %7, -1
  %9 = lshr exact i32 %8, 3
  %wide = zext nneg i32 %9 to i128
  %sum = fadd double %d, 1.000000e+00
  call void @h(ptr noundef nonnull align 4 %3, i1 false, i16 signext 7) #0
  %10 = tail call fastcc noundef i32 @f(ptr null, i64 noundef %n, double %sum), !dbg !0
    #dbg_value(i32 %10, !0, !DIExpression(), !0)
  %11 = select i1 true, i64 -9223372036854775807, i64 81985529216486895
  store volatile ptr null, ptr %0, align 8, !noalias !0
  %12 = call zeroext i8 @k(ptr align 4 dereferenceable(8) %3, i8 -1)
  br i1 %5, label %6, label %done.1, !prof !1

done.1:
  %address = inttoptr i64 %n to ptr
  ret i32 %4
}
declare void @h(ptr, i1, i16)
declare i8 @k(ptr, i8)
attributes #0 = { optsize }
!0 = !{}
!1 = !{!\"branch_weights\", i32 1, i32 9}
";

const INSERTIONS: [&str; 24] = [
    " ",
    ",",
    "*",
    "(",
    ")",
    "%",
    "@",
    "!",
    ":",
    "-",
    "0",
    "x",
    "1234567890",
    "\n  ",
    "\n\n",
    ";",
    "/**/",
    " nuw",
    " volatile",
    " immarg",
    "\n  nounwind",
    "\n  addrspace(1)*",
    "\n  , !dbg !0",
    "\n\n, !prof !0",
];

/// A dump of the parsed functions, or else the error message.
fn outcome(text: &str) -> Result<String, String> {
    let module = Module::parse(text).map_err(|error| error.to_string())?;
    Ok(format!("{:?}", module.functions().collect::<Vec<_>>()))
}

fn outcome_with_tabs(text: &str) -> Result<String, String> {
    outcome(&text.replace(' ', "\t"))
}

#[test]
fn tabs_read_as_spaces_in_a_valid_function() {
    assert_eq!(outcome(TEXT).unwrap(), outcome_with_tabs(TEXT).unwrap());
}

#[test]
fn tabs_read_as_spaces_after_any_one_insertion() {
    for at in 0..TEXT.len() {
        for insertion in INSERTIONS {
            let text = [&TEXT[..at], insertion, &TEXT[at..]].concat();
            assert_eq!(outcome(&text), outcome_with_tabs(&text), "{text}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn tabs_read_as_spaces_after_random_edits(
        edits in vec((any::<Index>(), 0..8usize, prop::option::of(select(&INSERTIONS))), 1..3),
    ) {
        let mut text = TEXT.to_owned();
        for (at, removed, inserted) in edits {
            let at = at.index(text.len() - removed);
            text.replace_range(at..at + removed, inserted.unwrap_or_default());
        }
        prop_assert_eq!(outcome(&text), outcome_with_tabs(&text), "{}", text);
    }
}

#[test]
fn the_end_of_the_text_reads_like_the_rest() {
    for end in 0..TEXT.len() {
        let (cut, padded) = (&TEXT[..end], format!("{}{:32}", &TEXT[..end], ""));
        assert_eq!(outcome(cut), outcome(&padded), "{cut}");
    }
}
