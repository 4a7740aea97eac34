//! What a search may propose.

use consthoist::ir::{FunctionId, Module};
use consthoist::{Effort, Options, Search};

#[test]
fn only_a_function_that_is_built_for_size_may_trade_speed_for_bytes() {
    // A base for these fields saves three bytes on each store, and takes one more instruction.
    let stores = (0..12).map(|field| {
            let offset = 1000 + 8 * field;
            format!("%f{field} = getelementptr i8, ptr %p, i64 {offset} store volatile i32 %x, ptr %f{field} ")
        });
    let body: String = stores.collect();
    let has_plan = |attributes: &str, keeps_speed| {
        let text = format!(
            "target triple = \"x86_64\" define void @f(ptr %p, i32 %x) {attributes} {{ {body} ret void }}"
        );
        let (module, effort) = (Module::parse(text).unwrap(), Effort { tries: 8, keeps_speed });
        Search::new(&module, FunctionId::new(0), &Options::default(), effort).unwrap().is_some()
    };
    assert_eq!(
        [has_plan("", true), has_plan("", false), has_plan("optsize", true)],
        [false, true, true]
    );
}
