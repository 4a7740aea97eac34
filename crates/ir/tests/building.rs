//! What the builder prints for a front end's needs, and what it refuses.

use consthoist_ir::analysis::{Loops, frequencies_of};
use consthoist_ir::{
    Builder, FunctionId, Initializer, Linkage, Module, Opcode, Signature, Type, Value, Variable,
};

const PARSED: &str = "@data = global i32 0
declare i32 @printf(ptr noundef, ...)
declare cc 10 void @haskell()
define internal fastcc i32 @fast(i32 %x) { ret i32 %x }
";

/// The text of a call, or why it is refused.
fn call(callee: &str, result: Type, types: &[Type]) -> String {
    let mut module = Module::parse(PARSED).unwrap();
    let mut b = module.build("f", types, Type::Void);
    b.call(callee, result, &types.iter().copied().zip((0..).map(Value::Param)).collect::<Vec<_>>());
    b.ret_void();
    match b.finish() {
        Ok(_) => module.to_string().lines().nth_back(2).unwrap().trim().to_owned(),
        Err(error) => format!("{error:#}").replace("the builder was misused: ", ""),
    }
}

#[test]
fn a_call_follows_the_prototype_of_a_parsed_function() {
    assert_eq!(
        call("printf", Type::I32, &[Type::Ptr, Type::F64]),
        "%v0 = call i32 (ptr, ...) @printf(ptr %p0, double %p1)"
    );
    assert_eq!(call("fast", Type::I32, &[Type::I32]), "%v0 = call fastcc i32 @fast(i32 %p0)");
    assert_eq!(call("haskell", Type::Void, &[]), "call cc 10 void @haskell()");
}

#[test]
fn a_wrong_call_is_refused_with_its_function_and_text() {
    assert_eq!(
        call("data", Type::Void, &[]),
        "a variable is called or defined as a function: in `@f`, at `call void @data()`"
    );
    assert!(call("fast", Type::I32, &[Type::I64]).contains("two signatures"));
    assert!(call("fast", Type::Void, &[Type::I32]).contains("two signatures"));
    assert!(call("printf", Type::I64, &[Type::Ptr]).contains("two signatures"));
    assert!(call("printf", Type::I32, &[]).contains("do not match"));
    assert!(call("printf", Type::I32, &[Type::I32]).contains("do not match"));
}

#[test]
fn the_verifier_names_the_instruction_too() {
    let mut module = Module::new();
    let mut b = module.build("f", &[], Type::Ptr);
    let (side, end) = (b.block("side"), b.block("end"));
    b.branch(0.into(), side, end);
    b.switch_to(side);
    let room = b.alloca(Type::I32);
    b.jump(end);
    b.switch_to(end);
    b.ret(room);
    let error = b.finish().unwrap_err();
    assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "in `@f`, at `ret ptr %v1`");
}

#[test]
fn settings_data_and_attributes_are_printed_and_read_back() {
    let mut module = Module::new();
    let pair = module.struct_type(&[Type::F32, Type::Ptr]);
    assert_eq!(module.size_of(pair), Some(16));
    module.set_triple("thumbv7m-none-eabi").unwrap();
    module.set_data_layout("e-p:32:32").unwrap();
    assert_eq!(
        (module.size_of(pair), module.struct_type(&[Type::F32, Type::Ptr])),
        (Some(8), pair)
    );
    let handler = module.declare("handler", &Signature::new(&[], Type::Void)).unwrap();
    let members = vec![Initializer::Float(0.1), Initializer::Address(handler, 0)];
    module.add_variable("entry", Variable::new(pair, Initializer::Members(members))).unwrap();
    let mut b = module.build("f", &[Type::BOOL], Type::Ptr);
    b.set_linkage(Linkage::Internal);
    b.optimize_for_size();
    let (rare, usual) = (b.block("rare"), b.block("usual"));
    b.branch(b.param(0), rare, usual);
    b.branch_weights(&[1, 99]);
    b.switch_to(rare);
    let (slot, wide) = (b.stack_slot(Type::Int(72)), b.integer(0xff << 64));
    b.store(Type::Int(72), wide, slot);
    let text = b.string("\"\n");
    b.ret(text);
    b.switch_to(usual);
    let null = b.null();
    b.ret(null);
    b.finish().unwrap();
    let expected = r#"target triple = "thumbv7m-none-eabi"
target datalayout = "e-p:32:32"

@entry = global { float, ptr } { float 0x3FB99999A0000000, ptr @handler }
@.str.2 = private constant [3 x i8] c"\22\0A\00", align 1

declare void @handler()

define internal ptr @f(i1 %p0) optsize {
entry.0:
  %v1 = alloca i72
  br i1 %p0, label %rare.1, label %usual.2, !prof !{!"branch_weights", i32 1, i32 99}
rare.1:
  store i72 -18446744073709551616, ptr %v1
  ret ptr @.str.2
usual.2:
  ret ptr null
}
"#;
    assert_eq!(module.to_string(), expected);
    for module in [Module::parse(expected).unwrap(), module] {
        let function = &module[FunctionId::new(0)];
        let loops = Loops::new(function.cfg());
        assert_eq!(frequencies_of(&module, function, function.cfg(), &loops), [1.0, 0.01, 0.99]);
        assert_eq!(module.triple().unwrap(), "thumbv7m-none-eabi");
    }
}

#[test]
fn types_that_would_fill_the_memory_or_the_stack_are_refused() {
    let mut module = Module::new();
    let wide = (0..100).fold(Type::I32, |ty, _| module.struct_type(&[ty, ty]));
    let deep = (0..1000).fold(Type::I32, |ty, _| module.array_type(ty, 1));
    for ty in [wide, deep] {
        assert!(module.add_variable("v", Variable::new(ty, Initializer::Zero)).is_err());
    }
    assert_eq!(module.to_string(), "");
}

#[test]
fn extensions_stand_on_declarations_definitions_and_calls() {
    use consthoist_ir::Extension::{Sign, Zero};
    use consthoist_ir::Extensions;
    const I8: Type = Type::Int(8);
    let parsed = "declare zeroext i1 @parsed({ i8, i8 }, i8 range(i8 -1, 2) signext, i8)\n";
    let mut module = Module::parse(parsed).unwrap();
    let both = || Extensions::default().param(1, Sign).result(Zero);
    let (signature, pair) = (Signature::new(&[Type::Ptr, I8], I8), module.struct_type(&[I8, I8]));
    let declared = module.declare("declared", &signature).unwrap();
    module.set_extensions(declared, both()).unwrap();
    let mut b = module.build("f", &signature.params, I8);
    b.set_extensions(both());
    let arguments = [(Type::Ptr, b.param(0)), (I8, b.param(1))];
    let poison = b.poison();
    b.call("parsed", Type::BOOL, &[(pair, poison), arguments[1], arguments[1]]);
    b.call("declared", I8, &arguments);
    let result = b.call_indirect(b.param(0), &signature, &arguments);
    b.call_extensions(both());
    b.ret(result);
    b.finish().unwrap();
    let expected = "
declare zeroext i8 @declared(ptr, i8 signext)

define zeroext i8 @f(ptr %p0, i8 signext %p1) {
entry.0:
  %v0 = call zeroext i1 @parsed({ i8, i8 } poison, i8 signext %p1, i8 %p1)
  %v1 = call zeroext i8 @declared(ptr %p0, i8 signext %p1)
  %v2 = call zeroext i8 %p0(ptr %p0, i8 signext %p1)
  ret i8 %v2
}
";
    assert_eq!(module.to_string(), format!("{parsed}{expected}"));
    for index in [0, 2] {
        let error = module.set_extensions(declared, Extensions::default().param(index, Zero));
        assert!(error.unwrap_err().to_string().contains("only an integer"));
    }
}

#[test]
fn a_literal_must_fit_its_type_as_a_signed_or_unsigned_number() {
    let returning = |ty, literal: i128| {
        let mut module = Module::new();
        let mut b = module.build("f", &[], ty);
        let value = b.integer(literal);
        b.ret(value);
        let function = b.finish().map(drop).map_err(|error| error.to_string());
        let variable = module.add_variable("v", Variable::new(ty, Initializer::Int(literal)));
        assert_eq!(function.is_ok(), variable.is_ok(), "{ty:?} {literal}");
        function
    };
    for (ty, lowest, highest) in
        [(Type::BOOL, -1, 1), (Type::I8, -128, 255), (Type::I64, i64::MIN.into(), u64::MAX.into())]
    {
        assert_eq!([lowest, highest].map(|it| returning(ty, it)), [Ok(()), Ok(())]);
        for literal in [lowest - 1, highest + 1] {
            assert!(returning(ty, literal).unwrap_err().contains("too large for its type"));
        }
    }
    assert_eq!(returning(Type::I128, i128::MIN), Ok(()));
}

#[test]
fn position_independence_and_local_symbols_survive_printing() {
    let mut module = Module::parse("@parsed = global i8 0\n!3 = !{}\n").unwrap();
    module.set_position_independent().unwrap();
    let near = module.add_variable("near", Variable::new(Type::I16, None)).unwrap();
    let far = module.add_variable("far", Variable::new(Type::I16, None)).unwrap();
    let callee = module.declare("callee", &Signature::new(&[], Type::Void)).unwrap();
    [near, callee].into_iter().for_each(|symbol| module.set_dso_local(symbol).unwrap());
    let mut b = module.build("f", &[], Type::Void);
    b.set_dso_local();
    b.ret_void();
    b.finish().unwrap();

    let text = module.to_string();
    for line in [
        "@near = external dso_local global i16",
        "@far = external global i16",
        "declare dso_local void @callee()",
        "define dso_local void @f() {",
        "!llvm.module.flags = !{!4}",
    ] {
        assert!(text.lines().any(|it| it == line), "{line}:\n{text}");
    }
    for mut module in [Module::parse(text).unwrap(), module] {
        assert!(module.is_position_independent() && module[near].is_local && !module[far].is_local);
        assert!(module.set_position_independent().is_err());
        assert!(module.set_dso_local(module.symbol(b"parsed").unwrap()).is_err());
    }
}

/// Why `build` is refused, and at which instruction, in a function that takes an `i8` and a `ptr`.
fn refusal<T>(build: impl FnOnce(&mut Builder<'_>) -> T) -> (String, String) {
    let mut module = Module::new();
    let mut b = module.build("f", &[Type::I8, Type::Ptr], Type::Void);
    build(&mut b);
    let error = b.finish().unwrap_err();
    (error.to_string(), error.origin().unwrap().instruction.clone().unwrap())
}

#[test]
fn an_error_shows_a_literal_that_is_too_large_as_it_was_given() {
    for (ty, literal, expected) in [
        (Type::I8, 256, "store i8 256, ptr %p1"),
        (Type::I8, -129, "store i8 -129, ptr %p1"),
        (Type::BOOL, 2, "store i1 2, ptr %p1"),
        (Type::I64, 1 << 64, "store i64 18446744073709551616, ptr %p1"),
    ] {
        let (why, at) = refusal(|b| {
            let value = b.integer(literal);
            b.store(ty, value, b.param(1));
        });
        assert!(why.ends_with("too large for its type"), "{why}");
        assert_eq!(at, expected);
    }
    let (_, at) = refusal(|b| {
        let from = b.block("from");
        let phi = b.phi(from, Type::I8);
        b.add_incoming(phi, 300, from);
    });
    assert_eq!(at, "%v0 = phi i8 [ 300, %from.1 ]");
}

#[test]
fn a_case_that_is_too_large_is_not_taken_for_a_duplicate() {
    for (cases, expected) in [([0, 256], "too large for its type"), ([255, -1], "same case twice")]
    {
        let (why, at) = refusal(|b| {
            let to = b.block("to");
            b.switch(Type::I8, b.param(0), &cases.map(|case| (case, to)), to);
        });
        assert!(why.ends_with(expected), "{why}");
        assert!(cases.iter().all(|case| at.contains(&format!("i8 {case}, label"))), "{at}");
    }
}

#[test]
fn other_errors_show_operands_and_types_as_they_were_given() {
    let (_, at) = refusal(|b| b.binary(Opcode::Add, Type::I8, b.param(7), 255));
    assert_eq!(at, "%v0 = add i8 %p7, 255");
    for (ty, value, expected) in [
        (Type::I32, 1.5, "store i32 1.5, ptr %p0"),
        (Type::F32, 0.1, "store float 0.1, ptr %p0"),
        (Type::Float(24), 2.0, "store f24 2.0, ptr %p0"),
    ] {
        let (_, at) = refusal(|b| {
            let value = b.float(value);
            b.store(ty, value, b.param(0));
        });
        assert_eq!(at, expected);
    }
    let (_, at) = refusal(|b| b.call("g", Type::Void, &[(Type::Int(0), 5.into())]));
    assert_eq!(at, "call void @g(i0 5)");
    let (_, at) = refusal(|b| {
        let (ty, empty) = (b.struct_type(&[Type::I8]), b.poison());
        b.insert(ty, empty, b.param(0), 1)
    });
    assert_eq!(at, "%v0 = insertvalue { i8 } poison, i8 %p0, 1");
    let foreign = Module::new().build("other", &[], Type::Void).block("far");
    assert_eq!(refusal(|b| b.jump(foreign)).1, "br label ?");
}

#[test]
fn an_error_of_the_verifier_shows_literals_as_they_were_given() {
    let (why, at) = refusal(|b| {
        let (dead, end) = (b.block("dead"), b.block("end"));
        b.jump(end);
        b.switch_to(dead);
        let sum = b.binary(Opcode::Add, Type::I8, b.param(0), 1);
        b.jump(end);
        b.switch_to(end);
        b.binary(Opcode::And, Type::I8, sum, 200);
        b.ret_void();
    });
    assert!(why.contains("does not dominate"), "{why}");
    assert_eq!(at, "%v3 = and i8 %v1, 200");
}
