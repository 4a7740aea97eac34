//! Snapshot-tests rewritten IR with insta. Run it with `cargo test --example snapshot`.
//!
//! The pass gives the same bytes on every run, and leaves the rest of the text as it was. So a
//! snapshot changes only when a decision does, and `cargo insta review` then shows which.

#![cfg(test)]

use consthoist::ir::Module;
use consthoist::target::by_name;
use consthoist::{Options, check, hoist};

fn hoisted(target: &str, before: &str) -> String {
    let target = by_name(target).unwrap();
    let mut module = Module::parse(before).unwrap();
    hoist(&mut module, &Options { target: Some(&*target), ..Options::default() }).unwrap();
    // Whoever accepts a new snapshot need only judge whether it is better: this proves it right.
    check(before, module.to_string()).unwrap();
    module.to_string()
}

#[test]
fn a_repeated_mask_is_built_once() {
    let before = "\
define i32 @same_bits(i32 %x, i32 %y) {
  %a = and i32 %x, 1431655765
  %b = and i32 %y, 1431655765
  %same = xor i32 %a, %b
  ret i32 %same
}";
    insta::assert_snapshot!(hoisted("riscv32", before), @r"
    define i32 @same_bits(i32 %x, i32 %y) {
      %const = bitcast i32 1431655765 to i32
      %a = and i32 %x, %const
      %b = and i32 %y, %const
      %same = xor i32 %a, %b
      ret i32 %same
    }
    ");
}
