//! Properties of the parser, the pass and the checker on random functions.

mod program;
#[path = "../support/mod.rs"]
mod support;

use consthoist::ir::{Module, Span};
use consthoist::target::by_name;
use consthoist::{Backend, Effort, Goal, Options, Search, check, hoist, survey_function};
use program::programs;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use support::{run, run_checked, targets};

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Does `work` with the options under which most is hoisted.
fn eagerly<T>(work: impl FnOnce(&Options<'_>) -> T) -> T {
    let target = by_name("riscv64").unwrap();
    work(&Options { target: Some(&*target), backend: Some(Backend::Simple), ..Options::default() })
}

fn tokens(text: &str) -> Vec<&str> {
    let module = Module::parse(text).unwrap();
    module.tokens(Span::new(0..text.len())).map(|span| &text[span.range()]).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn outputs_verify_fold_back_and_are_final(
        program in programs(),
        target in select(targets()),
        goal in select(&[Goal::Size, Goal::Speed][..]),
        no_ram_code: bool,
    ) {
        let target = by_name(target).unwrap();
        for backend in [Some(Backend::Llc), Some(Backend::Simple)] {
            let mut options = Options { target: Some(&*target), backend, goal: Some(goal), ..Options::default() };
            options.tuning.no_ram_code = no_ram_code;
            let before = program.to_string();
            prop_assert_eq!(run_checked(&before, &options), run(&before, &options), "runs differ");
        }
    }

    /// `hoist` skips work that `survey` does in order to explain: the screened functions, and frequencies.
    #[test]
    fn a_survey_shows_what_hoisting_does(
        program in programs(),
        target in select(targets()),
        goal in select(&[Goal::Size, Goal::Speed][..]),
        screens: bool,
    ) {
        let (target, mut surveyed) = (by_name(target).unwrap(), Module::parse(program.to_string()).unwrap());
        let mut options = Options { target: Some(&*target), backend: Some(Backend::Llc), goal: Some(goal), ..Options::default() };
        (options.tuning.screens, options.tuning.no_ram_code) = (screens, true);
        let (id, mut hoisted) = (surveyed.functions().next().unwrap().0, surveyed.clone());
        survey_function(&surveyed, id, &options).unwrap().apply(&mut surveyed);
        hoist(&mut hoisted, &options).unwrap();
        prop_assert_eq!(surveyed.to_string(), hoisted.to_string());
    }

    #[test]
    fn each_plan_of_a_search_folds_back(program in programs(), target in select(targets())) {
        let (target, before) = (by_name(target).unwrap(), program.to_string());
        let (module, effort) = (Module::parse(before.as_str()).unwrap(), Effort { tries: 32, keeps_speed: false });
        let options = Options { target: Some(&*target), ..Options::default() };
        let search = Search::new(&module, module.functions().next().unwrap().0, &options, effort).unwrap();
        for survey in search.iter().flat_map(Search::plans) {
            prop_assert_eq!(survey.plan.check(&survey.problem), Ok(()));
            let mut after = module.clone();
            survey.apply(&mut after);
            prop_assert_eq!(check(before.as_str(), after.to_bytes()), Ok(()), "{}", after);
        }
    }

    #[test]
    fn spacing_is_printed_back_and_changes_no_decision(
        program in programs(),
        gaps in vec(select(&[" ", "\t ", "\n", "\r\n  ", " ; %x = \"é\n", " /* } */ "][..]), 1..8),
    ) {
        let tidy = program.to_string();
        let pieces = tokens(&tidy).into_iter().zip(gaps.iter().cycle());
        let untidy: String = pieces.flat_map(|(token, gap)| [token, gap]).collect();
        prop_assert_eq!(&Module::parse(untidy.as_str()).unwrap().to_string(), &untidy);
        let [tidy, untidy] = [tidy, untidy].map(|text| eagerly(|options| run(&text, options)));
        prop_assert_eq!(tokens(&tidy), tokens(&untidy));
    }

    #[test]
    fn damaged_text_is_refused_with_a_position_or_handled(
        program in programs(),
        damages in vec(any::<(Index, Option<Index>)>(), 8),
    ) {
        let text = program.to_string();
        let tokens = tokens(&text);
        for (victim, substitute) in damages {
            let mut damaged = tokens.clone();
            *victim.get_mut(&mut damaged) = substitute.map_or("", |other| *other.get(&tokens));
            let damaged = damaged.join(" ");
            match Module::parse(damaged.as_str()) {
                Err(error) => prop_assert!(error.position().is_some(), "{}", error),
                Ok(mut module) => {
                    eagerly(|options| hoist(&mut module, options)).unwrap();
                    prop_assert_eq!(check(damaged.as_str(), module.to_bytes()), Ok(()), "{}", damaged);
                }
            }
        }
    }

    #[test]
    fn the_checker_sees_any_changed_base(program in programs(), victim: Index) {
        let before = program.to_string();
        let after = eagerly(|options| run(&before, options));
        let mut tokens = tokens(&after);
        let literals = tokens.windows(3).enumerate().filter(|(_, base)| base[0] == "bitcast");
        let literals: Vec<(usize, i128)> =
            literals.filter_map(|(at, base)| Some((at + 2, base[2].parse().ok()?))).collect();
        if literals.is_empty() {
            return Ok(());
        }
        // A shift can lose some of a base's bits, but not all.
        let &(at, value) = victim.get(&literals);
        let wrong = (!value).to_string();
        tokens[at] = &wrong;
        prop_assert!(check(before, tokens.join(" ")).is_err());
    }
}

#[test]
fn most_random_functions_have_something_to_hoist() {
    let mut runner = TestRunner::new(seeded());
    let texts = (0..100).map(|_| programs().new_tree(&mut runner).unwrap().current().to_string());
    assert!(texts.filter(|text| eagerly(|options| run(text, options)) != *text).count() > 50);
}

#[test]
fn each_kind_is_hoisted_in_some_random_functions() {
    let (mut runner, mut outputs) = (TestRunner::new(seeded()), String::new());
    // Short encodings pay for fields, and narrow immediates for rotations, and soft floats for tables.
    for target in ["x86_64", "aarch64", "riscv32"].map(|name| by_name(name).unwrap()) {
        let (backend, goal) = (Some(Backend::Llc), Some(Goal::Size));
        let mut options = Options { target: Some(&*target), backend, goal, ..Options::default() };
        options.tuning.no_ram_code = true;
        for _ in 0..200 {
            outputs += &run_checked(
                &programs().new_tree(&mut runner).unwrap().current().to_string(),
                &options,
            );
        }
    }
    let signs = [
        "%const.at = getelementptr i8, ptr %p",
        "%const.at = getelementptr i8, ptr %v",
        " %const, label",
        ".rotated, label",
        "@const.strings.f",
        "@const.table.f",
    ];
    for sign in signs {
        assert!(outputs.contains(sign), "no output has `{sign}`");
    }
}
