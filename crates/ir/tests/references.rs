//! Which functions read constant data, and whose addresses are taken.

use consthoist_ir::Module;

const PIC: &str = "!llvm.module.flags = !{!0}\n!0 = !{i32 8, !\"PIC Level\", i32 2}";

/// A module with a function that has this `body`, which defines `%v`.
fn module(definitions: &str, body: &str) -> Module {
    let function = format!("define i8 @f(ptr %p, i1 %c, i32 %i) {{ start: {body} ret i8 %v }}");
    Module::parse(format!("{definitions}\ndeclare i8 @g(ptr)\n{function}")).unwrap()
}

fn reads(definitions: &str, body: &str) -> bool {
    let module = module(definitions, body);
    module.functions().any(|(_, function)| module.reads_constant_data(function))
}

#[test]
fn only_a_load_that_surely_reads_the_constant_counts() {
    let cases = [
        (true, "%v = load i8, ptr @k"),
        (true, "%v = load i8, ptr getelementptr (i8, ptr @k, i32 1)"),
        (true, "%v = load i8, ptr getelementptr ([2 x i8], ptr @k, i32 0, i32 1)"),
        (true, "%q = getelementptr i8, ptr @k, i32 %i  %v = load i8, ptr %q"),
        (
            true,
            "br label %loop  loop: %q = phi ptr [@k, %start], [%r, %loop]  %v = load i8, ptr %q
             %r = getelementptr i8, ptr %q, i32 1  br i1 %c, label %loop, label %end  end:",
        ),
        (false, "%q = select i1 %c, ptr @k, ptr %p  %v = load i8, ptr %q"),
        (false, "%v = call i8 @g(ptr @k)"),
        (false, "%v = load volatile i8, ptr @k"),
        (false, "%unused = load i8, ptr @k  %v = load i8, ptr %p"),
        (false, "ret i8 0  unreached: %v = load i8, ptr @k"),
    ];
    for (expected, body) in cases {
        assert_eq!(reads("@k = constant [2 x i8] c\"ab\"", body), expected, "{body}");
    }
}

#[test]
fn only_a_constant_in_the_default_section_counts() {
    let relocated = format!("@k = constant ptr @g\n{PIC}");
    let cases = [
        (true, "@k = private unnamed_addr constant i8 1, align 1"),
        (true, "@k = constant ptr @g"),
        (false, &relocated),
        (false, "@k = global i8 1"),
        (false, "@k = external constant i8"),
        (false, "@k = thread_local constant i8 1"),
        (false, "@k = constant i8 1, section \".ram\", align 1"),
        (false, "@k = constant i8 1 #0\nattributes #0 = { \"rodata-section\"=\".ram\" }"),
    ];
    for (expected, definition) in cases {
        assert_eq!(reads(definition, "%v = load i8, ptr @k"), expected, "{definition}");
    }
}

#[test]
fn a_string_is_not_merged_with_a_pool() {
    let cases = [
        (true, "@k = private unnamed_addr constant [2 x i32] [i32 1, i32 2]"),
        (true, "@k = private unnamed_addr constant [4 x i8] c\"abcd\""),
        (false, "@k = private unnamed_addr constant [4 x i8] c\"abc\\00\""),
        (false, "@k = constant [2 x i32] [i32 1, i32 2]"),
    ];
    for (expected, definition) in cases {
        let module = module(definition, "%v = call i8 @g(ptr @k)");
        let names = module.functions().any(|(_, it)| module.names_mergeable_constant(it));
        assert_eq!(names, expected, "{definition}");
    }
}

#[test]
fn any_use_but_a_call_takes_an_address() {
    const CALL: &str = "%v = call i8 @g(ptr %p)";
    let debug =
        format!("call void @llvm.dbg.value(metadata ptr @g, metadata !0, metadata !0) {CALL}");
    let cases = [
        (false, "", CALL),
        (false, "@llvm.used = appending global [1 x ptr] [ptr @g]", CALL),
        (false, "@llvm.compiler.used = appending global [1 x ptr] [ptr @g]", CALL),
        (
            false,
            "@llvm.global_ctors = appending global [1 x { i32, ptr }] [{ i32, ptr } { i32 1, ptr @g }]",
            CALL,
        ),
        (
            false,
            "!0 = !{ptr @g}\ndeclare void @llvm.dbg.value(metadata, metadata, metadata)",
            &debug,
        ),
        (true, "", "%v = call i8 @g(ptr @g)"),
        (true, "", "%v = load i8, ptr getelementptr (i8, ptr @g, i32 -1)"),
        (true, "", "%v = trunc i32 sub (i32 ptrtoint (ptr @g to i32), i32 1) to i8"),
        (true, "", "store { ptr } { ptr @g }, ptr %p  %v = load i8, ptr %p"),
        (true, "@jobs = constant [1 x { ptr }] [{ ptr } { ptr @g }]", CALL),
        (true, "@other = alias i8 (ptr), ptr @g", CALL),
        (true, "define void @h() personality ptr @g { ret void }", CALL),
    ];
    for (is_taken, definitions, body) in cases {
        let module = module(definitions, body);
        let taken: Vec<_> =
            module.address_taken().iter().map(|&it| module.symbol_name(it)).collect();
        assert_eq!(taken, ["g"][..usize::from(is_taken)], "{definitions} {body}");
    }
}
