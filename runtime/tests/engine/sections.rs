//! Rule 2: strided sections.

use std::{ops::Range, thread};

use deepmap::{
    Call, Clause, Count, DeviceChoice, Dimension, Entering, ErrorKind, Leaving, Loops, Parts, Queue, Release, Result,
    Root,
};

use crate::harness::{Buffer, Ledger, Linked, TestDevice, assert_mentions, device, device_with, flat, ramp};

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

    /// Runs `body` in a region.
    fn inside(&self, call: Call<'_>, matrix: Root, clause: Clause, body: impl FnOnce() -> Result<()>) -> Result<()> {
        let (first, dimensions) = self.dimensions();
        // SAFETY: as in `enter`.
        unsafe { call.enter_section(matrix, (first, &dimensions), clause.entering(), Count::Structured) }?;
        body()?;
        // SAFETY: as in `enter`.
        unsafe { call.exit_section(matrix, (first, &dimensions), clause.leaving(), clause.release()) }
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
    let (root, upper, lower) = (Buffer::roots(&mut buffers), UPPER, LOWER);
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

const UPPER: Tile = Tile(0..2, 0..COLUMNS);
const LOWER: Tile = Tile(2..4, 0..COLUMNS);

#[test]
fn a_section_that_only_reads_holds_back_no_result() -> Result<()> {
    let whole = Tile(0..ROWS, 0..COLUMNS);
    for (writer, clause) in [(UPPER, Clause::Present), (UPPER, Clause::Copyin), (whole, Clause::Copyin)] {
        let (device, mut matrix) = (device(), ramp(ROWS * COLUMNS));
        let root = Root::slice(&raw mut matrix[..]);
        let reader = if clause == Clause::Present { root } else { root.constant() };
        UPPER.enter(device.call(), root)?;
        UPPER.inside(device.call(), reader, clause, || {
            writer.enter(device.call(), root)?;
            writer.compute(&device, &matrix, 5.0);
            UPPER.copyout(device.call(), root)?;
            assert!(!UPPER.holds(&matrix, 5.0));
            writer.copyout(device.call(), root)
        })?;
        assert!(writer.holds(&matrix, 5.0));
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn a_section_neither_sends_nor_returns_an_array_that_has_another_writer() -> Result<()> {
    for clause in [Clause::Copy, Clause::Copyout] {
        let (device, mut u) = (device(), ramp(4));
        let mut buffers = Vec::from_iter((0..ROWS * COLUMNS).map(|_| Buffer::over(&mut u)));
        // SAFETY: the array outlives its mapping.
        unsafe { device.copyin_and_fill(&mut u, 5.0) }?;
        UPPER.inside(device.call(), Buffer::roots(&mut buffers), clause, || Ok(()))?;
        assert_eq!((device.copy_of(&u), u), (vec![5.0; 4], ramp(4)));
    }
    Ok(())
}

#[test]
fn a_section_that_enters_again_sends_its_arrays_again() -> Result<()> {
    let (device, mut rows, mut other) = (device(), vec![ramp(2); ROWS * COLUMNS], ramp(9));
    let mut buffers = Vec::from_iter(rows.iter_mut().map(|row| Buffer::over(row)));
    let root = Buffer::roots(&mut buffers);
    LOWER.enter(device.call(), root)?;
    device.fill(&rows[2], 6.0);
    UPPER.inside(device.call(), root, Clause::Copy, || Ok(()))?;
    rows[4].fill(7.0);
    buffers[5] = Buffer::over(&mut other);
    UPPER.enter(device.call(), root)?;
    assert_eq!([&rows[2], &rows[4], &other].map(|row| device.copy_of(row)), [vec![6.0; 2], vec![7.0; 2], ramp(9)]);
    assert!(!device.has(&rows[5]));
    Ok(())
}

#[test]
fn a_link_between_sections_gets_the_hosts_values_and_keeps_its_results() -> Result<()> {
    let (device, mut matrix) = (device(), ramp(ROWS * COLUMNS));
    let (root, mut other) = (Root::slice(&raw mut matrix[..]), Linked::to(&mut matrix[2..4]));
    UPPER.inside(device.call(), root, Clause::Create, || {
        // SAFETY: both outlive their mappings.
        unsafe { device.call().copyin(other.root()) }?;
        assert_eq!(device.copy_of(&matrix[2..4]), [2.0, 3.0]);
        device.fill(&matrix[2..4], 5.0);
        Tile(2..4, 0..2).enter(device.call(), root)
    })?;
    assert_eq!([2, 6].map(|first| device.copy_of(&matrix[first..first + 2])), [[5.0, 5.0], [6.0, 7.0]]);
    Ok(())
}

#[test]
fn a_links_update_sends_a_new_target_between_sections() -> Result<()> {
    let (device, mut matrix, mut other) = (device(), ramp(ROWS * COLUMNS), Linked::to(&mut []));
    UPPER.enter(device.call(), Root::slice(&raw mut matrix[..]))?;
    // SAFETY: both outlive their mappings.
    unsafe {
        device.call().copyin(other.root())?;
        matrix[2..4].fill(7.0);
        other = Linked::to(&mut matrix[2..4]);
        device.call().update_device(&[other.root()], &Parts::links())?;
    }
    assert_eq!(device.copy_of(&matrix[2..4]), [7.0; 2]);
    Ok(())
}

#[test]
fn a_section_that_fails_to_enter_leaves_the_block_as_it_was() -> Result<()> {
    let (device, mut u, mut rows) = (device(), ramp(8), vec![ramp(2); ROWS * COLUMNS]);
    let mut buffers = Vec::from_iter(rows.iter_mut().map(|row| Buffer::over(row)));
    buffers[0] = Buffer::over(&mut u[2..]);
    let root = Buffer::roots(&mut buffers);
    // SAFETY: the array outlives its mapping.
    unsafe { device.call().copyin(flat(&mut u[..4])) }?;
    LOWER.enter(device.call(), root)?;
    device.fill(&rows[2], 5.0);
    assert!(matches!(UPPER.enter(device.call(), root).unwrap_err().kind(), ErrorKind::Overlap { .. }));
    assert!(!device.has(&buffers[..1]));
    LOWER.copyout(device.call(), root)?;
    assert_eq!(rows[2], [5.0; 2]);
    Ok(())
}

#[test]
fn a_block_that_a_directive_runtime_knows_does_not_grow() -> Result<()> {
    let (device, mut matrix, ledger) = (
        device_with(|config| config.device = DeviceChoice::Emulated),
        ramp(ROWS * COLUMNS),
        Ledger::new(Loops::OnEmulator),
    );
    let root = Root::slice(&raw mut matrix[..]);
    ledger.join(&device)?;
    LOWER.enter(device.call(), root)?;
    assert_mentions(UPPER.enter(device.call(), root).unwrap_err(), &["map the whole range first"]);
    assert_eq!(ledger.registered.lock().unwrap().len(), 1);
    Ok(())
}
