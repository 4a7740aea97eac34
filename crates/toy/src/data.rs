//! Lays out a module's arrays and strings in one block of memory.
//!
//! The block is page-aligned, so the low twelve bits of each address are known before linking.

use std::collections::BTreeMap;

use consthoist::ir::{GlobalId, Initializer, Module};

pub(crate) struct Data {
    pub(crate) bytes: Vec<u8>,
    pub(crate) offsets: BTreeMap<GlobalId, i64>,
}

pub(crate) fn lay_out(module: &Module) -> Data {
    let (mut bytes, mut offsets) = (Vec::new(), BTreeMap::new());
    for (symbol, variable) in module.variables() {
        let size = module.size_of(variable.ty).expect("the builder took the type") as usize;
        let start = bytes.len();
        offsets.insert(symbol, start as i64);
        variable.initializer.iter().for_each(|contents| append(&mut bytes, contents));
        bytes.resize((start + size).next_multiple_of(8), 0);
    }
    Data { bytes, offsets }
}

fn append(bytes: &mut Vec<u8>, contents: &Initializer) {
    match contents {
        Initializer::Zero => {}
        Initializer::Int(word) => bytes.extend((*word as u64).to_le_bytes()),
        Initializer::Bytes(string) => bytes.extend(string),
        Initializer::Members(words) => words.iter().for_each(|word| append(bytes, word)),
        _ => unreachable!("the front end makes no {contents:?}"),
    }
}
