//! The magic numbers that turn division by a constant into multiplication (Granlund and
//! Montgomery's method).

/// The parameters of a division that is done as the upper half of a product, shifted right.
#[derive(Clone, Copy, Debug)]
pub(super) struct Magic {
    /// How far the dividend is shifted right first.
    pub(super) pre_shift: u32,
    /// The low bits of the multiplier.
    pub(super) multiplier: i128,
    /// Whether the multiplier is one bit too wide, so that the product needs a correction by the
    /// dividend.
    pub(super) overflows: bool,
    /// How far the upper half is shifted right.
    pub(super) shift: u32,
}

impl Magic {
    /// The magic number for an unsigned divisor of at least 2. `bits` is at most 64.
    pub(super) fn unsigned(divisor: u128, bits: u32) -> Magic {
        let with_pre_shift = |pre_shift: u32| {
            let (multiplier, shift) = search(divisor >> pre_shift, 1 << (bits - pre_shift), bits);
            Magic { pre_shift, multiplier, overflows: multiplier >> bits != 0, shift }
        };
        // Shifting out the divisor's factors of two narrows the dividend, so a narrower multiplier
        // is enough.
        let magic = with_pre_shift(0);
        if magic.overflows { with_pre_shift(divisor.trailing_zeros()) } else { magic }
    }

    /// The magic number for a signed divisor whose magnitude is at least 2. `bits` is at most 64.
    pub(super) fn signed(divisor: i128, bits: u32) -> Magic {
        let limit = (1 << (bits - 1)) + u128::from(divisor < 0);
        let (magnitude, shift) = match divisor.unsigned_abs() {
            // Rounding towards zero counts on a multiplier that is a little too large.
            power if power.is_power_of_two() => ((1 << (bits - 1)) + 1, power.ilog2() - 1),
            other => search(other, limit, bits),
        };
        let overflows = magnitude >> (bits - 1) != 0;
        Magic { pre_shift: 0, multiplier: magnitude * divisor.signum(), overflows, shift }
    }
}

/// The least `shift` at which 2^(bits + shift) / divisor, rounded up, gives exact quotients for all
/// dividends below `limit`, and that multiplier.
fn search(divisor: u128, limit: u128, bits: u32) -> (i128, u32) {
    // The rounding error does most harm to the last dividend before a multiple of the divisor.
    let worst_dividend = (limit - limit % divisor).saturating_sub(1);
    let below_power = |shift: u32| u128::MAX >> (128 - bits - shift);
    let is_exact = |&shift: &u32| {
        let error = divisor - 1 - below_power(shift) % divisor;
        worst_dividend * error <= below_power(shift)
    };
    let shift = (0..bits).find(is_exact).unwrap_or(bits);
    ((below_power(shift) / divisor + 1) as i128, shift)
}

#[cfg(test)]
mod tests {
    use super::Magic;

    #[test]
    fn every_byte_is_divided_exactly() {
        for divisor in 2..256_i128 {
            let magic = Magic::unsigned(divisor as u128, 8);
            for n in 0..256 {
                let product = (n >> magic.pre_shift) * magic.multiplier;
                assert_eq!(product >> (8 + magic.shift), n / divisor, "{n} / {divisor}");
            }
        }
        for divisor in (-127..128_i128).filter(|divisor| divisor.abs() > 1) {
            let magic = Magic::signed(divisor, 8);
            for n in -128..128 {
                let floor = (n * magic.multiplier) >> (8 + magic.shift);
                assert_eq!(floor + i128::from(floor < 0), n / divisor, "{n} / {divisor}");
            }
        }
    }

    #[test]
    fn the_widest_divisors_do_not_overflow() {
        assert_eq!(Magic::unsigned(10, 64).multiplier, 0xcccc_cccc_cccc_cccd);
        assert_eq!(Magic::unsigned(u64::MAX.into(), 64).shift, 63);
        assert!(Magic::unsigned(7, 64).overflows);
        assert_eq!(Magic::signed(i64::MAX.into(), 64).shift, 61);
    }
}
