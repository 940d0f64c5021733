//! A download never undoes the host's change to a pointer that `rest_is_plain` has taken for data (rule 5).

use std::ptr;

use deepmap::{
    ErrorKind, HostAddress, Parts, Root,
    describe::{Members, Type},
};

use crate::harness::{Described, Fields, assert_mentions, described, device, device_with, flat, ramp};

#[repr(C)]
struct Cell {
    next: *mut Cell,
    /// It is named, so it may hold anything.
    handle: usize,
    sum: f64,
    forgotten: *mut f64,
}

static CELL: Type = described::<Cell>("Cell");

impl Described for Cell {
    fn members(&self, members: &mut Members<'_>) {
        members.pointer("next", &self.next, 1, &CELL);
        members.plain("handle", &self.handle);
        members.rest_is_plain();
    }
}

fn cell(forgotten: *mut f64) -> Cell {
    Cell { next: ptr::null_mut(), handle: 0, sum: 0.0, forgotten }
}

fn root_of(cells: &mut [Cell]) -> Root {
    Root::new(HostAddress::of(cells.as_mut_ptr()), cells.len(), &CELL)
}

#[test]
fn a_changed_pointer_stops_the_download_until_it_is_sent() {
    let (mut old, mut new) = (ramp(2), ramp(2));
    let (old, new) = (old.as_mut_ptr(), new.as_mut_ptr());
    for (then, now) in [(old, new), (ptr::null_mut(), new), (old, ptr::null_mut())] {
        let (device, mut cells) = (device(), [cell(then), cell(then)]);
        let root = root_of(&mut cells);
        // SAFETY: the cells outlive the mapping.
        unsafe {
            device.call().copyin(root).unwrap();
            device.write(device.address_of(&cells[0].sum), &[2.5]);
            cells[1].forgotten = now;
            let error = device.call().copyout(root).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::StalePointer { type_name: "Cell", offset: 24, .. }));
            assert_mentions(error, &["[1]", "offset 24 of Cell", "Describe or skip"]);
            assert_eq!((cells[0].sum, cells[1].forgotten), (0.0, now));
            device.call().update_device(&[root_of(&mut cells[1..])], &Parts::all()).unwrap();
            device.call().copyout(root).unwrap();
        }
        assert_eq!((cells[0].sum, cells[1].forgotten), (2.5, now));
        device.assert_empty();
    }
}

#[test]
fn named_members_and_other_parts_still_come_back() {
    let (device, mut values, mut cells) = (device(), ramp(2), [cell(ptr::null_mut())]);
    let root = root_of(&mut cells);
    // SAFETY: the cell outlives the mapping.
    unsafe {
        device.call().copyin(root).unwrap();
        cells[0].handle = values.as_ptr().addr();
        device.call().update_self(&[root], &Parts::all()).unwrap();
        assert_eq!(cells[0].handle, 0);

        cells[0].forgotten = values.as_mut_ptr();
        device.write(device.address_of(&cells[0].sum), &[2.5]);
        let sum = flat(std::slice::from_mut(&mut cells[0].sum));
        device.call().update_self(&[sum], &Parts::all()).unwrap();
        assert_eq!(cells[0].sum, 2.5);
        // Sending a neighbour does not send the pointer.
        device.call().update_device(&[sum], &Parts::all()).unwrap();
        assert_mentions(device.call().update_self(&[flat(&mut cells)], &Parts::all()).unwrap_err(), &["offset 24"]);
    }
}

#[test]
fn an_attached_pointer_may_change() {
    let (device, mut values) = (device(), ramp(4));
    let mut cells = [cell(values.as_mut_ptr())];
    let root = root_of(&mut cells);
    // SAFETY: both outlive the device's use of them.
    unsafe {
        device.call().copyin(flat(&mut values)).unwrap();
        device.call().copyin(root).unwrap();
        device.call().attach(HostAddress::of(&cells[0].forgotten)).unwrap();
        cells[0].forgotten = ptr::null_mut();
        device.call().copyout(root).unwrap();
    }
    assert!(cells[0].forgotten.is_null());
}

#[test]
fn objects_that_workers_find_are_watched() {
    #[repr(C)]
    struct Holder(*mut Cell);
    impl Described for Holder {
        fn members(&self, members: &mut Members<'_>) {
            members.pointer("cell", &self.0, 1, &CELL);
        }
    }
    static HOLDER: Type = described::<Holder>("Holder");
    let (device, mut values) = (device_with(|config| config.threads = std::num::NonZero::new(4)), ramp(2));
    let mut cells = Vec::from_iter((0..40_000).map(|_| Box::new(cell(ptr::null_mut()))));
    let mut holders = Vec::from_iter(cells.iter_mut().map(|cell| Holder(&raw mut **cell)));
    let root = Root::new(HostAddress::of(holders.as_mut_ptr()), holders.len(), &HOLDER);
    // SAFETY: all outlive the device's use of them.
    unsafe {
        device.call().copyin(root).unwrap();
        cells[31_000].forgotten = values.as_mut_ptr();
        assert_mentions(device.call().copyout(root).unwrap_err(), &["[31000].cell", "offset 24 of Cell"]);
    }
}
