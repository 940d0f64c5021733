//! Alignments that descriptions ask for. An ask travels in a [`Flow`], so all that a member reaches inherits it.

use super::{Entered, Flow, Members};

/// The largest alignment of a block. A block's padding must fit its `lead`.
pub(crate) const MAX_ALIGN: usize = 1 << 15;

impl Flow {
    const ASKED_SHIFT: u32 = Self::ASKED.bits().trailing_zeros();

    /// The alignment that the members on the way have asked for, or 1.
    #[inline(always)]
    pub(crate) fn asked_alignment(self) -> usize {
        1 << (self.bits() >> Self::ASKED_SHIFT)
    }

    /// The same flow, asking for at least `alignment`, which is a power of two up to [`MAX_ALIGN`].
    #[inline]
    pub(crate) fn asking(self, alignment: usize) -> Self {
        let exponent = alignment.max(self.asked_alignment()).trailing_zeros() as u16;
        (self - Self::ASKED) | Self::from_bits_retain(exponent << Self::ASKED_SHIFT)
    }
}

impl Members<'_> {
    /// Asks that each array which `contents` reaches, at any depth, starts at a multiple of `alignment` on the device.
    /// That is a power of two up to 32,768. Any other value refuses the element, at the member at `offset`.
    #[inline(always)]
    pub fn aligned(&mut self, offset: usize, alignment: usize, contents: impl FnOnce(&mut Self)) {
        let entered = self.enter_aligned(offset, alignment);
        contents(self);
        self.leave(entered);
    }

    /// [`Self::aligned`] for what is shown until [`Self::leave`].
    #[inline(always)]
    pub fn enter_aligned(&mut self, offset: usize, alignment: usize) -> Entered {
        let entered = Entered { outside: self.flow, is_named: false };
        if alignment.is_power_of_two() && alignment <= MAX_ALIGN {
            self.flow = self.flow.asking(alignment);
        } else {
            self.fail_alignment(offset, alignment);
        }
        entered
    }

    #[cold]
    fn fail_alignment(&mut self, offset: usize, alignment: usize) {
        let reason = format!("its description asks for an alignment of {alignment}");
        self.fail(offset, format!("{reason}. Ask for a power of two from 1 to {MAX_ALIGN}"));
    }
}
