//! Rule 1: the copyout of a block's last writer brings it back, whoever else keeps it.

use std::{cell::RefCell, rc::Rc};

use deepmap::{
    Clause, Mirror, Queue, Result,
    describe::{Ownership, Role},
};

use crate::harness::{Linked, device, flat, ramp};

const READERS: [(Role, Ownership); 3] =
    [(Role::Normal, Ownership::ReadOnly), (Role::Input, Ownership::Unknown), (Role::Scratch, Ownership::Unknown)];

#[test]
fn a_sharer_that_cannot_write_holds_back_no_result() -> Result<()> {
    let device = device();
    for ((role, ownership), writer_is_flat) in READERS.into_iter().flat_map(|reader| [(reader, false), (reader, true)])
    {
        let mut u = ramp(4);
        let (mut owner, mut reader) = (Linked::owning(&mut u), Linked::to(&mut u).with(role, ownership));
        let writer = if writer_is_flat { flat(&mut u) } else { owner.root() };
        // SAFETY: the data outlives its mappings.
        unsafe {
            device.call().copyin(reader.root())?;
            device.call().copyin(writer)?;
            assert_eq!(device.copy_of(&u), ramp(4));
            device.fill(&u, 5.0);
            device.call().copyout(writer)?;
            assert_eq!((&u[..], device.has(&u)), (&[5.0; 4][..], true), "{role:?}");
            device.fill(&u, 6.0);
            device.call().copyout(reader.root())?;
        }
        assert_eq!(u, [5.0; 4]);
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn a_role_or_const_far_above_an_array_makes_a_reader_of_the_whole_way() -> Result<()> {
    let device = device();
    for (role, ownership) in READERS {
        let mut u = ramp(4);
        let mut shared = Linked::owning(&mut u);
        let (mut writer, mut reader) = (Linked::behind(&mut shared), Linked::behind(&mut shared).with(role, ownership));
        // SAFETY: the data outlives its mappings.
        unsafe {
            device.call().copyin(writer.root())?;
            device.call().copyin(reader.root())?;
            device.fill(&u, 5.0);
            device.call().copyout(writer.root())?;
            device.call().delete(reader.root())?;
        }
        assert_eq!(u, [5.0; 4], "{role:?}");
    }
    device.assert_empty();
    Ok(())
}

#[test]
fn nothing_comes_back_while_another_writer_stays() -> Result<()> {
    let (device, mut u) = (device(), ramp(400));
    let [mut first, mut second, mut reader] = [(); 3].map(|()| Linked::to(&mut u));
    reader.ownership = Ownership::ReadOnly;
    // SAFETY: the data outlives its mappings.
    unsafe {
        [first.root(), reader.root(), second.root()]
            .into_iter()
            .try_for_each(|root| device.call().copyin(root).map(drop))?;
        device.fill(&u, 5.0);
        device.call().copyout(first.root())?;
        assert_eq!(u, ramp(400));
        device.call().copyout(second.root())?;
        assert_eq!(u, [5.0; 400]);
        device.call().delete(reader.root())
    }
}

#[test]
fn an_entry_that_is_constant_partial_or_present_is_no_writer() -> Result<()> {
    let device = device();
    for (kind, owner_is_flat) in (0..4).flat_map(|kind| [(kind, false), (kind, true)]) {
        let mut u = ramp(4);
        let mut owner = Linked::owning(&mut u);
        let writer = if owner_is_flat { flat(&mut u) } else { owner.root() };
        let (other, clause) = [
            (flat(&mut u).constant(), Clause::Copyin),
            (flat(&mut u).input_only(), Clause::Copy),
            (flat(&mut u[1..2]), Clause::Copy),
            (flat(&mut u), Clause::Present),
        ][kind];
        // SAFETY: the data outlives its mappings.
        unsafe {
            device.call().copyin(writer)?;
            let region = device.call().region(other, clause)?;
            device.fill(&u, 5.0);
            device.call().copyout(writer)?;
            assert_eq!(u, [5.0; 4], "kind {kind}");
            region.end()?;
        }
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn a_present_region_that_has_ended_leaves_the_writer_in_place() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    // SAFETY: the data outlives its mappings.
    unsafe {
        device.call().copyin(flat(&mut u))?;
        device.call().region(flat(&mut u), Clause::Present)?.end()?;
        assert_eq!(device.traffic(|| device.call().region(flat(&mut u), Clause::Copy)?.end()), (0, 0));
        device.call().delete(flat(&mut u))
    }
}

#[test]
fn a_queued_copyout_returns_what_it_chose_when_it_was_queued() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (queue, mut first, mut later) = (Queue::new(&device)?, Linked::to(&mut u), Linked::to(&mut u));
    let mut reader = Linked::to(&mut u).with(Role::Input, Ownership::Unknown);
    // SAFETY: the data outlives its mappings and the queue's wait.
    unsafe {
        device.call().copyin(first.root())?;
        device.call().copyin(reader.root())?;
        device.fill(&u, 5.0);
        queue.call().copyout(first.root())?;
        device.call().copyin(later.root())?;
        queue.wait()?;
        assert_eq!(u, [5.0; 4]);
        device.call().delete(later.root())?;
        device.call().delete(reader.root())
    }
}

#[derive(Mirror)]
struct Watcher {
    #[mirror(input)]
    watched: Rc<RefCell<Vec<f64>>>,
}

#[test]
fn cells_come_back_although_an_input_field_shares_them() -> Result<()> {
    let (device, shared) = (device(), Rc::new(RefCell::new(ramp(4))));
    let _watcher = device.copyin(Watcher { watched: shared.clone() })?;
    let (first, second) = (device.copyin(shared.clone())?, device.copyin(shared.clone())?);
    device.fill(&shared.borrow(), 5.0);
    first.copyout()?;
    assert_eq!(*shared.borrow(), ramp(4));
    second.copyout()?;
    assert_eq!(*shared.borrow(), [5.0; 4]);
    Ok(())
}

#[test]
fn a_region_that_ends_inside_a_present_region_is_no_writer_any_more() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    // SAFETY: the array outlives its mappings.
    unsafe {
        device.copyin_and_fill(&mut u, 5.0)?;
        let present = device.call().region(flat(&mut u), Clause::Present)?;
        device.call().region(flat(&mut u), Clause::Copyin)?.end()?;
        device.call().copyout(flat(&mut u))?;
        present.end()?;
    }
    device.assert_empty();
    assert_eq!(u, [5.0; 4]);
    Ok(())
}

#[test]
fn tiles_of_one_array_bring_back_their_own_parts_unless_all_of_it_has_a_writer() -> Result<()> {
    let (device, mut pool) = (device(), ramp(12));
    let mut tiles = Vec::from_iter(pool.chunks_mut(4).map(Linked::to));
    let mut whole = Linked::to(&mut pool);
    // SAFETY: all outlive their mappings.
    unsafe {
        device.call().copyin(flat(&mut pool).constant())?;
        tiles.iter_mut().try_for_each(|tile| device.call().copyin(tile.root()).map(drop))?;
        device.fill(&pool, 5.0);
        device.call().copyout(tiles[0].root())?;
        device.call().copyin(whole.root())?;
        device.call().copyout(tiles[1].root())?;
    }
    assert_eq!((&pool[..4], &pool[4..]), (&[5.0; 4][..], &ramp(12)[4..]));
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "it asks the system what another root's pointers hold")]
fn a_root_that_has_let_go_of_an_array_is_no_writer_of_it() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let mut former = Linked::to(&mut u);
    // SAFETY: both outlive their mappings.
    unsafe {
        device.call().copyin(former.root())?;
        device.copyin_and_fill(&mut u, 5.0)?;
        (&raw mut former).write_volatile(Linked::to(&mut []));
        device.call().copyout(flat(&mut u))?;
    }
    assert_eq!(u, [5.0; 4]);
    Ok(())
}

#[test]
fn the_last_owner_of_a_shared_value_brings_it_back() -> Result<()> {
    for is_queued in [false, true] {
        let (device, shared) = (device(), Rc::new(RefCell::new(ramp(4))));
        let (mut former, last) = (device.copyin(vec![shared.clone()])?, device.copyin(shared)?);
        device.fill(&last.borrow(), 5.0);
        former.pop();
        let shared = if is_queued { last.copyout_async(&Queue::new(&device)?)?.wait()? } else { last.copyout()? };
        assert_eq!(*shared.borrow(), [5.0; 4]);
    }
    Ok(())
}
