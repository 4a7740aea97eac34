//! Tests the cost model through its public interface.

mod any_input;
mod generic;
mod immediates;
mod operations;
mod selection;
mod shuffles;

use consthoist_target::{BUILT_IN, Build, Cost, Imm, Literal, Registers, Role, Target};

/// The built-in targets, and the variants whose rules differ most from theirs.
fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|target| target.name).chain(["x86-64-v3", "riscv32i", "riscv64gcb"])
}

/// A machine with only the three required methods. It has 32-bit registers, encodes 16-bit
/// immediates, and materializes any other constant in two instructions.
struct Minimal;

impl Target for Minimal {
    fn registers(&self) -> Registers {
        Registers { bits: 32, usable: 24, saved: 8, save: Cost::new(8, 2) }
    }

    fn build(&self, imm: Imm) -> Build {
        (Cost::one(4) * if imm.fits_signed(16) { 1 } else { 2 }).into()
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        let is_held = imm.fits_signed(16) && !matches!(role, Role::Argument | Role::Assigned);
        if is_held { Literal::FREE } else { Literal::register(imm) }
    }
}

/// A table with a column for each target that has rules for operations.
fn table<R>(rows: &[(&str, R)], cell: impl Fn(&dyn Target, &R) -> String) -> String {
    const NAMES: [&str; 8] =
        ["x86-64", "x86-64-v3", "s390x", "aarch64", "riscv64", "riscv32", "thumbv7m", "thumbv6m"];
    let line = |title: &str, cells: [String; 8]| {
        format!("{title:28}{}\n", cells.map(|cell| format!("{cell:>10}")).concat())
    };
    let targets = NAMES.map(|name| consthoist_target::by_name(name).unwrap());
    let body = rows
        .iter()
        .map(|(title, row)| line(title, targets.each_ref().map(|target| cell(&**target, row))));
    line("instructions/bytes", NAMES.map(String::from)) + &body.collect::<String>()
}
