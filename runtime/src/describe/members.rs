//! The visitor that descriptions show their members to. It turns them into marks.

use std::{ops::Range, sync::Mutex};

use super::{
    Flow, Form, Held, Intent, Kind, Label, Lengths, Link, Locks, Mark, Object, Outline, Ownership, Passage, Refusal,
    Rests, Role, Scalar, Signature, View, checksum,
};
use crate::{HostAddress, workers};

/// What descriptions have shown so far. Marks refer to the other lists by position.
#[derive(Default)]
pub(crate) struct Findings {
    pub marks: Vec<Mark>,
    pub objects: Vec<Object>,
    pub views: Vec<View>,
    pub constants: Vec<u64>,
    /// For each tag, its offset and the bytes whose meaning it decides.
    pub variants: Vec<(usize, Range<usize>)>,
    pub rests: Rests,
    /// Scratch for the element being described: its plain data, and its marks while they are put in order.
    pub(super) data: Vec<Range<usize>>,
    pub(super) unsorted: Vec<Mark>,
}

impl Findings {
    /// The target of a link that has just been shown.
    #[inline]
    pub(crate) fn target(&self, mark: Mark) -> Option<&Object> {
        (mark.kind() == Kind::Link).then(|| &self.objects[mark.payload as usize])
    }

    pub(crate) fn clear(&mut self) {
        self.marks.clear();
        self.objects.clear();
        self.views.clear();
        self.constants.clear();
        self.variants.clear();
    }
}

/// Keeps the lengths of jagged rows alive while objects refer to them.
pub(crate) type RowLengths = Mutex<Vec<Box<[usize]>>>;

/// What a description may need besides its findings.
pub(crate) struct Surroundings<'a> {
    pub row_lengths: &'a RowLengths,
    /// Only the calling thread has these.
    pub locks: Option<&'a mut Locks>,
    pub outline: Option<&'a mut Outline>,
}

/// What was wrong with an element or its description.
#[derive(Debug)]
pub(crate) enum Flaw {
    Refused(Refusal),
    Described(String),
}

/// Returned by [`Members::enter`], to be given to [`Members::leave`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Entered {
    pub(super) outside: Flow,
    pub(super) is_named: bool,
}

/// Receives the members of one element. Offsets count from the start of the element on the device.
///
/// In a type that keeps its layout, bytes that no call names go up with the element and never come back.
pub struct Members<'a> {
    pub(super) findings: &'a mut Findings,
    pub(super) surroundings: Surroundings<'a>,
    pub(super) element: HostAddress,
    /// Where the element starts within its object, and its size.
    pub(super) base: usize,
    pub(super) size: usize,
    pub(super) keeps_layout: bool,
    pub(super) rest_is_plain: bool,
    /// An element so far has declared the rest of itself, or of a part, plain.
    pub(super) has_rest: bool,
    /// The flow of the current member, were the object to travel both ways: marks must not depend on how it was reached.
    pub(super) flow: Flow,
    /// The current member lies in a cell, and so may be written even if the object is shared.
    pub(super) is_in_a_cell: bool,
    /// The ways in which the whole object does not travel.
    pub(super) withheld: Flow,
    /// How many more things the element's description may show. Below zero, it is refused and nothing is kept.
    pub(super) allowance: isize,
    pub(super) flaw: Option<Box<(usize, Flaw)>>,
    /// If set, links and their lengths are folded into this, and nothing is found.
    pub(super) signature: Option<Signature>,
}

impl Members<'_> {
    /// The host address of the element being described.
    #[inline]
    pub fn element(&self) -> HostAddress {
        self.element
    }

    /// Starts a named member that covers `range`. What is shown until [`Self::leave`] belongs to it. The label is only
    /// computed when a path or a message needs it.
    #[inline(always)]
    pub fn enter(&mut self, label: impl FnOnce() -> Label, range: Range<usize>, role: Role) -> Entered {
        let entered = Entered { outside: self.flow, is_named: true };
        self.flow = self.flow.in_role(role);
        let flow = self.flow - self.withheld;
        if let Some(outline) = self.outline_to_grow() {
            Self::name(outline, label, range, flow);
        }
        entered
    }

    /// Ends the member that [`Self::enter`] started.
    #[inline(always)]
    pub fn leave(&mut self, entered: Entered) {
        self.flow = entered.outside;
        if let Some(outline) = self.surroundings.outline.as_mut().filter(|_| entered.is_named) {
            outline.leave();
        }
    }

    /// Shows a named member: [`Self::enter`], `contents`, [`Self::leave`].
    #[inline(always)]
    pub fn member(&mut self, name: &'static str, range: Range<usize>, role: Role, contents: impl FnOnce(&mut Self)) {
        let entered = self.enter(|| name.into(), range, role);
        contents(self);
        self.leave(entered);
    }

    /// Gives `contents` a role, but no name.
    #[inline]
    pub fn in_role(&mut self, role: Role, contents: impl FnOnce(&mut Self)) {
        let outside = self.flow;
        self.flow = outside.in_role(role);
        contents(self);
        self.flow = outside;
    }

    /// Whether names are being collected. If not, a link-free member needs no more than one [`Self::data`] call.
    #[inline(always)]
    pub fn wants_names(&self) -> bool {
        self.surroundings.outline.is_some()
    }

    /// Whether the engine only asks if the links are still those of an earlier walk. If so, data need not be shown, and
    /// [`Self::fingerprint`] may stand in for links and their lengths.
    #[inline(always)]
    pub fn only_compares(&self) -> bool {
        self.signature.is_some()
    }

    /// Stands in for the member at `offset` while the engine [only compares](Self::only_compares). The `words` must
    /// differ whenever the member does. If they differ needlessly, the engine walks and finds nothing.
    #[inline(always)]
    pub fn fingerprint(&mut self, offset: usize, words: [usize; 3]) {
        if let Some(signature) = &mut self.signature {
            signature.add(offset << 4 | usize::from((self.flow & Flow::BOTH_WAYS).bits()) << 2 | 3, words);
        }
    }

    /// Says that the current member is an inline array with elements of `stride` bytes, so that paths can index it.
    #[inline]
    pub fn array_of(&mut self, stride: usize) {
        if let Some(outline) = &mut self.surroundings.outline {
            outline.set_stride(stride);
        }
    }

    /// Says that the bytes in `range` hold numbers of one kind. They must be shown as [`Self::data`] too.
    #[inline]
    pub fn numbers(&mut self, range: Range<usize>, scalar: Scalar) {
        if let Some(outline) = self.outline_to_grow()
            && range.len().is_multiple_of(scalar.size())
        {
            outline.numbers.push((range, scalar));
        }
    }

    /// Says that the [`Self::data`] in `range` is padding, which comparisons leave out.
    #[inline]
    pub fn padding(&mut self, range: Range<usize>) {
        if let Some(outline) = &mut self.surroundings.outline {
            outline.padding.push(range);
        }
    }

    /// Plain data.
    #[inline(always)]
    pub fn data(&mut self, range: Range<usize>) {
        let withheld = Flow::BOTH_WAYS - self.flow;
        if self.signature.is_some() {
            // Only links are signed.
        } else if withheld.contains(Flow::SENT) {
            self.cover(Kind::Scratch, range);
        } else if !self.keeps_layout {
            // A codec knows its own data, and leaves input fields alone.
            if let Some(outline) = self.outline_to_grow() {
                outline.add_data(range);
            }
        } else if !withheld.is_empty() {
            self.cover(Kind::Input, range);
        } else if self.fits(range.start, range.len()) {
            self.findings.data.push(self.base + range.start..self.base + range.end);
        }
    }

    /// Host-only bytes. They are zero on the device and never come back.
    pub fn skip(&mut self, range: Range<usize>) {
        self.cover(Kind::Skipped, range);
    }

    /// A pointer or container at `offset` that keeps its target on the device.
    #[inline(always)]
    pub fn link(&mut self, offset: usize, link: Link) {
        match link.element.device_offset(link.displacement) {
            Some(displacement) => self.link_with(offset, link, displacement, Flow::empty()),
            None => self.fail(offset, "it points inside an element that has another layout on the device"),
        }
    }

    /// A link to a table of row pointers, whose element type is a [`Type::row_pointer`](super::Type::row_pointer).
    pub fn rows(&mut self, offset: usize, table: Link, lengths: Lengths) {
        match lengths {
            _ if table.element.row_element.is_none() => self.fail(offset, "its elements are not row pointers"),
            _ if self.allowance < 0 => _ = self.spend(),
            Lengths::Uniform(length) => self.link_with(offset, table, length, Flow::empty()),
            Lengths::Each(each) if each.len() != table.count && !table.address.is_null() => {
                self.fail(offset, format!("it has {} rows but {} lengths", table.count, each.len()));
            }
            Lengths::Each(each) if self.signature.is_some() => {
                let lengths = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&each));
                self.link_with(offset, table, lengths as usize, Flow::LISTED_ROWS);
            }
            Lengths::Each(each) => {
                let mut kept = self.surroundings.row_lengths.lock().expect("pushing does not panic");
                kept.push(each);
                let address = HostAddress::of(kept[kept.len() - 1].as_ptr());
                drop(kept);
                self.link_with(offset, table, address.0, Flow::LISTED_ROWS);
            }
        }
    }

    /// A pointer at `offset` that owns nothing.
    #[inline(always)]
    pub fn view(&mut self, offset: usize, view: View) {
        if let Some(signature) = &mut self.signature {
            signature.add(offset, [view.pointer.0, view.owner.map_or(usize::MAX, |owner| owner.0), 0]);
        } else if view.pointer.is_null() {
            self.mark(Kind::Null, offset, Form::Pointer.width(), 0);
        } else if self.mark(Kind::View, offset, Form::Pointer.width(), self.findings.views.len() as u32) {
            self.findings.views.push(view);
        }
    }

    /// A word at `offset` that holds `value` on the device and never comes back: a vtable pointer, for one.
    pub fn constant(&mut self, offset: usize, value: u64) {
        if let Some(signature) = &mut self.signature {
            return signature.add(offset, [value as usize, 0, 1]);
        }
        if self.mark(Kind::Constant, offset, size_of::<u64>(), self.findings.constants.len() as u32) {
            self.findings.constants.push(value);
        }
    }

    /// Lengths, bounds or strides at `offset` that belong to a link, given as the device holds them. They travel with
    /// the link, and a kernel may not change them.
    #[inline(always)]
    pub fn shape(&mut self, offset: usize, bytes: &[u8]) {
        if let Some(signature) = &mut self.signature {
            signature.add_bytes(offset, bytes);
        } else if bytes.len() > Mark::MAX_WIDTH {
            self.fail(offset, format!("its lengths and bounds take more than {} bytes", Mark::MAX_WIDTH));
        } else if !bytes.is_empty() {
            self.mark(Kind::Shape, offset, bytes.len(), checksum(bytes));
        }
    }

    /// A tag at `offset` that decides which links `extent` holds. It is a [`Self::shape`], and when the host changes
    /// it, all of `extent` goes up with it.
    #[inline]
    pub fn variant(&mut self, offset: usize, tag: &[u8], extent: Range<usize>) {
        if self.signature.is_none() && self.fits(extent.start, extent.len()) {
            self.findings.variants.push((self.base + offset, self.base + extent.start..self.base + extent.end));
        }
        self.shape(offset, tag);
    }

    /// Holds `cell` until the operation ends, and calls `contents` with the address of what it holds. `acquire` is only
    /// called if the operation does not hold the cell yet. The type must be [`CallingThread`](super::Traversal).
    pub fn cell<Cell: 'static>(
        &mut self,
        offset: usize,
        cell: *const Cell,
        acquire: impl FnOnce(Intent) -> Result<(HostAddress, Box<dyn Held>), Refusal>,
        contents: impl FnOnce(&mut Self, HostAddress),
    ) {
        let Some(locks) = &mut self.surroundings.locks else {
            return self.fail(offset, "it holds a cell, but its type does not say so");
        };
        let held = locks.contents(cell).map(Ok).unwrap_or_else(|| {
            let (address, guard) = acquire(locks.intent)?;
            locks.hold(cell, address, guard);
            Ok(address)
        });
        match held {
            Ok(address) => {
                let outside = (self.flow, self.is_in_a_cell);
                (self.flow, self.is_in_a_cell) = (self.flow - Flow::FROZEN, true);
                contents(self, address);
                (self.flow, self.is_in_a_cell) = outside;
            }
            Err(refusal) => _ = self.flaw.get_or_insert(Box::new((self.base + offset, Flaw::Refused(refusal)))),
        }
    }

    /// Refuses the element. The operation fails, changes nothing, and reports `reason` with the path of the member at
    /// `offset`, as in "solver.model cannot be mapped: {reason}".
    #[cold]
    pub fn fail(&mut self, offset: usize, reason: impl Into<String>) {
        let offset = self.base + if offset < self.size { offset } else { 0 };
        self.flaw.get_or_insert_with(|| Box::new((offset, Flaw::Described(reason.into()))));
    }

    #[inline(always)]
    fn link_with(&mut self, offset: usize, link: Link, extra: usize, flow: Flow) {
        let Link { form, address, count, element, .. } = link;
        if let Some(signature) = &mut self.signature {
            let role = usize::from((self.flow & Flow::BOTH_WAYS).bits());
            let kind = std::ptr::from_ref(element).addr() ^ extra.rotate_left(40);
            return signature.add(offset << 4 | role << 2 | form as usize, [address.0, count, kind]);
        }
        if address.is_null() || count == 0 || element.host_size == 0 {
            self.mark(Kind::Null, offset, form.width(), 0);
            return;
        }
        if !Object::is_possible(address, count, element) || link.displacement > count * element.host_size {
            return self.fail_impossible(offset, address, count, element);
        }
        if self.fits(offset, form.width()) {
            let mark = Mark::new(Kind::Link, self.base + offset, form.width(), self.findings.objects.len() as u32);
            let mark = mark.leading(self.passage(link.ownership), link.owns || link.ownership == Ownership::Unique);
            workers::push(&mut self.findings.marks, mark);
            let flow = (self.flow.through(link.ownership) - self.withheld) | link.allocator() | flow;
            self.findings.objects.push(Object { address, count, element, extra, flow });
        }
    }

    #[inline(always)]
    fn passage(&self, ownership: Ownership) -> Passage {
        match ownership {
            _ if !self.flow.contains(Flow::SENT) => Passage::Scratch,
            _ if !self.flow.contains(Flow::RETURNED) => Passage::Input,
            Ownership::ReadOnly | Ownership::Counted(_) => Passage::Constant,
            Ownership::Contained | Ownership::Unique if !self.is_in_a_cell => Passage::AsHolder,
            Ownership::Contained | Ownership::Unique | Ownership::Unknown => Passage::Writable,
        }
    }

    /// Says whether the mark was kept.
    #[inline(always)]
    fn mark(&mut self, kind: Kind, offset: usize, width: usize, payload: u32) -> bool {
        let fits = self.fits(offset, width);
        if fits {
            workers::push(&mut self.findings.marks, Mark::new(kind, self.base + offset, width, payload));
        }
        fits
    }

    fn cover(&mut self, kind: Kind, range: Range<usize>) {
        if self.signature.is_none() && self.fits(range.start, range.len()) {
            self.findings.marks.extend(Mark::covering(kind, self.base + range.start..self.base + range.end));
        }
    }

    #[inline(always)]
    fn fits(&mut self, offset: usize, width: usize) -> bool {
        let fits = offset <= self.size && width <= self.size - offset;
        if !fits {
            self.fail_outside(offset, width);
        }
        self.spend() && fits
    }

    #[cold]
    #[inline(never)]
    fn name(outline: &mut Outline, label: impl FnOnce() -> Label, range: Range<usize>, flow: Flow) {
        outline.enter(label(), range, flow);
    }

    #[cold]
    fn fail_impossible(&mut self, offset: usize, address: HostAddress, count: usize, element: &super::Type) {
        self.fail(offset, format!("{count} elements of {} cannot lie at {address}", element.name()));
    }

    #[cold]
    fn fail_outside(&mut self, offset: usize, width: usize) {
        let (offset, size) = (offset as isize, self.size);
        self.fail(0, format!("its description names {width} bytes at offset {offset}, outside its {size} bytes"));
    }
}
