//! Device memory that the program handles itself: malloc, free, memcpy, map_data, and pinning.

use deepmap::{Clause, DeviceAddress, HostAddress, Parts, Result, backend::Route};

use crate::harness::{Buffer, assert_mentions, device, device_with, flat, ramp};

#[test]
fn malloc_is_aligned_and_free_gives_it_back_once() -> Result<()> {
    let device = device();
    let addresses = [device.call().malloc(1)?, device.call().malloc(1000)?];
    assert!(addresses[0] != addresses[1] && addresses.iter().all(|address| address.0 % 256 == 0));
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        assert_mentions(device.call().free(addresses[1] + 8).unwrap_err(), &["did not come from malloc"]);
        addresses.into_iter().try_for_each(|address| device.call().free(address))?;
        assert_mentions(device.call().free(addresses[0]).unwrap_err(), &["freed already"]);
    }
    device.assert_empty();
    Ok(())
}

#[test]
fn malloc_of_nothing_is_null_and_null_can_be_freed() -> Result<()> {
    let device = device();
    assert_eq!(device.call().malloc(0)?, DeviceAddress::NULL);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe { device.call().free(DeviceAddress::NULL) }
}

#[test]
fn memcpy_goes_up_across_and_down_at_any_size_and_offset() -> Result<()> {
    let device = device_with(|config| config.chunk_bytes = 64 << 10);
    for count in [1, 13, 4097, 3_000_001] {
        let bytes = Vec::from_iter((0..count).map(|index| (index % 251) as u8));
        let (first, second) = (device.call().malloc(count + 3)? + 3, device.call().malloc(count + 1)? + 1);
        device.write(first, &bytes);
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe { device.call().memcpy(Route::Across(second, first), count) }?;
        assert!(device.read::<u8>(second, count) == bytes, "{count} bytes");
    }
    Ok(())
}

#[test]
fn memcpy_refuses_null_and_overlap_unless_it_has_nothing_to_do() -> Result<()> {
    let device = device();
    let (call, address) = (device.call(), device.call().malloc(64)?);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        call.memcpy(Route::Up(DeviceAddress::NULL, HostAddress::NULL), 0)?;
        call.memcpy(Route::Across(address, address), 64)?;
        assert_mentions(call.memcpy(Route::Up(address, HostAddress::NULL), 8).unwrap_err(), &["cannot lie at"]);
        assert_mentions(call.memcpy(Route::Across(address + 8, address), 16).unwrap_err(), &["overlap"]);
    }
    Ok(())
}

#[test]
fn map_data_and_unmap_data_neither_copy_nor_free() -> Result<()> {
    let (device, mut u) = (device(), [1.0; 4]);
    let memory = device.call().malloc(32)?;
    device.write(memory, &[5.0; 4]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().map_data(flat(&mut u), memory)?;
        assert_eq!((device.address_of(&u), device.call().hostptr(memory)?), (memory, Some(HostAddress::of(&u))));
        device.call().update_self(&[flat(&mut u[..1])], &Parts::all())?;
        device.call().unmap_data(HostAddress::of(&u))?;
        assert_eq!((device.has(&u), u, device.read(memory, 4)), (false, [5.0, 1.0, 1.0, 1.0], vec![5.0; 4]));
        device.call().free(memory)?;
    }
    device.assert_empty();
    Ok(())
}

#[test]
fn only_unmap_data_ends_what_map_data_began() -> Result<()> {
    let (device, mut u) = (device(), [1.0; 4]);
    let memory = device.call().malloc(32)?;
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().map_data(flat(&mut u), memory)?;
        assert_eq!(device.counts(&u), Some((0, 1)));
        assert_eq!(device.call().copyin(flat(&mut u))?, memory);
        assert_eq!(device.counts(&u), Some((0, 2)));
        device.call().copyout(flat(&mut u))?;
        device.call().delete(flat(&mut u))?;
        assert_eq!(device.counts(&u), Some((0, 1)));
        assert_mentions(device.call().free(memory).unwrap_err(), &["unmap_data first"]);
    }
    assert_eq!((device.has(&u), u), (true, [1.0; 4]));
    Ok(())
}

#[test]
fn map_data_refuses_present_data_and_device_memory_in_use() -> Result<()> {
    let (device, mut u, mut v) = (device(), ramp(4), ramp(4));
    let call = device.call();
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        let (copy, memory) = (call.copyin(flat(&mut u))?, call.malloc(32)?);
        assert_mentions(call.map_data(flat(&mut u), memory).unwrap_err(), &["already present"]);
        assert_mentions(call.map_data(flat(&mut v), copy).unwrap_err(), &["already stands for"]);
        assert_mentions(call.map_data(Buffer::over(&mut v).root(), memory).unwrap_err(), &["only plain data"]);
        assert_mentions(call.unmap_data(HostAddress::of(&u[0])).unwrap_err(), &["was not given to map_data"]);
    }
    assert_eq!((device.counts(&u), device.counts(&v)), (Some((0, 1)), None));
    Ok(())
}

#[test]
fn unmap_data_refuses_data_that_a_graph_or_a_region_uses() -> Result<()> {
    let (device, mut u) = (device(), ramp(4));
    let (call, mut buffer, memory) = (device.call(), Buffer::over(&mut u), device.call().malloc(32)?);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        call.map_data(flat(&mut u), memory)?;
        for root in [flat(&mut u), buffer.root()] {
            let _region = call.region(root, Clause::Copyin)?;
            assert_mentions(call.unmap_data(HostAddress::of(&u[0])).unwrap_err(), &["still uses the data"]);
        }
        call.unmap_data(HostAddress::of(&u[0]))
    }
}

#[test]
fn a_pinned_array_crosses_in_one_copy_each_way() -> Result<()> {
    let (device, mut u) = (device(), ramp(1 << 20));
    let call = device.call();
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        call.pin(flat(&mut u))?;
        assert_mentions(call.pin(flat(&mut u[1..])).unwrap_err(), &["overlaps the range pinned"]);
        call.copyin(flat(&mut u))?;
        u.fill(0.0);
        call.copyout(flat(&mut u))?;
        call.unpin(flat(&mut u))?;
        assert_mentions(call.unpin(flat(&mut u)).unwrap_err(), &["was not pinned"]);
    }
    assert_eq!(device.statistics().driver_copies, 2);
    assert!(u == ramp(1 << 20));
    Ok(())
}

#[test]
fn mapped_memory_that_links_to_itself_can_be_unmapped() -> Result<()> {
    let (device, mut buffer) = (device(), Buffer::over(&mut []));
    (buffer.data, buffer.count) = (&raw mut buffer.scale, 1);
    let memory = device.call().malloc(size_of::<Buffer>())?;
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().map_data(flat(std::slice::from_mut(&mut buffer)), memory)?;
        device.call().copyin(buffer.root())?;
        assert_eq!(device.pointer_in(&buffer.data), memory + 16);
        device.call().unmap_data(HostAddress::of(&buffer))?;
        device.call().free(memory)?;
    }
    device.assert_empty();
    Ok(())
}
