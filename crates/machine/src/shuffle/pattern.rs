//! Recognizes the shuffles that most vector units do in one instruction.

/// The shape of a shuffle's mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// The leading lanes of one input, or of both concatenated, unchanged.
    Identity,
    /// One lane, copied to every position.
    Splat,
    /// Alternate lanes from the same half of each input.
    Zip,
    /// Every other lane.
    Unzip,
    /// Consecutive lanes, starting at some offset into the inputs.
    Slide,
    /// Each lane stays in its place, and comes from either input.
    Blend,
    Other,
}

impl Pattern {
    /// Classifies a mask over two inputs of `lanes` lanes each.
    pub(crate) fn of(mask: &[Option<u32>], lanes: u32) -> Pattern {
        let defined = || (0_u32..).zip(mask).filter_map(|(to, from)| Some((to, (*from)?)));
        let Some((first_to, first_from)) = defined().next() else { return Pattern::Identity };
        // A single input can stand for both.
        let period = if is_from_one_input(mask, lanes) { lanes } else { lanes * 2 };
        let follows = |rule: &dyn Fn(u32) -> u32| {
            [0, lanes].into_iter().any(|swap| {
                defined().all(|(to, from)| from % period == rule(to).wrapping_add(swap) % period)
            })
        };
        let slide = (first_from % period + period - first_to % period) % period;
        if follows(&|to| to) {
            Pattern::Identity
        } else if follows(&|_| first_from) {
            Pattern::Splat
        } else if [0, lanes / 2].iter().any(|half| follows(&|to| half + to / 2 + to % 2 * lanes)) {
            Pattern::Zip
        } else if [0, 1].iter().any(|odd| follows(&|to| to.wrapping_mul(2) + odd)) {
            Pattern::Unzip
        } else if follows(&|to| to + slide) {
            Pattern::Slide
        } else if defined().all(|(to, from)| from % lanes == to) {
            Pattern::Blend
        } else {
            Pattern::Other
        }
    }
}

/// Whether the mask leaves one of its inputs unread.
pub(crate) fn is_from_one_input(mask: &[Option<u32>], lanes: u32) -> bool {
    let picks = || mask.iter().flatten();
    picks().all(|&from| from < lanes) || picks().all(|&from| from >= lanes)
}

#[cfg(test)]
mod tests {
    use super::Pattern::{self, *};

    #[test]
    fn masks_are_classified() {
        let of = |mask: [i32; 4]| Pattern::of(&mask.map(|lane| lane.try_into().ok()), 4);
        assert_eq!(of([4, -1, 6, 7]), Identity);
        assert_eq!(of([2, 2, -1, 2]), Splat);
        assert_eq!(of([2, 6, 3, 7]), Zip);
        assert_eq!(of([0, 0, 1, 1]), Zip);
        assert_eq!(of([5, 7, 1, 3]), Unzip);
        assert_eq!(of([-1, 0, 1, 2]), Slide);
        assert_eq!(of([0, 5, 6, 3]), Blend);
        assert_eq!(of([3, 2, 1, 0]), Other);
    }
}
