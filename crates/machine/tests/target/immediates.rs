//! Materializing constants, and encoding them as immediates.

use consthoist_target::{
    Imm, Mode, Opcode, Operand, Operation, Order, Role, Type, by_name, for_triple, price,
};

use crate::{names, table};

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
fn a_multiplier_costs_the_pass_what_it_costs_the_report() {
    let powers = (8..31).flat_map(|log| [-8, -2, -1, 0, 1, 2, 6].map(|step| (1 << log) + step));
    let factors = (2..100).chain(powers).flat_map(|factor| [factor, -factor]);
    for name in names().filter(|&name| name != "riscv32i") {
        let target = by_name(name).unwrap();
        for factor in factors.clone() {
            let literal = target.literal(Role::Mul, Imm::new(factor, 32));
            let built = literal.needs.map(|imm| target.build(imm).cost).unwrap_or_default();
            let product = Operation::new(Opcode::Mul, Type::integer(32));
            let whole = price(&*target, product.with(Operand::Constant(factor.into()))).cost();
            assert_eq!(
                (literal.extra + built).instructions + 1,
                whole.instructions,
                "{name} {factor}"
            );
        }
    }
}

#[test]
fn the_mode_changes_what_a_word_and_an_address_take() {
    let bytes = |triple, features, min_size, position_independent| {
        let target = for_triple(triple, "", features).unwrap();
        let target = target.in_mode(Mode { min_size, position_independent }).unwrap();
        let address = target.symbol(Role::Other, 0).unwrap().build;
        [target.build(Imm::new(0x4002_0018, 32)), address].map(|it| (it.cost.bytes, it.pool))
    };
    assert_eq!(bytes("thumbv7m", "", false, false), [(6, 0), (8, 0)]);
    assert_eq!(bytes("thumbv7m", "", true, false), [(2, 4), (2, 4)]);
    assert_eq!(bytes("thumbv7m", "", true, true), [(2, 4), (8, 0)]);
    assert_eq!(bytes("thumbv7m", "+execute-only", true, false), [(6, 0), (8, 0)]);
    assert_eq!(bytes("thumbv6m", "+execute-only", false, false), [(10, 0), (14, 0)]);
}
