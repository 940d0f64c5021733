//! Pointers that lead nowhere good: on the host to unreadable memory, and on the device to the host or to null.

use std::ops::Range;

use super::{FindingKind, Inspection, Suspect};
use crate::{
    DeviceAddress, ErrorKind, HostAddress,
    describe::{Findings, Kind, Object},
    error::{Failure, Outcome},
    intervals,
    observe::images::{self, HasWindow, Window},
    table::{Block, Detail},
    walk::{Arrival, Depth, Pass, Scope, Step, Visitor, Walk},
};

const WORD: usize = size_of::<usize>();

/// The process's address ranges, each a set.
struct Regions {
    readable: Vec<Range<usize>>,
    /// Heaps, stacks and variables. Code and vtables are not writable, and the driver's pinned memory is not private.
    ordinary: Vec<Range<usize>>,
}

impl Regions {
    fn of_process() -> Option<Self> {
        let maps = std::fs::read("/proc/self/maps").ok()?;
        let maps = String::from_utf8_lossy(&maps);
        let regions = maps.lines().filter_map(|line| {
            let (start, rest) = line.split_once('-')?;
            let (end, access) = rest.split_once(' ')?;
            Some((usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?, access))
        });
        let with = |wanted| {
            intervals::union(
                regions.clone().filter(|(_, access)| access.starts_with(wanted)).map(|region| region.0).collect(),
            )
        };
        Some(Self { readable: with("r"), ordinary: with("rw-p") })
    }

    fn refuse(&self, object: &Object) -> Option<ErrorKind> {
        let range = object.host_range();
        let region = intervals::from(&self.readable, range.start.0).first();
        let is_readable = region.is_some_and(|region| region.start <= range.start.0 && range.end.0 <= region.end);
        (object.is_read() && !is_readable).then_some(ErrorKind::Unreadable(range))
    }
}

/// Goes through the host's graph ahead of a call's own walk, and refuses a link to memory that cannot be read.
pub(in crate::observe) fn probe(walk: &mut Walk<'_>, scope: &Scope) -> Outcome<()> {
    let Some(regions) = Regions::of_process() else { return Ok(()) };
    for start in &scope.starts {
        regions.refuse(&start.object).map_or(Ok(()), |kind| Err(Failure::of(start.object, kind)))?;
    }
    if scope.depth == Depth::Shallow {
        Ok(())
    } else {
        walk.run(&Probing { regions, scope }, &mut Findings::default(), scope.steps(|_| 0))
    }
}

struct Probing<'a> {
    regions: Regions,
    scope: &'a Scope,
}

impl Pass for Probing<'_> {
    type Found = Findings;

    fn visit(
        &self,
        findings: &mut Findings,
        visitor: &mut Visitor<'_>,
        step: &Step,
        elements: Range<usize>,
    ) -> Outcome<()> {
        findings.clear();
        visitor.describe(&step.object, elements.clone(), findings)?;
        let windows = self.scope.windows_of_step(step, elements);
        for link in findings.marks.iter().filter(|mark| mark.kind() == Kind::Link) {
            let object = findings.objects[link.payload as usize];
            if windows.as_ref().is_some_and(|windows| !intervals::contains(windows, link.offset())) {
                continue;
            }
            if let Some(kind) = self.regions.refuse(&object) {
                return Err(Failure::at(step.object, link.offset(), kind));
            }
            if object.element.is_walked() {
                visitor.follow(object, 0, Arrival::Any);
            }
        }
        Ok(())
    }
}

impl Inspection<'_> {
    /// Reports the null views and the host addresses that kernels would meet in some windows.
    pub(super) fn pointers(&mut self, windows: &[impl HasWindow]) -> Outcome<()> {
        let (table, mut regions, mut candidates) = (self.table, None, Vec::new());
        for window @ (id, range) in windows.iter().map(HasWindow::window) {
            for &mark in table.marks_in(&table[*id], range).iter().filter(|mark| mark.kind() == Kind::View) {
                if let Detail::View { view, target: None, .. } = table.detail(mark) {
                    let suspect = Suspect::new(FindingKind::NullView, window, (mark.offset(), 1), None, None);
                    self.report(suspect, |_, _| {
                        format!(
                            "is a view of {}, which is not mapped, so it is null on the device. Map its target, or \
                             skip the member if kernels do not use it.",
                            view.pointer
                        )
                    });
                }
            }
            if !self.checker.shadows[id].is_searched {
                self.search(window, &mut regions, &mut candidates);
            }
        }
        for (id, _) in windows.iter().map(HasWindow::window) {
            self.checker.shadows.entry(*id).and_modify(|shadow| shadow.is_searched = true);
        }
        // The program may have put a device address there by itself.
        Ok(images::on_device(self.backend, table, &candidates, |word @ (id, range), device| {
            let Some(shadow) = self.checker.shadows.get_mut(id) else { return };
            if *device.image == shadow.device[range.clone()] {
                shadow.is_searched = false;
                let suspect = Suspect::new(FindingKind::HostAddress, word, (range.start, 1), None, Some(device.image));
                self.report(suspect, |last, value| {
                    format!(
                        "holds a host address that went up with {last} {value}, and a kernel cannot follow it. \
                         Describe or attach that pointer, or skip it if only the host uses it."
                    )
                });
            }
        })?)
    }

    /// Adds the first word of a window that looks like a pointer to the host. Among bytes that a description leaves
    /// out, any ordinary address does. Data of no known type must lead into another mapped block.
    fn search(&self, window @ (id, _): &Window, regions: &mut Option<Option<Regions>>, candidates: &mut Vec<Window>) {
        let (block, sent) = (&self.table[*id], &self.checker.shadows[id].device);
        let first = self.outlines.run(block.element, block.device_bytes(), 0);
        if block.element.codec.is_some() || (first.scalar.is_some() && first.range.len() == block.device_bytes()) {
            return;
        }
        let is_unnamed = |word: &Range<usize>| !self.table.marks_in(block, word).is_empty();
        let is_stray = |word: &Range<usize>| {
            let address = HostAddress(bytemuck::pod_read_unaligned(&sent[word.clone()]));
            // Smaller numbers are counts far more often than addresses.
            if !(1 << 32..1 << 48).contains(&address.0) || block.host_range().contains(&address) {
                return false;
            }
            let is_suspect = match is_unnamed(word) {
                true => (regions.get_or_insert_with(Regions::of_process).as_ref())
                    .is_some_and(|regions| intervals::contains(&regions.ordinary, address.0)),
                false => self.table.block_at(address).is_some() && !self.is_number(block, word.start),
            };
            is_suspect
                && !self.pool.holds(DeviceAddress(address.0))
                && self.backend.managed_allocation(address).is_none()
        };
        let words = images::values(self.table, window, &[Kind::Unnamed, Kind::Input]).into_iter().flat_map(|range| {
            let first = (block.host.0 + range.start).next_multiple_of(WORD) - block.host.0;
            (first..range.end.saturating_sub(WORD - 1)).step_by(WORD).map(|start| start..start + WORD)
        });
        candidates.extend(words.into_iter().find(is_stray).map(|word| (*id, word)));
    }

    fn is_number(&self, block: &Block, offset: usize) -> bool {
        self.outlines.run(block.element, block.device_bytes(), offset).scalar.is_some()
    }
}
