//! What each command promises of its result, and so how it compares sizes.

use consthoist::Size;

use super::functions::Footprint;
use super::sizes::Sizes;

/// What is never larger than in the plain product.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Promise {
    /// Any function, for `tune`.
    Function,
    /// The object file, of which a linker may keep any part.
    Object,
    /// The linked image.
    Image,
}

impl Promise {
    /// The size by which the variants of a function are compared.
    pub(super) fn size(self, footprint: Footprint) -> Size {
        match self {
            Promise::Function => Size { code: footprint.code, pool: footprint.shared },
            Promise::Object | Promise::Image => Size { code: footprint.linked(), pool: 0 },
        }
    }

    /// Whether a product of these `sizes` may take the place of the `plain` one.
    pub(super) fn is_kept(self, sizes: &Sizes, plain: &Sizes) -> bool {
        let is_smaller = sizes.flash < plain.flash;
        match self {
            Promise::Function => {
                let has_grown = |(new, old): (Footprint, Footprint)| new.code > old.code;
                is_smaller && sizes.stray <= plain.stray && !pairs(sizes, plain).any(has_grown)
            }
            Promise::Object | Promise::Image => is_smaller && sizes.fits_layout_of(plain),
        }
    }

    /// The lighter of two products is the better.
    pub(super) fn weight(self, sizes: &Sizes, plain: &Sizes) -> i64 {
        match self {
            Promise::Function => sizes.code as i64,
            // A function that grew may be the one that the linker keeps, so its growth counts more.
            Promise::Object => {
                let grown =
                    pairs(sizes, plain).map(|(new, old)| new.linked().saturating_sub(old.linked()));
                let by_linker: i64 = sizes.functions.values().map(|it| it.by_linker).sum();
                (sizes.flash + grown.sum::<u64>() / 2) as i64 + by_linker
            }
            Promise::Image => sizes.flash as i64,
        }
    }
}

/// Each function, as it is in both.
fn pairs<'a>(new: &'a Sizes, old: &'a Sizes) -> impl Iterator<Item = (Footprint, Footprint)> + 'a {
    new.functions.iter().filter_map(|(name, &new)| Some((new, *old.functions.get(name)?)))
}
