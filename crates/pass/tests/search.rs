//! What a search may propose, and what becomes of a plan that is edited.

use consthoist::ir::{FunctionId, Module};
use consthoist::{Constant, Effort, Options, Search, check, survey};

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

#[test]
fn an_edited_plan_is_applied_only_if_it_is_still_right() {
    let text = include_str!("../../../testdata/examples/clock.ll");
    let module = Module::parse(text).unwrap();
    let mut survey = survey(&module, &Options::default()).unwrap().remove(0);
    let applied = |survey: &consthoist::Survey| {
        let mut copy = module.clone();
        (survey.apply(&mut copy).uses, copy.to_string())
    };
    survey.plan.decisions[0] = consthoist::Decision::Left(consthoist::Reason::NoGain);
    let (uses, after) = applied(&survey);
    assert_eq!((uses, check(text, after)), (2, Ok(())));
    survey.plan.bases[0].constant = Constant::int(7, 32);
    assert_eq!(applied(&survey), (0, text.to_owned()));
}
