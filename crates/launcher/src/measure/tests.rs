//! Tests the measurer with fake compilers, whose sizes depend on which constants are still
//! literals.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use consthoist::Size;
use consthoist::ir::Module;

use super::{Budget, Capture, Permissions, Switches, Toolchain, smallest};
use consthoist_objects::{Footprint, MeasuredObject};

const TRIES: usize = 32;

/// A 64-bit constant that takes four instructions to materialize, and is far from those of other
/// numbers.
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

/// The size of a function, given whether LLVM's pass is on, its name, its text and the module's text.
type Sizer<'a> = &'a dyn Fn(bool, &str, &str, &str) -> Size;

/// A fake compile, in which `size` gives each function's size. Three function names are special:
/// `stray` stands for the code outside all functions, `ram` for the variables, and `stack` for the
/// frame of `f`.
fn compile(ir: &[u8], with_llvm: bool, size: Sizer<'_>) -> MeasuredObject {
    let (module, mut object) = (Module::parse(ir).unwrap(), MeasuredObject::default());
    for (_, function) in module.functions() {
        let name = module.symbol_name(function.symbol);
        let [body, whole] = [module.text(function.span), ir].map(|it| str::from_utf8(it).unwrap());
        let Size { code, pool } = size(with_llvm, &name, body, whole);
        if name == "stack" {
            object.functions.get_mut("f").unwrap().frame = code;
            continue;
        }
        let is_ram = name == "ram";
        let section =
            object.layout.sections.entry(if is_ram { ".bss" } else { ".text" }.into()).or_default();
        (section.size, section.is_stored, section.is_ram) =
            (section.size + code + pool, !is_ram, is_ram);
        match &*name {
            "ram" => {}
            "stray" => object.stray = code,
            _ => _ = object.functions.insert(name, Footprint { code, pool, ..Default::default() }),
        }
    }
    object.code = object.layout.flash();
    object
}

fn code(code: u64) -> Size {
    Size { code, pool: 0 }
}

/// A toolchain that weighs variants as `cc` does if `is_cc` is set, and otherwise as `tune` does.
struct FakeToolchain<'a> {
    is_cc: bool,
    size: Sizer<'a>,
    plain: MeasuredObject,
}

impl Toolchain for FakeToolchain<'_> {
    fn permissions(&self) -> Permissions<'_> {
        Permissions { may_keep_llvm_hoisting: self.is_cc, ..Permissions::default() }
    }

    fn plain(&self) -> &MeasuredObject {
        &self.plain
    }

    fn reproduce(&self, _: &Capture) -> Result<MeasuredObject> {
        Ok(self.plain.clone())
    }

    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>> {
        Ok(modules
            .iter()
            .map(|ir| compile(ir, !switches.without_llvm_hoisting, self.size))
            .collect())
    }

    fn size(&self, variant: &Footprint, plain: &Footprint) -> Size {
        if self.is_cc {
            code(variant.size_as_object(plain))
        } else {
            Size { code: variant.code, pool: variant.pool }
        }
    }

    fn weigh(&self, object: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        Ok(if self.is_cc {
            object.weight_as_object(plain)
        } else {
            object.weight_by_functions(plain)
        })
    }
}

/// The winning text and the bytes that it saves.
fn measure(functions: &str, is_cc: bool, size: Sizer<'_>) -> (String, u64) {
    let text = format!("target triple = \"aarch64\"\n{functions}");
    let toolchain = FakeToolchain { is_cc, size, plain: compile(text.as_bytes(), is_cc, size) };
    let capture = Capture::of_file(Module::parse(&*text).unwrap());
    match smallest(&capture, &toolchain, toolchain.permissions(), Budget::of(TRIES), &|_| {})
        .unwrap()
    {
        Ok(winner) => {
            (String::from_utf8(winner.ir).unwrap(), toolchain.plain.code - winner.object.code)
        }
        Err(_) => (text, 0),
    }
}

fn tune(functions: &str, size: impl Fn(&str, &str, &str) -> Size) -> (String, u64) {
    measure(functions, false, &|_, name, body, whole| size(name, body, whole))
}

fn launch(functions: &str, size: impl Fn(bool, &str, &str, &str) -> Size) -> (String, u64) {
    measure(functions, true, &size)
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
fn the_plain_object_wins_ties() {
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
fn a_byte_of_stack_counts_as_a_byte_of_flash() {
    for (frame, expected) in [(8, 10), (16, 0)] {
        let functions = function("f", 0..1) + &function("stack", 0..0);
        let (_, saved) =
            launch(&functions, |_, name, _, whole| match (name, is_hoisted(whole, 0)) {
                ("f", is_hoisted) => code(if is_hoisted { 40 } else { 50 }),
                (_, is_hoisted) => code(if is_hoisted { frame } else { 0 }),
            });
        assert_eq!(saved, expected, "{frame}");
    }
}

#[test]
fn a_large_module_with_little_to_gain_gets_one_try_and_one_mixture() {
    for (length, compiles) in [(100, 3), (30_000, 2)] {
        let filler =
            format!("define void @filler() {{ {} ret void }}", "fence acquire\n".repeat(length));
        let text = format!("target triple = \"aarch64\"\n{}{filler}", function("f", 0..1));
        let count = AtomicUsize::new(0);
        let size = |_: bool, name: &str, body: &str, _: &str| {
            count.fetch_add(usize::from(name == "f"), Ordering::Relaxed);
            code(if is_hoisted(body, 0) { 40 } else { 50 })
        };
        let toolchain = FakeToolchain {
            is_cc: false,
            size: &size,
            plain: compile(text.as_bytes(), true, &size),
        };
        let capture = Capture::of_file(Module::parse(text).unwrap());
        count.store(0, Ordering::Relaxed);
        let winner = smallest(&capture, &toolchain, toolchain.permissions(), Budget::LINK, &|_| {})
            .unwrap()
            .unwrap();
        assert_eq!(winner.functions(), 1);
        assert_eq!(count.into_inner().min(3), compiles, "{length}");
    }
}

/// The functions that get a table, of several that would all be smaller with one. The back end loads from
/// a constant pool in those whose names start with `pooled`.
fn with_tables(permissions: Permissions<'_>) -> Vec<&'static str> {
    let functions = [
        ("bare", ""),
        ("pooled", ""),
        ("pooled_by_address", "store ptr @pair, ptr %p"),
        ("loads", "%k = load i32, ptr @pair  store i32 %k, ptr %p"),
        // The planner expects this one in a pool.
        ("mispredicted", "call void @take_double(double 0x3FB26A7843DE7C22)"),
        ("listed", "call void @helper(ptr %p)"),
        ("helper", ""),
    ];
    let mut text = "target triple = \"riscv32\"
        @pair = private unnamed_addr constant [2 x i32] [i32 1, i32 2]
        @jobs = constant ptr @listed
        declare void @take(float)  declare void @take_double(double)\n"
        .to_owned();
    for (name, start) in functions {
        text += &format!(
            "define void @{name}(ptr %p) optsize \"target-features\"=\"+f,+d,+c\" {{ {start}\n"
        );
        text.extend((0..6).map(|n| format!("call void @take(float {}.0)\n", 16_000_001 + 2 * n)));
        text += "ret void }\n";
    }
    let size = |_: bool, name: &str, body: &str, _: &str| Size {
        code: if body.contains("@const.table.") { 40 } else { 50 },
        pool: if name.starts_with("pooled") { 8 } else { 0 },
    };
    let toolchain =
        FakeToolchain { is_cc: false, size: &size, plain: compile(text.as_bytes(), false, &size) };
    let capture = Capture::of_file(Module::parse(text).unwrap());
    let found = smallest(&capture, &toolchain, permissions, Budget::of(TRIES), &|_| {}).unwrap();
    let ir = String::from_utf8(found.map(|winner| winner.ir).unwrap_or_default()).unwrap();
    let names = functions.into_iter().map(|(name, _)| name);
    names.filter(|name| ir.contains(&format!("@const.table.{name} ="))).collect()
}

#[test]
fn by_default_a_table_needs_a_function_that_is_measured_to_read_constant_data() {
    assert_eq!(with_tables(Permissions::default()), ["pooled", "loads"]);
}

#[test]
fn a_function_that_runs_in_place_gets_a_table_unless_it_may_be_copied() {
    let runs_in_place = |name: &str| name != "mispredicted";
    let permissions = Permissions { runs_in_place: Some(&runs_in_place), ..Permissions::default() };
    assert_eq!(with_tables(permissions), ["bare", "pooled", "pooled_by_address", "loads"]);
}

#[test]
fn the_users_word_allows_every_table_unless_the_toolchain_forbids_them() {
    let permissions = Permissions { no_ram_code: true, ..Permissions::default() };
    assert_eq!(with_tables(permissions).len(), 7);
    assert_eq!(with_tables(Permissions { forbids_tables: true, ..permissions }), [""; 0]);
}

#[test]
fn a_function_that_reads_no_constant_data_does_not_come_to_read_a_pool() {
    for victim in ["f", "other"] {
        let functions = function("f", 0..1) + &function("g", 1..2) + &function("other", 0..0);
        let (text, _) = launch(&functions, |_, name, body, whole| Size {
            code: if is_hoisted(body, u64::from(name == "g")) { 20 } else { 50 },
            pool: if name == victim && is_hoisted(whole, 0) { 8 } else { 0 },
        });
        assert_eq!((is_hoisted(&text, 0), is_hoisted(&text, 1)), (false, true), "{victim}");
    }
}
