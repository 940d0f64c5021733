//! Builds the device image of host blocks: their bytes, with device addresses in place of links (rule 4).

use std::{convert::Infallible, ops::Range, ptr};

use super::batch::Part;
use crate::{
    DeviceAddress, HostAddress,
    describe::{Codec, Kind, Locks, Mark, Type, checksum},
    intervals,
    table::{Block, Table},
};

/// The position of a mark of unnamed bytes, and the checksum of what went up in it.
pub(super) type Checksum = (u32, u32);

/// Writes the image of `parts`, and appends the checksums that differ from the table's.
///
/// # Safety
/// The parts' host memory is alive and its cells are held. `image` has room for the batch.
pub(super) unsafe fn pack(table: &Table, parts: &[Part], image: *mut u8, locks: &Locks, checksums: &mut Vec<Checksum>) {
    let mut pack_window = |block: &Block, window: Range<usize>, offset: usize| {
        // SAFETY: the window lies in the block and, at `offset`, in the image.
        let image = unsafe {
            let image = image.add(offset);
            match block.element.codec {
                None => copy((block.host + window.start).as_ptr(), image, window.len()),
                Some(codec) => encode(codec, block, &window, image, locks),
            }
            std::slice::from_raw_parts_mut(image, window.len())
        };
        if block.mark_count > 0 || !table.attachments.is_empty() {
            patch(table, block, &window, image, checksums);
        }
        Ok::<_, Infallible>(())
    };
    let Ok(()) = parts.iter().try_for_each(|part| part.windows(table, &mut pack_window));
}

/// `memcpy`, without the call for the short lengths that most blocks of a fine-grained graph have.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy(source: *const u8, destination: *mut u8, bytes: usize) {
    // SAFETY: every piece lies within the `bytes` that the caller vouches for.
    unsafe {
        if !(16..=64).contains(&bytes) {
            return ptr::copy_nonoverlapping(source, destination, bytes);
        }
        // Four pieces that overlap as needed, so that no branch depends on the length.
        for start in [0, 16, 32, 48].map(|start| (bytes - 16).min(start)) {
            ptr::copy_nonoverlapping(source.add(start), destination.add(start), 16);
        }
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

#[inline]
unsafe fn encode(codec: Codec, block: &Block, window: &Range<usize>, image: *mut u8, locks: &Locks) {
    let size = block.element.device_size;
    // SAFETY: as for `pack`. Each stretch lies in the window.
    unsafe {
        if window.len() == block.device_bytes() {
            return (codec.encode)(block.host.as_ptr(), image, block.count, locks);
        }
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
fn patch(table: &Table, block: &Block, window: &Range<usize>, image: &mut [u8], checksums: &mut Vec<Checksum>) {
    // Attached pointers change without an upload, so they are no part of any checksum.
    let attached = if table.attachments.is_empty() { Vec::new() } else { table.attached(block, window) };
    attached.iter().for_each(|&(offset, _)| overlay(image, window, offset, DeviceAddress::NULL));
    let positions = Mark::touching(table.marks_of(block), window);
    for (&mark, position) in
        table.marks_of(block)[positions.clone()].iter().zip(block.first_mark + positions.start as u32..)
    {
        let bytes = &mut image[mark.offset() - window.start..mark.end() - window.start];
        match mark.kind() {
            Kind::Null | Kind::Link | Kind::Elements | Kind::Inner | Kind::View | Kind::Constant => {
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
                super::valgrind::declare_initialised(bytes);
                checksums.extend(Some((position, checksum(bytes))).filter(|&(_, sum)| sum != mark.payload))
            }
            Kind::Shape | Kind::Input | Kind::Scratch => {}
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
