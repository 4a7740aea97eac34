//! Parses the string of a `target datalayout`.

use std::collections::BTreeMap;

/// The sizes and ABI alignments of scalars. Alignments are in bytes, and the tables are keyed by
/// width in bits.
#[derive(Clone, Debug)]
pub(crate) struct DataLayout {
    pub(crate) pointer_bits: u32,
    pub(crate) pointer_align: u64,
    /// The width that the offsets of a `getelementptr` wrap at.
    pub(crate) index_bits: u32,
    pub(crate) aggregate_align: u64,
    /// Whether the size of a pointer into another address space counts as unknown, rather than
    /// being guessed.
    pub(crate) is_cautious: bool,
    /// `(width, alignment)` pairs, in increasing order of width.
    integers: Vec<(u64, u64)>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    aligns_vectors_as_lanes: bool,
}

/// The layouts with the largest and the smallest sizes and alignments that targets use.
const LARGEST_LAYOUT: &str = "i64:64-i128:128";
const SMALLEST_LAYOUT: &str = "p:32:32-f64:32-f80:32-f128:32-v64:8-v128:8-ve";

impl DataLayout {
    /// The layout that `text` states, and the most different one that a back end may still use. If
    /// `text` is empty or invalid, the largest and the smallest layout.
    pub(crate) fn extremes(text: &str) -> [DataLayout; 2] {
        let stated = DataLayout::parse(text).filter(|_| !text.is_empty());
        let [own, mut other] = match stated {
            Some(stated) => [stated.clone(), stated],
            None => [LARGEST_LAYOUT, SMALLEST_LAYOUT]
                .map(|text| DataLayout::parse(text).expect("it is valid")),
        };
        // Newer LLVM versions align `i128` to its size on some targets, even in old modules.
        if own.integers.iter().all(|&(bits, _)| bits != 128) {
            other.set_integer(128, 16);
        }
        other.is_cautious = true;
        [own, other]
    }

    fn parse(text: &str) -> Option<DataLayout> {
        let mut layout = DataLayout {
            pointer_bits: 64,
            pointer_align: 8,
            index_bits: 64,
            aggregate_align: 1,
            is_cautious: false,
            integers: [(8, 1), (16, 2), (32, 4), (64, 4)].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            aligns_vectors_as_lanes: false,
        };
        for spec in text.split('-') {
            let fields: Vec<&str> = spec.split(':').collect();
            let number = |index: usize| fields.get(index)?.parse::<u16>().ok().map(u32::from);
            let align = |index: usize| Some(u64::from(number(index)? / 8).max(1));
            match fields[0].split_at_checked(1).unwrap_or_default() {
                ("v", "e") => layout.aligns_vectors_as_lanes = true,
                ("p", "" | "0") => {
                    (layout.pointer_bits, layout.pointer_align) = (number(1)?, align(2)?);
                    layout.index_bits = number(4).unwrap_or(layout.pointer_bits);
                }
                ("a", _) => layout.aggregate_align = align(1)?,
                ("i", bits) => layout.set_integer(bits.parse().ok()?, align(1)?),
                ("f", bits) => _ = layout.floats.insert(bits.parse().ok()?, align(1)?),
                ("v", bits) => _ = layout.vectors.insert(bits.parse().ok()?, align(1)?),
                _ => {}
            }
        }
        Some(layout)
    }

    /// The alignment of an integer. A width that is not listed takes that of the next wider
    /// integer, or else that of the widest.
    pub(crate) fn integer_align(&self, bits: u64) -> u64 {
        let index = self.integers.partition_point(|&(listed, _)| listed < bits);
        self.integers.get(index).or(self.integers.last()).map_or(1, |&(_, align)| align)
    }

    fn set_integer(&mut self, bits: u64, align: u64) {
        match self.integers.binary_search_by_key(&bits, |&(listed, _)| listed) {
            Ok(index) => self.integers[index].1 = align,
            Err(index) => self.integers.insert(index, (bits, align)),
        }
    }

    pub(crate) fn float_align(&self, bits: u64) -> u64 {
        self.floats.get(&bits).copied().unwrap_or(natural_align(bits))
    }

    pub(crate) fn vector_align(&self, bits: u64, lane_align: u64) -> u64 {
        let unlisted = if self.aligns_vectors_as_lanes { lane_align } else { natural_align(bits) };
        self.vectors.get(&bits).copied().unwrap_or(unlisted)
    }
}

fn natural_align(bits: u64) -> u64 {
    bits.div_ceil(8).next_power_of_two()
}
