//! What a target gets from the generic layer.

use consthoist_target::Opcode::*;
use consthoist_target::Operand::Constant;
use consthoist_target::Sign::{Signed, Unsigned};
use consthoist_target::{Address, Cast, Legalization, Operation, Type, by_name, price};

use crate::Minimal;

fn count(operation: Operation<'_>) -> u32 {
    price(&Minimal, operation).cost().instructions
}

#[test]
fn types_are_legalized() {
    let (word, arm) = (Type::integer(32), by_name("aarch64").unwrap());
    assert_eq!(word.legalize(&Minimal), Legalization::Legal);
    assert_eq!(Type::integer(1).legalize(&Minimal), Legalization::Promote(word));
    assert_eq!(Type::integer(65).legalize(&Minimal), Legalization::Expand(word, 3));
    assert_eq!(word.vector(4).legalize(&Minimal), Legalization::Scalarize);
    assert_eq!(word.vector(3).legalize(&*arm), Legalization::Widen(word.vector(4)));
    assert_eq!(Type::float(128).legalize(&*arm), Legalization::Soften);
}

#[test]
fn constants_are_priced_by_the_queries_that_the_pass_asks() {
    let xor = |value| Operation::new(Xor, Type::integer(32)).with(Constant(value));
    assert_eq!(count(xor(0x1234)), 1);
    assert_eq!(count(xor(0x1234_5678)), 3);
}

#[test]
fn a_wide_operation_is_done_on_each_part() {
    assert_eq!(count(Operation::new(Xor, Type::integer(128))), 4);
    assert_eq!(count(Operation::new(Xor, Type::integer(64).vector(4))), 8);
}

#[test]
fn narrow_inputs_are_extended_only_where_their_upper_bits_matter() {
    let byte = |opcode| Operation::new(opcode, Type::integer(8));
    assert_eq!(count(byte(Add)), 1);
    assert_eq!(count(byte(Cast(Cast::Truncate, 32))), 0);
    assert_eq!(count(byte(Div(Unsigned))), 3);
    assert_eq!(count(Operation { is_extended: true, ..byte(Div(Unsigned)) }), 1);
}

#[test]
fn division_by_a_power_of_two_is_shifts() {
    let by_16 = |opcode| count(Operation::new(opcode, Type::integer(32)).with(Constant(16)));
    assert_eq!([Div(Unsigned), Rem(Unsigned), Div(Signed)].map(by_16), [1, 1, 4]);
}

#[test]
fn an_address_is_computed_where_no_mode_holds_it() {
    let access =
        |scale, offset| count(Operation::new(Access(Address { scale, offset }), Type::integer(32)));
    assert_eq!([access(0, 0), access(0, 8), access(4, 0), access(4, 8)], [0, 1, 2, 3]);
}

#[test]
fn a_figure_without_a_rule_is_an_estimate() {
    let arm = by_name("aarch64").unwrap();
    let on = |opcode, bits| Operation::new(opcode, Type::integer(bits));
    assert!(price(&Minimal, on(Add, 32)).is_estimate());
    assert!(!price(&*arm, on(Add, 32)).is_estimate());
    assert!(price(&*arm, on(Unknown, 32)).is_estimate());
    assert!(price(&*arm, on(Div(Signed), 128)).is_estimate());
}
