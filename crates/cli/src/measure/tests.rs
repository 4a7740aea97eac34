//! Measures with made-up compilers, whose sizes depend on which constants are still literals.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use consthoist::ir::Module;
use indicatif::ProgressBar;

use super::functions::Footprint;
use super::{Budget, Measurer, Product, Promise, Size, Sizes, Subject, Switches};

const TRIES: usize = 32;

/// Takes four instructions to build, and is far from the others.
fn constant(number: u64) -> i64 {
    (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(number as u32) as i64
}

/// A function in which each of three sibling blocks uses each of the numbered constants.
fn function(name: &str, constants: impl Iterator<Item = u64> + Clone) -> String {
    let mut text = format!("define void @{name}(i32 %k, ptr %p) minsize optsize {{\n");
    text += "switch i32 %k, label %a [ i32 1, label %b i32 5, label %c ]\n";
    for block in ["a", "b", "c"] {
        text += &format!("{block}:\n");
        for number in constants.clone() {
            text += &format!("store volatile i64 {}, ptr %p\n", constant(number));
        }
        text += "ret void\n";
    }
    text + "}\n"
}

/// Whether a use of the numbered constant has been rewritten, in a text that has the uses.
fn is_hoisted(text: &str, number: u64) -> bool {
    text.contains("store")
        && text.matches(&format!("volatile i64 {}", constant(number))).count() < 3
}

/// The size of a function, given its name, its text and the module's text.
type Sizer<'a> = &'a dyn Fn(&str, &str, &str) -> Size;

/// A function named `stray` stands for the code outside all functions, and `ram` for the variables.
fn compile(ir: &[u8], size: Sizer<'_>) -> Product {
    let (module, mut sizes) = (Module::parse(ir).unwrap(), Sizes::default());
    for (_, function) in module.functions() {
        let name = module.symbol_name(function.symbol);
        let [body, whole] = [module.text(function.span), ir].map(|it| str::from_utf8(it).unwrap());
        let Size { code, pool } = size(&name, body, whole);
        (sizes.flash, sizes.code) = (sizes.flash + code + pool, sizes.code + code + pool);
        match &*name {
            "stray" => sizes.stray = code,
            "ram" => _ = sizes.ram.insert(".bss".into(), (code, 4)),
            _ => {
                _ = sizes
                    .functions
                    .insert(name, Footprint { code, shared: pool, ..Default::default() })
            }
        }
    }
    Product { bytes: sizes.flash.to_le_bytes().into(), sizes }
}

fn code(code: u64) -> Size {
    Size { code, pool: 0 }
}

/// The winning text and the bytes that it saves. The `user`'s own compile is the plain product, and
/// `ours` is told whether LLVM's pass is on.
fn measure(
    functions: &str,
    promise: Promise,
    user: Sizer<'_>,
    ours: impl Fn(bool, &str, &str, &str) -> Size,
) -> Result<(String, u64)> {
    let text = format!("target triple = \"aarch64\"\n{functions}");
    let (subject, plain) = (Subject::new(Module::parse(&*text)?), compile(text.as_bytes(), user));
    let compiler = |switches: Switches, texts: &[Vec<u8>]| {
        let size: Sizer<'_> =
            &|name, body, whole| ours(!switches.without_llvm_hoisting, name, body, whole);
        Ok(texts.iter().map(|ir| compile(ir, size)).collect())
    };
    let measurer = Measurer {
        subject: &subject,
        plain: &plain,
        compiler: &compiler,
        promise,
        budget: Budget { tries: TRIES, rounds: usize::MAX, mixtures: 16 },
        options: Default::default(),
        progress: ProgressBar::hidden(),
    };
    let Some(winner) = measurer.run()? else { return Ok((text, 0)) };
    Ok((String::from_utf8(winner.ir)?, plain.sizes.flash - winner.product.sizes.flash))
}

fn tune(functions: &str, size: impl Fn(&str, &str, &str) -> Size) -> (String, u64) {
    measure(functions, Promise::Function, &size, |_, name, body, whole| size(name, body, whole))
        .unwrap()
}

/// As for `cc`, where our route compiles as the user's does.
fn launch(functions: &str, size: impl Fn(bool, &str, &str, &str) -> Size) -> (String, u64) {
    let user: Sizer<'_> = &|name, body, whole| size(true, name, body, whole);
    measure(functions, Promise::Object, user, &size).unwrap()
}

#[test]
fn the_bases_that_help_are_picked_from_a_plan_that_loses() {
    let effects = [-8, 20, -4, 12];
    let (text, saved) = tune(&function("f", 0..4), |_, body, _| {
        let hoisted = (0..4).filter(|&number| is_hoisted(body, number));
        code(hoisted.fold(100, |size, number| size + effects[number as usize]) as u64)
    });
    assert_eq!([0, 1, 2, 3].map(|number| is_hoisted(&text, number)), [true, false, true, false]);
    assert_eq!(saved, 12);
}

#[test]
fn pools_count_but_do_not_excuse_larger_code() {
    for (hoisted, expected) in [(code(20), 8), (code(24), 0), (Size { code: 16, pool: 16 }, 0)] {
        let unhoisted = Size { code: 20, pool: 8 };
        let size =
            |_: &str, body: &str, _: &str| if is_hoisted(body, 0) { hoisted } else { unhoisted };
        assert_eq!(tune(&function("f", 0..1), size).1, expected, "{hoisted:?}");
    }
}

#[test]
fn a_plan_that_makes_other_code_grow_is_dropped_alone() {
    for victim in ["other", "stray"] {
        let functions = function("f", 0..1) + &function("g", 1..2) + &function(victim, 0..0);
        let (text, saved) = tune(&functions, |name, body, module| match name {
            "f" if is_hoisted(body, 0) => code(10),
            "g" if is_hoisted(body, 1) => code(44),
            _ if name == victim && is_hoisted(module, 0) => code(52),
            _ => code(50),
        });
        assert_eq!(
            (is_hoisted(&text, 0), is_hoisted(&text, 1), saved),
            (false, true, 6),
            "{victim}"
        );
    }
}

#[test]
fn work_is_bounded_and_spent_only_where_plans_differ() {
    let (busy, idle) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let functions = function("busy", 0..100) + &function("idle", 0..0);
    let (text, _) = tune(&functions, |name, body, _| {
        if !body.contains("unreachable") {
            (if name == "busy" { &busy } else { &idle }).fetch_add(1, Ordering::Relaxed);
        }
        code(50)
    });
    assert!(text.ends_with(&functions));
    assert!((10..=TRIES).contains(&busy.into_inner()));
    assert_eq!(idle.into_inner(), 1);
}

#[test]
fn the_plain_product_wins_ties() {
    let functions = function("f", 0..1);
    let (text, saved) = launch(&functions, |llvm, _, body, _| {
        code(if llvm || is_hoisted(body, 0) { 40 } else { 50 })
    });
    assert!(saved == 0 && text.ends_with(&functions));
}

#[test]
fn llvms_pass_stays_on_behind_ours_where_that_is_smaller() {
    let (text, saved) =
        launch(&(function("f", 0..1) + &function("g", 1..2)), |llvm, name, body, _| match name {
            "f" if is_hoisted(body, 0) => code(42),
            "g" if is_hoisted(body, 1) => code(46),
            "g" if llvm => code(30),
            _ => code(50),
        });
    assert_eq!((is_hoisted(&text, 0), is_hoisted(&text, 1), saved), (true, false, 8));
}

#[test]
fn outlined_code_may_grow_a_little_for_a_large_win_but_ram_may_not() {
    for (victim, expected) in [("stray", 38), ("other", 38), ("ram", 0)] {
        let functions = function("f", 0..1) + &function(victim, 0..0);
        let (_, saved) = launch(&functions, |_, name, _, whole| match is_hoisted(whole, 0) {
            true => code(if name == "f" { 10 } else { 52 }),
            false => code(50),
        });
        assert_eq!(saved, expected, "{victim}");
    }
}

#[test]
fn a_function_may_not_grow_much_to_pay_for_another() {
    let (_, saved) =
        launch(
            &(function("f", 0..1) + &function("g", 0..0)),
            |_, name, _, whole| match is_hoisted(whole, 0) {
                true => code(if name == "f" { 8 } else { 90 }),
                false => code(50),
            },
        );
    assert_eq!(saved, 0);
}

#[test]
fn a_route_that_does_not_reproduce_the_plain_object_is_refused() {
    let ours = |_, _: &str, body: &str, _: &str| code(if is_hoisted(body, 0) { 10 } else { 48 });
    let refusal = measure(&function("f", 0..1), Promise::Object, &|_, _, _| code(50), ours);
    assert!(refusal.unwrap_err().to_string().contains("other code from IR"));
}
