//! Describes a new machine in three methods.

use consthoist::ir::Module;
use consthoist::target::{Build, Cost, Imm, Literal, Registers, Role, Target};
use consthoist::{Options, hoist};

/// A 32-bit machine in the manner of MIPS, with four-byte instructions and 16-bit immediates.
struct Classic;

impl Target for Classic {
    fn registers(&self) -> Registers {
        Registers { bits: 32, usable: 24, saved: 8, save: Cost::new(8, 2) }
    }

    /// One instruction sets either half of a register, and a second fills in the other.
    fn build(&self, imm: Imm) -> Build {
        let is_half = imm.fits_signed(16) || imm.unsigned() <= 0xffff || imm.signed() & 0xffff == 0;
        (Cost::one(4) * if is_half { 1 } else { 2 }).into()
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        match role {
            Role::Add if imm.fits_signed(16) => Literal::FREE,
            Role::And | Role::Or | Role::Xor if imm.unsigned() <= 0xffff => Literal::FREE,
            Role::ShiftAmount => Literal::FREE,
            _ => Literal::register(imm),
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = Module::parse(
        "define i32 @scramble(i32 %x) {
  %a = xor i32 %x, 305419896
  %b = mul i32 %a, 305439896
  %c = and i32 %b, 65520
  ret i32 %c
}",
    )?;
    let summary = hoist(&mut module, &Options { target: Some(&Classic), ..Options::default() })?;
    println!("{module}");

    // The neighbours share a base, by an `add` that the default `derive` found. The mask fits in place.
    assert_eq!((summary.bases, summary.uses), (1, 2));
    assert!(module.to_string().contains("and i32 %b, 65520"));
    Ok(())
}
