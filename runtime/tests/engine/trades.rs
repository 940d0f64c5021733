//! Rule 7: the blocks that stay on the device until a second root has been updated.

use std::mem;

use deepmap::{Parts, Result};
use proptest::{prelude::*, test_runner::RngSeed};

use self::Step::*;
use crate::harness::{Linked, device, ramp};

#[test]
fn a_kept_block_gives_way_to_a_larger_array_at_its_address() -> Result<()> {
    for is_the_givers in [true, false] {
        let (device, mut heap, mut moved) = (device(), ramp(12), ramp(4));
        let (mut receiver, mut giver) = (Linked::owning(&mut heap[..8]), Linked::owning(&mut moved));
        // SAFETY: all outlive their mappings.
        unsafe {
            device.call().copyin(receiver.root())?;
            device.call().copyin(giver.root())?;
            receiver = mem::replace(&mut giver, Linked::owning(&mut []));
            device.call().update_device(&[receiver.root()], &Parts::all())?;
            heap.fill(-7.0);
            let mut other = Linked::owning(&mut heap);
            if is_the_givers {
                giver = other;
                device.call().update_device(&[giver.root()], &Parts::all())?;
            } else {
                device.call().copyin(other.root())?;
            }
        }
        assert_eq!(device.copy_of(&heap), [-7.0; 12]);
    }
    Ok(())
}

/// What a program does to one of three tables, or with it and another.
#[derive(Clone, Copy, Debug)]
enum Step {
    SwapTables,
    SwapRows,
    MoveRow,
    NewRow,
    EditRow,
    NewTable,
    Links,
    LinksDiscarding,
    Update,
}

const STEPS: [Step; 11] =
    [SwapTables, SwapRows, SwapRows, MoveRow, NewRow, EditRow, NewTable, Links, Links, LinksDiscarding, Update];

/// Frees nothing before the end, so no address is reused. Each step has its table, how far on the other is, and a row of each.
fn play(steps: Vec<(Step, usize, usize, [usize; 2])>) -> Result<()> {
    let (device, mut first, mut rows, mut tables) = (device(), 0.0, Vec::new(), Vec::new());
    let mut row = |length: usize| {
        first += 100.0;
        Vec::from_iter(ramp(length).into_iter().map(|value| first + value))
    };
    let mut roots = (0..3).map(|_| device.copyin(vec![row(3), row(3)])).collect::<std::result::Result<Vec<_>, _>>()?;
    for (step, root, distance, [x, y]) in steps {
        let [a, b] = roots.get_disjoint_mut([root, (root + distance) % 3]).unwrap();
        match step {
            SwapTables => mem::swap(&mut **a, &mut **b),
            SwapRows => mem::swap(&mut a[x], &mut b[y]),
            MoveRow => rows.push(mem::replace(&mut a[x], mem::take(&mut b[y]))),
            NewRow => rows.push(mem::replace(&mut a[x], row(2 + y))),
            EditRow => a[x].iter_mut().for_each(|value| *value += 0.5),
            NewTable => {
                tables.push(mem::take(&mut **a));
                *a = device.copyin(vec![row(3), row(3)])?;
            }
            // These may be refused.
            Links => _ = a.update_device_parts(&Parts::links()),
            LinksDiscarding => _ = a.update_device_parts(&Parts::links().discard()),
            Update => {
                a.update_device()?;
                a.iter().filter(|row| !row.is_empty()).for_each(|row| assert_eq!(device.copy_of(row), *row));
            }
        }
    }
    drop(roots);
    device.assert_empty();
    Ok(())
}

#[test]
fn a_block_that_is_kept_twice_loses_one_link() -> Result<()> {
    play(vec![
        (SwapTables, 1, 1, [0, 0]),
        (Update, 1, 2, [0, 0]),
        (SwapTables, 2, 1, [0, 0]),
        (Update, 0, 2, [0, 0]),
        (SwapTables, 2, 1, [0, 0]),
        (Update, 0, 1, [0, 0]),
        (Update, 2, 2, [0, 0]),
    ])
}

#[test]
fn a_kept_block_that_is_found_new_leaves() -> Result<()> {
    play(vec![
        (SwapRows, 1, 2, [0, 0]),
        (LinksDiscarding, 1, 1, [1, 1]),
        (SwapRows, 2, 1, [1, 0]),
        (EditRow, 2, 2, [1, 0]),
        (Links, 2, 1, [1, 1]),
    ])
}

#[test]
fn a_link_in_a_kept_block_keeps_no_trade_open() -> Result<()> {
    play(vec![
        (MoveRow, 0, 1, [1, 0]),
        (SwapTables, 0, 1, [0, 1]),
        (SwapTables, 2, 2, [0, 0]),
        (Links, 1, 1, [1, 0]),
        (Links, 2, 2, [1, 0]),
    ])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(miri) { 2 } else { 400 },
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_trades_end_with_the_hosts_values_and_no_leak(
        steps in prop::collection::vec((prop::sample::select(&STEPS[..]), 0..3usize, 1..3usize, [0..2usize, 0..2usize]), 25)
    ) {
        play(steps)?;
    }
}
