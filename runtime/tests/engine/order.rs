//! Rule 9: transfers of the same bytes take effect in the order of their calls.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use deepmap::{HostAddress, Parts, Queue, Result, backend::Route};

use crate::harness::{Buffer, assert_mentions, device, flat, ramp};

#[test]
fn an_upload_sees_a_download_that_was_queued_before_it() -> Result<()> {
    let device = device();
    let queues = [Queue::new(&device)?, Queue::new(&device)?];
    for call in [queues[0].call(), queues[1].call(), device.call()] {
        let mut u = ramp(4);
        // SAFETY: the data outlives its mapping and the waits.
        unsafe {
            device.copyin_and_fill(&mut u, 5.0)?;
            queues[0].call().update_self(&[flat(&mut u)], &Parts::all())?;
            call.update_device(&[flat(&mut u[1..])], &Parts::all())?;
            assert_eq!(device.copy_of(&u), [5.0; 4]);
            device.call().delete(flat(&mut u))?;
        }
    }
    Ok(())
}

#[test]
fn an_upload_of_other_bytes_leaves_a_download_queued() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let queue = Queue::new(&device)?;
    // SAFETY: the data outlives its mapping and the wait.
    unsafe {
        device.copyin_and_fill(&mut u, 5.0)?;
        queue.call().update_self(&[flat(&mut u[..2])], &Parts::all())?;
        queue.call().update_device(&[flat(&mut u[2..])], &Parts::all())?;
        assert_eq!(u, ramp(4));
        queue.wait()?;
        assert_eq!(u, [5.0, 5.0, 2.0, 3.0]);
        device.call().delete(flat(&mut u))
    }
}

#[test]
fn plain_copies_and_entries_take_their_turns_too() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (queue, host) = (Queue::new(&device)?, HostAddress::of(u.as_mut_ptr()));
    let [first, second] = [device.call().malloc(32)?, device.call().malloc(32)?];
    // SAFETY: the data outlives its mapping and the waits, and both ends of each copy have its size.
    unsafe {
        device.write(first, &[5.0f64; 4]);
        queue.call().memcpy(Route::Down(host, first), 32)?;
        queue.call().copyin(flat(&mut u))?;
        assert_eq!(device.copy_of(&u), [5.0; 4]);

        device.fill(&u, 6.0);
        queue.call().update_self(&[flat(&mut u)], &Parts::all())?;
        queue.call().memcpy(Route::Up(second, host), 32)?;
        assert_eq!(device.read::<f64>(second, 4), [6.0; 4]);

        queue.call().memcpy(Route::Down(host, first), 32)?;
        device.call().copyout(flat(&mut u))?;
        queue.wait()?;
        assert_eq!(u, [6.0; 4]);
        device.call().free(first).and(device.call().free(second))
    }
}

#[test]
fn an_older_download_on_another_queue_does_not_overwrite_a_newer_one() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (older, newer) = (Queue::new(&device)?, Queue::new(&device)?);
    // SAFETY: the data outlives its mapping and the waits.
    unsafe {
        device.copyin_and_fill(&mut u, 5.0)?;
        older.call().update_self(&[flat(&mut u)], &Parts::all())?;
        device.fill(&u, 6.0);
        newer.call().update_self(&[flat(&mut u[2..])], &Parts::all())?;
        newer.wait()?;
        older.wait()?;
        assert_eq!(u, [5.0, 5.0, 6.0, 6.0]);
        device.call().delete(flat(&mut u))
    }
}

#[test]
fn an_update_of_changed_links_leaves_a_queued_download_intact() -> Result<()> {
    let (device, mut u, mut v) = (device(), ramp(4), ramp(4));
    let (queue, mut buffers) = (Queue::new(&device)?, [Buffer::over(&mut u), Buffer::over(&mut v)]);
    // SAFETY: the data outlives its mapping and the wait.
    unsafe {
        device.call().copyin(Buffer::roots(&mut buffers))?;
        device.fill(&u, 5.0);
        queue.call().update_self(&[Buffer::roots(&mut buffers)], &Parts::all())?;
        buffers.swap(0, 1);
        let root = Buffer::roots(&mut buffers);
        assert_mentions(device.call().update_device(&[root], &Parts::all()).unwrap_err(), &["has queued a download"]);
        device.call().update_device(&[root], &Parts::links())?;
        device.call().update_device(&[root], &Parts::all())?;
        assert_eq!((device.copy_of(&u), &u[..]), (vec![5.0; 4], &[5.0; 4][..]));
        device.call().delete(root)
    }
}

#[test]
fn a_pending_download_of_shared_cells_is_not_passed() -> Result<()> {
    let (device, shared) = (device(), Arc::new(Mutex::new(ramp(4))));
    let (queue, mut first, mut second) =
        (Queue::new(&device)?, device.copyin(shared.clone())?, device.copyin(shared.clone())?);
    device.fill(&shared.lock().unwrap(), 5.0);
    let pending = first.update_self_async(&queue, &Parts::all())?;
    assert_mentions(second.update_device().unwrap_err(), &["has queued a download"]);
    device.fill(&shared.lock().unwrap(), 6.0);
    second.update_self()?;
    pending.wait()?;
    assert_eq!(*shared.lock().unwrap(), [6.0; 4]);

    mem::forget(first.update_self_async(&queue, &Parts::all())?);
    first.update_device()
}
