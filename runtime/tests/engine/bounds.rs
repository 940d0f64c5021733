//! `memcpy` and `map_data` stay within the allocation or block that they start in.

use deepmap::{DeviceAddress, HostAddress, Result, backend::Route};

use crate::harness::{assert_mentions, device, flat, ramp};

#[test]
fn no_route_of_memcpy_runs_past_a_malloc_allocation() -> Result<()> {
    let (device, mut neighbour, mut buffer) = (device(), ramp(32), [7u8; 1024]);
    let (call, host) = (device.call(), HostAddress::of(buffer.as_mut_ptr()));
    let (roomy, short) = (call.malloc(1024)?, call.malloc(509)?);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        call.copyin(flat(&mut neighbour))?;
        for (start, room) in [(short, 509), (short + 500, 9)] {
            let routes = [
                Route::Up(start, host),
                Route::Down(host, start),
                Route::Across(start, roomy),
                Route::Across(roomy, start),
            ];
            for route in routes {
                call.memcpy(route, room)?;
                for bytes in [room + 1, 1024] {
                    let copies = device.statistics().driver_copies;
                    let error = call.memcpy(route, bytes).unwrap_err();
                    if bytes == room + 1 {
                        assert_mentions(error, &["runs past the end of the 509 bytes that malloc gave"]);
                    }
                    assert_eq!(device.statistics().driver_copies, copies);
                }
            }
        }
        call.copyout(flat(&mut neighbour))?;
        [roomy, short].into_iter().try_for_each(|address| call.free(address))?;
    }
    assert_eq!(neighbour, ramp(32));
    device.assert_empty();
    Ok(())
}

#[test]
fn memcpy_stays_within_mapped_data_and_out_of_freed_memory() -> Result<()> {
    let (device, mut u, mut v, zeros) = (device(), ramp(32), ramp(32), [0u8; 512]);
    let call = device.call();
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    let write = |start: DeviceAddress, bytes| unsafe { call.memcpy(Route::Up(start, HostAddress::of(&zeros)), bytes) };
    // SAFETY: as above.
    unsafe {
        let (copy, _, freed) = (call.copyin(flat(&mut u))?, call.copyin(flat(&mut v))?, call.malloc(64)?);
        call.free(freed)?;
        write(copy + 248, 8)?;
        assert_mentions(write(copy, 512).unwrap_err(), &["(512 bytes at", "the 256 bytes of mapped data"]);
        assert_mentions(write(freed, 8).unwrap_err(), &["in no allocation and no mapped data"]);
        call.copyout(flat(&mut u))?;
        call.copyout(flat(&mut v))?;
    }
    assert_eq!((&u[30..], v), (&[30.0, 0.0][..], ramp(32)));
    Ok(())
}

#[test]
fn map_data_stays_within_a_malloc_allocation() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (call, memory) = (device.call(), device.call().malloc(64)?);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        assert_mentions(call.map_data(flat(&mut u), memory + 40).unwrap_err(), &["the 64 bytes that malloc gave"]);
        assert_mentions(call.map_data(flat(&mut u), memory + 64).unwrap_err(), &["in no allocation"]);
        assert!(!device.has(&u));
        call.map_data(flat(&mut u), memory + 32)?;
    }
    device.write(memory, &ramp(8));
    assert_eq!(device.copy_of(&u), [4.0, 5.0, 6.0, 7.0]);
    Ok(())
}

#[test]
fn neither_call_runs_past_a_managed_allocation() -> Result<()> {
    let (device, mut u) = (device(), ramp(8));
    let call = device.call();
    let (managed, memory) = (call.allocate_managed(32, 16)?, call.malloc(64)?);
    device.write(memory, &u);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let refusals = [
            call.memcpy(Route::Down(managed, memory), 64),
            call.memcpy(Route::Across(DeviceAddress(managed.0), memory), 64),
            call.map_data(flat(&mut u), DeviceAddress(managed.0)),
        ];
        for refusal in refusals {
            assert_mentions(refusal.unwrap_err(), &["the 32 bytes that allocate_managed gave"]);
        }
        call.free_managed(managed)
    }
}
