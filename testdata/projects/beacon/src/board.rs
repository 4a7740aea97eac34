//! Stands in for the hardware under qemu's user mode, where registers are plain memory.

use core::arch::asm;

use crate::chip::{PERIPHERALS, PERIPHERALS_SIZE, Register, UART_DATA};

const IS_ARM: bool = cfg!(target_arch = "arm");
const WRITE: usize = if IS_ARM { 4 } else { 1 };
const EXIT: usize = if IS_ARM { 1 } else { 60 };
const MMAP: usize = if IS_ARM { 192 } else { 9 };

fn linux_call(number: usize, [a, b, c, d]: [usize; 4]) {
    // SAFETY: the calls below map a range that nothing else uses, read one live byte, or exit.
    unsafe {
        #[cfg(target_arch = "arm")]
        asm!(
            "push {{r7}}", "mov r7, {}", "svc 0", "pop {{r7}}", in(reg) number,
            inout("r0") a => _, in("r1") b, in("r2") c, in("r3") d, in("r4") -1, in("r5") 0,
        );
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall", inout("rax") number => _, out("rcx") _, out("r11") _,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") -1, in("r9") 0,
        );
    }
}

pub fn transmit() {
    let byte = UART_DATA.read() as u8;
    linux_call(WRITE, [1, &raw const byte as usize, 1, 0]);
}

/// A digest of every register, so that a write to the wrong one shows.
pub fn state() -> u32 {
    let words = (0..PERIPHERALS_SIZE / 4).map(|index| Register::at(4 * index).read());
    words.fold(0, |digest, word| digest.wrapping_mul(31).wrapping_add(word))
}

fn exit(status: usize) -> ! {
    loop {
        linux_call(EXIT, [status, 0, 0, 0]);
    }
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    const READ_WRITE: usize = 3;
    const FIXED_ANONYMOUS: usize = 0x32;
    linux_call(MMAP, [PERIPHERALS, PERIPHERALS_SIZE, READ_WRITE, FIXED_ANONYMOUS]);
    crate::run();
    exit(0)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    exit(1)
}
