//! Follows a branch through the veneers (range-extension thunks) that the linker inserts to reach a
//! distant target.
//!
//! Each veneer is interpreted, which takes only the few instructions that GNU ld and ld.lld use in
//! them. So the order of veneers does not matter, nor whether a branch needs one in both images.

use consthoist_objects::Placement;

use super::fields::Encoding;
use super::files::{Image, Section};
use super::pc_use::pc_use;

const PC: usize = 15;
const IP: usize = 12;
/// Limits both the instructions in one veneer and the veneers in a chain.
const MAX_STEPS: usize = 16;

/// Where a branch to `target` ends up. `None` if a veneer on the way is not understood.
pub(super) fn destination(
    image: &Image<'_>,
    veneers: &[Placement],
    mut target: u32,
) -> Option<u32> {
    for _ in 0..MAX_STEPS {
        let holds = |it: &&Placement| (it.address..it.address + it.size).contains(&target.into());
        let Some(veneer) = veneers.iter().find(holds) else { return Some(target) };
        target = run(&image.sections[veneer.output], target)? & !1;
    }
    None
}

/// What a register or a word of the stack holds.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Number(u32),
    /// The unknown value that this register held on entry to the veneer.
    Original(usize),
}

/// Interprets the veneer at `address`, and returns its destination. `None` unless it arrives with
/// the stack balanced and only `ip` changed.
fn run(section: &Section<'_>, mut address: u32) -> Option<u32> {
    let (mut registers, mut stack): ([Value; 16], Vec<Value>) =
        (std::array::from_fn(Value::Original), Vec::new());
    for _ in 0..MAX_STEPS {
        let (code, pc) = (section.number(address, 2)?, address.wrapping_add(4));
        let bytes = section.at(address, if code >= 0xe800 { 4 } else { 2 })?;
        let (word, relative) =
            (section.number(address, bytes.len() as u32)?, pc_use(bytes).target(address));
        registers[PC] = Value::Number(pc);
        let before = registers;
        let number =
            |index: usize| if let Value::Number(it) = before[index] { Some(it) } else { None };
        let (low, high, source) = (
            (code >> 8 & 7) as usize,
            (code >> 4 & 8 | code & 7) as usize,
            (code >> 3 & 0xf) as usize,
        );
        let list = (0..8).filter(|bit| code >> bit & 1 == 1);
        let (target, value) = match code {
            0x0200 => (0, Value::Number(number(0)? << 8)),
            0x2000..=0x27ff => (low, Value::Number(code & 0xff)),
            0x3000..=0x37ff => (low, Value::Number(number(low)?.wrapping_add(code & 0xff))),
            0x4400..=0x44ff => (high, Value::Number(number(high)?.wrapping_add(number(source)?))),
            0x4600..=0x46ff => (high, registers[source]),
            0x4760 => (PC, registers[IP]),
            0x4800..=0x4fff => (low, Value::Number(section.number(relative?, 4)?)),
            // `str r0, [sp, #4]`, `push` and `pop`.
            0x9001 => {
                *stack.iter_mut().nth_back(1)? = registers[0];
                (0, registers[0])
            }
            0xb400..=0xb4ff => {
                stack.extend(list.rev().map(|index| registers[index]));
                (0, registers[0])
            }
            0xbc00..=0xbdff => {
                for index in list {
                    registers[index] = stack.pop()?;
                }
                if code >= 0xbd00 { (PC, stack.pop()?) } else { (0, registers[0]) }
            }
            // `ldr.w pc`, `movw ip`, `movt ip` and `b.w`.
            _ if word & 0xf000_ff7f == 0xf000_f85f => {
                (PC, Value::Number(section.number(relative?, 4)?))
            }
            _ if word & 0x8f00_fbf0 == 0x0c00_f240 => {
                (IP, Value::Number(Encoding::WideMove.value(word)))
            }
            _ if word & 0x8f00_fbf0 == 0x0c00_f2c0 => {
                (IP, Value::Number(number(IP)? & 0xffff | Encoding::WideMove.value(word) << 16))
            }
            _ if word & 0xd000_f800 == 0x9000_f000 => (PC, Value::Number(relative?)),
            _ => return None,
        };
        registers[target] = value;
        if let (PC, Value::Number(destination)) = (target, value) {
            let is_kept = |index: usize| index == IP || registers[index] == Value::Original(index);
            return (stack.is_empty() && (0..PC).all(is_kept)).then_some(destination);
        }
        address = address.wrapping_add(bytes.len() as u32);
    }
    None
}
