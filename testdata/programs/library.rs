//! Enough of Rust for rustc to emit its own kinds of IR: niches, unwinding, vtables and futures.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

const KEY: u64 = 0x5851_f42d_4c95_7f2d;

static CALLS: AtomicU64 = AtomicU64::new(KEY);
thread_local!(static LAST: std::cell::Cell<u64> = const { std::cell::Cell::new(KEY) });

#[derive(Debug)]
pub enum Token {
    Word(String),
    Letter(char),
    Number(u128),
    End,
}

pub fn token(text: &str) -> Result<Option<Token>, String> {
    Ok(match text.chars().next() {
        None => None,
        Some('.') => Some(Token::End),
        Some('0'..='9') => Some(Token::Number(text.parse().map_err(|error| format!("{error}"))?)),
        Some(letter) if text.len() == 1 => Some(Token::Letter(letter)),
        Some(_) => Some(Token::Word(text.to_owned())),
    })
}

pub fn mix(x: u64) -> u64 {
    CALLS.fetch_xor(KEY + 16, Ordering::Relaxed);
    let wide = u128::from(x ^ KEY) * (u128::from(KEY) << 64 | 5);
    LAST.replace((wide >> 61) as u64).wrapping_mul(KEY + 8) ^ !KEY
}

pub fn total(table: &BTreeMap<u64, Box<dyn Fn(u64) -> u64>>) -> Option<u64> {
    table.iter().try_fold(KEY, |sum, (key, step)| sum.checked_add(step(key ^ KEY) % (KEY + 2)))
}

pub fn later(x: u64) -> Box<dyn Future<Output = u64>> {
    Box::new(async move {
        std::future::pending::<()>().await;
        (mix(x) ^ KEY).wrapping_mul(KEY + 4)
    })
}
