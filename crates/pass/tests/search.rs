//! What a search may propose, and what becomes of a plan that is edited.

use consthoist::ir::{FunctionId, Module};
use consthoist::{Constant, Effort, Options, Search, check, hoist_text, survey};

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

/// One constant is the other shifted, and the screen compares only neighbours in value.
const SCREENED: &str = r#"target triple = "aarch64"
    define i64 @f(i64 %x) optsize {
      %a = xor i64 %x, 81985529216486895
      %b = mul i64 %a, 90000000000000001
      %c = mul i64 %b, 163971058432973790
      ret i64 %c
    }"#;

#[test]
fn a_search_plans_what_the_screen_would_skip() {
    let bases = |screens| {
        let mut options = Options::default();
        options.tuning.screens = screens;
        hoist_text(SCREENED, &options).unwrap().1.bases
    };
    assert_eq!([bases(true), bases(false)], [0, 1]);
    let (module, effort) =
        (Module::parse(SCREENED).unwrap(), Effort { tries: 2, keeps_speed: true });
    assert!(
        Search::new(&module, FunctionId::new(0), &Options::default(), effort).unwrap().is_some()
    );
}

#[test]
fn a_search_offers_to_compute_a_base_from_its_complement() {
    let text = r#"target triple = "thumbv7m-none-eabi"
        define i32 @f(i1 %c, i32 %x) optsize {
          br i1 %c, label %a, label %b
          a: %y = xor i32 %x, 305419896 ret i32 %y
          b: %z = mul i32 %x, 305419896 ret i32 %z
        }"#;
    let (module, effort) = (Module::parse(text).unwrap(), Effort { tries: 32, keeps_speed: false });
    let search =
        Search::new(&module, FunctionId::new(0), &Options::default(), effort).unwrap().unwrap();
    let mut bases = search.plans().iter().flat_map(|it| &it.plan.bases);
    assert!(bases.any(|base| base.constant == Constant::int(!305419896, 32)));
}
