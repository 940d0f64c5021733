//! Brings a device image back to the host: data only, and only if the rest is as it went up (rules 4 and 5).

use std::{convert::Infallible, ops::Range, ptr, sync::Mutex};

use super::{
    batch::Part,
    copy::{Stores, copy},
    pack,
    segments::{self, Attached, Segment},
};
use crate::{
    ErrorKind, HostAddress,
    describe::{Access, Codec, Flow, InvalidValue, Kind, Locks, Mark, Object, Type, checksum},
    error::{Failure, Outcome},
    table::{BlockId, Samples, Table, Words},
};

/// A window of one block, as far as it must be remembered.
struct Destination {
    id: BlockId,
    host: HostAddress,
    count: usize,
    element: &'static Type,
    window: Range<usize>,
    /// Where the window lies in the image.
    offset: usize,
}

/// Where a batch's image goes, and what it must hold. It needs no table, which may change while a download is parked.
#[derive(Default)]
pub(super) struct Recipe {
    /// Each with how many of the marks and attached pointers are its own.
    segments: Vec<(Destination, u32, u32)>,
    marks: Vec<Mark>,
    words: Vec<Words>,
    attached: Vec<Attached>,
}

/// What all batches of a download share.
pub(super) struct Delivery<'a> {
    pub locks: &'a Locks,
    pub samples: &'a Samples,
    pub access: Access,
    pub stores: Stores,
    /// Taken to write part of an encoded element, since another batch may hold another part.
    pub partial_elements: Mutex<()>,
}

/// Writes the image of `parts` to the host.
///
/// # Safety
/// The parts' host memory is alive, its cells are held, and nothing else uses it. `image` holds the batch.
pub(super) unsafe fn unpack(table: &Table, parts: &[Part], image: *mut u8, delivery: &Delivery<'_>) -> Outcome<()> {
    segments::for_each(
        table,
        parts,
        HostAddress::of(image),
        #[inline(always)]
        |segment| {
            let words = |_, mark| table.words(mark);
            // SAFETY: passed on to the caller.
            unsafe { Destination::of(&segment).unpack(image, segment.marks, words, segment.attached, delivery) }
        },
    )
}

impl Recipe {
    pub(super) fn of(table: &Table, parts: &[Part]) -> Self {
        let mut recipe = Self::default();
        let Ok(()) = segments::for_each(table, parts, HostAddress::NULL, |segment| {
            let Segment { marks, attached, .. } = segment;
            recipe.marks.extend(marks);
            recipe.words.extend(marks.iter().map(|&mark| table.words(mark)));
            recipe.attached.extend(attached);
            recipe.segments.push((Destination::of(&segment), marks.len() as u32, attached.len() as u32));
            Ok::<_, Infallible>(())
        });
        recipe
    }

    /// # Safety
    /// As for [`unpack`].
    pub(super) unsafe fn unpack(&self, image: *mut u8, delivery: &Delivery<'_>) -> Outcome<()> {
        let (mut marks, mut words, mut attached) = (&self.marks[..], &self.words[..], &self.attached[..]);
        self.segments.iter().try_for_each(|&(ref segment, mark_count, attached_count)| {
            let marks = marks.split_off(..mark_count as usize).unwrap_or_default();
            let words = words.split_off(..mark_count as usize).unwrap_or_default();
            let attached = attached.split_off(..attached_count as usize).unwrap_or_default();
            // SAFETY: passed on to the caller.
            unsafe { segment.unpack(image, marks, |position, _| words[position], attached, delivery) }
        })
    }
}

impl Destination {
    #[inline(always)]
    fn of(segment: &Segment<'_>) -> Self {
        let Segment { id, block, ref window, offset, .. } = *segment;
        Self { id, host: block.host, count: block.count, element: block.element, window: window.clone(), offset }
    }

    /// `words` gives what the device must hold for the mark at a position.
    #[inline(always)]
    unsafe fn unpack(
        &self,
        image: *mut u8,
        marks: &[Mark],
        words: impl Fn(usize, Mark) -> Words,
        attached: &[Attached],
        delivery: &Delivery<'_>,
    ) -> Outcome<()> {
        // SAFETY: the caller vouches for the host memory, and the window lies in the image.
        unsafe {
            let image = std::slice::from_raw_parts_mut(image.add(self.offset), self.window.len());
            if !(marks.is_empty() && attached.is_empty()) {
                self.check(image, marks, words, attached)?;
            }
            match self.element.codec {
                None => self.copy(image, marks, delivery),
                Some(codec) => self.decode(codec, image, delivery)?,
            }
            if self.element.has_data() {
                delivery.samples.note(self.id, self.count * self.element.device_size, &self.window, image);
            }
        }
        Ok(())
    }

    /// Checks all that may not change, and leaves the host's own values in place of attached pointers.
    #[inline(always)]
    unsafe fn check(
        &self,
        image: &mut [u8],
        marks: &[Mark],
        words: impl Fn(usize, Mark) -> Words,
        attached: &[Attached],
    ) -> Outcome<()> {
        for &(offset, value) in attached {
            let (in_image, in_value) = pack::clip(&self.window, offset);
            if image[in_image.clone()] != value.0.to_ne_bytes()[in_value] {
                return Err(self.failure(offset, ErrorKind::LinkChangedOnDevice));
            }
            image[in_image].fill(0);
        }
        for (position, &mark) in marks.iter().enumerate() {
            let bytes = &image[mark.offset() - self.window.start..][..mark.width()];
            let is_intact = match mark.kind() {
                kind if kind.is_word() => {
                    let [first, second, third] = words(position, mark).map(usize::to_ne_bytes);
                    match *bytes.as_chunks().0 {
                        [a] => a == first,
                        [a, b] => (a, b) == (first, second),
                        [a, b, c] => (a, b, c) == (first, second, third),
                        _ => unreachable!("a link has one to three words"),
                    }
                }
                Kind::Shape | Kind::Unnamed => checksum(bytes) == { mark.payload },
                _ => true,
            };
            if !is_intact {
                // SAFETY: as for `unpack`.
                return Err(unsafe { self.changed(mark, bytes) });
            }
        }
        for &(offset, _) in attached {
            let (in_image, _) = pack::clip(&self.window, offset);
            let host = self.host + self.window.start + in_image.start;
            // SAFETY: only blocks that keep their layout have attachments, so these bytes lie in the host's block.
            unsafe { ptr::copy_nonoverlapping(host.as_ptr(), image[in_image.clone()].as_mut_ptr(), in_image.len()) };
        }
        Ok(())
    }

    #[cold]
    unsafe fn changed(&self, mark: Mark, found: &[u8]) -> Failure {
        if mark.kind() != Kind::Unnamed {
            return self.failure(mark.offset(), ErrorKind::LinkChangedOnDevice);
        }
        // SAFETY: only blocks that keep their layout have unnamed bytes, so these lie in the host's block.
        let host = unsafe { std::slice::from_raw_parts((self.host + mark.offset()).as_ptr::<u8>(), found.len()) };
        let host = &mut host.to_vec()[..];
        crate::valgrind::declare_initialised(host);
        // If the host's bytes are still those that went up, they show where in the gap the kernel wrote.
        let first = (checksum(host) == { mark.payload }).then(|| host.iter().zip(found).position(|(a, b)| a != b));
        let offset = mark.offset() + first.flatten().unwrap_or(0);
        let type_name = self.element.name();
        self.failure(offset, ErrorKind::UnnamedBytesChanged { type_name, offset: offset % self.element.device_size })
    }

    #[inline(always)]
    unsafe fn copy(&self, image: &[u8], marks: &[Mark], delivery: &Delivery<'_>) {
        let (mut start, mut marks) = (self.window.start, marks.iter());
        loop {
            let mark = marks.next();
            let end = mark.map_or(self.window.end, |mark| mark.offset());
            if start < end {
                let source = &image[start - self.window.start..end - self.window.start];
                // SAFETY: the block keeps its layout, so the window's data lies in the host's block.
                unsafe { copy(source.as_ptr(), (self.host + start).as_ptr(), source.len(), delivery.stores) };
            }
            let Some(mark) = mark else { return };
            start = mark.end();
        }
    }

    #[inline(always)]
    unsafe fn decode(&self, codec: Codec, image: &[u8], delivery: &Delivery<'_>) -> Outcome<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            match image.len() == self.count * self.element.device_size {
                true => self.decode_elements(codec, self.host, image, self.count, 0, delivery),
                false => self.decode_window(codec, image, delivery),
            }
        }
    }

    /// Decodes `count` elements, which lie at `host` and at the offset `start` of the block.
    #[inline(always)]
    unsafe fn decode_elements(
        &self,
        codec: Codec,
        host: HostAddress,
        image: &[u8],
        count: usize,
        start: usize,
        delivery: &Delivery<'_>,
    ) -> Outcome<()> {
        // SAFETY: as for `unpack`. The image holds `count` elements.
        let decoded = unsafe { (codec.decode)(host.as_ptr(), image.as_ptr(), count, delivery.access, delivery.locks) };
        decoded.map_err(|InvalidValue { offset, found, expected }| {
            self.failure(start + offset, ErrorKind::InvalidValue { found, expected })
        })
    }

    unsafe fn decode_window(&self, codec: Codec, image: &[u8], delivery: &Delivery<'_>) -> Outcome<()> {
        let size = self.element.device_size;
        // SAFETY: as for `unpack`.
        let decode = |host, image: &[u8], count, start| unsafe {
            self.decode_elements(codec, host, image, count, start, delivery)
        };
        pack::stretches(self.host, self.element, &self.window).try_for_each(|(host, stretch)| {
            let image = &image[stretch.start - self.window.start..stretch.end - self.window.start];
            if stretch.len() >= size {
                return decode(host, image, stretch.len() / size, stretch.start);
            }
            // The rest of the element is decoded from the host's own values, which leaves it as it is.
            let _alone = delivery.partial_elements.lock();
            // SAFETY: as for `unpack`.
            let mut whole = unsafe { pack::element_image(codec, self.element, host, delivery.locks) };
            whole[stretch.start % size..][..image.len()].copy_from_slice(image);
            decode(host, &whole, 1, stretch.start / size * size)
        })
    }

    #[cold]
    fn failure(&self, offset: usize, kind: ErrorKind) -> Failure {
        Failure::at(Object::new(self.host, self.count, self.element, Flow::BOTH_WAYS), offset, kind)
    }
}
