//! What a directive runtime is told, and when it is refused. tests/directives has the tests against GCC's own.

use std::sync::Arc;

use deepmap::{Config, Device, DeviceChoice, HostAddress, Loops, Parts, Result, backend::Emulated};

use crate::harness::{Buffer, Ledger, flat};

fn join(emulated: Emulated, choice: DeviceChoice, loops: Loops) -> (Device, Arc<Ledger>, Result<()>) {
    let mut config = Config::default();
    config.device = choice;
    let device = Device::on_emulated(emulated, &config).unwrap();
    let ledger = Ledger::new(loops);
    let joined = ledger.join(&device);
    (device, ledger, joined)
}

#[test]
fn a_mismatch_is_refused_and_so_is_every_later_call() {
    for (number, choice, loops, words) in [
        (0, DeviceChoice::Emulated, Loops::OnGpu, "cannot reach the emulated device"),
        (0, DeviceChoice::Cuda, Loops::OnHost, "a GPU was asked for"),
        (0, DeviceChoice::CudaOrdinal(0), Loops::OnHost, "a GPU was asked for"),
        (1, DeviceChoice::Emulated, Loops::OnEmulator, "OpenACC has 1 device(s)"),
    ] {
        let ((device, _, joined), mut u) = (join(Emulated::numbered(number), choice, loops), [1.0; 4]);
        // SAFETY: the data outlives the call.
        for error in [joined.unwrap_err(), unsafe { device.call().copyin(flat(&mut u)) }.unwrap_err()] {
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}

#[test]
fn a_link_is_attached_once_however_often_it_changes() -> Result<()> {
    let (device, ledger, joined) = join(Emulated::new(), DeviceChoice::Auto, Loops::OnEmulator);
    joined?;
    let mut arrays = [vec![1.0; 4], vec![2.0; 9], vec![3.0; 2]];
    let mut buffer = Buffer::over(&mut arrays[0]);
    // SAFETY: the data outlives the calls that use it, and only this thread touches it.
    unsafe {
        device.call().copyin(buffer.root())?;
        for array in &mut arrays {
            buffer = Buffer::over(array);
            device.call().update_device(&[buffer.root()], &Parts::all())?;
        }
        device.call().delete(buffer.root())?;
    }
    assert_eq!(*ledger.attached.lock().unwrap(), [HostAddress::of(&raw const buffer.data)]);
    assert!(ledger.registered.lock().unwrap().is_empty());
    Ok(())
}

#[test]
fn whichever_driver_call_fails_the_runtime_knows_exactly_what_is_present() -> Result<()> {
    for failing in 1.. {
        let emulated = Emulated::new();
        let (device, ledger, joined) = join(emulated.clone(), DeviceChoice::Auto, Loops::OnEmulator);
        joined?;
        let (mut small, mut large) = (vec![1.0; 4], vec![2.0; 4000]);
        let mut buffer = Buffer::over(&mut small);
        emulated.fail_call(failing);
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            _ = device.call().copyin(buffer.root());
            buffer = Buffer::over(&mut large);
            _ = device.call().update_device(&[buffer.root()], &Parts::all());
        }
        let registered = ledger.registered.lock().unwrap();
        for host in
            [HostAddress::of(&raw const buffer), HostAddress::of(small.as_ptr()), HostAddress::of(large.as_ptr())]
        {
            assert_eq!(registered.get(&host).map(|known| known.1), device.call().deviceptr(host)?, "call {failing}");
        }
        assert_eq!(ledger.attached.lock().unwrap().len(), usize::from(!registered.is_empty()), "call {failing}");
        if !emulated.fault_fired() {
            break;
        }
    }
    Ok(())
}
