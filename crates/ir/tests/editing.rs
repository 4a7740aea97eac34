//! Barriers, typed pointers and strings, as the editor makes them and as they are read back.

use consthoist_ir::{Flags, FunctionId, GlobalId, InstId, Module, NewInst, Opcode, Type, Value};

const FIRST: FunctionId = FunctionId::new(0);
const START: InstId = InstId::new(0);

fn is_barrier(call: &str) -> bool {
    let text = format!("define void @f(i32 %x, ptr %p) {{ %y = {call} ret void }} !0 = !{{}}");
    let module = Module::parse(text).unwrap();
    module.barrier(&module[FIRST], START).is_some()
}

#[test]
fn only_an_identity_is_a_barrier() {
    for call in [
        r#"call i32 asm "", "=r,0"(i32 %x)"#,
        r#"tail call ptr asm "" , "=^cr,0" ( ptr %p ) nounwind memory(none), !dbg !0"#,
    ] {
        assert!(is_barrier(call), "{call}");
    }
    for call in [
        r#"call i32 asm "neg $0", "=r,0"(i32 %x)"#,
        r#"call i32 asm sideeffect "", "=r,0"(i32 %x)"#,
        r#"call i32 asm "", "=r,r"(i32 %x)"#,
        r#"call i32 asm "", "=m,0"(i32 %x)"#,
        r#"call i32 asm "", "={sp},0"(i32 %x)"#,
        r#"call i32 asm "", "=r,0,~{memory}"(i32 %x)"#,
        r#"call i64 asm "", "=r,0"(i32 %x)"#,
        r#"call nonnull ptr asm "", "=r,0"(ptr %p)"#,
        r#"call ptr asm "", "=r,0"(ptr nonnull %p)"#,
        r#"call nonnull ptr asm "", "=r,0"(ptr nonnull %p)"#,
        r#"call i32 asm "", "=r,0"(i32 %x) noreturn"#,
        r#"call i32 asm "", "=r,0"(i32 %x) #0"#,
        r#"call i32 asm "", "=r,0"() [ "tag"(i32 %x) ]"#,
        "call i32 %p(i32 %x)",
    ] {
        assert!(!is_barrier(call), "{call}");
    }
}

#[test]
fn typed_pointers_are_printed_as_such() {
    let text = "define i32 @f([9 x i32]* %p) {
  %q = getelementptr [9 x i32], [9 x i32]* %p, i32 0, i32 8
  %v = load i32, i32* %q
  ret i32 %v
}";
    let mut module = Module::parse(text).unwrap();
    assert!(matches!(module[FIRST][START].ty, Type::TypedPtr(_)));
    assert_eq!(module.constant_offset(&module[FIRST], START), Some(32));
    let base = module[FIRST].operands(START)[0];
    let mut editor = module.edit(FIRST);
    let ty = editor.byte_pointer();
    let operands = &[(base.ty, base.value)];
    let (opcode, flags) = (Opcode::BitCast, Flags::NONE);
    let cast = NewInst { name: "a", opcode, flags, ty, operands, location: None };
    let operands = &[(ty, editor.insert(START, cast)), (Type::I32, Value::Int(32))];
    let far = editor.insert(START, NewInst { opcode: Opcode::GetElementPtr, operands, ..cast });
    let Value::Inst(barrier) = editor.insert_barrier(START, "b", (ty, far), "l") else { panic!() };
    drop(editor);
    assert_eq!(module.barrier(&module[FIRST], barrier).unwrap().value, far);
    let inserted = r#"%a = bitcast [9 x i32]* %p to i8*
  %a1 = getelementptr i8, i8* %a, i32 32
  %b = call i8* asm "", "=l,0"(i8* %a1) nounwind willreturn readnone
  %q ="#;
    assert_eq!(module.to_string(), text.replace("%q =", inserted));
    let read = Module::parse(module.to_string()).unwrap();
    assert!(read.barrier(&read[FIRST], InstId::new(2)).is_some());
}

const STRINGS: &str = r#"@a = private unnamed_addr constant [3 x i8] c"\22;\00", align 1
@b = private unnamed_addr constant [2 x i8] zeroinitializer, align 4, !dbg !0
@const.strings.f = global [2 x i8] c"@a"

; Function Attrs: @a
define ptr @f() {
  store ptr @"b", ptr @a /* @b */
    #dbg_value(ptr @b, !0, !0, !0)
  ret ptr @a
}
!0 = !{}
"#;

#[test]
fn strings_are_concatenated_while_streaming_or_after() {
    let edit = |module: &mut Module, id| {
        let symbols = [0, 1].map(GlobalId::new);
        let strings = symbols.map(|symbol| module.string(symbol).unwrap());
        let expected = [(b"\";\0".to_vec(), 1, 2), (vec![0, 0], 4, 1)];
        assert_eq!(strings.map(|it| (it.bytes, it.align, it.mentions)), expected);
        let mut editor = module.edit(id);
        let (whole, offsets) = editor.concatenate(&symbols);
        assert_eq!(offsets, [0, 4]);
        for (inst, operand) in [(0, 0), (0, 1), (1, 0)] {
            editor.replace(InstId::new(inst), operand, Value::Global(whole));
        }
    };
    let expected = r#"@b = private unnamed_addr alias [2 x i8], getelementptr (i8, ptr @const.strings.f.1, i32 4)
@const.strings.f = global [2 x i8] c"@a"

@const.strings.f.1 = private unnamed_addr constant [6 x i8] c"\22;\00\00\00\00", align 4
; Function Attrs: @a
define ptr @f() {
  store ptr @const.strings.f.1, ptr @const.strings.f.1 /* @b */
    #dbg_value(ptr @b, !0, !0, !0)
  ret ptr @const.strings.f.1
}
!0 = !{}
"#;
    assert_eq!(Module::parse_editing(STRINGS, edit).unwrap().to_string(), expected);
    let mut module = Module::parse(STRINGS.replace('\n', "\r\n")).unwrap();
    edit(&mut module, FIRST);
    assert_eq!(module.to_string(), expected.replace('\n', "\r\n"));
    let alias = Module::parse(expected).unwrap().string(GlobalId::new(0)).unwrap();
    assert_eq!((alias.bytes, alias.mentions), (vec![0, 0], 0));
}

#[test]
fn data_that_is_tied_to_its_place_is_no_string() {
    let string = r#"@s = private unnamed_addr constant [1 x i8] c"a", align 1"#;
    for (old, new) in [
        ("@s", "@0"),
        ("private", "internal"),
        ("unnamed_addr", "local_unnamed_addr"),
        ("unnamed_addr", "thread_local unnamed_addr"),
        ("constant", "global"),
        ("constant", "addrspace(1) constant"),
        ("[1", "[2"),
        ("align 1", r#"section ".text""#),
        ("align 1", "align 1, no_sanitize_address"),
        ("align 1", "align 1 #0"),
    ] {
        let module = Module::parse(string.replace(old, new)).unwrap();
        assert_eq!(module.string(GlobalId::new(0)), None, "{new}");
    }
}

#[test]
fn only_an_edited_function_loses_the_order_of_its_own_values() {
    let function = |name: &str, directives: &str| {
        format!("define void @{name}(i8 %x) {{\n  ret void\n{directives}}}\n")
    };
    let own = "  uselistorder i8 %x, { 1, 0 }\n";
    let symbol = "uselistorder ptr @f, { 1, 0 }\n";
    let both = format!("{own}  uselistorder i8 7, {{ 1, 0 }}\n");
    let assembly = "uselistorder ptr asm \"cpsid i\", \"\", { 1, 0 }\n";
    let mut module =
        Module::parse(function("f", &both) + &function("g", own) + symbol + assembly).unwrap();
    module.drop_use_order_of_constants();
    assert_eq!(module.to_string(), function("f", own) + &function("g", own) + symbol);
    module.release_use_order();
    drop(module.edit(FIRST));
    assert_eq!(module.to_string(), function("f", "") + &function("g", own));
}

#[test]
fn functions_share_a_new_group_of_features_and_a_stub_keeps_its_header() {
    let text = r#"define { i8 } @f() #4 prefix { i8 } { i8 1 } { a: ret { i8 } { i8 0 } }
define void @g()#4{ br label %b b: ret void }
@table = constant [1 x ptr] [ptr blockaddress(@g, %b)]
attributes #4 = { "target-features"="+dsp" }"#;
    let mut module = Module::parse(text).unwrap();
    let second = FunctionId::new(1);
    assert!(module.functions_with_block_addresses().eq([module[second].symbol]));
    module.edit(second).set_features("+a");
    module.edit(FIRST).set_features("+a");
    module.edit(FIRST).make_stub();
    let expected = r#"define { i8 } @f() #4 #5 prefix { i8 } { i8 1 } { unreachable }
attributes #5 = { "target-features"="+a" }
define void @g()#4 #5 { br label %b b: ret void }
"#;
    assert!(module.to_string().starts_with(expected), "{module}");
    let read = Module::parse(module.to_bytes()).unwrap();
    assert!(read.functions().all(|(_, it)| read.text(it.attributes.features) == b"+a"));
}

#[test]
fn a_barrier_is_strict_about_floating_point_where_its_function_is() {
    let mut module = Module::parse("define i32 @f() strictfp { ret i32 7 }").unwrap();
    module.edit(FIRST).insert_barrier(START, "k", (Type::I32, Value::Int(7)), "r");
    assert!(module.to_string().contains("readnone strictfp ret"), "{module}");
}
