//! Checks that when one GCC command both compiles and links, its side files (coverage notes, maps,
//! listings and dependency files) describe the final image.
//!
//! The launcher has to repeat the compiles of such a command, and a repeat may give different
//! output, such as a new timestamp.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::effects::Effects;
use crate::conformance::Args;
use crate::memory::Memory;
use crate::progress;

#[derive(Clone, Copy)]
enum Expect {
    Shrinks,
    /// The image has the plain one's size, and a note that contains these words says why.
    Says(&'static str),
}
use Expect::{Says, Shrinks};

/// Functions that load the same literals, and stubs for the runtime of `--coverage`.
const SOURCES: [(&str, &str); 2] = [
    (
        "main.c",
        "volatile unsigned state = 1;
        const char built[] = \"built at \" __TIME__;
        #define STEP(n) __attribute__((noinline, used)) void step##n(void) { state = state * 0x9e3779b1u + 0x7f4a7c15u + n; }
        STEP(0) STEP(1) STEP(2) STEP(3)
        void _start(void) { step0(); step1(); step2(); step3(); }
        ",
    ),
    ("runtime.c", "void __gcov_init(void *it) {} void __gcov_exit(void) {} void __gcov_merge_add(void) {}\n"),
];

/// Shell helpers. `build` runs GCC behind the launcher under test. `stamped` fails unless the image
/// contains the stamp of the coverage notes, which is their third word. `mapped` fails unless the
/// given link map agrees with the image on the size of `.text`.
const PRELUDE: &str = r#"
    gcc() { "$@" -mcpu=cortex-m0 -mthumb -Os -ffunction-sections -fdata-sections -nostdlib; }
    build() { gcc launcher arm-none-eabi-gcc runtime.o -o out "$@"; }
    stamped() { od -An -v -tx4 out | grep -qw "$(od -An -tx4 -j8 -N4 out-main.gcno | tr -d ' ')"; }
    mapped() { grep -q "^.text  *0x[0-9a-f]*  *$(llvm-size-22 -Ax out | sed -n 's/^.text  *\([^ ]*\).*/\1/p')$" $1; }
    set -e; gcc arm-none-eabi-gcc -c runtime.c"#;

/// Shell scripts, which must succeed and print the same output with and without the launcher.
#[rustfmt::skip]
const CASES: &[(Expect, &str)] = &[
    (Shrinks, "build main.c --coverage; stamped"),
    (Shrinks, "build main.c --coverage -pipe -g; stamped"),
    (Shrinks, "build main.c --coverage -flto; stamped"),
    (Shrinks, "build main.c --coverage -save-temps; stamped; grep -qaF \"$(grep -o '..:..:..' out-main.i)\" out"),
    (Shrinks, "build main.c -fstack-usage -MD -fopt-info-all=remarks; cat out-main.su out.d; wc -l < remarks"),
    (Shrinks, "export DEPENDENCIES_OUTPUT='rules out'; build main.c; cat rules"),
    (Shrinks, "build main.c -Wl,-Map=map -Wa,-a=listing; mapped map; ! grep -i consthoist map listing"),
    (Shrinks, "build main.c -Wl,-M > map; mapped map; grep -c 'Memory Configuration' map"),
    (Shrinks, "gcc arm-none-eabi-gcc -c main.c; echo 'int idle;' > idle.c; build main.o idle.c -g -gsplit-dwarf; ls"),
    // A source from a pipe or standard input can be read only once, and so cannot be compiled
    // again.
    (Says("not a regular file"), "build -x c - --coverage -dumpbase out-main -dumpdir '' < main.c; stamped"),
    (Says("not a regular file"), "mkfifo pipe.c; cat main.c > pipe.c & build pipe.c; rm pipe.c"),
    // The launcher repeats the compiles, and only then finds that it does not know the linker.
    (Says("neither"), "mkdir bin; printf '#!/bin/sh\\ncase $* in *--version*) ;; *) exec arm-none-eabi-ld \"$@\" ;; esac' > bin/ld; \
        chmod +x bin/ld; build main.c --coverage -Bbin -Wl,-Map=map; stamped; mapped map; ! grep -i consthoist map"),
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    progress::each("side files", CASES, |&(expect, script)| {
        compare(expect, script).with_context(|| script.to_owned())
    })?;
    Ok(format!("{} commands", CASES.len()))
}

fn compare(expect: Expect, script: &str) -> Result<()> {
    let root = tempfile::tempdir()?;
    let (direct, plain) = effects(root.path(), "", script)?;
    let (mut launched, ours) = effects(root.path(), "\"$CONSTHOIST\" cc", script)?;
    match expect {
        Shrinks => ensure!(ours < plain, "nothing is saved: {:#?}", launched.messages),
        Says(words) => {
            launched.take_note(words)?;
            ensure!(ours == plain, "the image has {ours} bytes for {plain}");
        }
    }
    launched.matches(&direct, |_| false)
}

/// Runs `script`, and returns its effects and the flash size of its image.
fn effects(root: &Path, launcher: &str, script: &str) -> Result<(Effects, u64)> {
    let (folder, image) = (root.join("project"), root.join("image"));
    fs::create_dir(&folder)?;
    SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let effects = Effects::of(&format!("{PRELUDE}\n{script}"), &folder, 22, launcher)?;
    ensure!(effects.status == Some(0), "it fails behind `{launcher}`: {:#?}", effects.messages);
    fs::write(&image, effects.file("out").context("there is no image")?)?;
    Ok((effects, Memory::of(&image)?.flash))
}
