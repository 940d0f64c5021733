//! What people write by hand: pack a graph into a pinned buffer with its device pointers, and copy that.
//!
//! Each shape has one traversal, which is compiled three times: to measure, to pack and to unpack. Its parallel loops
//! are cut into chunks, and measuring gives each chunk its place in the buffer.

mod cursor;

use std::ops::{Deref, DerefMut, Range};

pub(crate) use cursor::field;
pub use cursor::{Cursor, Mode, Slot};
use cursor::{MEASURE, PACK, Position, UNPACK};

use crate::{Result, device::Buffers, shapes::Shape, team::Team};

/// Chunks of about this size balance the threads, and are copied at the speed of the bus.
const CHUNK_BYTES: usize = 3 << 19;

/// When the bus works.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// Once, for the whole graph.
    One,
    /// For each chunk's arrays, while other chunks are packed or unpacked. It needs several threads, all arrays in
    /// parallel loops, and no results in the skeleton.
    Overlapped,
}

/// Where the blocks of a graph lie when it is flattened.
#[derive(Default)]
pub struct Layout {
    end: Position,
    chunks: usize,
    /// For each parallel loop, where each chunk starts and the last one ends.
    loops: Vec<Vec<Position>>,
}

impl Layout {
    /// The layout for one thread.
    pub fn of<S: Shape>(shape: &mut S) -> Self {
        Self::default().renewed(shape, &Team::SERIAL)
    }

    /// The layout of the graph as it is now, for this team. `self` only suggests how finely to cut it.
    pub fn renewed<S: Shape>(&self, shape: &mut S, team: &Team) -> Self {
        let chunks = team.threads() * (self.bytes() / team.threads() / CHUNK_BYTES).clamp(1, 8);
        let mut flattener =
            Flattener::<MEASURE> { cursor: Cursor::default(), team, chunks, found: Vec::new(), known: &[], bus: None };
        shape.flatten(&mut flattener);
        Self { end: flattener.position, chunks, loops: flattener.found }
    }

    pub fn bytes(&self) -> usize {
        self.end.skeleton + self.end.arrays
    }

    /// The range that holds the values that come back.
    pub fn results(&self) -> Range<usize> {
        let Position { skeleton, has_inline_results, results_end, .. } = self.end;
        (if has_inline_results { 0 } else { skeleton })..skeleton + results_end
    }

    /// # Safety
    /// This is the layout of the graph as it is now, for this team.
    pub unsafe fn upload<S: Shape>(&self, shape: &mut S, team: &Team, buffers: &Buffers, copies: Copies) -> Result<()> {
        shape.flatten(&mut self.flattener::<PACK>(team, buffers, copies));
        match copies {
            Copies::One => buffers.upload(0..self.bytes()),
            Copies::Overlapped => buffers.start_upload(0..self.end.skeleton).and_then(|()| buffers.wait_for_all()),
        }
    }

    /// # Safety
    /// As for [`Self::upload`].
    pub unsafe fn download<S: Shape>(
        &self,
        shape: &mut S,
        team: &Team,
        buffers: &Buffers,
        copies: Copies,
    ) -> Result<()> {
        if copies == Copies::One {
            buffers.download(self.results())?;
        }
        shape.flatten(&mut self.flattener::<UNPACK>(team, buffers, copies));
        Ok(())
    }

    fn flattener<'a, const MODE: Mode>(
        &'a self,
        team: &'a Team,
        buffers: &'a Buffers,
        copies: Copies,
    ) -> Flattener<'a, MODE> {
        assert!(self.bytes() <= buffers.bytes, "the graph has outgrown its buffers");
        let (pinned, device) = (buffers.pinned as usize, buffers.device);
        let cursor = Cursor { pinned, device, arrays_start: self.end.skeleton, position: Position::default() };
        let bus = (copies == Copies::Overlapped).then_some(buffers);
        Flattener { cursor, team, chunks: self.chunks, found: Vec::new(), known: &self.loops, bus }
    }
}

/// The calling thread's cursor, with parallel loops.
pub struct Flattener<'a, const MODE: Mode> {
    cursor: Cursor<MODE>,
    team: &'a Team<'a>,
    chunks: usize,
    /// The loops that have been measured.
    found: Vec<Vec<Position>>,
    /// The loops that are still to pack or unpack.
    known: &'a [Vec<Position>],
    /// The buffers, if each chunk makes a copy of its own.
    bus: Option<&'a Buffers>,
}

impl<const MODE: Mode> Flattener<'_, MODE> {
    /// A parallel loop. Blocks lie in the same order as after a serial one.
    pub fn each<T: Send>(&mut self, items: &mut [T], body: impl Fn(&mut Cursor<MODE>, usize, &mut T) + Sync) {
        let (cursor, bus) = (self.cursor, self.bus);
        let run = |position: Position, first: usize, items: &mut [T]| {
            let mut cursor = Cursor { position, ..cursor };
            (first..).zip(items).for_each(|(index, item)| body(&mut cursor, index, item));
            cursor.position
        };
        if self.team.threads() == 1 {
            self.cursor.position = run(cursor.position, 0, items);
        } else if MODE == MEASURE {
            let mut starts = vec![cursor.position];
            for size in self.team.split(items, self.chunks, |_, first, items| run(Position::default(), first, items)) {
                self.cursor.position = self.cursor.position.after(size);
                starts.push(self.cursor.position);
            }
            self.found.push(starts);
        } else {
            let starts = self.known.split_off_first().expect("every loop was measured");
            self.team.split(items, self.chunks, |chunk, first, items| {
                let arrays = cursor.arrays_start + starts[chunk].arrays..cursor.arrays_start + starts[chunk + 1].arrays;
                if let (UNPACK, Some(bus)) = (MODE, bus) {
                    bus.download(arrays.clone()).expect("the copy works");
                }
                run(starts[chunk], first, items);
                if let (PACK, Some(bus)) = (MODE, bus) {
                    bus.start_upload(arrays).expect("the copy works");
                }
            });
            self.cursor.position = starts[starts.len() - 1];
        }
    }
}

impl<const MODE: Mode> Deref for Flattener<'_, MODE> {
    type Target = Cursor<MODE>;

    fn deref(&self) -> &Cursor<MODE> {
        &self.cursor
    }
}

impl<const MODE: Mode> DerefMut for Flattener<'_, MODE> {
    fn deref_mut(&mut self) -> &mut Cursor<MODE> {
        &mut self.cursor
    }
}
