//! Debug information changes no plan, in any of its spellings.

use consthoist::ir::Module;
use consthoist::{Options, survey};

#[test]
fn debug_intrinsics_and_records_change_no_plan() {
    let plan = |debug: &str| {
        let store = |index: u64| {
            let literal = 0x1234_5678_9abc_0000 + 8 * index;
            format!("store volatile i64 {literal}, ptr %p\n{}", debug.repeat(40))
        };
        let body: String = (0..6).map(store).collect();
        let text =
            format!("target triple = \"aarch64\" define void @f(ptr %p) {{ {body} ret void }}");
        let survey = survey(&Module::parse(text).unwrap(), &Options::default()).unwrap().remove(0);
        assert!(!survey.plan.bases.is_empty());
        format!("{survey:?}")
    };
    let plain = plan("");
    assert_eq!(plan("#dbg_value(ptr %p, !0, !DIExpression(), !0)\n"), plain);
    assert_eq!(plan("call void @llvm.dbg.value(metadata ptr %p, metadata !0), !dbg !0\n"), plain);
}
