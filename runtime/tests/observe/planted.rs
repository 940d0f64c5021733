//! Planted bugs. Each must be reported once, with its field, its first index, both values and its line.

use std::{mem::offset_of, ptr, sync::Arc, sync::Mutex};

use deepmap::{
    ErrorKind,
    FindingKind::{
        self, DeletedUnread, DeviceOverwritten, HostOverwritten, NullView, OutOfBounds, SkippedCopyin, Unsent,
        Unwritten,
    },
    HostAddress, Mirror, Parts, Queue, Root,
    describe::{Link, Members, Role, Type, View},
};

use crate::harness::*;

#[test]
fn a_host_change_that_was_never_sent() {
    let device = checked();
    let (mut solver, mapped) = (device.copyin(solver()).unwrap(), line!());
    solver.set_name("solver");
    solver.blocks[3].u[17] = 2.5;
    solver.blocks[3].u[19] = 3.5;
    let (_, line) = (solver.deviceptr(), line!());
    let finding = the_finding(&device, Unsent, "solver.blocks[3].u[17]", line);
    let file = file!();
    let expected = format!(
        "deviceptr(solver) at {file}:{line}: solver.blocks[3].u[17] changed on the host after copyin(Solver) at \
         {file}:{mapped} and was not sent (host 2.5, device 17.0; 1 more after it). Call update_device after the \
         change and before this line."
    );
    assert_eq!(finding.to_string(), expected);
}

#[test]
fn an_update_of_the_wrong_part_is_found_at_an_explicit_check_and_counted() {
    let device = checked();
    let mut solver = device.copyin(solver()).unwrap();
    let mut line = 0;
    for step in 1..=7 {
        solver.dt /= 2.0;
        solver.blocks[1].cells[2].velocity[1] = step as f32;
        solver.update_device_parts(&Parts::only(["dt"])).unwrap();
        (_, line) = (solver.check().unwrap(), line!());
    }
    let finding = the_finding(&device, Unsent, "Solver.blocks[1].cells[2].velocity[1]", line);
    assert_eq!((finding.count, finding.host.unwrap(), finding.device.unwrap()), (7, "1.0".into(), "0.5".into()));
}

#[test]
fn a_changed_input_and_a_swap_that_were_never_sent() {
    let device = checked();
    let mut changed = device.copyin(solver()).unwrap();
    changed.weights[5] = 0.0;
    the_finding(&device, Unsent, "Solver.weights[5]", (changed.deviceptr(), line!()).1);

    let device = checked();
    let mut swapped = device.copyin((ramp(4), ramp(4))).unwrap();
    swapped.set_name("pair");
    let (now, next) = &mut *swapped;
    std::mem::swap(now, next);
    assert_mentions(the_finding(&device, Unsent, "pair.0", (swapped.deviceptr(), line!()).1), &["was swapped"]);
}

#[test]
fn created_data_that_the_host_fills_and_never_sends() {
    let device = checked();
    let mut u = device.create(vec![0i32; 9]).unwrap();
    u[4] = -3;
    let finding = the_finding(&device, Unsent, "Vec<i32>[4]", (u.deviceptr(), line!()).1);
    assert_eq!(finding.host.unwrap(), "-3");
}

#[test]
fn a_second_copyin_that_is_skipped_although_the_host_changed() {
    let (device, mut u) = (checked(), ramp(100));
    // SAFETY: `u` outlives the mapping.
    unsafe {
        device.call().named("u").copyin(root(&mut u)).unwrap();
        u[42] = -1.0;
        let line = (device.call().named("u").copyin(root(&mut u)).unwrap(), line!()).1;
        assert_mentions(the_finding(&device, SkippedCopyin, "u[42]", line), &["(host -1.0, device 42.0)"]);
    }
}

#[test]
fn a_copyin_that_skips_a_table_which_another_root_brought() {
    #[derive(Mirror)]
    struct User {
        table: Arc<Mutex<Vec<i64>>>,
    }
    let (device, table) = (checked(), Arc::new(Mutex::new(vec![1; 100])));
    let _first = device.copyin(User { table: table.clone() }).unwrap();
    table.lock().unwrap()[2] = 9;
    let (_second, line) = (device.copyin(User { table }).unwrap(), line!());
    the_finding(&device, SkippedCopyin, "User.table[2]", line);
}

#[test]
fn results_that_are_deleted_unread() {
    let device = checked();
    let solver = device.copyin(solver()).unwrap();
    kernel(&device, &solver.blocks[2].u, 5, &[50.0, 60.0]);
    let line = (solver.delete().unwrap(), line!()).1;
    let finding = the_finding(&device, DeletedUnread, "Solver.blocks[2].u[5]", line);
    assert_mentions(finding, &["(host 5.0, device 50.0; 1 more after it)", "Use copyout"]);
}

#[test]
fn both_sides_change_and_an_upload_loses_the_kernels_values() {
    let device = checked();
    let mut solver = device.copyin(solver()).unwrap();
    kernel(&device, &solver.blocks[0].u, 0, &[-1.0; 20]);
    solver.update_self().unwrap();
    kernel(&device, &solver.blocks[0].u, 3, &[7.5; 10]);
    kernel(&device, &solver.blocks[4].u, 0, &[7.5; 10]);
    solver.blocks[0].u[0] = 100.0;
    let line = (solver.update_device_parts(&Parts::only(["blocks[0].u"])).unwrap(), line!()).1;
    let finding = the_finding(&device, DeviceOverwritten, "Solver.blocks[0].u[3]", line);
    assert_mentions(finding, &["(host -1.0, device 7.5; 9 more after it)", "after update_self(Solver)"]);
}

#[test]
fn a_whole_update_for_one_scalar_loses_the_kernels_values() {
    let device = checked();
    let mut solver = device.copyin(solver()).unwrap();
    kernel(&device, &solver.blocks[1].u, 8, &[0.0]);
    solver.dt = 0.125;
    the_finding(&device, DeviceOverwritten, "Solver.blocks[1].u[8]", (solver.update_device().unwrap(), line!()).1);
}

#[test]
fn both_sides_change_and_a_queued_download_loses_the_hosts_values() {
    let device = checked();
    let (queue, mut u) = (Queue::new(&device).unwrap(), device.copyin(vec![0.0; 8]).unwrap());
    // The two new values share a byte with the old one, and another with each other.
    kernel(&device, &u, 6, &[3.0]);
    u[6] = 2.0;
    let (pending, line) = (u.update_self_async(&queue, &Parts::all()).unwrap(), line!());
    pending.wait().unwrap();
    u.check().unwrap();
    assert_mentions(the_finding(&device, HostOverwritten, "Vec<f64>[6]", line), &["(host 2.0, device 3.0)"]);
}

#[test]
fn created_data_that_comes_back_unwritten() {
    let device = checked();
    let fields = device.create((ramp(6), ramp(6))).unwrap();
    kernel(&device, &fields.0, 0, &[1.0; 6]);
    let line = (fields.copyout().unwrap(), line!()).1;
    let finding = the_finding(&device, Unwritten, "(Vec<f64>, Vec<f64>).1[0]", line);
    assert_mentions(finding, &["(host 0.0, device NaN)", "since create("]);
}

#[test]
fn a_kernel_adds_to_the_element_after_an_array() {
    fn overrun<T: Mirror + bytemuck::Pod + std::ops::Add<Output = T>>(one: T, count: usize) {
        let (device, mut beyond) = (checked(), one);
        let sums = device.create(vec![one; count]).unwrap();
        sums.check().unwrap();
        let end = address_of(&device, sums.as_ptr()) + count * size_of::<T>();
        let route = deepmap::backend::Route::Down(deepmap::HostAddress::of(&raw mut beyond), end);
        // SAFETY: the checker's guard lies there.
        unsafe { device.call().memcpy(route, size_of::<T>()) }.unwrap();
        kernel(&device, &sums, count as isize, &[beyond + one]);
        let (_, line) = (sums.check().unwrap(), line!());
        let findings = device.findings().unwrap();
        assert_eq!(
            Vec::from_iter(findings.iter().map(|found| (found.kind, found.origin.site.line))),
            [(OutOfBounds, line)]
        );
    }
    overrun(1f64, 4);
    overrun(1f32, 4);
    overrun(1f32, 5);
}

#[test]
fn writes_just_after_and_just_before_an_array() {
    for (index, side) in
        [(7, "after its end, at element 7 counted from 0, and it has 7"), (-1, "before its start, at element -1")]
    {
        let device = checked();
        let mut u = device.copyin(vec![vec![1.0f32; 7]; 3]).unwrap();
        u.set_name("u");
        u.update_device().unwrap();
        kernel(&device, &u[1], index, &[0.0]);
        let line = (u.update_self().unwrap(), line!()).1;
        assert_eq!(u.copyout().unwrap(), [[1.0; 7]; 3]);
        assert_mentions(the_finding(&device, OutOfBounds, "u[1]", line), &[side]);
    }
}

/// A C struct whose description forgets `forgotten`.
#[repr(C)]
struct Mesh {
    values: *const f64,
    forgotten: *const f64,
    cursor: *const f64,
}

static MESH: Type = Type::described("Mesh", size_of::<Mesh>(), align_of::<Mesh>(), describe_mesh, 0);

unsafe fn describe_mesh(_: usize, element: *const u8, members: &mut Members<'_>) {
    // SAFETY: the engine passes a live `Mesh`.
    let mesh = unsafe { &*element.cast::<Mesh>() };
    let link = Link::pointer(HostAddress::of(mesh.values), 4, f64::device_type());
    members.member("values", 0..8, Role::Normal, |members| members.link(0, link));
    let (at, view) = (offset_of!(Mesh, cursor), View { pointer: HostAddress::of(mesh.cursor), owner: None });
    members.member("cursor", at..at + 8, Role::Normal, |members| members.view(at, view));
}

#[test]
fn an_undescribed_pointer_and_a_view_left_null() {
    let (values, other, null) = (ramp(4), ramp(4), ptr::null());
    for (forgotten, cursor, kind, path) in [
        (other.as_ptr(), null, FindingKind::HostAddress, "mesh[byte 8]"),
        (null, other.as_ptr(), NullView, "mesh.cursor"),
    ] {
        let (device, mesh) = (checked(), Mesh { values: values.as_ptr(), forgotten, cursor });
        let address = HostAddress::of(&raw const mesh);
        // SAFETY: the mesh outlives the mapping.
        unsafe {
            device.call().named("mesh").copyin(Root::new(address, 1, &MESH)).unwrap();
            let line = (device.call().deviceptr_for_launch(address).unwrap(), line!()).1;
            assert_mentions(the_finding(&device, kind, path, line), &[&format!("{:x}", other.as_ptr().addr())]);
        }
    }
}

#[test]
fn a_pointer_that_was_never_attached() {
    let (device, mut values) = (checked(), ramp(4));
    let holder = [4, values.as_ptr().addr()];
    let address = HostAddress::of(&raw const holder);
    // SAFETY: both outlive their mappings.
    unsafe {
        device.call().copyin(root(&mut values)).unwrap();
        device.call().named("holder").copyin(Root::bytes(address, 16)).unwrap();
        let line = (device.call().deviceptr_for_launch(address).unwrap(), line!()).1;
        device.call().attach(address + 8).unwrap();
        device.call().deviceptr_for_launch(address).unwrap();
        the_finding(&device, FindingKind::HostAddress, "holder[byte 8]", line);
    }
}

#[test]
fn an_unreadable_pointer_is_an_error_that_names_its_field() {
    let device = checked();
    let mesh = Mesh { values: ptr::without_provenance(0x40), forgotten: ptr::null(), cursor: ptr::null() };
    // SAFETY: the checker refuses the link before anything follows it.
    let error = unsafe { device.call().named("mesh").copyin(Root::new(HostAddress::of(&raw const mesh), 1, &MESH)) };
    let error = error.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Unreadable(_)));
    assert_mentions(error, &["mesh.values leads to 32 bytes at 0x40, which cannot be read"]);
    assert_eq!(device.statistics().blocks, 0);
}

#[test]
fn a_strict_check_fails_the_call_and_loses_nothing() {
    let device = strict();
    let mut u = device.copyin(ramp(8)).unwrap();
    kernel(&device, &u, 2, &[-2.0]);
    let error = u.update_device().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Finding(finding) if finding.kind == DeviceOverwritten));
    assert_eq!((error.path(), error.to_string()), (Some("Vec<f64>[2]"), device.findings().unwrap()[0].to_string()));
    u = u.delete().map(drop).unwrap_err().value;
    assert_eq!(u.copyout().unwrap()[..4], [0.0, 1.0, -2.0, 3.0]);
}

#[test]
fn an_overrun_is_counted_once_by_the_copyout_that_finds_it() {
    let device = checked();
    let u = device.copyin(ramp(4)).unwrap();
    kernel(&device, &u, 4, &[1.0]);
    u.copyout().unwrap();
    let findings = device.findings().unwrap();
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| (finding.kind, finding.count))), [(OutOfBounds, 1)]);
}

#[test]
fn an_array_grows_on_the_host_and_the_update_drops_its_results() {
    let device = strict();
    let mut solver = device.copyin(solver()).unwrap();
    kernel(&device, &solver.blocks[1].u, 3, &[9.0]);
    solver.blocks[1].u.resize(300, 0.0);
    let (error, line) = (solver.update_device().unwrap_err(), line!());
    assert_mentions(error, &["(host 3.0, device 9.0)", "reallocated"]);
    the_finding(&device, DeletedUnread, "Solver.blocks[1].u[3]", line);
    solver.update_device_parts(&Parts::links().discard()).unwrap();
    assert_eq!(solver.copyout().unwrap().blocks[1].u.len(), 300);
}
