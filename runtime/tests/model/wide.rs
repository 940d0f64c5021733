//! Levels wide enough for every parallel path, with sharing and overlaps that cross from one task into the next.

#![allow(clippy::vec_box, reason = "each cell is to be a block")]

use std::{ptr, sync::Arc};

use deepmap::{ErrorKind, Mapped, Mirror, Parts, backend::Emulated};

use crate::{config, on_a_device};

const CELLS: usize = 100_000;
const WINDOW: usize = 3;

#[derive(Mirror)]
struct Cell {
    row: Vec<u32>,
    /// Overlaps the windows of the cells beside it, but for a gap now and then.
    #[mirror(unsafe(pointer, length = WINDOW))]
    window: *mut u32,
    /// Shared with cells that are far away.
    #[mirror(unsafe(pointer))]
    hub: *mut Hub,
}

#[derive(Mirror)]
struct Hub {
    visits: Vec<u32>,
}

#[derive(Mirror)]
struct Grid {
    cells: Vec<Box<Cell>>,
    #[mirror(skip)]
    buffer: Vec<u32>,
    #[mirror(skip)]
    hubs: Vec<Hub>,
}

impl Grid {
    fn new() -> Self {
        let mut hubs: Vec<_> = (0..CELLS / 5).map(|_| Hub { visits: vec![0] }).collect();
        let mut buffer = vec![0; 2 * CELLS];
        let cell = |index: usize| Cell {
            row: vec![index as u32; index % 4],
            window: buffer.as_mut_ptr().wrapping_add(index + index / 30_011 * 10),
            hub: if index.is_multiple_of(11) {
                ptr::null_mut()
            } else {
                hubs.as_mut_ptr().wrapping_add(index * 7919 % (CELLS / 5))
            },
        };
        Self { cells: (0..CELLS).map(cell).map(Box::new).collect(), buffer, hubs }
    }

    fn values(&self) -> Vec<u32> {
        let rows = self.cells.iter().map(|cell| &cell.row).chain(self.hubs.iter().map(|hub| &hub.visits));
        rows.chain([&self.buffer]).flatten().copied().collect()
    }
}

fn advance_cell(row: &mut [u32], window: &mut [u32], visits: Option<&mut [u32]>) {
    window[WINDOW - 1] = window[0].wrapping_add(window[1]).wrapping_add(1);
    let visits = visits.map_or(0, |visits| {
        visits[0] += 1;
        visits[0]
    });
    row.iter_mut().for_each(|item| *item = item.wrapping_add(window[WINDOW - 1]).wrapping_add(visits));
}

fn advance(emulated: &Emulated, mapped: &Mapped<Grid>, expected: &mut Grid) {
    let window = |first| ptr::slice_from_raw_parts_mut(first, WINDOW);
    let grid = mapped.deviceptr().address();
    // SAFETY: the grid is mapped, and cells take their turns.
    emulated.launch(deepmap::backend::Stream(0), move || unsafe {
        for cell in (*grid.as_ptr::<GridMirror>()).cells.as_slice().iter().map(|cell| &*cell.0) {
            let visits = cell.hub.as_ref().map(|hub| hub.visits.as_mut_slice());
            advance_cell(cell.row.as_mut_slice(), &mut *window(cell.window.0), visits);
        }
    });
    for cell in &mut expected.cells {
        // SAFETY: the pointers lead into the grid's buffer and hubs.
        unsafe {
            advance_cell(&mut cell.row, &mut *window(cell.window), cell.hub.as_mut().map(|hub| &mut hub.visits[..]))
        };
    }
}

fn round_trip(threads: usize) {
    on_a_device(&config(threads, 50_000), |device, emulated| {
        let (mut mapped, mut expected) = (device.copyin(Grid::new()).unwrap(), Grid::new());
        advance(emulated, &mapped, &mut expected);

        // A swap keeps what only the device has.
        for grid in [&mut *mapped, &mut expected] {
            grid.cells.reverse();
        }
        assert!(matches!(mapped.update_self().unwrap_err().kind(), ErrorKind::Unsent { .. }));
        mapped.update_device_parts(&Parts::links()).unwrap();
        mapped.update_self().unwrap();
        assert!(mapped.values() == expected.values());

        // Cells vanish, which cuts the runs of windows in pieces, and rows are reallocated.
        for grid in [&mut *mapped, &mut expected] {
            grid.cells.drain(40_000..55_000);
            grid.cells.iter_mut().step_by(3).for_each(|cell| cell.row = vec![7; cell.row.len() + 1]);
        }
        mapped.update_device().unwrap();
        advance(emulated, &mapped, &mut expected);
        assert!(mapped.copyout().unwrap().values() == expected.values());
    });
}

#[test]
fn four_threads() {
    round_trip(4);
}

#[test]
fn sixteen_threads() {
    round_trip(16);
}

#[derive(Mirror)]
struct Shelves {
    books: Vec<Arc<Vec<u32>>>,
}

#[test]
fn targets_that_many_threads_meet_at_once_have_one_block_and_all_their_links() {
    const TITLES: usize = 6000;
    on_a_device(&config(8, 50_000), |device, _| {
        let titles: Vec<_> = (0..TITLES as u32).map(|title| Arc::new(vec![title])).collect();
        let books = (0..CELLS).map(|index| titles[index * 7919 % TITLES].clone()).collect();
        let mut shelves = device.copyin(Shelves { books }).unwrap();
        assert_eq!(device.statistics().blocks, 2 + 2 * TITLES);

        // All but the last link to each title go, and then half of those.
        for (kept, blocks) in [(TITLES, 3 + 2 * TITLES), (TITLES / 2, 3 + TITLES)] {
            shelves.books[..CELLS - kept].fill(Arc::default());
            shelves.update_device().unwrap();
            assert_eq!(device.statistics().blocks, blocks);
        }
    });
}
