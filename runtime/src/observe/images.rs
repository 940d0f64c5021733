//! What each side holds of a block, laid out as on the device. These reads are no part of a device's statistics.

use std::ops::Range;

use crate::{
    DeviceAddress, HostAddress,
    backend::{Backend, Fault, Piece, Route, Stream},
    describe::{Kind, Locks},
    intervals,
    table::{Block, BlockId, Table},
};

/// Some device bytes of a block.
pub(crate) type Window = (BlockId, Range<usize>);

/// Small blocks that lie together are read in copies of about this size.
const BYTES_PER_READ: usize = 4 << 20;

/// A window whose host memory may be read. It is the only way in which observation reads values there.
#[derive(Clone)]
pub(crate) struct OnHost<'a> {
    window: Window,
    table: &'a Table,
    locks: &'a Locks,
}

impl<'a> OnHost<'a> {
    /// # Safety
    /// The windows lie in their blocks. While the results exist, the elements that they touch are alive, nothing writes
    /// to them, and `locks` holds their cells.
    pub(crate) unsafe fn all(
        table: &'a Table,
        windows: impl IntoIterator<Item = Window>,
        locks: &'a Locks,
    ) -> Vec<Self> {
        windows.into_iter().map(|window| Self { window, table, locks }).collect()
    }

    /// Leaves out the bytes from `end` on.
    pub(super) fn truncate(&mut self, end: usize) {
        let range = &mut self.window.1;
        range.end = end.clamp(range.start, range.end);
    }

    /// What the host holds, with links as the device has them.
    pub(crate) fn image(&self) -> Vec<u8> {
        let (table, (id, window)) = (self.table, &self.window);
        let block = &table[*id];
        let mut image = match block.element.codec {
            None => {
                // SAFETY: promised to `all`. The block keeps its layout, so the window lies in the host's block.
                unsafe { std::slice::from_raw_parts((block.host + window.start).as_ptr(), window.len()) }.to_vec()
            }
            Some(codec) => {
                let size = block.element.device_size;
                let elements = block.object().slice(window.start / size..window.end.div_ceil(size));
                let mut image = vec![0; elements.device_bytes()];
                // SAFETY: promised to `all`, and the image has room for the elements.
                unsafe { (codec.encode)(elements.address.as_ptr(), image.as_mut_ptr(), elements.count, self.locks) };
                image.drain(..window.start % size);
                image.truncate(window.len());
                image
            }
        };
        let is_pointer = |kind: Kind| kind.is_structural() && kind != Kind::Shape;
        for &mark in table.marks_in(block, window).iter().filter(|mark| is_pointer(mark.kind())) {
            let held = intervals::intersection(&mark.range(), window);
            let words = table.words(mark);
            image[held.start - window.start..held.end - window.start]
                .copy_from_slice(&bytemuck::bytes_of(&words)[held.start - mark.offset()..][..held.len()]);
        }
        image
    }
}

/// A [`Window`], with or without its host memory.
pub(super) trait HasWindow {
    fn window(&self) -> &Window;
}

impl HasWindow for Window {
    fn window(&self) -> &Window {
        self
    }
}

impl HasWindow for OnHost<'_> {
    fn window(&self) -> &Window {
        &self.window
    }
}

/// The parts of a window that hold values: those with no mark and no attached pointer, and those of the kinds `also`.
pub(crate) fn values(table: &Table, (id, window): &Window, also: &[Kind]) -> Vec<Range<usize>> {
    let block = &table[*id];
    let marks = table.marks_in(block, window).iter().filter(|mark| !also.contains(&mark.kind()));
    let attached = table.attached(block, window).into_iter().map(|(offset, _)| offset..offset + size_of::<usize>());
    let holes = intervals::union(marks.map(|mark| mark.range()).chain(attached).collect());
    intervals::outside(window.clone(), holes).collect()
}

/// The device's side of a window, with the block's padding where the window ends with the block.
pub(super) struct OnDevice<'a> {
    pub before: &'a [u8],
    pub image: &'a [u8],
    pub after: &'a [u8],
}

fn extent(block: &Block, window: &Range<usize>) -> Range<DeviceAddress> {
    assert!(window.start <= window.end && window.end <= block.device_bytes(), "a window lies in its block");
    let storage = block.storage().unwrap_or(block.device_range());
    let start = if window.start == 0 { storage.start } else { block.device + window.start };
    start..if window.end == block.device_bytes() { storage.end } else { block.device + window.end }
}

/// Waits for all work on the device, and shows `visit` what it holds in each window.
pub(super) fn on_device<W: HasWindow>(
    backend: &dyn Backend,
    table: &Table,
    windows: &[W],
    mut visit: impl FnMut(&W, OnDevice<'_>),
) -> Result<(), Fault> {
    if !windows.is_empty() {
        backend.wait_for_all()?;
    }
    let mut bytes = Vec::new();
    for (range, windows) in stretches(table, windows) {
        bytes.resize(range.end - range.start, 0);
        let route = Route::Down(HostAddress::of(bytes.as_mut_ptr()), range.start);
        // SAFETY: the range is the storage of live blocks, and the buffer has its size.
        unsafe { copy(backend, Piece { route, bytes: bytes.len() }) }?;
        for window in windows {
            let (id, within) = window.window();
            let (block, extent) = (&table[*id], extent(&table[*id], within));
            let held = &bytes[extent.start - range.start..extent.end - range.start];
            let (before, rest) = held.split_at(block.device + within.start - extent.start);
            let (image, after) = rest.split_at(within.len());
            visit(window, OnDevice { before, image, after });
        }
    }
    Ok(())
}

/// [`on_device`], without the padding.
pub(crate) fn read_device(
    backend: &dyn Backend,
    table: &Table,
    windows: &[Window],
    mut visit: impl FnMut(&Window, &[u8]),
) -> Result<(), Fault> {
    on_device(backend, table, windows, |window, device| visit(window, device.image))
}

/// Fills the storage of whole blocks that nothing uses yet with the `pattern` for their addresses.
pub(super) fn fill(
    backend: &dyn Backend,
    table: &Table,
    blocks: &[impl HasWindow],
    pattern: impl Fn(Range<DeviceAddress>) -> Vec<u8>,
) -> Result<(), Fault> {
    stretches(table, blocks).try_for_each(|(range, _)| {
        let bytes = pattern(range.clone());
        let route = Route::Up(range.start, HostAddress::of(bytes.as_ptr()));
        // SAFETY: the range is the storage of live blocks, and the copy is no longer than either end.
        unsafe { copy(backend, Piece { route, bytes: bytes.len().min(range.end - range.start) }) }
    })
}

/// Groups windows that one copy can serve: those of blocks that were placed together.
fn stretches<'a, W: HasWindow>(
    table: &'a Table,
    mut windows: &'a [W],
) -> impl Iterator<Item = (Range<DeviceAddress>, &'a [W])> {
    std::iter::from_fn(move || {
        let (id, window) = windows.first()?.window();
        let (mut last, mut range, mut count) = (*id, extent(&table[*id], window), 1);
        while range.end - range.start < BYTES_PER_READ
            && let Some((id, window)) = windows.get(count).map(W::window)
        {
            let next = extent(&table[*id], window);
            let are_pooled = table[last].storage().is_some() && table[*id].storage().is_some();
            if id.0 != last.0 + 1 || next.start != range.end || !are_pooled {
                break;
            }
            (last, range.end, count) = (*id, next.end, count + 1);
        }
        Some((range, windows.split_off(..count)?))
    })
}

/// # Safety
/// Both ends are memory of that size.
unsafe fn copy(backend: &dyn Backend, piece: Piece) -> Result<(), Fault> {
    // SAFETY: passed on to the caller, whose buffer outlives the wait.
    let started = unsafe { backend.copy(Stream(0), piece) };
    // As in a transfer, a failed wait is tried once more before the buffer goes.
    started.and(backend.wait_for_stream(Stream(0)).inspect_err(|_| _ = backend.wait_for_stream(Stream(0))))
}
