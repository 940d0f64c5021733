//! Runs a type's description over an object's elements.

use std::ops::Range;

use super::{Findings, Flaw, Flow, Kind, Link, Mark, Members, Object, Signature, Surroundings, Type};
use crate::HostAddress;

impl<'a> Members<'a> {
    #[inline]
    pub(crate) fn new(findings: &'a mut Findings, surroundings: Surroundings<'a>) -> Self {
        Self {
            findings,
            surroundings,
            element: HostAddress::NULL,
            base: 0,
            size: 0,
            keeps_layout: false,
            rest_is_plain: false,
            has_rest: false,
            flow: Flow::BOTH_WAYS,
            is_in_a_cell: false,
            withheld: Flow::empty(),
            allowance: isize::MAX,
            flaw: None,
            signature: None,
        }
    }

    /// The same visitor, made to [`sign`](Self::sign) with `key` and to find nothing.
    #[inline]
    pub(crate) fn signing(self, key: Signature) -> Self {
        Self { signature: Some(key), ..self }
    }

    /// The sum of the signatures of some elements' links. A table of rows signs only its pointers, since its parent
    /// signs their lengths.
    ///
    /// # Safety
    /// The elements are alive, and nothing writes to them.
    #[inline(always)]
    pub(crate) unsafe fn sign(&mut self, address: HostAddress, element: &Type, elements: Range<usize>) -> u64 {
        let (mut sum, addresses) = (0u64, elements.map(|index| address + index * element.host_size));
        // SAFETY: passed on to the caller.
        unsafe {
            self.sign_each(addresses, element, |signature| {
                sum = sum.wrapping_add(signature);
                true
            })
        };
        sum
    }

    /// Gives `approves` the signature of the element at each address, until it returns false. Says whether it never did.
    ///
    /// # Safety
    /// Each element is alive if those before it were approved, and nothing writes to it.
    #[inline(always)]
    pub(crate) unsafe fn sign_each(
        &mut self,
        mut addresses: impl Iterator<Item = HostAddress>,
        element: &Type,
        mut approves: impl FnMut(u64) -> bool,
    ) -> bool {
        let visit = element.visit.filter(|_| element.row_element.is_none());
        self.size = element.device_size;
        addresses.all(
            #[inline(always)]
            |address| {
                (self.element, self.flow) = (address, Flow::BOTH_WAYS);
                let Some(signature) = &mut self.signature else { return false };
                signature.start(address);
                // SAFETY: the caller vouches for the element.
                unsafe {
                    match visit {
                        Some((visit, context)) => visit(context, address.as_ptr(), self),
                        None => signature.add(0, [address.as_ptr::<usize>().read_unaligned(), 0, 0]),
                    }
                }
                !self.has_failed() && approves(self.signature.as_ref().map_or(0, Signature::value))
            },
        )
    }

    /// Signs an element with no cells. `show` gets a visitor of its own, which the compiler can keep in registers.
    #[inline(always)]
    pub(crate) fn sign_inline(&mut self, show: impl FnOnce(&mut Members<'_>)) {
        let Some(signature) = &mut self.signature else { return };
        let surroundings = Surroundings { row_lengths: self.surroundings.row_lengths, locks: None, outline: None };
        let mut members =
            Members { element: self.element, size: self.size, ..Members::new(self.findings, surroundings) }
                .signing(*signature);
        show(&mut members);
        signature.continue_from(members.signature.unwrap_or(*signature));
        if members.flaw.is_some() {
            self.flaw = members.flaw;
        }
    }

    /// Whether an element could not be described, or a cell could not be held.
    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        self.flaw.is_some()
    }
}

impl Object {
    /// Whether an array of this size can lie at `address`, and fits the offsets of marks.
    #[inline]
    pub(crate) fn is_possible(address: HostAddress, count: usize, element: &super::Type) -> bool {
        let bytes = count.saturating_mul(element.host_size.max(element.device_size));
        bytes <= Mark::MAX_OFFSET && address.0.checked_add(bytes).is_some()
    }

    /// Appends what some elements hold to `findings`, with sorted marks whose offsets count from the object's start.
    ///
    /// # Safety
    /// The object is alive, and nothing writes to it.
    #[inline(always)]
    pub(crate) unsafe fn describe<'a>(
        &self,
        elements: Range<usize>,
        findings: &'a mut Findings,
        surroundings: Surroundings<'a>,
    ) -> Result<(), (usize, Flaw)> {
        let element = self.element;
        let mut members = Members {
            size: element.device_size,
            keeps_layout: element.codec.is_none() && element.is_walked(),
            flow: self.flow | Flow::BOTH_WAYS,
            withheld: Flow::BOTH_WAYS - self.flow,
            ..Members::new(findings, surroundings)
        };
        let allowance = members.full_allowance();
        for index in elements {
            members.allowance = allowance;
            members.element = self.address + index * element.host_size;
            members.base = index * element.device_size;
            if let Some(row_element) = element.row_element {
                // SAFETY: the table is alive, and a listed table's lengths are kept by `RowLengths`.
                let (row, length) = unsafe {
                    let listed = self.flow.contains(Flow::LISTED_ROWS);
                    let length =
                        if listed { *HostAddress(self.extra).as_ptr::<usize>().add(index) } else { self.extra };
                    (members.element.as_ptr::<HostAddress>().read_unaligned(), length)
                };
                members.link(0, Link::pointer(row, length, row_element));
            } else if let Some((visit, context)) = element.visit {
                let first = members.findings.marks.len();
                // SAFETY: the caller vouches for the element.
                unsafe { visit(context, members.element.as_ptr(), &mut members) };
                if members.keeps_layout || !members.findings.marks[first..].is_sorted_by(|a, b| a.end() <= b.offset()) {
                    members.settle(first);
                }
                members.flow = self.flow | Flow::BOTH_WAYS;
            }
            if let Some(flaw) = members.flaw {
                return Err(*flaw);
            }
        }
        if members.has_rest && members.keeps_layout {
            members.findings.rests.add_type(element);
        }
        Ok(())
    }
}

impl Members<'_> {
    /// Sorts the element's marks, drops repeats, and marks the bytes that nothing named.
    #[inline(never)]
    fn settle(&mut self, first: usize) {
        if self.has_rest && self.wants_names() {
            self.find_unnamed_rest();
        }
        if self.is_tiled(first) {
            self.rest_is_plain = false;
            self.findings.data.clear();
        } else {
            self.put_in_order(first);
        }
    }

    /// Whether the element's marks and data were shown in order and cover it exactly, which leaves nothing to settle.
    #[inline]
    fn is_tiled(&self, first: usize) -> bool {
        let (mut data, mut end) = (self.findings.data.iter().peekable(), self.base);
        let mut reaches = |end: &mut usize, next: usize| {
            while let Some(range) = data.next_if(|range| range.start == *end && range.end <= next) {
                *end = range.end;
            }
            *end == next || (self.rest_is_plain && *end < next)
        };
        let marks = &self.findings.marks[first..];
        marks.iter().all(|mark| {
            reaches(&mut end, mark.offset()) && {
                end = mark.end();
                true
            }
        }) && reaches(&mut end, self.base + self.size)
    }

    fn put_in_order(&mut self, first: usize) {
        let Findings { marks, data, unsorted, objects, .. } = &mut *self.findings;
        unsorted.clear();
        unsorted.extend(marks.drain(first..));
        unsorted.sort_by_key(|mark| (mark.offset(), !mark.kind().is_structural()));
        data.sort_unstable_by_key(|range| range.start);
        let all_named = std::mem::take(&mut self.rest_is_plain) || !self.keeps_layout;
        let mut named = data.iter().peekable();
        let mut fill = |marks: &mut Vec<Mark>, mut from: usize, to: usize| {
            while from < to && !all_named {
                while named.next_if(|range| range.end <= from).is_some() {}
                let (gap_end, next) = named.peek().map_or((to, to), |range| (range.start.min(to), range.end));
                marks.extend(Mark::covering(Kind::Unnamed, from..gap_end));
                from = next;
            }
        };
        let (mut end, mut clash) = (self.base, None);
        for &mark in unsorted.iter() {
            if mark.offset() >= end {
                fill(marks, end, mark.offset());
                marks.push(mark);
                end = mark.end();
                continue;
            }
            let earlier = marks[marks.len() - 1];
            if !mark.kind().is_structural() {
                marks.extend(Mark::covering(mark.kind(), end..mark.end()));
                end = end.max(mark.end());
            } else if !earlier.kind().is_structural() {
                // A length inside a member that is also shown as input or scratch: the length wins.
                marks.pop();
                marks.extend(Mark::covering(earlier.kind(), earlier.offset()..mark.offset()));
                marks.push(mark);
                marks.extend(Mark::covering(earlier.kind(), mark.end()..end));
                end = end.max(mark.end());
            } else {
                let target = |link: Mark| objects[link.payload as usize].host_range();
                let repeated = earlier.range() == mark.range()
                    && earlier.kind() == mark.kind()
                    && (mark.kind() != Kind::Link || target(earlier) == target(mark));
                if !repeated {
                    clash = Some(mark.offset() - self.base);
                }
            }
        }
        fill(marks, end, self.base + self.size);
        data.clear();
        if let Some(offset) = clash {
            self.fail(offset, format!("its description gives the bytes at offset {offset} two different meanings"));
        }
    }
}
