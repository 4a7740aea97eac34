//! The programs in `testdata/toy`: what they print, and what the pass saves them.

use std::fs;
use std::path::Path;

use consthoist_toy::{Run, compile};

/// Each program's name with its runs without and with the pass.
fn runs() -> Vec<(String, [Run; 2])> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/toy");
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    assert!(paths.len() >= 6);
    let run = |path: &Path, hoist| {
        let run = compile(&fs::read_to_string(path).unwrap(), hoist).unwrap().program.run(1 << 20);
        assert_eq!(run.fault, None, "{}", path.display());
        run
    };
    let name = |path: &Path| path.file_stem().unwrap().display().to_string();
    paths.iter().map(|path| (name(path), [run(path, false), run(path, true)])).collect()
}

#[test]
fn programs_print_what_rust_computes() {
    for (name, runs) in runs() {
        let expected = match name.as_str() {
            "bits" => bits(),
            "calls" => calls(),
            "crc" => crc(),
            // An overrun follows bytes 255, 511 and 767, and a busy poll each byte but the last.
            "driver" => vec![3, 999, 999 % 256, 0x2000, 0xdead_200c],
            "mixers" => mixers(),
            "random" => random(),
            "rounds" => rounds(),
            "tables" => tables(),
            _ => panic!("nothing says what {name}.toy should print"),
        };
        let heading =
            if name == "tables" { "The hash, and how many times there was an n:\n" } else { "" };
        let expected =
            expected.iter().fold(heading.to_owned(), |text, value| format!("{text}{value}\n"));
        runs.iter().for_each(|run| assert_eq!(run.output, expected, "{name}"));
    }
}

/// With `--nocapture` this prints the figures in `docs/toy.md`.
#[test]
fn the_pass_saves_a_quarter_and_never_costs() {
    let (runs, mut product) = (runs(), 1.0);
    for (name, [plain, hoisted]) in &runs {
        let (before, after) = (plain.executed, hoisted.executed);
        let ratio = after as f64 / before as f64;
        println!("| `{name}` | {before} | {after} | {:.1}% |", 100.0 * (1.0 - ratio));
        assert!(after <= before, "{name} went from {before} to {after}");
        product *= ratio;
    }
    let saved = 1.0 - product.powf(1.0 / runs.len() as f64);
    println!("| Geometric mean | | | {:.1}% |", 100.0 * saved);
    assert!(saved >= 0.25);
}

fn bits() -> Vec<u64> {
    let sequence = std::iter::successors(Some(1_u64), |x| Some(x.wrapping_mul(3).wrapping_add(1)));
    let spread = |x: u64| (0..16).map(|bit| (x >> bit & 1) << (2 * bit)).sum::<u64>();
    vec![
        sequence.take(1000).map(|x| u64::from(x.count_ones())).sum(),
        (0..300).map(|i| spread(i) + 2 * spread(i * 7)).sum(),
    ]
}

fn calls() -> Vec<u64> {
    let is_coprime = |n: &u64| [2, 3, 5, 7, 11, 13].iter().all(|&prime| !n.is_multiple_of(prime));
    vec![610, (1..=500).filter(is_coprime).count() as u64]
}

fn crc() -> Vec<u64> {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    let crc = (0..2048).fold(!0, |crc, i| (0..8).fold(crc ^ ((0x31 + i) % 256), shift));
    // The first is the check value that is published for CRC-32.
    vec![0xcbf4_3926, (!crc).into()]
}

fn mixers() -> Vec<u64> {
    let mix = |z: u64, (shift, factor): (u32, u64)| (z ^ (z >> shift)).wrapping_mul(factor);
    let splitmix = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];
    let murmur = [(33, 0xff51_afd7_ed55_8ccd), (33, 0xc4ce_b9fe_1a85_ec53), (33, 1)];
    let states = (1..=1000).map(|n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let bytes = (0..256).flat_map(|i| murmur.into_iter().fold(i, mix).to_le_bytes());
    let fnv = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    vec![
        states.map(|state| splitmix.into_iter().fold(state, mix)).fold(0, u64::wrapping_add),
        bytes.fold(0xcbf2_9ce4_8422_2325, fnv),
    ]
}

fn random() -> Vec<u64> {
    let (mut state, mut inside) = (88_172_645_463_325_252_u64, 0);
    for _ in 0..2000 {
        state ^= state >> 12;
        state ^= state << 25;
        state ^= state >> 27;
        let bits = state.wrapping_mul(0x2545_f491_4f6c_dd1d);
        inside += u64::from((bits >> 40).pow(2) + ((bits >> 16) % (1 << 24)).pow(2) < 1 << 48);
    }
    vec![state, 2 * inside]
}

fn rounds() -> Vec<u64> {
    // The long-hand square root, whose result overflows until only the fraction is left.
    let fraction_of_root = |prime: u128| {
        let mut root = prime.isqrt();
        let mut rest = prime - root * root;
        for _ in 0..64 {
            let bit = u128::from(4 * rest > 4 * root);
            (rest, root) = (4 * rest - bit * (4 * root + 1), 2 * root + bit);
        }
        root as u64
    };
    let keys = (2..).filter(|&n| (2..n).all(|factor| n % factor > 0)).map(fraction_of_root);
    let mut state = [1_u64, 2, 3, 4];
    for key in keys.take(32).collect::<Vec<_>>().repeat(100) {
        let [a, b, c, d] = state;
        state = [b, c, d, a.wrapping_add(d.rotate_left(13) ^ c.wrapping_add(key))];
    }
    vec![state.into_iter().fold(0, |all, word| all ^ word)]
}

fn tables() -> Vec<u64> {
    let next = |state: &u64| Some((state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9));
    let hashes: Vec<u64> =
        std::iter::successors(next(&0x9e37_79b9_7f4a_7c15), next).take(256).collect();
    let text = "a constant is built once, and its \"neighbours\" come from it".repeat(50);
    let mix =
        |hash: u64, byte: u8| (hash ^ hashes[usize::from(byte)]).wrapping_mul(0x100_0000_01b3);
    vec![text.bytes().fold(0, mix), text.matches('n').count() as u64]
}
