//! Choosing a target by its name, or by a triple, a processor and features.

use consthoist_target::{Arithmetic, BUILT_IN, Imm, Target, by_name, for_triple};

/// Answers that differ between the configurations of one instruction set.
fn fingerprint(target: &dyn Target) -> impl PartialEq + std::fmt::Debug + use<> {
    let kinds = [Arithmetic::Multiply, Arithmetic::Divide, Arithmetic::Float];
    let calls = kinds.map(|kind| [32, 64].map(|bits| target.calls_library(kind, bits)));
    let builds = [1, 0x800, 0x4002_1018].map(|value| target.build(Imm::new(value, 32)));
    (target.registers(), target.legal_types(), calls, builds)
}

#[test]
fn a_name_stands_for_its_row_of_the_table() {
    for row in BUILT_IN {
        let spelled_out = for_triple(row.triple, row.cpu, row.features).unwrap();
        assert_eq!(fingerprint(&*by_name(row.name).unwrap()), fingerprint(&*spelled_out));
    }
}

#[test]
fn the_features_that_rustc_names_imply_those_that_clang_spells_out() {
    for (triple, short, long) in [
        ("thumbv7em-unknown-none-eabihf", "+vfp4d16sp", "+vfp2sp"),
        ("thumbv8m.main-unknown-none-eabihf", "+fp-armv8d16sp", "+vfp2sp"),
        ("thumbv7r-unknown-none-eabihf", "+vfp3d16", "+vfp2sp,+fp64,+hwdiv"),
        ("thumbv7em-unknown-none-eabihf", "+vfp4,-fp64", "+vfp2sp"),
        ("riscv64-unknown-linux-gnu", "+rva23u64", "+m,+d,+c,+zba,+zbb,+zbs,+zcb"),
        ("riscv32", "+zce", "+zca,+zcb"),
    ] {
        let with = |features| fingerprint(&*for_triple(triple, "generic", features).unwrap());
        assert_eq!(with(short), with(long), "{short}");
        assert_ne!(with(short), with(""), "{short}");
    }
}

#[test]
fn a_name_that_only_starts_like_a_target_is_refused() {
    for name in ["thumbnail", "thumbv7x", "thumbv", "thumbv2", "armada", "rv3", "riscv32xyz", ""] {
        assert!(by_name(name).is_err(), "{name}");
    }
    for name in ["thumb", "thumbebv7em", "thumbv8.1m.main-none-eabi", "armv7m", "armv5e", "rv32imc"]
    {
        assert!(by_name(name).is_ok(), "{name}");
    }
}

#[test]
fn an_unknown_target_is_named_beside_the_known_ones() {
    let message = by_name("mips-linux-gnu").err().unwrap().to_string();
    assert!(message.contains("`mips-linux-gnu`") && message.contains("riscv64"), "{message}");
}

#[test]
fn pointers_may_be_narrower_than_registers() {
    let widths = |triple| by_name(triple).map(|it| (it.pointer_bits(), it.registers().bits));
    for triple in ["aarch64-linux-gnu_ilp32", "arm64_32-apple-watchos", "x86_64-linux-gnux32"] {
        assert_eq!(widths(triple), Ok((32, 64)), "{triple}");
    }
    assert_eq!(widths("aarch64-linux-gnu"), Ok((64, 64)));
}

#[test]
fn mve_comes_with_a_processor_or_a_feature() {
    let has_mve = |cpu, features| {
        let family = for_triple("thumbv8.1m.main", cpu, features).unwrap().family();
        family == Some(consthoist_target::Family::Thumb2 { has_mve: true })
    };
    assert!(has_mve("cortex-m55", "") && has_mve("", "+mve.fp"));
    assert!(!has_mve("cortex-m55", "-mve") && !has_mve("cortex-m33", ""));
}

#[test]
fn only_the_triple_decides_whether_a_target_is_known() {
    for row in BUILT_IN {
        for (cpu, features) in [("", "+thumb-mode"), ("", "-thumb-mode"), ("unheard-of", "+,-,é")]
        {
            assert!(for_triple(row.triple, cpu, features).is_ok(), "{} {features}", row.triple);
        }
    }
    let is_thumb = |features| {
        for_triple("armv7a", "", features).unwrap().build(Imm::new(1, 32)).cost.bytes == 2
    };
    assert!(is_thumb("+thumb-mode") && !is_thumb(""));
}
