//! Generates the C sources of a random link. The program's output depends on the linker's layout,
//! so that a misplaced section or variable shows.

use fastrand::Rng;

const HEADER: &str = "\
#define APART __attribute__((noinline))
#define IN(name) __attribute__((section(name), used))
typedef unsigned long long wide;
extern volatile int never;
unsigned hook(void);
";

/// The main file, which reads the `table` section, and zeroes a range as start-up code would.
const MAIN: &str = r#"
extern const unsigned __start_table[], __stop_table[];
extern char mark_clear[] __attribute__((weak)), mark_cleared[] __attribute__((weak));
volatile int never;
IN("table") static const unsigned entry = 1;
unsigned unit0(unsigned);
APART unsigned run(void) {
    unsigned digest = unit0(never + 3);
    for (const volatile unsigned *it = __start_table; it != __stop_table; it++) digest = digest * 31 + *it;
    for (volatile char *it = mark_clear; it != mark_cleared; it++) *it = 0;
    __asm__ volatile("" ::: "memory");
    return digest ^ unit0(digest) ^ hook();
}
#if __thumb__
#define CALL(number, a, b, c) __asm__ volatile("mov r0, %1; mov r1, %2; mov r2, %3; mov r7, %0; svc 0" \
    :: "I"(number), "r"(a), "r"(b), "r"(c) : "r0", "r1", "r2", "memory")
enum { WRITE = 4, EXIT = 1 };
#elif __riscv
#define CALL(number, a, b, c) __asm__ volatile("mv a0, %1; mv a1, %2; mv a2, %3; li a7, %0; ecall" \
    :: "I"(number), "r"(a), "r"(b), "r"(c) : "a0", "a1", "a2", "a7", "memory")
enum { WRITE = 64, EXIT = 93 };
#endif
#ifdef CALL
void _start(void) { unsigned digest = run(); CALL(WRITE, 1, &digest, 4); CALL(EXIT, 0, 0, 0); }
#endif
"#;

/// A program that calls a shared library.
pub(super) const HOST: &str = "int printf(const char *, ...); unsigned run(void); int main(void) { printf(\"%u\", run()); }\n";

pub(super) fn main() -> String {
    [HEADER, MAIN].concat()
}

/// Generates file `index` of `count`, each of which calls the next.
pub(super) fn unit(index: usize, count: usize, random: &mut Rng) -> String {
    let (key, registers) = (random.u64(1 << 62..), 0x4000_0000 + 0x10000 * random.u32(..256));
    let mut text = format!(
        "{HEADER}#define REGISTER(offset) (*(volatile unsigned *)({registers:#x}ul + offset))
static unsigned kept{index}, sum{index}, count{index}, peak{index}, seed{index} = {};
APART static wide driver{index}(wide x, wide y) {{
    REGISTER(0x404) = x; REGISTER(0x808) = y; REGISTER(0x1c0c) = 0x12345679; REGISTER(0x2020) = 0x1234567b;
    switch (never) {{
    case 1: return (x ^ y) * {key:#x};
    case 5: return (x + y) ^ ~{key:#x};
    case 9: return (x - y) * -{key:#x} + 1;
    default: return (x >> 7 ^ y) * {key:#x} + 2;
    }}
}}
unsigned unused{index}(void) {{ return \"a string that nothing needs\"[never]; }}
",
        random.u32(..)
    );
    let mut terms =
        format!("kept{index} + sum{index} + peak{index} + \"some text to merge\"[x & 15]");
    if random.bool() {
        text +=
            &format!("IN(\"table\") static const unsigned entry{index} = {};\n", random.u32(..));
    }
    if index == 0 || random.bool() {
        text += &format!("__attribute__((weak)) APART unsigned hook(void) {{ return {index}; }}\n");
    }
    for section in ["boot", "ramcode"].into_iter().filter(|_| random.bool()) {
        for step in 0..3 {
            let name = format!("{section}{index}_{step}");
            text += &format!(
                "APART __attribute__((section(\"{section}\"))) static unsigned {name}(unsigned x) {{ return x * {} + never; }}\n",
                (key >> 32) + step
            );
            terms = format!("{name}({terms})");
        }
    }
    if index + 1 < count {
        text += &format!("unsigned unit{}(unsigned);\n", index + 1);
        terms += &format!(" + unit{}(seed{index})", index + 1);
    }
    text + &format!(
        "APART unsigned unit{index}(unsigned x) {{
    if (never) x = driver{index}(x, seed{index}) >> 20;
    kept{index} += x; sum{index} += kept{index}; seed{index} ^= ++count{index};
    if (sum{index} > peak{index}) peak{index} = sum{index};
    return {terms};
}}
"
    )
}
