//! The machine code that Cranelift makes of a hoisted function.

use std::convert::Infallible;

use consthoist_cranelift::{Compiler, Error, Goal, Hoisting, hoist, lowering_isa};
use cranelift_codegen::Context;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::Configurable;
use cranelift_module::{DataDescription, Linkage, Module, ModuleError, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};

use crate::{TRIPLES, hoisted, isa_for, optimized, parse};

const LOOP: &str = "
function %sum(i64, i64) -> i64 {
block0(v0: i64, v1: i64):
    jump block1(v0, v1)
block1(v2: i64, v3: i64):
    v4 = iconst.i64 0x0123_4567_89ab_cdef
    v5 = iadd v2, v4
    v6 = ushr v3, v5
    brif v6, block1(v5, v6), block2
block2:
    return v5
}";

/// The function's bytes, and its assembly.
fn compile(function: Function, isa: &OwnedTargetIsa) -> (usize, String) {
    let mut context = Context::for_function(function);
    context.set_disasm(true);
    let code = context.compile(&**isa, &mut Default::default()).unwrap();
    (code.code_buffer().len(), code.vcode.clone().unwrap())
}

fn lower(function: Function, isa: &OwnedTargetIsa) -> (usize, String) {
    compile(function, &lowering_isa(&**isa).unwrap())
}

#[test]
fn a_constant_leaves_its_loop_and_no_optimization_puts_it_back() {
    for (triple, builds) in TRIPLES.into_iter().zip(["movk", "[const(0)]", "movabsq"]) {
        let isa = isa_for(triple);
        let before = optimized(parse(LOOP), &isa);
        let (after, _) = hoisted(before.clone(), &isa);
        let is_in_loop =
            |(_, code): (usize, String)| code.split_once("block1:").unwrap().1.contains(builds);
        assert!(is_in_loop(lower(before, &isa)), "{triple}");
        assert!(!is_in_loop(lower(after.clone(), &isa)), "{triple}");
        assert!(!is_in_loop(compile(after, &isa)), "{triple}");
    }
}

#[test]
fn one_call_optimizes_hoists_and_compiles_with_or_without_a_module() {
    let function =
        parse(&LOOP.replace("return v5", "v7 = iconst.i64 1\n v8 = imul v5, v7\n return v8"));
    let isa = isa_for("aarch64-linux-gnu");
    let (_, by_steps) = lower(hoisted(optimized(function.clone(), &isa), &isa).0, &isa);
    assert!(lower(function.clone(), &isa).1.contains("madd") && !by_steps.contains("madd"));

    let compiler = Compiler::new(isa, Goal::Speed).unwrap();
    let make = |isa| {
        ObjectBuilder::new(isa, "", default_libcall_names())
            .map(ObjectModule::new)
            .map_err(Box::new)
    };
    let mut module = Hoisting::new(compiler.clone(), make).unwrap();
    let id = module.declare_function("sum", Linkage::Export, &function.signature).unwrap();
    let mut contexts = [function.clone(), function].map(Context::for_function);
    contexts.iter_mut().for_each(|context| context.set_disasm(true));
    compiler.compile(&mut contexts[0]).unwrap();
    module.define_function(id, &mut contexts[1]).unwrap();
    for context in contexts {
        assert_eq!(context.compiled_code().unwrap().vcode.as_ref(), Some(&by_steps));
    }
}

/// What each way to define something gives, in an x86-64 `Hoisting` whose module is made with `isa`.
fn define_with(isa: OwnedTargetIsa) -> [Result<(), Error>; 3] {
    let compiler = Compiler::new(isa_for("x86_64-unknown-linux-gnu"), Goal::Speed).unwrap();
    let builder = ObjectBuilder::new(isa, "", default_libcall_names()).unwrap();
    let Ok(mut module) =
        Hoisting::new(compiler, |_| Ok::<_, Infallible>(ObjectModule::new(builder)));
    let function = parse(LOOP);
    let [compiled, copied] =
        [(); 2].map(|()| module.declare_anonymous_function(&function.signature).unwrap());
    let (data, mut zeros) =
        (module.declare_anonymous_data(false, false).unwrap(), DataDescription::new());
    zeros.define_zeroinit(8);
    [
        module.define_function(compiled, &mut Context::for_function(function)),
        module.define_function_bytes(copied, 1, &[0xc3], &[]),
        module.define_data(data, &zeros),
    ]
    .map(|outcome| match outcome {
        Ok(()) => Ok(()),
        Err(ModuleError::Backend(error)) => Err(error.downcast().unwrap()),
        Err(error) => panic!("{error}"),
    })
}

#[test]
fn a_module_with_another_isa_defines_nothing() {
    const TRIPLE: &str = "x86_64-unknown-linux-gnu";
    const OTHER: &str = "aarch64-unknown-linux-gnu";
    let lowering = |triple| lowering_isa(&*isa_for(triple)).unwrap();
    let mut newer = isa::lookup_by_name(TRIPLE).unwrap();
    newer.enable("has_bmi2").unwrap();
    for (isa, setting, expected, found) in [
        (isa_for(TRIPLE), "opt_level", "none", "speed"),
        (lowering(OTHER), "triple", TRIPLE, OTHER),
        (newer.finish(lowering(TRIPLE).flags().clone()).unwrap(), "has_bmi2", "false", "true"),
    ] {
        let error = Error::WrongIsa { setting, expected: expected.into(), found: found.into() };
        assert_eq!(define_with(isa), [(); 3].map(|()| Err(error.clone())));
    }
    // An equal copy compiles the same code.
    assert_eq!(define_with(lowering(TRIPLE)), [Ok(()), Ok(()), Ok(())]);
}

#[test]
fn a_lone_constant_leaves_its_loop_only_for_speed() {
    for (goal, bases) in [(Goal::Speed, 1), (Goal::Size, 0)] {
        let compiler = Compiler::new(isa_for("aarch64"), goal).unwrap();
        let report = compiler.compile(&mut Context::for_function(parse(LOOP))).unwrap();
        assert_eq!(report.plan.bases.len(), bases, "{report}");
    }
}

#[test]
fn nearby_addresses_share_a_base_and_save_what_is_predicted() {
    let store = |n| format!("v{n} = iconst.i64 {}\n store v0, v{n}\n", 0x4002_1010 + 8 * n);
    let stores: String = (1..=6).map(store).collect();
    let text = format!("function %f(i64) {{\n block0(v0: i64):\n {stores} return\n}}");
    for triple in &TRIPLES[..2] {
        let isa = isa_for(triple);
        let before = optimized(parse(&text), &isa);
        let (after, report) = hoisted(before.clone(), &isa);
        let saved = lower(before, &isa).0 - lower(after, &isa).0;
        assert_eq!(report.plan.bases.len(), 1, "{report}");
        assert_eq!(saved as f64, report.bytes_saved(), "{triple}\n{report}");
    }
}

#[test]
fn a_constant_is_priced_as_cranelift_builds_it() {
    let returning = |value: u64| {
        parse(&format!(
            "function %f() -> i64 {{\n block0:\n v0 = iconst.i64 {value:#x}\n return v0\n}}"
        ))
    };
    let seeds =
        [0x1235, 0x1234_5679, 0x0123_4567_89ab_cdef, 0x1234_0000_5679, 0xffff_0001_ffff_0003];
    let shifted = seeds.into_iter().flat_map(|seed: u64| [0, 5, 16, 33].map(|by| seed << by));
    for (triple, one) in TRIPLES.into_iter().zip([4, 4, 5]) {
        let (isa, mut priced) = (isa_for(triple), 0);
        let frame = lower(returning(1), &isa).0 - one;
        for value in shifted.clone().flat_map(|value| [value, !value]) {
            let (function, report) = hoisted(returning(value), &isa);
            let [cost] = report.plan.costs[..] else { continue };
            // A pool is aligned to eight bytes.
            let padding = lower(function, &isa).0.wrapping_sub(frame + cost.bytes as usize);
            assert!(
                padding == 0 || padding == 4 && cost.bytes == 16,
                "{triple} {value:#x} {cost:?}"
            );
            priced += 1;
        }
        assert!(priced > 20, "{triple} {priced}");
    }
}

#[test]
fn a_divisor_stays_a_literal() {
    let isa = isa_for("aarch64");
    let (_, report) = hoisted(parse(&LOOP.replace("ushr v3, v5", "udiv v3, v4")), &isa);
    assert_eq!(report.plan.bases.len(), 1, "{report}");
    assert!(report.to_string().ends_with("0x123456789abcdef: must stay literal\n"), "{report}");
}

#[test]
fn a_function_without_a_body_is_an_error() {
    let error = hoist(&mut Function::new(), &*isa_for("aarch64")).unwrap_err();
    assert!(matches!(error, Error::Invalid(_)), "{error}");
}

#[test]
fn nans_are_canonicalized_once() {
    use cranelift_codegen::settings::{self, Configurable};
    let text = "function %f(f64) -> f64 {\n block0(v0: f64):\n v1 = fmul v0, v0\n return v1\n}";
    for triple in TRIPLES {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").unwrap();
        flags.enable("enable_nan_canonicalization").unwrap();
        let builder = cranelift_codegen::isa::lookup_by_name(triple).unwrap();
        let isa = builder.finish(settings::Flags::new(flags)).unwrap();
        let (once, _) = compile(parse(text), &isa);
        assert!(once > compile(parse(text), &isa_for(triple)).0, "{triple}");
        assert_eq!(lower(hoisted(optimized(parse(text), &isa), &isa).0, &isa).0, once, "{triple}");
    }
}
