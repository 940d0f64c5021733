//! Builds the device image of host blocks: their bytes, with device addresses in place of links (rule 4).

use std::{convert::Infallible, ops::Range, ptr};

use super::{
    batch::Part,
    copy::{Stores, copy},
    segments::{self, Segment},
};
use crate::{
    DeviceAddress, HostAddress,
    describe::{Codec, Kind, Locks, Type, checksum},
    intervals,
    table::{Block, Table},
};

/// The position of a mark of unnamed bytes, and the checksum of what went up in it.
pub(super) type Checksum = (u32, u32);

/// One lane's means of building images.
pub(super) struct Packer<'a> {
    pub table: &'a Table,
    pub locks: &'a Locks,
    pub stores: Stores,
    /// Those that differ from the table's.
    pub checksums: Vec<Checksum>,
}

impl Packer<'_> {
    /// Writes the image of `parts`.
    ///
    /// # Safety
    /// The parts' host memory is alive and its cells are held. `image` has room for the batch.
    pub(super) unsafe fn pack(&mut self, parts: &[Part], image: *mut u8) {
        let Self { table, locks, stores, ref mut checksums } = *self;
        let Ok(()) = segments::for_each(
            table,
            parts,
            HostAddress::of(image),
            #[inline(always)]
            |segment| {
                let Segment { id, block, ref window, offset, marks, attached, .. } = segment;
                // SAFETY: the window lies in the block and, at `offset`, in the image.
                let image = unsafe {
                    let image = image.add(offset);
                    match block.element.codec {
                        None => copy((block.host + window.start).as_ptr(), image, window.len(), stores),
                        Some(codec) => encode(codec, block, window, image, locks),
                    }
                    std::slice::from_raw_parts_mut(image, window.len())
                };
                if block.element.has_data() {
                    table.samples.note(id, block.device_bytes(), window, image);
                }
                if !(marks.is_empty() && attached.is_empty()) {
                    patch(table, &segment, image, checksums);
                }
                Ok::<_, Infallible>(())
            },
        );
    }
}

/// The stretches of a window of encoded elements: a part of one at either end, and whole ones between. Each comes with
/// the host address of its first element.
#[inline]
pub(super) fn stretches(
    host: HostAddress,
    element: &Type,
    window: &Range<usize>,
) -> impl Iterator<Item = (HostAddress, Range<usize>)> {
    let (size, host_size) = (element.device_size, element.host_size);
    let first = window.start.next_multiple_of(size).min(window.end);
    let last = (window.end / size * size).max(first);
    let stretches =
        [window.start..first, first..last, last..window.end].into_iter().filter(|stretch| !stretch.is_empty());
    stretches.map(move |stretch| (host + stretch.start / size * host_size, stretch))
}

/// The image of the one element at `host`.
///
/// # Safety
/// The element is alive and its cells are held.
pub(super) unsafe fn element_image(codec: Codec, element: &Type, host: HostAddress, locks: &Locks) -> Vec<u8> {
    let mut image = vec![0; element.device_size];
    // SAFETY: the image has room for one element.
    unsafe { (codec.encode)(host.as_ptr(), image.as_mut_ptr(), 1, locks) };
    image
}

#[inline(always)]
unsafe fn encode(codec: Codec, block: &Block, window: &Range<usize>, image: *mut u8, locks: &Locks) {
    // SAFETY: as for `pack`.
    unsafe {
        match window.len() == block.device_bytes() {
            true => (codec.encode)(block.host.as_ptr(), image, block.count, locks),
            false => encode_window(codec, block, window, image, locks),
        }
    }
}

unsafe fn encode_window(codec: Codec, block: &Block, window: &Range<usize>, image: *mut u8, locks: &Locks) {
    let size = block.element.device_size;
    // SAFETY: as for `pack`. Each stretch lies in the window.
    unsafe {
        for (host, stretch) in stretches(block.host, block.element, window) {
            let image = image.add(stretch.start - window.start);
            if stretch.len() >= size {
                (codec.encode)(host.as_ptr(), image, stretch.len() / size, locks);
            } else {
                let whole = element_image(codec, block.element, host, locks);
                ptr::copy_nonoverlapping(whole[stretch.start % size..].as_ptr(), image, stretch.len());
            }
        }
    }
}

#[inline(always)]
fn patch(table: &Table, segment: &Segment<'_>, image: &mut [u8], checksums: &mut Vec<Checksum>) {
    let Segment { ref window, marks, first_mark, attached, .. } = *segment;
    // Attached pointers change without an upload, so they are no part of any checksum.
    attached.iter().for_each(|&(offset, _)| overlay(image, window, offset, DeviceAddress::NULL));
    for (position, &mark) in marks.iter().enumerate() {
        let bytes = &mut image[mark.offset() - window.start..][..mark.width()];
        match mark.kind() {
            kind if kind.is_word() => {
                let [first, second, third] = table.words(mark).map(usize::to_ne_bytes);
                match bytes.as_chunks_mut().0 {
                    [a] => *a = first,
                    [a, b] => (*a, *b) = (first, second),
                    [a, b, c] => (*a, *b, *c) = (first, second, third),
                    _ => unreachable!("a link has one to three words"),
                }
            }
            Kind::Skipped => bytes.fill(0),
            Kind::Unnamed => {
                crate::valgrind::declare_initialised(bytes);
                checksums.extend(
                    Some(((first_mark + position) as u32, checksum(bytes))).filter(|&(_, sum)| sum != mark.payload),
                )
            }
            _ => {}
        }
    }
    attached.iter().for_each(|&(offset, value)| overlay(image, window, offset, value));
}

/// The bytes of a pointer at `offset` that lie in `window`: their range in the window's image, and in the pointer.
pub(super) fn clip(window: &Range<usize>, offset: usize) -> (Range<usize>, Range<usize>) {
    let held = intervals::intersection(window, &(offset..offset + size_of::<usize>()));
    (held.start - window.start..held.end - window.start, held.start - offset..held.end - offset)
}

fn overlay(image: &mut [u8], window: &Range<usize>, offset: usize, value: DeviceAddress) {
    let (in_image, in_value) = clip(window, offset);
    image[in_image].copy_from_slice(&value.0.to_ne_bytes()[in_value]);
}
