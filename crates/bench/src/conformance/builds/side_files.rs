//! When one command of GCC compiles and links, the files that it leaves describe the final image.
//!
//! The launcher has to repeat the compiles of such a command, and no two compiles need be alike.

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
    /// The image has the plain one's size, and a line that holds these words says why.
    Says(&'static str),
}
use Expect::{Says, Shrinks};

/// Functions that load the same words, and stand-ins for the runtime of `--coverage`.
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

/// `build` is GCC under test. `stamped` fails unless the image holds the third word of the coverage notes,
/// which is their stamp. `mapped` fails unless a map gives the code the size that it has in the image.
const PRELUDE: &str = r#"
    gcc() { "$@" -mcpu=cortex-m0 -mthumb -Os -ffunction-sections -fdata-sections -nostdlib; }
    build() { gcc launcher arm-none-eabi-gcc runtime.o -o out "$@"; }
    stamped() { od -An -v -tx4 out | grep -qw "$(od -An -tx4 -j8 -N4 out-main.gcno | tr -d ' ')"; }
    mapped() { grep -q "^.text  *0x[0-9a-f]*  *$(llvm-size-22 -Ax out | sed -n 's/^.text  *\([^ ]*\).*/\1/p')$" $1; }
    set -e; gcc arm-none-eabi-gcc -c runtime.c"#;

/// Lines of shell, which must succeed and print the same with the launcher as without.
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
    // A source that has been used up cannot be compiled again.
    (Says("not a regular file"), "build -x c - --coverage -dumpbase out-main -dumpdir '' < main.c; stamped"),
    (Says("not a regular file"), "mkfifo pipe.c; cat main.c > pipe.c & build pipe.c; rm pipe.c"),
    // The compiles are repeated, and then the link step gives up.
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

/// What the `script` does, and the flash of its image.
fn effects(root: &Path, launcher: &str, script: &str) -> Result<(Effects, u64)> {
    let (folder, image) = (root.join("project"), root.join("image"));
    fs::create_dir(&folder)?;
    SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let effects = Effects::of(&format!("{PRELUDE}\n{script}"), &folder, 22, launcher)?;
    ensure!(effects.status == Some(0), "it fails behind `{launcher}`: {:#?}", effects.messages);
    fs::write(&image, effects.file("out").context("there is no image")?)?;
    Ok((effects, Memory::of(&image)?.flash))
}
