//! Building constants, and choosing the target that builds them.

use consthoist_target::{Imm, Order, Role, by_name, for_triple};

use crate::table;

#[test]
fn each_target_builds_a_word() {
    let rows = [
        ("zero", 0),
        ("small", 31),
        ("negative", -2048),
        ("one bit", 1 << 20),
        ("a run of ones", 0x00ff_ff00),
        ("a repeated byte", 0x5555_5555),
        ("no pattern", 0x4002_1018),
    ];
    insta::assert_snapshot!(table(&rows, |target, &value| {
        let build = target.build(Imm::new(value, 32));
        format!("{}/{}", build.cost.instructions, build.cost.bytes + build.pool)
    }));
}

#[test]
fn features_change_what_a_constant_takes() {
    let build = |triple, cpu, features, value| {
        for_triple(triple, cpu, features).unwrap().build(Imm::new(value, 32))
    };
    assert_eq!(build("riscv32", "", "+c", 1).cost.bytes, 2);
    assert_eq!(build("riscv32", "", "+c,-c", 1).cost.bytes, 4);
    assert_eq!(build("riscv32", "sifive-e31", "", 1).cost.bytes, 2);
    assert_eq!(build("thumbv7m-none-eabi", "", "", 0x4002_1018).pool, 0);
    assert_eq!(build("thumbv6m-none-eabi", "", "", 0x4002_1018).pool, 4);
}

#[test]
fn an_instruction_may_need_a_cheaper_constant_than_its_literal() {
    let needs = |name, role, value| {
        by_name(name).unwrap().literal(role, Imm::new(value, 32)).needs.map(Imm::signed)
    };
    assert_eq!(needs("thumbv7m", Role::Add, -0x1235), Some(0x1235));
    assert_eq!(needs("thumbv7m", Role::And, !0x1235), Some(0x1235));
    assert_eq!(needs("thumbv6m", Role::And, 0x3ff), Some(0x3ff));
    assert_eq!(needs("aarch64", Role::Compare(Order::Signed), 0x1235_0001), Some(0x1235_0000));
    assert_eq!(needs("aarch64", Role::Compare(Order::Equality), 0x12_3457), None);
}

#[test]
fn a_shifted_byte_is_built_by_way_of_the_byte() {
    let build = by_name("thumbv6m").unwrap().build(Imm::new(0x35 << 12, 32));
    assert_eq!((build.cost.bytes, build.via), (4, Some(Imm::new(0x35, 32))));
}

#[test]
fn an_unknown_target_is_named_beside_the_known_ones() {
    let message = by_name("mips-linux-gnu").err().unwrap().to_string();
    assert!(message.contains("`mips-linux-gnu`") && message.contains("riscv64"), "{message}");
}
