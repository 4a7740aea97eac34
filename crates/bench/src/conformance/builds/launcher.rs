//! Checks that a compiler command gives the same files, messages and exit status through the
//! launcher as without it.
//!
//! A case that should hoist runs twice: on a source with no costly constants, where every byte must
//! agree, and on one with many, where the output must change. The other cases run on the second
//! source, and every byte must agree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::effects::Effects;
use super::with_versions;
use crate::conformance::Args;
use crate::progress;

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// The launcher changes the output, if there are constants to hoist.
    Hoists,
    /// The launcher passes the command through: the output is unchanged, with no note.
    Passes,
    /// The output is unchanged, and a note that contains these words says why.
    Says(&'static str),
}
use Expect::{Hoists, Passes, Says};

/// Shell scripts, in which `cc` is the compiler under test and `$CLANG` is always plain clang.
#[rustfmt::skip]
const CASES: &[(Expect, &str)] = &[
    (Hoists, "cc -Os -c a.c"),
    (Hoists, "cc -Os -S a.c"),
    (Hoists, "cc -Os -S a.c -o -"),
    (Hoists, "cc -Os -c a.c -o - -pipe"),
    (Hoists, "cc -Os -c a.c main.c -MD"),
    (Hoists, "cc -Os a.c main.c -o program -MMD"),
    (Hoists, "mkdir o; cc -Os -c a.c -oo/b.obj -MMD -MP"),
    (Hoists, "cc -Os -c a.c -MD -MF deps -MT one -MQ 't$o'"),
    (Hoists, "cc -Os -c a.c -MD -MF -"),
    (Hoists, "cc -Os -c a.c -Wp,-MD,deps -o b.o"),
    (Hoists, "cc -Os -c a.c -g -ffile-prefix-map=$PWD=/src -grecord-command-line -frecord-command-line"),
    (Hoists, "mkdir o; cc -Os -c $PWD/a.c -g -gsplit-dwarf -o o/a.o"),
    (Hoists, "cc -Os -c a.c -g3 -gdwarf-4"),
    (Hoists, "cc -Os -c a.c -Werror -DX -UY -I. -isystem . -include stddef.h -std=c11 -Wa,--noexecstack"),
    (Hoists, "cc -Os -c a.c -Wmissing-prototypes -Wno-such-warning -lm -fcolor-diagnostics"),
    (Hoists, "cc -Os -c a.c -Wmissing-prototypes --serialize-diagnostics a.dia"),
    (Hoists, "cc -Os -c a.c -H"),
    (Hoists, "cc -Os -c a.c -v 2>&1 | grep -c 'clang version\\|search starts'"),
    (Hoists, "cp a.c a.txt; cc -Os -x c++ -c a.txt"),
    (Hoists, "$CLANG -E a.c -o a.i; cc -Os -c a.i"),
    (Hoists, "echo '-Os -c \"a.c\" @more' > flags; echo '-o \"b c.o\" -MD' > more; cc @flags"),
    (Hoists, "f=$(printf 'a $\"\\\\\\377\\n;.c'); cp a.c \"$f\"; cc -Os -g -MD -c \"$f\""),
    (Hoists, "cc -Os -c -o b.o -- a.c"),
    (Hoists, "cc -Os -x c-header mix.h -o mix.pch; cc -Os -include-pch mix.pch -c a.c -MD; rm mix.pch"),
    (Hoists, "cc -Os -c a.c --coverage"),
    (Hoists, "cc -Os -c a.c -fprofile-instr-generate -fcoverage-mapping"),
    (Hoists, "cc -Os -c a.c -fprofile-generate"),
    (Hoists, "cc -Os -c a.c -fsanitize=address,undefined"),
    (Hoists, "cc -Os -c a.c -save-temps -MD"),
    (Hoists, "cc -Os -c a.c -fno-integrated-as"),
    (Hoists, "cc -Os -c a.c -fstack-usage"),
    (Hoists, "cc -Os -c a.c -fstack-usage -g"),
    (Hoists, "cc -Os -c a.c -mllvm -disable-constant-hoisting"),
    (Hoists, "cc --driver-mode=cl /O1 /c /showIncludes /Brepro a.c"),
    (Hoists, "cc -Os -c a.c -v --target=riscv64-linux-gnu 2>/dev/null"),
    (Hoists, "launcher env $CLANG -Os -c a.c"),
    (Hoists, "cc -Os a.c main.c -Xlinker -E"),
    (Hoists, "cc -Os -c a.c -MJ a.json"),
    (Hoists, "echo -Os -c a.c | cc @/dev/stdin"),
    (Hoists, "cc -Os -S a.c -o - -MD -MF -"),
    (Hoists, "cc -Os -S a.c -o /dev/stdout | cat"),
    (Hoists, "export CC_PRINT_OPTIONS=1 CC_PRINT_OPTIONS_FILE=log; cc -Os -c a.c"),
    (Hoists, "cc -Os -c a.c -fno-temp-file"),
    (Hoists, MULTI_CALL),
    (Passes, "cc -c a.c"),
    (Passes, "cc -Os -c a.c --version"),
    (Passes, "cc -Os -c a.c -o /dev/null"),
    (Passes, "cc -Os -c a.c -flto"),
    (Passes, "cc -Os -c a.c -flto=thin"),
    (Passes, "cc -Os -O0 -c a.c"),
    (Passes, "cc -Os -E a.c"),
    (Passes, "cc -Os -MM a.c"),
    (Passes, "cc -Os -S -emit-llvm a.c"),
    (Passes, "cc -Os -fsyntax-only a.c"),
    (Passes, "cc -Os -c a.c -### 2>&1"),
    (Passes, "cc --version; cc -dumpmachine; cc"),
    (Passes, "$CLANG -S a.c -o a.S; cc -Os -c a.S"),
    (Passes, "$CLANG -c a.c main.c; cc -Os a.o main.o; launcher gcc -Os a.o main.o -o by-gcc"),
    (Passes, "cc -Os -c missing.c"),
    (Passes, "cc -Os -c a.c -o missing/a.o"),
    (Passes, "cc -Os -c a.c --no-such-flag"),
    (Passes, "cc -Os -c a.c -Werror -Wl,--gc-sections"),
    (Passes, "touch a.o; cc -Os -c a.c -Werror -Wmissing-prototypes -MD"),
    (Passes, "echo 'void f(void) { __asm__(\"nonsense\"); }' >> a.c; cc -Os -c a.c"),
    (Passes, "echo '__attribute__((error(\"no\"))) void g(void); void f(void) { g(); }' >> a.c; cc -Os -c a.c"),
    (Says("code generator"), "echo '__attribute__((warning(\"no\"))) void g(void); void f(void) { g(); }' >> a.c; cc -Os -c a.c"),
    (Says("code generator"), "echo 'void f(void) { __asm__(\".warning\"); }' >> a.c; cc -Os -c a.c"),
    (Says("code generator"), "echo 'void g(char *); void f(void) { char b[999]; g(b); }' >> a.c; cc -Os -c a.c -Wframe-larger-than=99"),
    (Says("not supported"), "cc -Os -c a.c --target=mips-linux-gnu"),
    (Passes, "launcher gcc -Os -c a.c"),
    // Like zig, this wrapper compiles to another path, and then moves the object into place.
    (Says("moved"), "echo \"[ \\$1 = -### ] && exec $CLANG \\$@ -o x.o; $CLANG \\$@ -o x.o; mv x.o a.o\" > wrap; chmod +x wrap; launcher sh wrap -Os -c a.c"),
    (Says("not a regular file"), "cc -Os -x c -c - -o a.o < a.c"),
    (Says("not a regular file"), "cc -Os a.c -x c - -o program < main.c"),
    (Says("overwritten"), "$CLANG -c main.c; cc -Os -fuse-ld=lld -r a.c main.o -o main.o"),
    (Says("pipe"), "echo -Os -c a.c main.c | cc @/dev/stdin"),
    (Says("optimization record"), "cc -Os -c a.c -fsave-optimization-record"),
];

/// Imitates a multi-call binary `llvm`, which acts as the tool by whose name it is called, and
/// lists its jobs as `llvm clang -cc1`.
const MULTI_CALL: &str = r#"cat > llvm <<'END'
#!/bin/sh
case $0 in *llvm) [ "$1" = clang ] && shift || exit ;; esac
rename='s|^ "[^"]*" "-cc1| "./llvm" "clang" "-cc1|'
case $* in *-\#\#\#*) $CLANG "$@" 2>&1 | sed "$rename" >&2; exit ;; esac
$CLANG "$@" && { [ ! -f "$CC_PRINT_OPTIONS_FILE" ] || sed -i "$rename" "$CC_PRINT_OPTIONS_FILE"; }
END
export CLANG; chmod +x llvm; ln -s llvm clang; launcher ./clang -Os -c a.c -save-temps"#;

const SOURCE: &str = "\
#include \"mix.h\"
word mix(word x, word y, int k) {
    switch (k) {
    case 0: return (x ^ y) * KEY;
    case 1: return (x + y) ^ ~KEY;
    case 5: return (x - y) * -KEY + 1;
    default: return (x >> 7 ^ y) * KEY + 2;
    }
}
";
const CHEAP_KEY: &str = "x";
const COSTLY_KEY: &str = "0x6c3f9a1d52e7b481";

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let jobs = with_versions(CASES);
    progress::each("launcher", &jobs, |&(version, &(expect, script))| {
        compare(version, expect, script).with_context(|| format!("clang {version}: {script}"))
    })?;
    Ok(format!("{} commands", jobs.len()))
}

fn compare(version: u32, expect: Expect, script: &str) -> Result<()> {
    // Both runs use the same path, since it goes into the debug information.
    let root = tempfile::tempdir()?;
    let run =
        |launcher, key| effects(&root.path().join("a project"), version, launcher, key, script);
    let launcher = "\"$CONSTHOIST\" cc";
    if expect == Hoists {
        ensure!(run("", COSTLY_KEY)? != run(launcher, COSTLY_KEY)?, "the launcher changes nothing");
    }
    let key = if expect == Hoists { CHEAP_KEY } else { COSTLY_KEY };
    let (direct, mut launched) = (run("", key)?, run(launcher, key)?);
    if let Says(words) = expect {
        launched.take_note(words)?;
    }
    launched.matches(&direct, |_| true)
}

fn effects(
    folder: &Path,
    version: u32,
    launcher: &str,
    key: &str,
    script: &str,
) -> Result<Effects> {
    fs::create_dir(folder)?;
    let header = format!("typedef unsigned long long word;\n#define KEY {key}\n");
    for (name, text) in [("a.c", SOURCE), ("mix.h", &header), ("main.c", "int main(void) {}\n")] {
        fs::write(folder.join(name), text)?;
    }
    Effects::of(script, folder, version, launcher)
}
