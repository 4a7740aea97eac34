//! The flash and RAM that an object file or an image needs, in bytes, as llvm-size counts them.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::tool::Tool;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Memory {
    /// Code, constants and the initial values of variables.
    pub(crate) flash: u64,
    pub(crate) ram: u64,
}

impl Memory {
    pub(crate) fn of(file: &Path) -> Result<Memory> {
        let table = Tool::new("llvm-size-22").flags("-A").arg(file).text()?;
        // `.relro_padding` only pads up to the next page, so it does not count as RAM.
        let padding = table.lines().find_map(|line| line.strip_prefix(".relro_padding"));
        let padding = padding.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        let table = Tool::new("llvm-size-22").arg(file).text()?;
        let numbers: Vec<u64> = table.split_whitespace().filter_map(|it| it.parse().ok()).collect();
        let [text, data, bss] = *numbers.first_chunk().context("llvm-size printed no sizes")?;
        Ok(Memory { flash: text + data, ram: data + bss - padding.unwrap_or(0) })
    }

    /// The bytes of flash saved over `plain`. Fails if none are saved, or if more RAM is needed.
    pub(crate) fn saving(self, plain: Memory) -> Result<u64> {
        ensure!(self.flash < plain.flash && self.ram <= plain.ram, "{plain:?} became {self:?}");
        Ok(plain.flash - self.flash)
    }
}
