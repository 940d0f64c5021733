//! Rule 4 after an upload that fails halfway: no address that it has written stays on the device.

use deepmap::{DeviceAddress, HostAddress, Mirror, Parts, Release};

use crate::{
    harness::{Buffer, flat, ramp},
    trial::{assert_injected, fail_each_call},
};

#[derive(Mirror)]
enum Field {
    Dense(Vec<f64>),
    Scaled(f64, f64, Vec<f64>),
}

#[test]
fn a_new_variant_keeps_no_link_to_a_block_that_did_not_arrive() {
    fail_each_call(|trial| {
        let mut field = trial.enter(Field::Dense(ramp(70)));
        let link = field.deviceptr().address() + 3 * size_of::<usize>();
        let _old = std::mem::replace(&mut *field, Field::Scaled(1.0, 2.0, ramp(200)));
        if !trial.once(field.update_device()) {
            assert_eq!(trial.word_at(link), DeviceAddress::NULL);
            field.update_device().unwrap();
        }
        assert_ne!(trial.word_at(link), DeviceAddress::NULL);
        trial.leave(field);
    });
}

#[test]
fn flat_bytes_that_fail_to_become_a_graph_come_back_with_the_hosts_pointer() {
    fail_each_call(|trial| {
        let mut values = ramp(4);
        let mut buffers = [Buffer::over(&mut values)];
        let (bytes, graph) = (flat(&mut buffers), Buffer::roots(&mut buffers));
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            trial.retried(|device| device.call().copyin(bytes));
            if trial.0.call().copyin(graph).inspect_err(assert_injected).is_ok() {
                trial.retried(|device| device.call().delete(graph));
            }
            trial.retried(|device| device.call().copyout(bytes));
        }
        assert_eq!(buffers[0].data, values.as_mut_ptr());
    });
}

#[test]
fn a_failed_attach_or_detach_leaves_the_pointer_as_it_was() {
    fail_each_call(|trial| {
        let mut values = ramp(4);
        let mut pointer = [values.as_mut_ptr()];
        let (location, roots) = (HostAddress::of(pointer.as_ptr()), [flat(&mut pointer), flat(&mut values)]);
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            let [holder, target] = roots.map(|root| trial.retried(|device| device.call().copyin(root)));
            let mut expected = DeviceAddress(pointer[0].addr());
            if trial.once(trial.0.call().attach(location))
                && !trial.once(trial.0.call().detach(location, Release::Finalize))
            {
                expected = target;
            }
            assert_eq!(trial.word_at(holder), expected);
            trial.retried(|device| device.call().update_self(&roots, &Parts::all()));
            roots.into_iter().for_each(|root| trial.retried(|device| device.call().delete(root)));
        }
        assert_eq!(pointer[0], values.as_mut_ptr());
    });
}
