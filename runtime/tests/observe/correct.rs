//! Correct programs that look like bugs. Under a strict check, none may have a finding.

use std::{cell::RefCell, mem, rc::Rc};

use deepmap::{
    Checking, Clause, Config, Count, Device, Dimension, Entering, HostAddress, Leaving, Mirror, Parts, Queue, Release,
    Root, Tolerance,
    backend::{Emulated, Route},
};

use crate::harness::*;

#[test]
fn a_pointer_that_is_taken_once_and_a_swap_in_every_step() {
    let device = strict();
    let (queue, mut buffers) = (Queue::new(&device).unwrap(), device.copyin((ramp(16), ramp(16))).unwrap());
    buffers.deviceptr();
    for step in 0..5 {
        kernel(&device, &buffers.1, 0, &[f64::from(step); 16]);
        let (now, next) = &mut *buffers;
        mem::swap(now, next);
        buffers.update_device_async(&queue, &Parts::links()).unwrap();
        buffers.check().unwrap();
    }
    assert_eq!(buffers.copyout().unwrap(), (vec![4.0; 16], vec![3.0; 16]));
    assert_silent(&device);
}

#[test]
fn a_second_buffer_is_deleted_before_or_after_the_result_comes_back() {
    for is_first in [true, false] {
        let device = strict();
        let (result, spare) = (device.copyin(ramp(8)).unwrap(), device.copyin(ramp(8)).unwrap());
        kernel(&device, &result, 1, &[9.0]);
        kernel(&device, &spare, 1, &[8.0]);
        let kept = (!is_first).then_some(spare);
        assert_eq!(result.copyout().unwrap()[1], 9.0);
        drop(kept);
        assert_silent(&device);
    }
}

/// Nothing tells this from a solver that forgets its copyout.
#[test]
fn only_a_residual_is_wanted_and_a_last_kernel_prepares_a_step_that_never_comes() {
    let device = strict();
    let (u, mut residual) = (device.copyin(ramp(8)).unwrap(), device.copyin(vec![1.0]).unwrap());
    while residual[0] > 0.2 {
        kernel(&device, &residual, 0, &[residual[0] / 2.0]);
        residual.update_self().unwrap();
        kernel(&device, &u, 0, &[residual[0]; 8]);
    }
    assert_eq!((u.delete().unwrap(), residual.delete().unwrap()), (ramp(8), vec![0.125]));
    assert_silent(&device);
}

#[test]
fn scratch_input_and_created_data_are_overwritten_and_dropped() {
    let device = strict();
    let (mut solver, created) = (device.copyin(solver()).unwrap(), device.create(ramp(4)).unwrap());
    kernel(&device, &solver.work, 0, &[1.0; 8]);
    kernel(&device, &solver.weights, 0, &[2.0]);
    solver.work[0] = 5.0;
    solver.check().unwrap();
    solver.update_device().unwrap();
    drop(solver);
    kernel(&device, &created, 0, &[1.0; 4]);
    drop(created);
    assert_silent(&device);
}

#[test]
fn counters_are_reset_unread_while_results_pile_up() {
    let device = strict();
    let (counters, sums) = (device.copyin(vec![0u32; 8]).unwrap(), device.copyin(vec![0u32; 8]).unwrap());
    for step in 1..4 {
        counters.update_device().unwrap();
        kernel(&device, &counters, 0, &[step; 8]);
        kernel(&device, &sums, 0, &[step; 8]);
    }
    assert_eq!(sums.copyout().unwrap(), [3; 8]);
    drop(counters);
    assert_silent(&device);
}

#[test]
fn halos_are_exchanged_and_only_a_part_is_read_at_the_end() {
    let device = strict();
    let mut u = device.copyin(ramp(32)).unwrap();
    for step in 0..3 {
        kernel(&device, &u, 0, &[100.0 + f64::from(step); 32]);
        u.update_self_parts(&Parts::only(["[1]", "[30]"])).unwrap();
        (u[0], u[31]) = (-u[30], -u[1]);
        u.update_device_parts(&Parts::only(["[0]"])).unwrap();
        u.update_device_parts(&Parts::only(["[31]"])).unwrap();
        u.check().unwrap();
    }
    assert_eq!(u.delete().unwrap()[0], -102.0);
    assert_silent(&device);
}

#[test]
fn an_output_is_partly_filled_and_the_host_reuses_its_copy() {
    let device = strict();
    let mut output = device.create(vec![0.0; 8]).unwrap();
    for step in 1..3 {
        kernel(&device, &output, 0, &[f64::from(step); 3]);
        output.update_self().unwrap();
        assert_eq!(output[2], f64::from(step));
        output.fill(-1.0);
    }
    assert_silent(&device);
}

#[test]
fn regions_nest_around_kernels_and_results_leave_by_memcpy() {
    let (device, mut u, mut copy) = (strict(), ramp(8), [0.0f64; 8]);
    // SAFETY: the arrays outlive the mapping, and have the size that is copied.
    unsafe {
        let outer = device.call().region(root(&mut u), Clause::Copyin).unwrap();
        for value in [1.5, 2.5] {
            let inner = device.call().region(root(&mut u), Clause::Copy).unwrap();
            kernel(&device, &u, 0, &[value]);
            inner.end().unwrap();
        }
        device.call().memcpy(Route::Down(HostAddress::of(copy.as_mut_ptr()), outer.deviceptr()), 64).unwrap();
        outer.end().unwrap();
    }
    assert_eq!(copy[0], 2.5);
    assert_silent(&device);
}

#[test]
fn an_array_is_sent_and_used_piece_by_piece() {
    let (device, mut u) = (strict(), ramp(32));
    // SAFETY: the array outlives the mapping.
    unsafe {
        device.call().create(root(&mut u)).unwrap();
        u.fill(-1.0);
        for piece in u.chunks_mut(8) {
            device.call().update_device(&[root(piece)], &Parts::all()).unwrap();
            device.call().deviceptr_for_launch(HostAddress::of(piece.as_ptr())).unwrap();
        }
        device.call().copyout(root(&mut u)).unwrap();
    }
    assert_silent(&device);
}

#[test]
fn delete_reads_no_host_memory() {
    let device = strict();
    // SAFETY: the page is this test's own, and a delete may come after the data is freed.
    unsafe {
        let page =
            libc::mmap(std::ptr::null_mut(), 4096, libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        let root = Root::bytes(HostAddress::of(page), 4096);
        device.call().named("page").copyin(root).unwrap();
        kernel(&device, std::slice::from_raw_parts(page.cast::<u64>(), 512), 3, &[2.5f64.to_bits()]);
        assert_eq!(libc::mprotect(page, 4096, libc::PROT_NONE), 0);
        let error = device.call().delete(root).unwrap_err();
        assert_mentions(
            error,
            &["page[byte 24]", "(host 0x0000000000000000, device 0x4004000000000000 = 2.5 as a double)"],
        );
        libc::munmap(page, 4096);
    }
}

#[test]
fn members_are_reallocated_variants_switch_and_a_cell_is_borrowed() {
    #[derive(Mirror)]
    enum Source {
        Values(Vec<f64>),
        Constants { low: f64, high: f64 },
    }
    let device = strict();
    let mut graph = device.copyin((Source::Values(ramp(3)), RefCell::new(ramp(3)))).unwrap();
    for size in [100, 0, 7] {
        graph.0 = if size == 0 { Source::Constants { low: 1.0, high: 2.0 } } else { Source::Values(ramp(size)) };
        *graph.1.borrow_mut() = ramp(size);
        graph.update_device().unwrap();
        let _borrowed = graph.1.borrow_mut();
        graph.deviceptr();
    }
    graph.check().unwrap();
    graph.copyout().unwrap();
    assert_silent(&device);
    assert_eq!(device.statistics().live_bytes, 0);
}

#[test]
fn a_fault_of_the_device_invents_no_finding() {
    for call in 1.. {
        let (emulated, mut config) = (Emulated::new(), Config::default());
        config.check = Checking::Strict;
        let device = Device::on_emulated(emulated.clone(), &config).unwrap();
        let (queue, mut rows) = (Queue::new(&device).unwrap(), device.copyin(vec![ramp(3); 2]).unwrap());
        (rows[0][1], rows[1]) = (0.5, ramp(9));
        emulated.fail_call(call);
        let _may_fail = rows.update_device_async(&queue, &Parts::all());
        let has_fired = emulated.fault_fired();
        emulated.fail_call(0);
        rows.update_device().unwrap();
        assert_eq!(rows.copyout().unwrap()[0][1], 0.5);
        assert_silent(&device);
        if !has_fired {
            return assert!(call > 5, "the update makes several calls");
        }
    }
}

#[test]
fn a_comparison_counts_as_reading_both_sides() {
    let device = strict();
    let mut u = device.copyin(ramp(4)).unwrap();
    kernel(&device, &u, 0, &[1.0; 4]);
    u.fill(2.0);
    assert_eq!(u.compare(Tolerance::default()).unwrap().differing(), 4);
    u.delete().unwrap();
    assert_silent(&device);
}

#[test]
fn an_allocation_that_another_root_recorded_comes_back_inside_a_new_shared_value() {
    let device = strict();
    let mut first = device.copyin(vec![ramp(4)]).unwrap();
    let mut rows = mem::take(&mut *first);
    rows[0].fill(5.0);
    let shared = Rc::new(RefCell::new(rows));
    let second = device.copyin(shared.clone()).unwrap();
    second.check().unwrap();
    second.copyout().unwrap();
    assert_eq!(*shared.borrow(), [[5.0; 4]]);
    drop(first);
    assert_silent(&device);
}

#[test]
fn a_strided_section_enters_and_leaves() {
    let (device, mut matrix) = (strict(), ramp(20));
    let (root, dimensions) =
        (Root::slice(&raw mut matrix[..]), [Dimension { count: 2, stride: 1 }, Dimension { count: 5, stride: 4 }]);
    // SAFETY: the matrix outlives its mapping.
    unsafe {
        device.call().enter_section(root, (0, &dimensions), Entering::Copyin, Count::Dynamic).unwrap();
        kernel(&device, &matrix[..2], 0, &[5.0]);
        device.call().exit_section(root, (0, &dimensions), Leaving::Copyout, Release::One(Count::Dynamic)).unwrap();
    }
    assert_eq!(matrix[0], 5.0);
    assert_silent(&device);
}
