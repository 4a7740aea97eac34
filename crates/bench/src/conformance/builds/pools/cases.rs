//! Variations on how the program in `testdata/pools` is compiled and linked.

use super::job::Expect::{self, Shrinks, ShrinksUnjudged};
use super::setup::{CLANG, CLANG_GNU, GCC, GCC_LLD, Toolchain};

/// Each case is a toolchain, the expected outcome, a script to run before the link,
/// and the link script. The standard output of the link script is compared too.
#[rustfmt::skip]
pub(super) const CASES: &[(Toolchain, Expect, &str, &str)] = &[
    (GCC, Shrinks, "", "link *.o -Wl,-Map=out.map,--cref; ! grep -i consthoist out.map; grep -c 'Archive member' out.map; \
        grep -c \"^.text  *0x0*100000  *$(llvm-size-22 -Ax out | sed -n 's/^.text *\\([^ ]*\\).*/\\1/p')$\" out.map"),
    (CLANG, Shrinks, "", "link *.o -Wl,-Map=out.map,--cref,--build-id; ! grep -i consthoist out.map"),
    (GCC, ShrinksUnjudged, "", "link *.o -s"),
    (GCC, Shrinks, "ls *.o > list", "link @list"),
    (GCC, Shrinks, "rm hazards.o", "link *.o $T/pools/hazards.c -pipe $FLAGS"),
    (GCC, Shrinks, "mkdir a b; mv hazards.o a/x.o; mv by_hand.o b/x.o; echo 'int idle;' | compile -x c - -o x.o; \
        ar qcs x.a x.o a/x.o b/x.o; rm x.o", "link *.o x.a -Wl,-u,first"),
    (GCC, Shrinks, "compile -gz $T/pools/hazards.c", "link *.o"),
    (GCC, Shrinks, "compile -gsplit-dwarf -gdwarf-5 $RUNTIME", "link *.o"),
    (CLANG, Shrinks, "compile -gdwarf-5 -gdwarf-aranges -O2 $T/pools/hazards.c", "link *.o"),
    (GCC, Shrinks, "compile -fpic $RUNTIME", "link *.o"),
    (CLANG_GNU, Shrinks, "compile -funwind-tables $T/pools/hazards.c", "link *.o"),
    (GCC, Shrinks, "echo 'int __real_first(int); int __wrap_first(int x) { return __real_first(x) + 0x1234567; }' > wrap.c; \
        compile wrap.c", "link *.o -Wl,--wrap=first"),
    // The linker aligns or folds sections in ways that the objects do not show.
    (GCC, Shrinks, "", "sed -i 's/0x100000 :/& SUBALIGN(4)/' layout.ld; \
        sed 's/ __attribute__((aligned(32)))//; s/aligned % 32/aligned % 2/; s,\\.\\./,,' $T/pools/hazards.c > h.c; \
        compile -I$T h.c -o hazards.o; link *.o"),
    (CLANG, Shrinks, "", "link *.o -Wl,--icf=all"),
    (GCC_LLD, Shrinks, "", "link *.o -Wl,--no-gc-sections,--defsym=end=0"),
    (GCC, Shrinks, "", "sed -i 's/^  }/  } =0xffffffff/' layout.ld; link *.o"),
    // LTO, where the code is generated during the link.
    (GCC, Shrinks, "compile -flto $T/programs/mixers.c -o hazards.o; rm by_hand.o", "link *.o -flto -g -ffunction-sections"),
    (CLANG, Shrinks, "compile -flto=thin $T/pools/hazards.c", "link *.o -flto=thin"),
    // Each LTO module is the first to need some library routine. In the second case, GCC's IR also
    // gives symbols a visibility that the generated code does not show.
    (CLANG, Shrinks, "compile -flto=thin $T/pools/hazards.c $RUNTIME -ftrapv", "link *.o -flto=thin"),
    (GCC, Shrinks, "compile -flto -fvisibility=internal $T/programs/mixers.c -o hazards.o; compile -flto $RUNTIME; rm by_hand.o",
        "link *.o -flto -flto-partition=1to1 -g -ffunction-sections"),
    (CLANG, ShrinksUnjudged, "compile -flto $T/programs/mixers.c -o hazards.o; rm by_hand.o", "link *.o -flto"),
    // The members of the C++ library define the same inline functions, and hold the same strings.
    (GCC, Shrinks, "rm hazards.o; compile -flto $T/pools/streams.cpp", "link *.o -flto -g"),
    (GCC, Shrinks, "", "link *.o -Wl,--emit-relocs"),
    (CLANG, Shrinks, "compile -Wa,--crel,--allow-experimental-crel $T/pools/hazards.c", "link *.o"),
];
