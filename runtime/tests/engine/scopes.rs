//! Rule 2: a scope on a part of a mapped value.

use std::{
    mem,
    sync::{Arc, Barrier, RwLock},
    thread,
};

use deepmap::{Clause, ErrorKind, Mirror, Result};

use crate::harness::{Series, assert_mentions, device, ramp};

#[derive(Mirror)]
struct Cell {
    is_wet: bool,
    series: Series,
    #[mirror(skip)]
    on_the_host: Vec<f64>,
}

fn cell() -> Cell {
    Cell { is_wet: true, series: Series::after(0, 4), on_the_host: ramp(2) }
}

#[test]
fn an_element_is_present_and_its_scope_moves_nothing() -> Result<()> {
    let device = device();
    let mut rows = device.copyin(vec![ramp(3); 2])?;
    device.fill(&rows[1], 5.0);
    let address = device.address_of(&rows[1]);
    for clause in [Clause::Copy, Clause::Copyin, Clause::Copyout, Clause::Create, Clause::Present] {
        let scope = || device.scope(&mut rows[1], clause, |row| assert_eq!(row.deviceptr().address(), address));
        assert_eq!(device.traffic(scope), (0, 0));
    }
    assert_eq!(rows.copyout()?, [ramp(3), vec![5.0; 3]]);
    device.assert_empty();
    Ok(())
}

#[test]
fn an_element_may_be_updated_and_resized_in_its_scope() -> Result<()> {
    let device = device();
    let mut rows = device.copyin(vec![ramp(3); 2])?;
    device.scope(&mut rows[0], Clause::Copy, |row| {
        **row = ramp(50);
        row.update_device()?;
        device.fill(row, 5.0);
        row.update_self()
    })??;
    assert_eq!(rows.copyout()?, [vec![5.0; 50], ramp(3)]);
    Ok(())
}

#[test]
fn a_field_is_present_at_any_depth() -> Result<()> {
    let device = device();
    let mut mapped = device.copyin((cell(), vec![cell(), cell()]))?;
    let (own, others) = &mut *mapped;
    for cell in [own, &mut others[1]] {
        let first = device.address_of(&cell.series.values[..]);
        device.scope(&mut cell.series.values, Clause::Copy, |values| {
            assert_eq!(device.read::<usize>(values.deviceptr().address(), 2), [first.0, 4]);
        })?;
        device
            .scope(&mut cell.series.steps, Clause::Copy, |steps| device.write(steps.deviceptr().address(), &[9u64]))?;
        assert_mentions(
            device.scope(&mut cell.on_the_host, Clause::Copy, |_| ()).unwrap_err(),
            &["laid out differently"],
        );
    }
    let (own, others) = mapped.copyout()?;
    assert_eq!([own.series.steps, others[0].series.steps, others[1].series.steps], [9, 0, 9]);
    device.assert_empty();
    Ok(())
}

#[test]
fn a_value_in_memory_that_a_mapped_one_has_let_go_of_is_not_taken_for_its_part() -> Result<()> {
    let device = device();
    let mut mapped = device.copyin(vec![ramp(3); 2])?;
    let mut rows = mem::take(&mut *mapped);
    rows[0].fill(-7.0);
    // Miri has no call that reads memory which may be gone, so there only the samples tell.
    for row in &mut rows[..if cfg!(miri) { 1 } else { 2 }] {
        let error = device.scope(row, Clause::Copy, |_| ()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::AmbiguousReuse { .. }), "{error}");
    }
    mapped.update_device()?;
    device.scope(&mut rows[0], Clause::Copy, |row| assert_eq!(device.copy_of(row), [-7.0; 3]))
}

#[test]
fn a_part_whose_array_has_not_been_sent_is_refused() -> Result<()> {
    let device = device();
    let (mut series, mut rows) = (device.copyin(Series::after(0, 4))?, device.copyin(vec![ramp(3); 2])?);
    (series.values, rows[1]) = (ramp(50), ramp(50));
    for part in [&mut series.values, &mut rows[1]] {
        let error = device.scope(part, Clause::Copy, |_| ()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Unsent { .. }), "{error}");
    }
    Ok(())
}

#[test]
fn a_part_behind_a_shared_pointer_is_present() -> Result<()> {
    let device = device();
    let mapped = device.copyin(Arc::new(RwLock::new(vec![ramp(3); 2])))?;
    let mut rows = mapped.write().unwrap();
    device.scope(&mut rows[1], Clause::Copy, |row| device.fill(row, 5.0))?;
    assert_eq!((device.copy_of(&rows[1]), &rows[1]), (vec![5.0; 3], &ramp(3)));
    Ok(())
}

#[test]
fn the_results_of_a_field_that_nothing_will_bring_back_are_not_dropped() -> Result<()> {
    #[derive(Mirror)]
    struct Records {
        #[mirror(input)]
        all: Vec<Series>,
    }
    let device = device();
    let mut records = device.copyin(Records { all: vec![Series::after(0, 2); 2] })?;
    let error = device.scope(&mut records.all[1].values, Clause::Copy, |values| device.fill(values, 5.0)).unwrap_err();
    assert_mentions(&error, &["Put the scope on the element"]);
    device.scope(&mut records.all[1], Clause::Copy, |_| ())?;
    assert_eq!(records.all[1].values, [5.0; 2]);
    Ok(())
}

#[derive(Mirror)]
struct Inputs {
    #[mirror(input)]
    rows: Vec<Vec<f64>>,
}

/// The outer value is no writer here, so each scope brings back its own row.
#[test]
fn the_end_of_one_scope_writes_nothing_to_the_part_of_another() -> Result<()> {
    let (device, turn) = (device(), Barrier::new(2));
    let mut inputs = device.copyin(Inputs { rows: vec![ramp(2); 2] })?;
    let [first, second] = inputs.rows.get_disjoint_mut([0, 1]).unwrap();
    thread::scope(|threads| {
        threads.spawn(|| {
            let both_turns = || (0..2).for_each(|_| _ = turn.wait());
            device.scope(first, Clause::Present, |_| both_turns()).unwrap();
            first.fill(7.0);
            turn.wait();
        });
        turn.wait();
        device.scope(second, Clause::Copy, |second| {
            device.fill(second, 5.0);
            (0..2).for_each(|_| _ = turn.wait());
        })
    })?;
    assert_eq!(inputs.rows, [[7.0; 2], [5.0; 2]]);
    Ok(())
}
