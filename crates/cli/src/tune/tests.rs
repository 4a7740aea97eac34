//! Tunes against made-up compilers, whose sizes depend on which constants are still literals.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use consthoist::ir::Module;
use indicatif::ProgressBar;

use super::sizes::{Size, Sizes};
use super::{DEFAULT_TRIES, Tuner};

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

/// Measures each function by its name, its text and the module's text. One named `stray` stands for
/// the code outside all functions.
fn compiler(
    size: impl Fn(&str, &str, &str) -> Size + Sync,
) -> impl Fn(&[u8]) -> Result<Sizes> + Sync {
    move |ir| {
        let (module, mut sizes) = (Module::parse(ir)?, Sizes::default());
        for (_, function) in module.functions() {
            let name = module.symbol_name(function.symbol);
            let size =
                size(&name, str::from_utf8(module.text(function.span))?, str::from_utf8(ir)?);
            sizes.total += size.total();
            if name == "stray" {
                sizes.stray = size.code;
            } else {
                sizes.by_symbol.insert(name, size);
            }
        }
        Ok(sizes)
    }
}

fn code(code: u64) -> Size {
    Size { code, pool: 0 }
}

/// The tuned text and the bytes that it saves.
fn tune(functions: &str, size: impl Fn(&str, &str, &str) -> Size + Sync) -> (String, u64) {
    let module = Module::parse(format!("target triple = \"aarch64\"\n{functions}")).unwrap();
    let compiler = compiler(size);
    let before = compiler(module.source()).unwrap();
    let (tries, progress) = (DEFAULT_TRIES, ProgressBar::hidden());
    let tuner = Tuner { whole: &compiler, trial: &compiler, tries, progress };
    let tuned = tuner.run(&module, None, &before).unwrap();
    consthoist::check(module.source(), &tuned.ir[..]).unwrap();
    assert_eq!(tuned.bytes, compiler(&tuned.ir).unwrap().total);
    (String::from_utf8(tuned.ir).unwrap(), before.total - tuned.bytes)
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
    // The test itself compiles twice.
    assert!((10..=usize::from(DEFAULT_TRIES) + 2).contains(&busy.into_inner()));
    assert_eq!(idle.into_inner(), 2);
}
