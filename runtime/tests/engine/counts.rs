//! Rule 1: structured and dynamic counts, regions, and what keeps a block alive.

use deepmap::{Clause, Count, ErrorKind, Leaving, Parts, Release, Result};

use crate::harness::{Buffer, INCREMENT, Series, device, flat, ramp};

#[test]
fn only_the_first_entry_and_the_last_exit_copy() -> Result<()> {
    let (device, mut u) = (device(), ramp(8));
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let first = device.call().copyin(flat(&mut u))?;
        u[0] = -1.0;
        assert_eq!(device.call().copyin(flat(&mut u))?, first);
        assert_eq!((device.counts(&u), device.copy_of(&u)), (Some((0, 2)), ramp(8)));
        device.call().copyout(flat(&mut u))?;
        assert_eq!((device.counts(&u), u[0]), (Some((0, 1)), -1.0));
        device.call().copyout(flat(&mut u))?;
    }
    assert_eq!(u, ramp(8));
    device.assert_empty();
    Ok(())
}

#[test]
fn create_and_delete_copy_nothing() {
    let (device, mut u) = (device(), ramp(8));
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        assert_eq!(device.traffic(|| device.call().create(flat(&mut u)).map(drop)), (0, 0));
        device.fill(&u, 5.0);
        assert_eq!(device.traffic(|| device.call().delete(flat(&mut u))), (0, 0));
    }
    assert_eq!(u, ramp(8));
    device.assert_empty();
}

#[test]
fn the_finalize_forms_end_all_dynamic_entries() -> Result<()> {
    let device = device();
    for (leaving, expected) in [(Leaving::Copyout, [5.0; 4]), (Leaving::Delete, [1.0; 4])] {
        let mut u = [1.0; 4];
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            (0..3).try_for_each(|_| device.call().copyin(flat(&mut u)).map(drop))?;
            device.fill(&u, 5.0);
            device.call().exit(flat(&mut u), leaving, Release::Finalize)?;
        }
        assert_eq!(u, expected);
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn calls_never_take_from_the_structured_count() -> Result<()> {
    let (device, mut u) = (device(), [1.0; 4]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let region = device.call().region(flat(&mut u), Clause::Copy)?;
        device.fill(&u, 5.0);
        device.call().copyin(flat(&mut u))?;
        assert_eq!(device.counts(&u), Some((1, 1)));
        device.call().exit(flat(&mut u), Leaving::Copyout, Release::Finalize)?;
        device.call().copyout(flat(&mut u))?;
        assert_eq!((device.counts(&u), u), (Some((1, 0)), [1.0; 4]));
        region.end()?;
    }
    assert_eq!((device.counts(&u), u), (None, [5.0; 4]));
    Ok(())
}

#[test]
fn a_dynamic_entry_outlives_the_region_around_it() -> Result<()> {
    let (device, mut u) = (device(), [1.0; 4]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let region = device.call().region(flat(&mut u), Clause::Copy)?;
        device.call().create(flat(&mut u))?;
        device.fill(&u, 5.0);
        drop(region);
        device.call().exit(flat(&mut u), Leaving::Copyout, Release::One(Count::Structured))?;
    }
    assert_eq!((device.counts(&u), u), (Some((0, 1)), [1.0; 4]));
    Ok(())
}

#[test]
fn each_clause_copies_what_its_name_says() {
    // Sixteen-byte alignment leaves no padding before the block, which would cross with it.
    let (device, mut u) = (device(), [1u128; 2]);
    let clauses =
        [(Clause::Copy, (32, 32)), (Clause::Copyin, (32, 0)), (Clause::Copyout, (0, 32)), (Clause::Create, (0, 0))];
    for (clause, expected) in clauses {
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe { assert_eq!(device.traffic(|| device.call().region(flat(&mut u), clause)?.end()), expected) };
        device.assert_empty();
    }
}

#[test]
fn a_present_clause_counts_on_present_data_and_refuses_absent_data() -> Result<()> {
    let (device, mut u) = (device(), [1.0; 4]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let error = device.call().region(flat(&mut u), Clause::Present).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::NotPresent(_)), "{error}");
        device.call().copyin(flat(&mut u))?;
        let region = device.call().region(flat(&mut u[1..]), Clause::Present)?;
        assert_eq!((device.counts(&u), region.deviceptr()), (Some((1, 1)), device.address_of(&u[1])));
    }
    assert_eq!(device.counts(&u), Some((0, 1)));
    Ok(())
}

#[test]
fn a_scope_maps_a_borrowed_value_and_returns_what_its_body_does() -> Result<()> {
    let (device, mut series) = (device(), Series { steps: 3, values: ramp(4) });
    let steps = device.scope(&mut series, Clause::Copy, |series| {
        INCREMENT.run(&device, series.deviceptr().address());
        series.steps
    })?;
    assert_eq!((steps, series), (3, Series { steps: 4, values: ramp(5)[1..].into() }));
    device.assert_empty();
    Ok(())
}

#[test]
fn an_exit_of_absent_data_does_nothing() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyout(flat(&mut u))?;
        device.call().exit(Buffer::over(&mut u).root(), Leaving::Delete, Release::Finalize)?;
    }
    assert_eq!((device.counts(&u), u), (None, ramp(4)));
    Ok(())
}

#[test]
fn an_exit_of_a_block_that_was_only_reached_does_nothing() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let mut buffer = Buffer::over(&mut u);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(buffer.root())?;
        device.fill(&u, 5.0);
        device.call().exit(flat(&mut u), Leaving::Copyout, Release::Finalize)?;
    }
    assert_eq!((device.counts(&u), u), (Some((0, 0)), ramp(4)));
    Ok(())
}

#[test]
fn entering_a_graph_again_only_counts() -> Result<()> {
    let (device, mut old, mut new) = (device(), ramp(4), ramp(9));
    let mut buffer = Buffer::over(&mut old);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(buffer.root())?;
        buffer = Buffer::over(&mut new);
        assert_eq!(device.traffic(|| device.call().copyin(buffer.root()).map(drop)), (0, 0));
    }
    assert!(device.has(&old) && !device.has(&new));
    assert_eq!(device.counts(std::slice::from_ref(&buffer)), Some((0, 2)));
    Ok(())
}

#[test]
fn entering_flat_data_as_a_graph_maps_what_is_missing() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let mut buffer = [Buffer::over(&mut u)];
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(flat(&mut buffer))?;
        device.call().copyin(buffer[0].root())?;
        assert_eq!((device.pointer_in(&buffer[0].data), device.copy_of(&u)), (device.address_of(&u[0]), ramp(4)));
        device.fill(&u, 5.0);
        device.call().copyout(buffer[0].root())?;
        device.call().copyout(flat(&mut buffer))?;
    }
    assert_eq!((buffer[0].data, &u[..]), (u.as_ptr().cast_mut(), &[5.0; 4][..]));
    device.assert_empty();
    Ok(())
}

#[test]
fn a_graph_uses_a_flat_mapping_and_the_last_to_leave_brings_it_back() -> Result<()> {
    let device = device();
    for order in [[0, 1], [1, 0]] {
        let mut u = [1.0; 4];
        let mut buffer = Buffer::over(&mut u);
        let roots = [flat(&mut u), buffer.root()];
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            let address = device.call().copyin(roots[0])?;
            device.fill(&u, 5.0);
            device.call().copyin(roots[1])?;
            assert_eq!(device.pointer_in(&buffer.data), address);
            device.call().copyout(roots[order[0]])?;
            assert_eq!((device.has(&u), u), (true, [1.0; 4]));
            device.call().copyout(roots[order[1]])?;
        }
        assert_eq!(u, [5.0; 4]);
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn a_flat_entry_keeps_a_member_after_its_graph_has_left() -> Result<()> {
    let device = device();
    let mut series = device.copyin(Series::after(0, 4))?;
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(flat(&mut series.values))?;
        INCREMENT.run(&device, series.deviceptr().address());
        let mut series = series.delete()?;
        device.call().update_self(&[flat(&mut series.values[..2])], &Parts::all())?;
        assert_eq!(series.values, [1.0, 2.0, 2.0, 3.0]);
        device.call().delete(flat(&mut series.values))?;
    }
    device.assert_empty();
    Ok(())
}

#[test]
fn a_block_that_another_root_reaches_only_in_part_comes_back_at_its_copyout() -> Result<()> {
    let (device, mut u) = (device(), [1.0; 8]);
    let mut buffer = Buffer::over(&mut u[2..4]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(flat(&mut u))?;
        device.call().copyin(buffer.root())?;
        device.fill(&u, 5.0);
        device.call().copyout(flat(&mut u))?;
    }
    assert_eq!((device.counts(&u), u), (Some((0, 0)), [5.0; 8]));
    Ok(())
}
