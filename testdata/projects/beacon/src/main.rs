//! Hops over three channels, sends a frame on each, and logs it.

#![no_std]
#![no_main]

mod board;
mod chip;

use chip::*;

const LED: u32 = 1 << 13;

#[inline(never)]
fn start_clock(is_fast: bool) {
    CLOCK_CONTROL.update(1 << 16, !0);
    if is_fast {
        FLASH_WAIT.update(7, 2);
        CLOCK_CONFIG.update(0x003f_0003, 0x001d_0002);
        TIMER_DIVIDER.write(71_999);
    } else {
        CLOCK_CONFIG.update(0x003f_0003, 1);
        TIMER_DIVIDER.write(7_999);
        FLASH_WAIT.update(7, 0);
    }
    CLOCK_BUS.update(0x0004_4004, !0);
    UART_BAUD.write(if is_fast { 625 } else { 69 });
    UART_CONTROL.update(0x200c, !0);
}

#[inline(never)]
fn stop_clock() {
    UART_CONTROL.update(0x200c, 0);
    CLOCK_BUS.update(0x0004_4004, 0);
    FLASH_WAIT.update(7, 0);
    CLOCK_CONTROL.update(1 << 16, 0);
}

#[inline(never)]
fn tune(channel: u32) {
    RADIO_MODE.write(0);
    match channel {
        37 => RADIO_CHANNEL.write(2),
        38 => RADIO_CHANNEL.write(26),
        _ => {
            RADIO_CHANNEL.write(80);
            RADIO_POWER.update(0xff, 0xfc);
        }
    }
    RADIO_ADDRESS.write(0x8e89_bed6);
    RADIO_POLYNOMIAL.write(0x0100_065b);
    RADIO_SEED.write(0x0055_5555 ^ channel);
    RADIO_MODE.write(3);
}

#[inline(never)]
fn send(mut word: u64, words: u32) -> u32 {
    PIN_SET.write(LED);
    for _ in 0..words {
        word = (word ^ word >> 29).wrapping_mul(0x6c3f_9a1d_52e7_b481);
        RADIO_QUEUE.write(RADIO_QUEUE.read().rotate_left(5) ^ word as u32);
    }
    if word & 1 == 0 {
        TIMER_RELOAD.write(100 + words);
        word = word.wrapping_add(0x6c3f_9a1d_52e7_b489);
    }
    TIMER_CONTROL.update(1, !0);
    PIN_CLEAR.write(LED);
    ((word ^ !0x6c3f_9a1d_52e7_b481).wrapping_mul(word) >> 32) as u32
}

fn log(value: u32, end: u8) {
    let digits = (0..8).rev().map(|place| b"0123456789abcdef"[(value >> (4 * place)) as usize % 16]);
    for byte in digits.chain([end]) {
        UART_DATA.write(byte.into());
        board::transmit();
    }
}

fn run() {
    PIN_MODE.update(0x00f0_0000, 0x0020_0000);
    for round in 0..9 {
        start_clock(round % 2 == 0);
        tune(37 + round % 3);
        log(send(board::state().into(), round + 2), b' ');
        log(board::state(), b'\n');
        stop_clock();
    }
}
