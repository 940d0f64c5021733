//! Rule 2: strided sections.

use std::{ops::Range, thread};

use deepmap::{Call, Count, Dimension, Entering, ErrorKind, Leaving, Queue, Release, Result, Root};

use crate::harness::{Buffer, TestDevice, assert_mentions, device, ramp};

const ROWS: usize = 4;
const COLUMNS: usize = 10;

/// Some rows and columns of a matrix in Fortran's order.
#[derive(Clone)]
struct Tile(Range<usize>, Range<usize>);

impl Tile {
    fn dimensions(&self) -> (usize, [Dimension; 2]) {
        let across = Dimension { count: self.1.len(), stride: ROWS as isize };
        (self.0.start + self.1.start * ROWS, [Dimension { count: self.0.len(), stride: 1 }, across])
    }

    fn elements(&self) -> impl Iterator<Item = usize> {
        self.1.clone().flat_map(|column| self.0.clone().map(move |row| row + column * ROWS))
    }

    fn enter(&self, call: Call<'_>, matrix: Root) -> Result<()> {
        let (first, dimensions) = self.dimensions();
        // SAFETY: the tests' matrices outlive their mappings.
        unsafe { call.enter_section(matrix, (first, &dimensions), Entering::Copyin, Count::Dynamic) }
    }

    fn copyout(&self, call: Call<'_>, matrix: Root) -> Result<()> {
        let (first, dimensions) = self.dimensions();
        // SAFETY: as in `enter`.
        unsafe { call.exit_section(matrix, (first, &dimensions), Leaving::Copyout, Release::One(Count::Dynamic)) }
    }

    /// Checks that the device has the host's values, and overwrites them.
    fn compute(&self, device: &TestDevice, matrix: &[f64], value: f64) {
        for element in self.elements().map(|index| &matrix[index..=index]) {
            assert_eq!(device.copy_of(element), element);
            device.fill(element, value);
        }
    }

    fn holds(&self, matrix: &[f64], value: f64) -> bool {
        self.elements().all(|index| matrix[index] == value)
    }
}

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

#[test]
fn rows_enter_and_leave_in_any_order_while_kernels_use_the_others() -> Result<()> {
    let (device, tiles) = (device(), [0..1, 1..3, 3..4].map(|rows| Tile(rows, 0..COLUMNS)));
    for (entering, leaving) in ORDERS.into_iter().flat_map(|entering| ORDERS.map(|leaving| (entering, leaving))) {
        let mut matrix = ramp(ROWS * COLUMNS);
        let root = Root::slice(&raw mut matrix[..]);
        for tile in entering {
            tiles[tile].elements().for_each(|index| matrix[index] += 0.5);
            tiles[tile].enter(device.call(), root)?;
            tiles[tile].compute(&device, &matrix, -(tile as f64));
        }
        for (step, tile) in leaving.into_iter().enumerate() {
            tiles[tile].copyout(device.call(), root)?;
            assert!(tiles[tile].holds(&matrix, -(tile as f64)));
            assert!(leaving[..step].iter().all(|&earlier| tiles[earlier].holds(&matrix, 99.0)));
            tiles[tile].elements().for_each(|index| matrix[index] = 99.0);
        }
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn tiles_that_are_far_apart_move_together_until_an_address_is_known() -> Result<()> {
    let (device, tiles) = (device(), [Tile(1..3, 0..1), Tile(0..1, 0..8), Tile(3..4, 5..COLUMNS)]);
    for order in ORDERS {
        let mut matrix = ramp(ROWS * COLUMNS);
        let root = Root::slice(&raw mut matrix[..]);
        order.iter().try_for_each(|&tile| tiles[tile].enter(device.call(), root))?;
        tiles.iter().for_each(|tile| tile.compute(&device, &matrix, -1.0));
        tiles.iter().try_for_each(|tile| tile.copyout(device.call(), root))?;
        assert_eq!(matrix.iter().filter(|&&value| value == -1.0).count(), 2 + 8 + 5);
        device.assert_empty();
    }

    let mut matrix = ramp(ROWS * 1000);
    let (root, near, far) = (Root::slice(&raw mut matrix[..]), Tile(0..1, 0..2), Tile(1..2, 0..1000));
    near.enter(device.call(), root)?;
    near.compute(&device, &matrix, -1.0);
    assert!(matches!(far.enter(device.call(), root).unwrap_err().kind(), ErrorKind::Overlap { .. }));
    near.copyout(device.call(), root)?;
    assert!(near.holds(&matrix, -1.0));
    device.assert_empty();
    Ok(())
}

#[test]
fn shared_elements_come_back_with_the_last_section_that_holds_them() -> Result<()> {
    let (device, mut matrix) = (device(), ramp(ROWS * COLUMNS));
    let (root, upper, lower) = (Root::slice(&raw mut matrix[..]), Tile(0..2, 0..COLUMNS), Tile(1..3, 0..COLUMNS));
    upper.enter(device.call(), root)?;
    upper.compute(&device, &matrix, -1.0);
    lower.enter(device.call(), root)?;
    assert_mentions(Tile(0..3, 0..2).copyout(device.call(), root).unwrap_err(), &["several sections"]);
    upper.copyout(device.call(), root)?;
    assert_eq!(matrix[..3], [-1.0, 1.0, 2.0]);
    lower.copyout(device.call(), root)?;
    assert_eq!(matrix[..3], [-1.0, -1.0, 2.0]);
    device.assert_empty();
    Ok(())
}

#[test]
fn a_section_that_enters_again_follows_its_queued_copyout() -> Result<()> {
    let (device, mut matrix) = (device(), ramp(ROWS * COLUMNS));
    let (queue, root) = (Queue::new(&device)?, Root::slice(&raw mut matrix[..]));
    let (upper, lower) = (Tile(0..2, 0..COLUMNS), Tile(2..4, 0..COLUMNS));
    upper.enter(queue.call(), root)?;
    lower.enter(queue.call(), root)?;
    upper.compute(&device, &matrix, -1.0);
    upper.copyout(queue.call(), root)?;
    upper.enter(queue.call(), root)?;
    assert_eq!(device.copy_of(&matrix[..3]), [-1.0, -1.0, 2.0]);
    upper.copyout(device.call(), root)?;
    lower.copyout(device.call(), root)?;
    device.assert_empty();
    Ok(())
}

#[test]
fn sections_of_elements_with_links_bring_back_their_own_arrays() -> Result<()> {
    let (device, mut rows) = (device(), vec![ramp(2); ROWS * COLUMNS]);
    let mut buffers = Vec::from_iter(rows.iter_mut().map(|row| Buffer::over(row)));
    let (root, upper, lower) = (Buffer::roots(&mut buffers), Tile(0..2, 0..COLUMNS), Tile(2..4, 0..COLUMNS));
    lower.enter(device.call(), root)?;
    lower.elements().for_each(|index| device.fill(&rows[index], 6.0));
    upper.enter(device.call(), root)?;
    upper.elements().for_each(|index| device.fill(&rows[index], 5.0));
    assert!(
        buffers.iter().zip(&rows).all(|(buffer, row)| device.pointer_in(&buffer.data) == device.address_of(&row[..]))
    );
    upper.copyout(device.call(), root)?;
    assert_eq!(rows[..3], [vec![5.0; 2], vec![5.0; 2], ramp(2)]);
    lower.copyout(device.call(), root)?;
    assert!(lower.elements().all(|index| rows[index] == [6.0; 2]));
    device.assert_empty();
    Ok(())
}

#[test]
fn one_of_two_threads_that_leave_a_section_at_once_brings_it_back() -> Result<()> {
    let (device, tile) = (device(), Tile(0..1, 0..COLUMNS));
    for _ in 0..20 {
        let mut matrix = ramp(ROWS * COLUMNS);
        let root = Root::slice(&raw mut matrix[..]);
        (0..2).try_for_each(|_| tile.enter(device.call(), root))?;
        tile.compute(&device, &matrix, -1.0);
        thread::scope(|threads| (0..2).for_each(|_| _ = threads.spawn(|| tile.copyout(device.call(), root).unwrap())));
        assert!(tile.holds(&matrix, -1.0));
    }
    device.assert_empty();
    Ok(())
}
