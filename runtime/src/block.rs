//! Blocks, and sets of them.

#![forbid(unsafe_code)]

use std::ops::Range;

use crate::{
    DeviceAddress, HostAddress,
    describe::{Flow, Object, Type},
    intervals,
};

/// A block's position in the table. It is reused once the block is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockId(pub u32);

impl BlockId {
    #[inline]
    pub(crate) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Status: u16 {
        /// It has an entry.
        const ENTERED = 1;
        /// It was a Rust allocation, so another that overlaps it proves that it was freed.
        const ALLOCATION = 1 << 1;
        /// Its data never comes back, so dropping it loses nothing.
        const EXPENDABLE = 1 << 2;
        /// It has been reached as scratch, whose data never goes up.
        const UNSENT = 1 << 3;
        /// Its host memory or its storage has been reused, but recorded links still lead to it. No address finds it.
        const ORPHANED = 1 << 4;
        /// It lies in managed memory and is its own device copy (rule 12).
        const SHARED = 1 << 5;
        /// Its device storage is not the pool's to take back.
        const BORROWED_STORAGE = 1 << 6;
        /// Objects of other types than its own have added links to it.
        const MIXED = 1 << 7;
        /// A view has pointed into it.
        const VIEWED = 1 << 8;
        /// A link has led to only a part of it.
        const PARTLY_HELD = 1 << 9;
        /// Its storage has [`Block::GUARD`] bytes on either side, for the checker.
        const GUARDED = 1 << 10;
        /// It has been given storage from the pool.
        const PLACED = 1 << 11;
        /// In a survey: it was not described, since another block stands for the same object.
        const REPEAT = 1 << 12;
        /// The program may know its device address.
        const LOCATED = 1 << 13;
    }
}

/// A contiguous host range and its copy on the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub host: HostAddress,
    pub device: DeviceAddress,
    pub count: usize,
    pub element: &'static Type,
    pub first_mark: u32,
    pub mark_count: u32,
    /// How many recorded links lead into it.
    pub referrers: u32,
    /// The padding that it owns before its first byte. Until it is placed, its flow.
    pub lead: u16,
    pub status: Status,
}

impl Block {
    /// Device storage comes in multiples of this.
    pub(crate) const GRANULE: usize = 8;

    pub(crate) const GUARD: usize = 32;

    /// The next multiple of [`Self::GRANULE`], with no branch.
    #[inline]
    pub(crate) fn rounded(address: usize) -> usize {
        (address + Self::GRANULE - 1) & !(Self::GRANULE - 1)
    }

    /// The bytes that it has on either side, besides padding.
    #[inline]
    pub(crate) fn guard(&self) -> usize {
        if self.status.contains(Status::GUARDED) { Self::GUARD } else { 0 }
    }

    /// A block for `object`, with no storage and no marks yet.
    #[inline]
    pub(crate) fn new(object: &Object) -> Self {
        let mut status = Status::empty();
        status.set(Status::ALLOCATION, object.flow.contains(Flow::ALLOCATION));
        status.set(Status::EXPENDABLE, !object.comes_back());
        status.set(Status::UNSENT, !object.flow.contains(Flow::SENT));
        let Object { address: host, count, element, .. } = *object;
        Self {
            host,
            device: DeviceAddress::NULL,
            count,
            element,
            first_mark: 0,
            mark_count: 0,
            referrers: 0,
            lead: object.flow.bits(),
            status,
        }
    }

    /// A block for the target of one link. Until it is placed, `device` and `lead` keep the rest of the object.
    #[inline]
    pub(crate) fn surveyed(object: &Object) -> Self {
        Self { device: DeviceAddress(object.extra), referrers: 1, ..Self::new(object) }
    }

    /// The flow of a block that has not been placed yet.
    #[inline]
    pub(crate) fn unplaced_flow(&self) -> Flow {
        Flow::from_bits_retain(self.lead)
    }

    /// The object that [`Self::surveyed`] was given.
    #[inline]
    pub(crate) fn surveyed_object(&self) -> Object {
        Self::decode(self.host, self.count, self.element, self.device, self.lead)
    }

    /// [`Self::surveyed_object`], from the fields that it needs.
    #[inline]
    pub(crate) fn decode(
        host: HostAddress,
        count: usize,
        element: &'static Type,
        device: DeviceAddress,
        lead: u16,
    ) -> Object {
        Object { extra: device.0, ..Object::new(host, count, element, Flow::from_bits_retain(lead)) }
    }

    /// Adds the marks at `positions`, which follow those that it has.
    #[inline]
    pub(crate) fn append_marks(&mut self, positions: Range<usize>) {
        self.first_mark = positions.start as u32 - self.mark_count;
        self.mark_count += positions.len() as u32;
    }

    #[inline]
    pub(crate) fn object(&self) -> Object {
        Object::new(self.host, self.count, self.element, Flow::BOTH_WAYS)
    }

    #[inline]
    pub(crate) fn host_range(&self) -> Range<HostAddress> {
        self.object().host_range()
    }

    #[inline]
    pub(crate) fn device_bytes(&self) -> usize {
        self.count * self.element.device_size
    }

    #[inline]
    pub(crate) fn device_range(&self) -> Range<DeviceAddress> {
        self.device..self.device + self.device_bytes()
    }

    #[inline]
    pub(crate) fn marks(&self) -> Range<usize> {
        if self.mark_count == 0 { 0..0 } else { self.first_mark as usize..(self.first_mark + self.mark_count) as usize }
    }

    /// What it has from the pool, padding included.
    #[inline]
    pub(crate) fn storage(&self) -> Option<Range<DeviceAddress>> {
        let is_pooled = self.status & (Status::PLACED | Status::SHARED | Status::BORROWED_STORAGE) == Status::PLACED;
        is_pooled.then(|| {
            let end = Self::rounded(self.device_range().end.0) + self.guard();
            DeviceAddress(self.device.0 - usize::from(self.lead))..DeviceAddress(end)
        })
    }

    /// The device offset of an object that lies inside, if their layouts allow one to be part of the other.
    #[inline]
    pub(crate) fn offset_of(&self, object: &Object) -> Option<usize> {
        self.object().offset_of(object)
    }

    /// The device address of a host address inside it or just past it.
    #[inline]
    pub(crate) fn translate(&self, address: HostAddress) -> Option<DeviceAddress> {
        Some(self.device + self.element.device_offset(address - self.host)?)
    }
}

/// Some elements of a block, as the target of a link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elements {
    pub target: BlockId,
    pub first: u32,
    pub count: u32,
}

impl Elements {
    /// What `inner` is of the array in the block `target`, in which it lies, if it is whole elements.
    #[inline]
    pub(crate) fn new(target: BlockId, array: &Object, inner: &Object) -> Option<Self> {
        let (offset, size) = (inner.address - array.address, array.element.host_size);
        let is_whole = inner.element == array.element && inner.displacement() == 0 && offset.is_multiple_of(size);
        is_whole.then_some(Self {
            target,
            first: (offset / size).try_into().ok()?,
            count: inner.count.try_into().ok()?,
        })
    }

    #[inline]
    pub(crate) fn of(self, array: &Object) -> Object {
        array.slice(self.first as usize..self.first as usize + self.count as usize)
    }
}

/// A set of blocks. Those that entered together take one range.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct BlockSet(Vec<Range<usize>>);

impl BlockSet {
    pub(crate) fn new(ranges: Vec<Range<usize>>) -> Self {
        Self(intervals::union(ranges))
    }

    #[inline]
    pub(crate) fn contains(&self, id: BlockId) -> bool {
        intervals::contains(&self.0, id.index())
    }

    pub(crate) fn covers(&self, ids: &Range<usize>) -> bool {
        intervals::from(&self.0, ids.start).first().is_some_and(|own| own.start <= ids.start && ids.end <= own.end)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn ranges(&self) -> &[Range<usize>] {
        &self.0
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = BlockId> {
        self.0.iter().cloned().flatten().map(BlockId::new)
    }
}

impl From<Range<usize>> for BlockSet {
    fn from(ids: Range<usize>) -> Self {
        Self::new(vec![ids])
    }
}

impl FromIterator<BlockId> for BlockSet {
    fn from_iter<Ids: IntoIterator<Item = BlockId>>(ids: Ids) -> Self {
        Self::new(intervals::merged(ids.into_iter().map(|id| id.index()..id.index() + 1)))
    }
}
