//! An interpreter for the instructions that the test assembler and `share` emit. It uses neither the
//! crate's decoders nor its checker.
//!
//! All memory but the stack and the data among code acts like a device: it keeps nothing, and each
//! read gives a small number that depends only on how many events came before.

use std::collections::BTreeMap;

use consthoist_test_linker::Trial;

use crate::reading::{Image, Name, images};

const SP: usize = 13;
const LR: usize = 14;
const PC: usize = 15;
const STACK_TOP: u32 = 0x2010_0000;
/// The address to which the first function returns.
const CALLER: u32 = 0xffff_fffe;
/// A run is cut short after this many events or instructions, since programs recurse and loop.
const MOST_EVENTS: usize = 40;
const MOST_INSTRUCTIONS: usize = 20_000;

/// The meaning of a register's value, independent of the layout.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Meaning {
    Number(u32),
    /// An offset from the start of the read-only data, which follows the code.
    Constant(u32),
    /// Some address within a function.
    Code(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    /// A load or a store of a register.
    Access {
        is_load: bool,
        size: u32,
        address: Meaning,
        register: usize,
        value: Meaning,
    },
    /// `vldr`, with the words that it loads.
    Float(Vec<Option<u32>>),
    Call(Meaning),
    /// The first function has returned with these values in `r0` to `r7`.
    Return(Vec<Meaning>),
    /// An instruction that is undefined, or at least unknown here.
    Trap(u32, Meaning),
}

#[derive(Default)]
pub(crate) struct Run {
    pub(crate) events: Vec<Event>,
    /// How many instructions were executed.
    pub(crate) instructions: usize,
}

/// Asserts that each function does the same in both images, with no more instructions than before.
pub(crate) fn assert_runs_the_same(trial: &Trial) {
    let [plain, shared] = images(trial).map(|it| run_each_function(&it));
    assert!(plain.keys().eq(shared.keys()));
    for ((name, old), new) in plain.iter().zip(shared.values()) {
        assert_eq!(old.events, new.events, "{name:?}");
        assert!(new.instructions <= old.instructions, "{name:?} takes more instructions");
    }
}

/// Calls each function of the `image` in turn.
pub(crate) fn run_each_function(image: &Image<'_>) -> BTreeMap<Name, Run> {
    let functions = image.symbols.iter().filter(|it| image.is_code(it.1.start));
    functions.map(|(name, extent)| (name.clone(), run(image, extent.start as u32))).collect()
}

fn run(image: &Image<'_>, entry: u32) -> Run {
    let mut registers = std::array::from_fn(|it| 0x5000_0000 + 0x1_0000 * it as u32);
    registers[SP..].copy_from_slice(&[STACK_TOP, CALLER, entry]);
    let (stack, run) = Default::default();
    let mut machine = Machine { image, registers, is_zero: false, skips_next: false, stack, run };
    while machine.run.events.len() < MOST_EVENTS && machine.run.instructions < MOST_INSTRUCTIONS {
        if machine.registers[PC] == CALLER {
            let values = machine.registers[..8].iter().map(|&it| machine.meaning(it));
            machine.run.events.push(Event::Return(values.collect()));
            break;
        }
        if machine.step().is_none() {
            break;
        }
    }
    machine.run
}

struct Machine<'a> {
    image: &'a Image<'a>,
    registers: [u32; 16],
    /// The Z flag. No condition here needs another.
    is_zero: bool,
    skips_next: bool,
    /// What has been pushed.
    stack: Vec<u32>,
    run: Run,
}

impl Machine<'_> {
    /// Executes one instruction. `None` if the program has stopped.
    fn step(&mut self) -> Option<()> {
        let address = self.registers[PC];
        let first = self.halfword(address)?;
        let second = if first >= 0xe800 { Some(self.halfword(address + 2)?) } else { None };
        self.registers[PC] = address + if second.is_some() { 4 } else { 2 };
        self.run.instructions += 1;
        let outcome = match second {
            _ if std::mem::take(&mut self.skips_next) => Some(()),
            None => self.narrow(first, address + 4),
            Some(second) => self.wide(first, second, address + 4),
        };
        if outcome.is_none() {
            self.run.events.push(Event::Trap(first, self.meaning(address)));
        }
        outcome
    }

    fn narrow(&mut self, code: u32, pc: u32) -> Option<()> {
        let (upper, byte) = (bits(code, 8, 3) as usize, code & 0xff);
        match code {
            // `movs`, `cmp` and `adds`.
            0x2000..=0x27ff => self.set_with_flags(upper, byte),
            0x2800..=0x2fff => self.is_zero = self.registers[upper] == byte,
            0x3000..=0x37ff => self.set_with_flags(upper, self.registers[upper].wrapping_add(byte)),
            // `bx lr` and `blx`.
            0x4770 => self.registers[PC] = self.registers[LR] & !1,
            0x4780..=0x47ff => self.call(self.registers[bits(code, 3, 4) as usize] & !1),
            // `ldr` of a literal, and `adr`.
            0x4800..=0x4fff => self.registers[upper] = self.word((pc & !3) + 4 * byte)?,
            0xa000..=0xa7ff => self.registers[upper] = (pc & !3) + 4 * byte,
            // Loads and stores.
            0x6000..=0x8fff => {
                let size = [4, 1, 2][(code >> 12) as usize - 6];
                let place = (bits(code, 3, 3), size * bits(code, 6, 5));
                self.access(code & 0x800 != 0, size, place, code & 7)
            }
            0x9000..=0x97ff => self.access(false, 4, (SP as u32, 4 * byte), upper as u32),
            // `push {r4-r6, lr}` and `pop {r4-r6, pc}`.
            0xb570 => {
                self.stack.extend([LR, 6, 5, 4].map(|it| self.registers[it]));
                self.registers[SP] -= 16;
            }
            0xbd70 => {
                for register in [4, 5, 6, PC] {
                    self.registers[register] = self.stack.pop()?;
                }
                self.registers[PC] &= !1;
                self.registers[SP] += 16;
            }
            // `nop`, `it eq`, `beq` and `b`.
            0xbf00 | 0x46c0 => {}
            0xbf08 => self.skips_next = !self.is_zero,
            0xd000..=0xd0ff if !self.is_zero => {}
            0xd000..=0xd0ff => self.registers[PC] = pc.wrapping_add(signed(code << 1, 9)),
            0xe000..=0xe7ff => self.registers[PC] = pc.wrapping_add(signed(code << 1, 12)),
            _ => return None,
        }
        Some(())
    }

    fn wide(&mut self, first: u32, second: u32, pc: u32) -> Option<()> {
        let offset =
            |distance: u32| if first & 0x80 != 0 { distance } else { distance.wrapping_neg() };
        let (data, base, size) = (second >> 12, first & 0xf, 1 << bits(first, 5, 2));
        match first {
            0xf3af if second == 0x8000 => {}
            // `bl` and `b.w`, within 4 MB.
            0xf000..=0xf7ff if second & 0xb800 == 0xb800 => {
                let distance = signed(bits(first, 0, 11) << 12 | bits(second, 0, 11) << 1, 23);
                match second & 0x4000 {
                    0 => self.registers[PC] = pc.wrapping_add(distance),
                    _ => self.call(pc.wrapping_add(distance)),
                }
            }
            // `movw` and `movt`.
            _ if first & 0xfb70 == 0xf240 && second < 0x8000 => {
                let half = base << 12 | bits(first, 10, 1) << 11 | data << 8 | second & 0xff;
                let register = &mut self.registers[bits(second, 8, 4) as usize];
                *register = if first & 0x80 == 0 { half } else { half << 16 | *register & 0xffff };
            }
            // `tbb` and `tbh`.
            0xe8df if second & 0xffe0 == 0xf000 => {
                let (is_wide, index) = (second & 0x10 != 0, self.registers[second as usize & 0xf]);
                let entry = self.halfword(pc.wrapping_add(index << u32::from(is_wide)))?;
                self.registers[PC] = pc + 2 * if is_wide { entry } else { entry & 0xff };
            }
            // `ldr.w` and `vldr` of a literal.
            0xf85f | 0xf8df => {
                let address = (pc & !3).wrapping_add(offset(second & 0xfff));
                self.registers[data as usize] = self.word(address)?
            }
            0xed1f | 0xed9f if second & 0xfe00 == 0x0a00 => {
                let address = (pc & !3).wrapping_add(offset(4 * (second & 0xff)));
                let words = (0..=bits(second, 8, 1)).map(|it| self.word(address + 4 * it));
                self.run.events.push(Event::Float(words.collect()));
            }
            // Loads and stores, with twelve bits to add or eight to subtract.
            0xf880..=0xf8de => self.access(first & 0x10 != 0, size, (base, second & 0xfff), data),
            0xf800..=0xf85e if second & 0xf00 == 0xc00 => {
                self.access(first & 0x10 != 0, size, (base, offset(second & 0xff)), data)
            }
            _ => return None,
        }
        Some(())
    }

    fn access(&mut self, is_load: bool, size: u32, (base, offset): (u32, u32), register: u32) {
        let (base, register) = (self.registers[base as usize], register as usize);
        // Code changes, so an address in it means something only with the base that it comes from.
        let (address, is_among_code) = match self.meaning(base) {
            code @ Meaning::Code(_) => (code, base % 4 == 0 && size == 4 && offset < 8),
            _ => (self.meaning(base.wrapping_add(offset)), false),
        };
        if is_load {
            let input = fastrand::Rng::with_seed(self.run.events.len() as u64).u32(..3);
            let stored = is_among_code.then(|| self.word(base + offset)).flatten();
            self.registers[register] = stored.unwrap_or(input);
        }
        let value = self.meaning(self.registers[register]);
        self.run.events.push(Event::Access { is_load, size, address, register, value });
    }

    fn call(&mut self, target: u32) {
        self.run.events.push(Event::Call(self.meaning(target)));
        (self.registers[LR], self.registers[PC]) = (self.registers[PC] | 1, target);
    }

    fn set_with_flags(&mut self, register: usize, value: u32) {
        (self.registers[register], self.is_zero) = (value, value == 0);
    }

    fn meaning(&self, value: u32) -> Meaning {
        let address = value as usize;
        let constants = self.image.file.sections.iter().find(|it| it.name == b".rodata");
        match constants.and_then(|it| address.checked_sub(it.address())) {
            Some(offset @ ..0x1_0000) => Meaning::Constant(offset as u32),
            _ => self.image.function_at(address).map_or(Meaning::Number(value), Meaning::Code),
        }
    }

    fn halfword(&self, address: u32) -> Option<u32> {
        self.image.halfword(address as usize).map(u32::from)
    }

    fn word(&self, address: u32) -> Option<u32> {
        self.image.word(address as usize)
    }
}

fn bits(code: u32, from: u32, count: u32) -> u32 {
    code >> from & ((1 << count) - 1)
}

/// The lowest `count` bits of `value`, with their sign extended.
fn signed(value: u32, count: u32) -> u32 {
    ((value << (32 - count)) as i32 >> (32 - count)) as u32
}
