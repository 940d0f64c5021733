//! Rule 7: moved arrays keep their device values, and new ones at the same addresses get the host's.
//!
//! A test cannot choose where the heap puts things. So it moves an allocation and refills it, which is all that deepmap
//! would see of a free and an allocation at the same address.

use std::{cell::RefCell, mem, ptr, rc::Rc, slice, sync::Arc};

use deepmap::{
    Clause, ErrorKind, HostAddress, Mapped, Mirror, Parts, Result, Reuse, Root,
    backend::Route,
    describe::{Members, Type},
};

use crate::harness::{Described, Fields, Linked, TestDevice, described, device, flat, ramp};

#[derive(Mirror, Default)]
struct Two {
    u: Vec<f64>,
    v: Vec<f64>,
}

fn links<T: Mirror>(mapped: &Mapped<T>) -> Result<()> {
    mapped.update_device_parts(&Parts::links())
}

/// A mapped `u` with these values, which a kernel has overwritten with fives.
fn with_results(device: &TestDevice, u: Vec<f64>) -> Result<Mapped<Two>> {
    let two = device.copyin(Two { u, v: Vec::new() })?;
    device.fill(&two.u, 5.0);
    Ok(two)
}

fn is_ambiguous(result: Result<impl Sized>, wanted: Reuse) -> bool {
    result.is_err_and(|error| matches!(error.kind(), ErrorKind::AmbiguousReuse { reuse, .. } if *reuse == wanted))
}

#[test]
fn a_new_array_at_another_members_old_address_gets_its_own_values() -> Result<()> {
    let device = device();
    for count in [1, 3, 100, 100_000] {
        let mut two = with_results(&device, ramp(count))?;
        two.v = mem::replace(&mut two.u, vec![2.0; 7]);
        two.v.fill(-9.0);
        assert!(matches!(links(&two).unwrap_err().kind(), ErrorKind::WouldDiscard(_)));
        two.update_device_parts(&Parts::links().discard())?;
        assert_eq!(two.copyout()?.v, vec![-9.0; count]);
    }
    Ok(())
}

#[test]
fn a_created_array_is_told_from_a_new_one_too() -> Result<()> {
    let device = device();
    let mut two = device.create(Two { u: vec![0.0; 4], v: vec![0.0; 4] })?;
    let Two { u, v } = &mut *two;
    mem::swap(u, v);
    v.fill(9.0);
    device.fill(&two.u, 5.0);
    two.update_device_parts(&Parts::links().discard())?;
    let two = two.copyout()?;
    assert_eq!((two.u, two.v), (vec![5.0; 4], vec![9.0; 4]));
    Ok(())
}

#[test]
fn a_moved_array_keeps_its_device_values_through_every_kind_of_transfer() -> Result<()> {
    let device = device();
    for way in 0..4 {
        let mut two = with_results(&device, ramp(1000))?;
        match way {
            0 => {}
            1 => two.update_self()?,
            2 => {
                two.u[..900].iter_mut().for_each(|value| *value += 0.5);
                two.update_device_parts(&Parts::only(["u[..900]"]))?;
            }
            _ => {
                device.write(device.address_of(&two.u[..]), &ramp(1001)[1..]);
                let route = Route::Down(HostAddress::of(two.u.as_mut_ptr()), device.address_of(&two.u[..]));
                // SAFETY: both ends have that size.
                unsafe { device.call().memcpy(route, 8000) }?;
            }
        }
        let expected = device.copy_of(&two.u);
        two.v = mem::replace(&mut two.u, vec![2.0; 7]);
        assert!(device.traffic(|| links(&two)).0 < 1000, "way {way}");
        assert_eq!(two.copyout()?.v, expected, "way {way}");
    }
    Ok(())
}

#[test]
fn a_swap_survives_an_edit_of_one_element() -> Result<()> {
    let device = device();
    let mut two = with_results(&device, ramp(100))?;
    two.u[0] = -1.0;
    let Two { u, v } = &mut *two;
    mem::swap(u, v);
    links(&two)?;
    assert_eq!(two.copyout()?.v, [5.0; 100]);
    Ok(())
}

#[test]
fn an_update_that_cannot_tell_fails_and_changes_nothing() -> Result<()> {
    let device = device();
    let mut two = with_results(&device, vec![0.0; 100])?;
    two.v = mem::replace(&mut two.u, vec![2.0; 7]);
    assert!(is_ambiguous(links(&two), Reuse::InAnUpdate));
    assert!(is_ambiguous(two.update_device_parts(&Parts::links().discard()), Reuse::InAnUpdate));

    // The remedy: the move first, and then the new array.
    let fresh = mem::take(&mut two.u);
    links(&two)?;
    two.u = fresh;
    links(&two)?;
    assert_eq!(two.copyout()?.v, [5.0; 100]);
    Ok(())
}

#[test]
fn rows_keep_their_device_values_when_their_table_grows() -> Result<()> {
    let device = device();
    let mut rows = device.copyin(vec![vec![0.0; 4]; 2])?;
    device.fill(&rows[1], 5.0);
    let old = mem::replace(&mut *rows, Vec::with_capacity(100));
    rows.extend(old.into_iter().chain([ramp(3)]));
    links(&rows)?;
    assert_eq!(rows.copyout()?, [vec![0.0; 4], vec![5.0; 4], ramp(3)]);
    Ok(())
}

#[test]
fn roots_that_rotate_their_arrays_keep_them_in_any_order_of_updates() -> Result<()> {
    let device = device();
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut roots = Vec::from_iter((0..3).map(|_| device.copyin(vec![0.0; 4]).unwrap()));
        roots.iter().zip([5.0, 6.0, 7.0]).for_each(|(root, value)| device.fill(root, value));
        for pair in [[0, 1], [1, 2]] {
            let [a, b] = roots.get_disjoint_mut(pair).unwrap();
            mem::swap(&mut **a, &mut **b);
        }
        order.into_iter().try_for_each(|root| links(&roots[root]))?;
        assert_eq!(device.statistics().blocks, 6);
        let results = roots.into_iter().map(|root| root.copyout().unwrap()[3]);
        assert_eq!(Vec::from_iter(results), [6.0, 7.0, 5.0], "{order:?}");
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn what_nobody_claims_is_protected_until_it_is_discarded_or_its_keeper_leaves() -> Result<()> {
    let device = device();
    for giver_leaves in [false, true] {
        let (mut taker, mut giver) = (with_results(&device, ramp(4))?, with_results(&device, ramp(5))?);
        let _elsewhere = mem::replace(&mut taker.u, mem::take(&mut giver.u));
        links(&taker)?;
        assert!(matches!(links(&giver).unwrap_err().kind(), ErrorKind::WouldDiscard(32)));
        match giver_leaves {
            true => drop(giver),
            false => giver.update_device_parts(&Parts::links().discard()).map(|()| drop(giver))?,
        }
        assert_eq!(device.statistics().blocks, 2);
        assert_eq!(taker.copyout()?.u, [5.0; 5]);
    }
    device.assert_empty();
    Ok(())
}

#[test]
fn raw_pointers_are_traded_as_owners_are() -> Result<()> {
    let (device, mut u, mut v) = (device(), ramp(4), ramp(4));
    let (mut a, mut b) = (Linked::to(&mut u), Linked::to(&mut v));
    // SAFETY: the data outlives its mappings.
    unsafe {
        device.call().copyin(a.root())?;
        device.call().copyin(b.root())?;
        device.fill(&u, 5.0);
        device.fill(&v, 6.0);
        mem::swap(&mut a.target, &mut b.target);
        device.call().update_device(&[a.root()], &Parts::links())?;
        // The link that `b` still has on the device is outdated, and no writer.
        device.call().copyout(a.root())?;
        assert_eq!(v, [6.0; 4]);
        device.call().update_device(&[b.root()], &Parts::links().discard())?;
        device.call().copyout(b.root())?;
    }
    assert_eq!(u, [5.0; 4]);
    device.assert_empty();
    Ok(())
}

#[test]
fn a_root_that_enters_at_a_freed_address_gets_its_own_values() -> Result<()> {
    let device = device();
    for (owns, count, is_flat) in [
        (true, 8, false),
        (true, 4, false),
        (true, 12, false),
        (false, 8, false),
        (false, 4, false),
        (true, 8, true),
        (false, 4, true),
    ] {
        let (mut heap, mut grown) = (ramp(12), ramp(20));
        let link = if owns { Linked::owning } else { Linked::to };
        let mut old = link(&mut heap[..8]);
        // SAFETY: the data outlives its mappings.
        unsafe {
            device.call().copyin(old.root())?;
            device.fill(&heap[..8], 5.0);
            old = link(&mut grown);
            heap.fill(-7.0);
            let mut new = link(&mut heap[..count]);
            let root = if is_flat { flat(&mut heap[..count]) } else { new.root() };
            device.call().copyin(root)?;
            assert_eq!(device.copy_of(&heap[..count]), vec![-7.0; count]);
            device.fill(&heap[..count], 6.0);
            device.call().update_device(&[old.root()], &Parts::all())?;
            device.call().copyout(root)?;
            device.call().copyout(old.root())?;
        }
        assert_eq!((&heap[..count], grown), (&vec![6.0; count][..], ramp(20)));
        device.assert_empty();
    }
    Ok(())
}

#[test]
fn a_pointer_that_the_host_still_holds_is_shared_whatever_the_host_has_written() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (mut first, mut second) = (Linked::owning(&mut u), Linked::to(&mut u));
    // SAFETY: the data outlives its mappings.
    unsafe {
        device.call().copyin(first.root())?;
        device.fill(&u, 5.0);
        u.fill(-7.0);
        device.call().copyin(second.root())?;
        assert_eq!((device.copy_of(&u), device.statistics().blocks), (vec![5.0; 4], 3));
        device.call().delete(first.root())?;
        device.call().delete(second.root())
    }
}

#[test]
fn a_copyin_that_cannot_tell_fails_and_create_follows_the_move() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let mut old = Linked::owning(&mut u);
    // SAFETY: the data outlives its mappings.
    unsafe {
        device.call().copyin(old.root())?;
        device.fill(&u, 5.0);
        let mut new = mem::replace(&mut old, Linked::owning(&mut []));
        assert!(matches!(device.call().copyout(new.root()).unwrap_err().kind(), ErrorKind::Moved { .. }));
        assert!(is_ambiguous(device.call().copyin(new.root()), Reuse::InAnEntry));
        device.call().create(new.root())?;
        device.call().copyout(new.root())?;
        device.call().delete(old.root())?;
    }
    assert_eq!(u, [5.0; 4]);
    device.assert_empty();
    Ok(())
}

#[test]
fn a_new_shared_value_at_a_dropped_ones_address_gets_its_own_values() -> Result<()> {
    let device = device();
    let mut first = device.copyin(vec![Arc::new(ramp(4))])?;
    let mut table = first.pop().unwrap();
    Arc::get_mut(&mut table).unwrap().fill(-7.0);
    let second = device.copyin((table.clone(), table.clone()))?;
    assert_eq!(device.copy_of(&second.0), [-7.0; 4]);
    Ok(())
}

#[test]
fn shared_cells_that_both_sides_have_changed_are_refused() -> Result<()> {
    let (device, shared) = (device(), Rc::new(RefCell::new(ramp(4))));
    let _first = device.copyin(shared.clone())?;
    device.fill(&shared.borrow(), 5.0);
    shared.borrow_mut().fill(-7.0);
    assert!(is_ambiguous(device.copyin(shared.clone()).map_err(|failed| failed.error), Reuse::Shared));
    assert_eq!(device.copy_of(&shared.borrow()), [5.0; 4]);
    Ok(())
}

#[test]
fn a_region_that_creates_at_a_freed_address_brings_its_results_back() -> Result<()> {
    let (device, mut heap, mut grown) = (device(), ramp(8), ramp(20));
    let mut old = Linked::owning(&mut heap);
    // SAFETY: all outlive their mappings.
    unsafe {
        device.call().copyin(old.root())?;
        old = Linked::owning(&mut grown);
        heap.fill(-7.0);
        let region = device.call().region(flat(&mut heap), Clause::Copyout)?;
        device.fill(&heap, 6.0);
        region.end()?;
        device.call().delete(old.root())?;
    }
    device.assert_empty();
    assert_eq!(heap, [6.0; 8]);
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "it asks the system what another root's pointers hold")]
fn a_new_cycle_at_the_addresses_of_a_freed_one_gets_its_own_values() -> Result<()> {
    #[repr(C)]
    struct Node {
        value: f64,
        next: *mut Node,
    }
    static NODE: Type = described::<Node>("Node");
    impl Described for Node {
        fn members(&self, members: &mut Members<'_>) {
            members.pointer("next", &self.next, 1, &NODE);
            members.data(0..size_of::<f64>());
        }
    }
    let root = |node: &mut Node| Root::new(HostAddress::of(&raw mut *node), 1, &NODE);
    let (device, mut ring) = (device(), Vec::from_iter((0..20).map(|_| Node { value: 0.0, next: ptr::null_mut() })));
    let link = |ring: &mut [Node], first: f64| {
        for index in 0..ring.len() {
            ring[index] = Node { value: first + index as f64, next: &raw mut ring[(index + 1) % ring.len()] };
        }
    };
    link(&mut ring, 1.0);
    let mut old = Node { value: 0.0, next: ring.as_mut_ptr() };
    let mut new = Node { ..old };
    // SAFETY: all outlive their mappings.
    unsafe {
        device.call().copyin(root(&mut old))?;
        (&raw mut old.next).write_volatile(ptr::null_mut());
        link(&mut ring, 100.0);
        device.call().copyin(root(&mut new))?;
    }
    assert!(ring.iter().all(|node| device.copy_of(slice::from_ref(&node.value)) == [node.value]));
    Ok(())
}

#[test]
fn zeros_in_place_of_a_discarded_array_are_not_taken_for_it() -> Result<()> {
    let device = device();
    let mut two = with_results(&device, vec![0.0; 100])?;
    two.v = mem::take(&mut two.u);
    assert!(is_ambiguous(two.update_device_parts(&Parts::links().discard()), Reuse::InAnUpdate));
    links(&two)?;
    assert_ne!(device.copy_of(&two.v), two.v);
    Ok(())
}
