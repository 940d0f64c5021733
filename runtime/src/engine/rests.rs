//! Keeps a download from undoing the host's change to a pointer that a description has forgotten (rule 5).
//!
//! Under `rest_is_plain` such a pointer is data, so its old value would come back, and the host would free it twice.
//! For objects of those types only, the host keeps a copy of their words as of the last transfer. A download is refused
//! if a word of the rest has changed on the host since, from or to an address, while no kernel has written it.

use std::{collections::BTreeMap, ops::Range, ptr};

use super::{Operation, addresses::AddressSpace};
use crate::{
    ErrorKind, HostAddress,
    backend::{Piece, Route},
    describe::{Access, Object},
    error::{Failure, Outcome},
    intervals,
    plan::Change,
    table::{BlockId, BlockSet, Selection, Span, Table},
    transfer::Order,
    valgrind::declare_initialised,
    walk::Walk,
};

const WORD: usize = size_of::<usize>();

/// The mapped objects whose types have a plain rest, by their blocks and host addresses.
#[derive(Default)]
pub(super) struct Rests {
    objects: BTreeMap<(BlockId, HostAddress), Watched>,
    /// The highest end of the heap at any transfer.
    heap_end: usize,
}

struct Watched {
    object: Object,
    /// Its aligned words, as both sides had them after the last transfer of each.
    words: Box<[usize]>,
    /// Which of them a download has ever changed. It is empty until one has.
    is_computed: Vec<bool>,
}

/// Which way words have just been copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Copied {
    Up,
    Down,
}

/// A word of a rest that the host has changed from or to an address.
struct Suspect {
    block: BlockId,
    object: Object,
    location: HostAddress,
    then: usize,
    now: usize,
}

/// # Safety
/// The word is alive, and nothing writes to it.
#[inline]
unsafe fn read(location: HostAddress) -> usize {
    let mut bytes = [0; WORD];
    // SAFETY: the caller's promise.
    unsafe { ptr::copy_nonoverlapping(location.as_ptr(), bytes.as_mut_ptr(), WORD) };
    declare_initialised(&mut bytes);
    usize::from_ne_bytes(bytes)
}

impl Watched {
    /// # Safety
    /// The object is alive, and nothing writes to it.
    unsafe fn new(object: Object) -> Self {
        let Range { start, end } = object.host_range();
        // SAFETY: the words lie in the object.
        let words = (start.0.div_ceil(WORD)..end.0 / WORD).map(|word| unsafe { read(HostAddress(word * WORD)) });
        Self { object, words: words.collect(), is_computed: Vec::new() }
    }

    /// The positions and addresses of the words that `span` copies some of. The object lies in the block `id`.
    fn copied_by(&self, span: &Span, table: &Table, id: BlockId) -> impl Iterator<Item = (usize, HostAddress)> + use<> {
        let (block, first) = (&table[id], self.object.address.0.next_multiple_of(WORD));
        let on_device = block.device + (HostAddress(first) - block.host);
        let (from, to) = (span.start.0.saturating_sub(on_device.0), span.end.0.saturating_sub(on_device.0));
        let positions = from / WORD..to.div_ceil(WORD).min(self.words.len());
        positions.map(move |position| (position, HostAddress(first + position * WORD)))
    }
}

fn keys(blocks: Range<usize>) -> Range<(BlockId, HostAddress)> {
    (BlockId::new(blocks.start), HostAddress::NULL)..(BlockId::new(blocks.end), HostAddress::NULL)
}

impl Rests {
    /// Starts to watch the objects with a plain rest that a change has surveyed and sent.
    ///
    /// # Safety
    /// They are alive, and nothing writes to them.
    pub(super) unsafe fn add(&mut self, table: &Table, change: &Change<'_>) {
        for (id, object) in change.objects_with_a_rest(table) {
            // All elements of an array are watched as one, however many links lead to them.
            let object = if object.element == table[id].element { table[id].object() } else { object };
            if self
                .objects
                .get(&(id, object.address))
                .is_none_or(|known| known.object.device_bytes() < object.device_bytes())
            {
                // SAFETY: passed on to the caller. A block is alive if one of its elements is.
                self.objects.insert((id, object.address), unsafe { Watched::new(object) });
                self.heap_end = self.heap_end.max(AddressSpace::heap_end());
            }
        }
    }

    pub(super) fn remove(&mut self, dead: &BlockSet) {
        for blocks in if self.objects.is_empty() { &[] } else { dead.ranges() } {
            self.objects.extract_if(keys(blocks.clone()), |_, _| true).for_each(drop);
        }
    }

    /// Notes the words that a transfer has copied.
    ///
    /// # Safety
    /// The selected host memory is alive, and nothing writes to it.
    pub(super) unsafe fn note(&mut self, table: &Table, selection: &Selection, copied: Copied) {
        if self.objects.is_empty() {
            return;
        }
        self.heap_end = self.heap_end.max(AddressSpace::heap_end());
        for span in selection.spans(Access::Writable) {
            for (&(id, _), watched) in self.objects.range_mut(keys(span.first.index()..span.last.index() + 1)) {
                for (position, location) in watched.copied_by(span, table, id) {
                    // SAFETY: passed on to the caller.
                    let now = unsafe { read(location) };
                    if std::mem::replace(&mut watched.words[position], now) != now && copied == Copied::Down {
                        watched.is_computed.resize(watched.words.len(), false);
                        watched.is_computed[position] = true;
                    }
                }
            }
        }
    }

    /// The words that a download of `selection` would overwrite, and that the host has changed from or to an address.
    ///
    /// # Safety
    /// As for [`Self::note`].
    unsafe fn suspects(&self, table: &Table, selection: &Selection) -> Vec<Suspect> {
        let (mut suspects, space) = (Vec::new(), AddressSpace::new(self.heap_end));
        for span in if self.objects.is_empty() { &[] } else { selection.spans(Access::Writable) } {
            for (&(block, _), watched) in self.objects.range(keys(span.first.index()..span.last.index() + 1)) {
                for (position, location) in watched.copied_by(span, table, block) {
                    // SAFETY: passed on to the caller.
                    let (then, now) = (watched.words[position], unsafe { read(location) });
                    if then == now {
                        continue;
                    }
                    // Counts and sizes are as low as the addresses of an executable that is not position-independent.
                    let is_result =
                        watched.is_computed.get(position) == Some(&true) && AddressSpace::is_low(then.max(now));
                    let offset = location - table[block].host;
                    let comes_back = table.marks_in(&table[block], &(offset..offset + WORD)).is_empty()
                        && table.attachments.get(table[block].device + offset).is_none();
                    if comes_back && !is_result && (space.holds(now) || space.may_have_held(then)) {
                        suspects.push(Suspect { block, object: watched.object, location, then, now });
                    }
                }
            }
        }
        suspects
    }
}

impl Operation<'_> {
    /// Refuses a download that would put an old pointer back. The device has reached the download's place in its order.
    ///
    /// # Safety
    /// The walk has just reached all that is selected.
    pub(super) unsafe fn refuse_stale_pointers(&mut self, walk: &mut Walk<'_>, selection: &Selection) -> Outcome<()> {
        let state = &mut *self.state;
        // SAFETY: passed on to the caller.
        for Suspect { block, object, location, then, now } in unsafe { state.rests.suspects(&state.table, selection) } {
            let (distance, size) = (location - object.address, object.element.host_size);
            let (index, offset) = (distance / size, distance % size);
            let (_, findings, described) = walk.outline(&object.slice(index..index + 1));
            described?;
            let unnamed = intervals::from(&findings.rests.unnamed, offset).first();
            if !unnamed.is_some_and(|rest| rest.start <= offset && offset + WORD <= rest.end) {
                continue;
            }
            let (block, mut on_device) = (&state.table[block], 0_usize);
            let route = Route::Down(HostAddress::of(&raw mut on_device), block.device + (location - block.host));
            // SAFETY: one end is a local word and the other lies in the block. The copy is complete when it returns.
            unsafe { state.mover.copy(Piece { route, bytes: WORD }, Order::Blocking) }?;
            declare_initialised(bytemuck::bytes_of_mut(&mut on_device));
            if on_device == then {
                let kind = ErrorKind::StalePointer { type_name: object.element.name(), offset, then, now };
                return Err(Failure::at(object, distance, kind));
            }
        }
        Ok(())
    }
}
