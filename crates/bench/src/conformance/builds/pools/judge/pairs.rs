//! Pairs the instructions of two images by aligning their disassemblies.
//!
//! Only instructions that build constants may come and go. All others are *anchors*, which each
//! function must have in the same order. Between two anchors, the instructions that build a
//! constant are paired if both images have just one for its register.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::hex;
use crate::tool::Tool;

/// The index of each image in the arrays here.
pub(super) const PLAIN: usize = 0;
pub(super) const OURS: usize = 1;

pub(super) struct Pairs {
    /// In the order of the plain image.
    pub(super) all: Vec<Pair>,
    /// For each image, the index in `all` of the instruction at each address.
    indices: [BTreeMap<u64, usize>; 2],
}

#[derive(Debug)]
pub(super) struct Pair {
    pub(super) addresses: [u64; 2],
    /// For an access that has got another base or offset, the register that was its base.
    pub(super) rebased: Option<String>,
}

#[derive(Debug)]
struct Instruction<'a> {
    address: u64,
    /// Without a suffix for its width.
    mnemonic: &'a str,
    operands: &'a str,
}

/// The instructions after each symbol of a name, in the order of their addresses.
type Functions<'a> = BTreeMap<&'a str, Vec<Vec<Instruction<'a>>>>;

impl Pairs {
    pub(super) fn new(plain: &Path, ours: &Path) -> Result<Pairs> {
        let disassemble = |image| {
            Tool::new("llvm-objdump-22")
                .flags("-d --mattr=+fp-armv8 --no-show-raw-insn")
                .arg(image)
                .text()
        };
        let listings = [disassemble(plain)?, disassemble(ours)?];
        let [old, new] = listings.each_ref().map(|it| functions(it));
        let mut all = Vec::new();
        for (name, old) in &old {
            let new = new.get(name).with_context(|| format!("{name} is gone"))?;
            for (old, new) in old.iter().zip(new) {
                align(old, new, &mut all).with_context(|| format!("in {name}"))?;
            }
        }
        ensure!(!all.is_empty(), "llvm-objdump shows no instructions");
        all.sort_by_key(|it| it.addresses);
        let indices =
            [PLAIN, OURS].map(|image| all.iter().map(|it| it.addresses[image]).zip(0..).collect());
        Ok(Pairs { all, indices })
    }

    /// The indices of the pairs that start within these `addresses` of an `image`.
    pub(super) fn within(&self, image: usize, addresses: &Range<u64>) -> Option<Range<usize>> {
        let mut found =
            self.indices[image].range(addresses.start..addresses.end.max(addresses.start));
        let first = *found.next()?.1;
        Some(first..found.next_back().map_or(first, |it| *it.1) + 1)
    }

    /// The index of the last pair that starts before this `address` of an `image`, and how far before.
    pub(super) fn before(&self, image: usize, address: u64) -> Option<(usize, u64)> {
        self.indices[image].range(..address).next_back().map(|(at, &it)| (it, address - at))
    }
}

fn functions(listing: &str) -> Functions<'_> {
    let mut functions = Functions::new();
    for paragraph in listing.split("\n\n") {
        let Some((head, body)) = paragraph.split_once(">:\n") else { continue };
        let name = head.split_once('<').map_or(head, |it| it.1);
        let instructions = body.lines().filter_map(Instruction::parse);
        functions.entry(name).or_default().push(instructions.collect());
    }
    // Strings have no mapping symbol, so they read as instructions unless a pool comes before them.
    functions.remove("__rodata_start");
    functions
}

fn align<'a>(
    mut old: &'a [Instruction<'a>],
    mut new: &'a [Instruction<'a>],
    pairs: &mut Vec<Pair>,
) -> Result<()> {
    loop {
        let [old_builders, new_builders] = [&mut old, &mut new].map(|rest| {
            let builders;
            (builders, *rest) =
                rest.split_at(rest.iter().take_while(|it| it.builds_constant()).count());
            builders
        });
        for register in old_builders.iter().map(Instruction::first_operand) {
            let addresses = [old_builders, new_builders].map(|builders| {
                let mut same = builders.iter().filter(|it| it.first_operand() == register);
                same.next().filter(|_| same.next().is_none()).map(|it| it.address)
            });
            if let [Some(old), Some(new)] = addresses {
                pairs.push(Pair { addresses: [old, new], rebased: None });
            }
        }
        match (old.split_off_first(), new.split_off_first()) {
            (None, None) => return Ok(()),
            (Some(old), Some(new)) if old.outline() == new.outline() => {
                let rebased =
                    old.base().filter(|_| old.operands != new.operands).map(str::to_owned);
                pairs.push(Pair { addresses: [old.address, new.address], rebased });
            }
            (old, new) => bail!("{old:x?} became {new:x?}"),
        }
    }
}

impl<'a> Instruction<'a> {
    /// `None` for data and padding.
    fn parse(line: &'a str) -> Option<Instruction<'a>> {
        let (address, rest) = line.split_once(':')?;
        // Data has its bytes before the first tab.
        let rest = rest.trim_start_matches(' ').strip_prefix('\t')?;
        let (mnemonic, operands) = rest.split_once('\t').unwrap_or((rest, ""));
        let (mnemonic, operands) =
            (mnemonic.trim_end_matches(".w"), operands.split('@').next()?.trim());
        // Linkers fill with zeros, with traps, or with what a script says.
        let is_padding = matches!(
            (mnemonic, operands),
            ("nop" | "<unknown>", _) | ("mov", "r8, r8") | ("movs", "r0, r0")
        ) || mnemonic == "bmi" && line.ends_with("imm = #-0x58");
        (!is_padding).then_some(Instruction { address: hex(address)?, mnemonic, operands })
    }

    fn first_operand(&self) -> &'a str {
        self.operands.split(',').next().unwrap_or_default()
    }

    /// The register that the instruction addresses memory by, if it does.
    fn base(&self) -> Option<&'a str> {
        self.operands.split_once('[')?.1.split([',', ']']).next()
    }

    fn builds_constant(&self) -> bool {
        let is_move = ["mov", "mvn"].iter().any(|it| self.mnemonic.starts_with(it));
        is_move && self.operands.split(", ").nth(1).is_some_and(|it| it.starts_with('#'))
            || self.mnemonic.contains("ldr") && self.base() == Some("pc")
    }

    /// What must stay the same: all but the address that the instruction accesses or leads to.
    fn outline(&self) -> (&'a str, &'a str) {
        let is_relative = self.mnemonic.starts_with("adr") || self.operands.contains(", pc, #");
        let end = match self.operands.find('[') {
            _ if is_relative => self.operands.find('#'),
            None if self.operands.ends_with('>') => self.operands.find("0x"),
            bracket => bracket,
        };
        (self.mnemonic, &self.operands[..end.unwrap_or(self.operands.len())])
    }
}
