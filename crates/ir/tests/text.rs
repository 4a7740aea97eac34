//! What the parser makes of valid text, and that built functions print as valid text.

use consthoist_ir::{
    Addend, Constant, ErrorKind, FunctionId, InstId, Module, Opcode, Predicate, Type, Value,
};

const FIRST: FunctionId = FunctionId::new(0);

/// A module whose first instruction is `instruction`.
fn parse(instruction: &str) -> Module {
    let header = "%pair = type { i8, [4 x i32] } @g = global i8 0 define void @f(ptr %p, i64 %i)";
    Module::parse(format!("{header} {{ {instruction} ret void }}")).unwrap()
}

#[test]
fn integers_are_sign_extended_from_their_type() {
    let integer = |literal| {
        let module = parse(&format!("store {literal}, ptr %p"));
        module[FIRST].integer(module[FIRST].operands(InstId::new(0))[0].value)
    };
    assert_eq!(integer("i8 255"), Some(-1));
    assert_eq!(integer("i1 true"), Some(-1));
    assert_eq!(integer("i32 u0x80000000"), Some(i32::MIN.into()));
    assert_eq!(integer("i65 18446744073709551615"), Some(u64::MAX.into()));
    assert_eq!(integer("i128 -170141183460469231731687303715884105728"), Some(i128::MIN));
    assert_eq!(integer("i256 170141183460469231731687303715884105728"), None);
    assert_eq!(integer("i32 undef"), None);
}

#[test]
fn only_plain_constant_expressions_are_understood() {
    let constant = |pointer| {
        let module = parse(&format!("load i8, ptr {pointer}"));
        let Value::Const(id) = module[FIRST].operands(InstId::new(0))[0].value else { panic!() };
        module[FIRST][id].clone()
    };
    let cast = Constant::Cast { opcode: Opcode::IntToPtr, bits: 32, value: -4 };
    assert_eq!(constant("inttoptr (i32 4294967292 to ptr)"), cast);
    assert!(matches!(
        constant("getelementptr (i8, ptr @g, i64 6)"),
        Constant::Offset { offset: 6, .. }
    ));
    assert_eq!(constant("getelementptr inrange(0, 8) (i8, ptr @g, i64 6)"), Constant::Other);
    assert_eq!(constant("getelementptr nsw (i8, ptr @g, i64 6)"), Constant::Other);
    assert_eq!(constant("inttoptr (i64 ptrtoint (ptr @g to i64) to ptr)"), Constant::Other);
}

#[test]
fn indices_become_offsets_and_strides() {
    let module = parse("getelementptr %pair, ptr %p, i64 2, i32 1, i64 %i");
    let addends: Vec<Addend> = module.addends(&module[FIRST], InstId::new(0)).collect();
    assert_eq!(
        addends,
        [Addend::Offset(40), Addend::Offset(4), Addend::Scaled(Value::Param(1), 4)]
    );
}

#[test]
fn bytes_that_are_not_utf8_survive_an_edit() {
    let text = b"; caf\xe9\n@s = constant [1 x i8] c\"\xff\"\ndefine i8 @f() { ret i8 1 }";
    let mut module = Module::parse(text).unwrap();
    module.edit(FIRST).replace(InstId::new(0), 0, Value::Int(2));
    assert_eq!(module.to_bytes(), [&text[..text.len() - 3], b"2 }"].concat());
}

#[test]
fn a_text_without_functions_is_a_module() {
    for text in ["", "\n", "; nothing", "\u{feff}", "declare void @f()"] {
        assert_eq!(Module::parse(text).unwrap().to_string(), text);
    }
}

/// `opt` 22 accepts each of these.
#[test]
fn rare_syntax_is_accepted() {
    let texts = [
        "define i8 @f(i1 %c) { br i1 %c, label %j, label %j  j: %p = phi i8 [0, %0], [zeroinitializer, %0]  ret i8 %p }",
        r#"@0 = thread_local(initialexec) global i8 0, code_model "large", no_sanitize_address "k"="v""#,
        r#"define i8 @f(i8 %x) { %y = call i8 @"llvm.abs.i8"(i8 %x, i1 0)  ret i8 %y }"#,
        r#"!0 = !{!"branch_weights", i64 5, null}  !\30a = !{!0}  !1 = distinct !{!{}, float 1.0}"#,
        "%v = type <2 x i8>  define %v @f(%v %x) { %y = add %v %x, <i8 1, i8 poison>  ret %v %y }",
        "define i8 @f(i8, i8 %5) { 7: %9 = add i8 %0, %5  add i8 %9, 1  ret i8 %10 }",
        "define i8 @f() { ret i8 0  %x = phi i8  ret i8 %x }",
        "define void @f(i8 %x) { switch i8 %x, label %b []  b: indirectbr ptr null, [] }",
        r#"define i8 @f() { %r = callbr i8 asm "", "=r,!i"() to label %n [label %m]  n: ret i8 %r  m: ret i8 %r }"#,
        "define <70000 x i1> @f(<70000 x i8> %x) { %c = icmp eq <70000 x i8> %x, %x  ret <70000 x i1> %c }",
        "define i32@f(i32%x){%y=add i32%x,-1 br label%b b:ret i32%y}",
    ];
    for text in texts {
        assert_eq!(Module::parse(text).map(|module| module.to_string()), Ok(text.to_owned()));
    }
}

#[test]
fn a_built_function_parses_back_to_the_same_instructions() {
    let mut built = Module::new();
    let mut b = built.build("sum up", &[Type::Ptr, Type::I64], Type::I32);
    let [start, body, out] = ["start", "body", "out"].map(|name| b.block(name));
    let slot = b.alloca(Type::I64);
    b.jump(start);
    b.switch_to(start);
    b.switch(Type::I64, b.param(1), &[(0, out)], body);
    b.switch_to(body);
    let index = b.phi(body, Type::I64);
    let address = b.offset(b.param(0), index);
    let loaded = b.load(Type::I64, address);
    b.volatile();
    let next = b.binary(Opcode::Add, Type::I64, index, 8);
    let more = b.compare(Predicate::Ult, Type::I64, next, b.param(1));
    let chosen = b.select(more, Type::I64, loaded, -1);
    b.store(Type::I64, chosen, slot);
    b.branch(more, body, out);
    b.add_incoming(index, 0, start);
    b.add_incoming(index, next, body);
    b.switch_to(out);
    let total = b.call("total", Type::I64, &[(Type::Ptr, slot)]);
    let result = b.cast(Opcode::Trunc, Type::I64, total, Type::I32);
    b.ret(result);
    b.finish().unwrap();

    let outline = |module: &Module| -> Vec<_> {
        let function = &module[FIRST];
        let describe = |id| {
            let (inst, operands): (&consthoist_ir::Inst, _) =
                (&function[id], function.operands(id));
            let operands: Vec<_> =
                operands.iter().map(|it| (it.ty, function.integer(it.value))).collect();
            (inst.block, inst.opcode, inst.predicate, inst.flags, inst.ty, operands)
        };
        function.insts().map(describe).collect()
    };
    assert_eq!(outline(&Module::parse(built.to_string()).unwrap()), outline(&built));
}

#[test]
fn a_misused_builder_adds_no_function() {
    let mut module = Module::new();
    let unended = module.build("f", &[], Type::Void).finish().unwrap_err();
    assert!(matches!(unended.kind(), ErrorKind::MissingTerminator(_)));
    let mut b = module.build("f", &[], Type::I32);
    b.ret(b.param(0));
    assert!(matches!(b.finish().unwrap_err().kind(), ErrorKind::Misuse(_)));
    assert_eq!(module.to_string(), "");
}

#[test]
fn offsets_are_exact_or_unknown() {
    let offset = |layout: &str, pointee: &str, indices: &str| {
        let gep = format!("getelementptr {pointee}, ptr %p, {indices}");
        let text =
            format!("target datalayout = {layout:?} define void @f(ptr %p) {{ {gep} ret void }}");
        let module = Module::parse(text).unwrap();
        module.constant_offset(&module[FIRST], InstId::new(0))
    };
    let second =
        |layout, field: &str| offset(layout, &format!("{{ i8, {field} }}"), "i32 0, i32 1");
    let arm = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64";
    for (field, on_arm, anywhere) in [
        ("i16", Some(2), Some(2)),
        ("{ i8 }", Some(1), Some(1)),
        ("<{ i32 }>", Some(1), Some(1)),
        ("[3 x i24]", Some(4), Some(4)),
        ("i64", Some(8), None),
        ("ptr", Some(4), None),
        ("<4 x i32>", Some(8), None),
        ("i128", None, None),
        ("ptr addrspace(1)", None, None),
    ] {
        assert_eq!((second(arm, field), second("", field)), (on_arm, anywhere), "{field}");
    }
    assert_eq!(second("e-p:32:32", "i64"), Some(4));
    assert_eq!(second("e-i128:128", "i128"), Some(16));
    assert_eq!(offset("", "i64", "i32 -3"), Some(-24));
    assert_eq!(offset("e-f80:32", "x86_fp80", "i32 2"), Some(24));
    assert_eq!(offset(arm, "i8", "i64 4294967296"), None);
    assert_eq!(offset("e", "i8", "i64 4294967296"), Some(1 << 32));
    assert_eq!(offset("e", "i8", "<2 x i32> zeroinitializer"), None);
}

#[test]
fn settings_of_modules_and_functions_are_read() {
    let text = r#"target datalayout = "e-p:32:32-p1:64:64"
        define void @f() #0 gc "shadow-stack" { ret void }  attributes #0 = { minsize }
        !0 = !{i32 8, !"PIC Level", i32 2}  !1 = !{!"Debian clang version 14.0.6-12"}"#;
    let settings = |module: Module| {
        let attributes = module[FIRST].attributes;
        let flags =
            [module.is_position_independent(), attributes.min_size, attributes.has_collector];
        (module.pointer_bits(), module.writer_version(), flags)
    };
    assert_eq!(settings(Module::parse(text).unwrap()), (Some(32), Some(14), [true; 3]));
    assert_eq!(settings(parse("")), (None, None, [false; 3]));
}

#[test]
fn a_debug_intrinsic_is_no_instruction() {
    let module = parse("%x = add i8 1, 2  call void @llvm.dbg.value(metadata i8 %x, metadata !{})");
    let function = &module[FIRST];
    let insts: Vec<_> =
        function.insts().map(|id| (function[id].opcode, function[id].described)).collect();
    assert_eq!(insts, [(Opcode::Add, true), (Opcode::Ret, false)]);
}

#[test]
fn a_number_in_quotes_is_a_name() {
    let text = r#"%0 = type { i8 }  %"0" = type { i16 }  @0 = global %0 undef  @"0" = global %"0" undef
        define i8 @f(i8 %0, i16 %"0") { store ptr @0, ptr @"0"  ret i8 %0 }"#;
    let module = Module::parse(text).unwrap();
    let [number, name] = module[FIRST].operands(InstId::new(0)) else { panic!() };
    assert_ne!(number.value, name.value);
}

/// clang 23 accepts this file.
#[test]
fn the_new_forms_of_llvm_23_are_read() {
    let module = Module::parse(include_str!("llvm_23.ll")).unwrap();
    let function = &module[FIRST];
    let counts: Vec<_> = function.insts().map(|inst| function.operands(inst).len()).collect();
    assert_eq!(counts, [2, 3, 4, 2, 2, 1, 2, 1, 2, 2, 2, 0]);
    // A byte is no integer, so nothing may hoist it as one.
    assert_eq!(function.integer(function.operands(InstId::new(2))[3].value), None);
}
