//! Counts and ranks the words of a made-up text, which takes a fair part of the standard library.

use std::collections::BTreeMap;

fn next(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
    *state >> 33
}

fn main() {
    let mut state = std::env::args().count() as u64;
    let mut counts = BTreeMap::new();
    for _ in 0..5000 {
        let word: String = (0..2).map(|_| char::from(b'a' + (next(&mut state) % 7) as u8)).collect();
        *counts.entry(word).or_insert(0u32) += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    for (word, count) in &ranked[..5] {
        println!("{word:>4} {count:4} {:.2}%", f64::from(*count) / 50.0);
    }
    std::panic::set_hook(Box::new(|_| {}));
    let caught = std::panic::catch_unwind(|| ranked[state as usize % 7 + 1000].1);
    println!("unwinding works: {}", caught.is_err());
}
