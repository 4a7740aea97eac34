//! The registers of the microcontroller.

pub const PERIPHERALS: usize = 0x4000_0000;
pub const PERIPHERALS_SIZE: usize = 0x3_0000;

#[derive(Clone, Copy)]
pub struct Register(usize);

impl Register {
    pub const fn at(offset: usize) -> Register {
        Register(PERIPHERALS + offset)
    }

    #[inline(always)]
    pub fn read(self) -> u32 {
        // SAFETY: every register is an aligned word of the block that the board maps.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    #[inline(always)]
    pub fn write(self, value: u32) {
        // SAFETY: as above.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }

    #[inline(always)]
    pub fn update(self, mask: u32, value: u32) {
        self.write(self.read() & !mask | value & mask);
    }
}

pub const TIMER_CONTROL: Register = Register::at(0x0_0400);
pub const TIMER_DIVIDER: Register = Register::at(0x0_0428);
pub const TIMER_RELOAD: Register = Register::at(0x0_042c);
pub const PIN_MODE: Register = Register::at(0x1_0800);
pub const PIN_SET: Register = Register::at(0x1_0810);
pub const PIN_CLEAR: Register = Register::at(0x1_0814);
pub const UART_DATA: Register = Register::at(0x1_3804);
pub const UART_BAUD: Register = Register::at(0x1_3808);
pub const UART_CONTROL: Register = Register::at(0x1_380c);
pub const RADIO_MODE: Register = Register::at(0x1_8000);
pub const RADIO_CHANNEL: Register = Register::at(0x1_8508);
pub const RADIO_POWER: Register = Register::at(0x1_850c);
pub const RADIO_ADDRESS: Register = Register::at(0x1_851c);
pub const RADIO_POLYNOMIAL: Register = Register::at(0x1_8538);
pub const RADIO_SEED: Register = Register::at(0x1_853c);
pub const RADIO_QUEUE: Register = Register::at(0x1_8600);
pub const CLOCK_CONTROL: Register = Register::at(0x2_1000);
pub const CLOCK_CONFIG: Register = Register::at(0x2_1004);
pub const CLOCK_BUS: Register = Register::at(0x2_1018);
pub const FLASH_WAIT: Register = Register::at(0x2_2000);
