//! Rule 10 when any one call to the back end fails, for the operations that the model's sequences do not have.

use deepmap::{
    Call, Checking, Clause, HostAddress, Loops, ManagedVec, Parts, Pinned, Queue, Result, Tolerance,
    backend::{Route, Side},
};

use crate::{
    harness::{Buffer, Ledger, Series, flat, ramp},
    trial::{fail_each_call, fail_each_call_with},
};

#[test]
fn own_memory_survives_every_fault() {
    fail_each_call(|trial| {
        let (sent, mut mapped, mut fetched, bytes) = (ramp(200), vec![0.0; 200], vec![0.0; 200], 1600);
        let [first, second] = [(); 2].map(|()| trial.retried(|device| device.call().malloc(bytes)));
        trial.copy(Route::Up(first, HostAddress::of(sent.as_ptr())), bytes);
        trial.copy(Route::Across(second, first), bytes);
        trial.copy(Route::Down(HostAddress::of(fetched.as_mut_ptr()), second), bytes);
        let (root, start) = (flat(&mut mapped), HostAddress::of(mapped.as_ptr()));
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            trial.retried(|device| device.call().map_data(root, second));
            trial.retried(|device| device.call().update_self(&[root], &Parts::all()));
            trial.retried(|device| device.call().unmap_data(start));
            [first, second].into_iter().for_each(|address| trial.retried(|device| device.call().free(address)));
        }
        assert!(fetched == sent && mapped == sent);
    });
}

#[test]
fn queues_survive_every_fault() {
    fail_each_call(|trial| {
        let (sent, mut fetched, bytes) = (ramp(200), vec![0.0; 200], 1600);
        let queue = trial.retried(Queue::new);
        let [first, second] = [(); 2].map(|()| trial.retried(|device| device.call().malloc(bytes)));
        let up = Route::Up(first, HostAddress::of(sent.as_ptr()));
        let down = Route::Down(HostAddress::of(fetched.as_mut_ptr()), second);
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            let copy = |route| trial.retried(|_| queue.call().memcpy(route, bytes));
            [up, Route::Across(second, first), down].into_iter().for_each(copy);
            if !trial.once(queue.test().and_then(|_| queue.wait())) {
                copy(down);
                queue.wait().unwrap();
            }
            [first, second].into_iter().for_each(|address| trial.retried(|_| queue.call().free(address)));
        }
        assert_eq!(fetched, sent);
    });
}

#[test]
fn a_rust_value_is_never_lost_to_a_fault() {
    fail_each_call(|trial| {
        let (queue, expected) = (trial.retried(Queue::new), vec![Series::after(0, 50); 3]);
        let mut series = queue.copyin(expected.clone()).unwrap_or_else(|failed| queue.copyin(failed.value).unwrap());
        assert_eq!(trial.retried(|_| series.compare(Tolerance::default())).differing(), 0);
        series[1].values.fill(-1.0);
        trial.retried(|_| series.update_self_async(&queue, &Parts::all())?.wait());
        assert_eq!(*series, expected);
        let returned = series.copyout_async(&queue).and_then(|pending| pending.wait());
        assert_eq!(returned.unwrap_or_else(|failed| failed.value.copyout().unwrap()), expected);
    });
}

#[test]
fn the_checker_survives_every_fault() {
    fail_each_call_with(
        |config| config.check = Checking::Strict,
        |trial| {
            let mut series = trial.enter(Series::after(0, 50));
            series.steps += 1;
            trial.retried(|_| series.update_device());
            trial.retried(|_| series.check());
            trial.retried(|_| series.update_self());
            assert_eq!(series.copyout().unwrap_or_else(|failed| failed.value.copyout().unwrap()).steps, 1);
        },
    );
}

#[test]
fn created_data_that_grows_and_leaves_on_a_queue_survives_every_fault() {
    for check in [Checking::Off, Checking::Strict] {
        fail_each_call_with(
            |config| config.check = check,
            |trial| {
                let (queue, create) = (trial.retried(Queue::new), |rows| trial.0.create(rows));
                let mut rows = create(vec![ramp(9); 2]).unwrap_or_else(|failed| create(failed.value).unwrap());
                rows[1] = ramp(200);
                trial.retried(|_| rows.update_device_async(&queue, &Parts::all()));
                assert_eq!(trial.retried(|_| rows.compare(Tolerance::default())).differing(), 0);
                assert!(trial.retried(|_| rows.dot()).contains("200 x f64"));
                let rows = rows.delete_async(&queue).unwrap_or_else(|failed| failed.value.delete().unwrap());
                assert_eq!(rows, [ramp(9), ramp(200)]);
                assert_eq!(trial.0.findings().unwrap(), []);
            },
        );
    }
}

#[test]
fn pinning_survives_every_fault() {
    fail_each_call_with(
        |_| (),
        |trial| {
            let pin = |values| Pinned::new(&trial.0, values);
            let pinned = pin(ramp(40_000)).unwrap_or_else(|failed| pin(failed.value).unwrap());
            let mut field = trial.enter(pinned);
            field.fill(-1.0);
            trial.retried(|_| field.update_self());
            assert!(**field == ramp(40_000));
        },
    );
}

#[test]
fn managed_memory_survives_every_fault() {
    fail_each_call(|trial| {
        let mut values = trial.retried(|device| ManagedVec::from_slice(device, &ramp(100)));
        trial.retried(|_| values.advise_read_mostly());
        trial.retried(|_| values.reserve(1000));
        trial.retried(|_| values.prefetch(Side::Device));
        drop(trial.retried(|device| ManagedVec::<u8>::zeroed(device, 1 << 20)));
        drop(trial.retried(|device| ManagedVec::<u8>::zeroed(device, 1 << 20)));
        let mut shared = trial.enter(values);
        trial.retried(|_| shared.update_self());
        assert!(**shared == ramp(100));
    });
}

#[test]
fn a_region_drops_its_count_whatever_fails() {
    for clause in [Clause::Copy, Clause::Copyin] {
        fail_each_call(|trial| {
            let mut values = ramp(200);
            let mut buffer = Buffer::over(&mut values);
            let root = buffer.root();
            // SAFETY: the data outlives the calls that use it, and only this thread touches it.
            let [outer, inner] = [clause, Clause::Present]
                .map(|clause| trial.retried(|device| unsafe { device.call().region(root, clause) }));
            trial.once(inner.end());
            // SAFETY: the array has that many elements.
            unsafe { buffer.data.write_bytes(0, 200) };
            let has_come_back = trial.once(outer.end()) && clause == Clause::Copy;
            assert!(!trial.0.call().is_present(root).unwrap() && buffer.data == values.as_mut_ptr());
            assert!(values.iter().zip(ramp(200)).all(|(&now, sent)| now == sent || (now == 0.0 && !has_come_back)));
        });
    }
}

/// After every call, whether it fails or not, the runtime knows the blocks that are present. Each link between two of
/// them has one attachment, or a `present` clause would leave the host's pointer on the device.
#[test]
fn a_directive_runtime_is_kept_in_step_through_every_fault() {
    for is_queued in [false, true] {
        fail_each_call(|trial| {
            let ledger = Ledger::new(Loops::OnEmulator);
            if let Err(error) = ledger.join(&trial.0) {
                // A refusal is final.
                return assert!(error.to_string().contains("injected"), "{error}");
            }
            let (queue, mut arrays) = (trial.retried(Queue::new), [ramp(4), ramp(200), ramp(9), ramp(5)]);
            let [first, second, grown, loose] = arrays.each_mut().map(|array| Buffer::over(array));
            let (mut buffers, mut pointer) = ([first, second], [loose.data]);
            let (root, holder, target) = (Buffer::roots(&mut buffers), flat(&mut pointer), flat(&mut arrays[3]));
            let links = [&buffers[0].data, &buffers[1].data, &pointer[0]].map(|link| HostAddress::of(link));
            let blocks = arrays.each_ref().map(|array| HostAddress::of(array.as_ptr()));
            let step = |attached: usize, call: &dyn Fn(Call<'_>) -> Result<()>| {
                trial.retried(|device| {
                    let result = call(if is_queued { queue.call() } else { device.call() });
                    for host in blocks.into_iter().chain([links[0], links[2]]) {
                        let known = ledger.registered.lock().unwrap().get(&host).map(|known| known.1);
                        assert_eq!(known, device.call().deviceptr(host).unwrap());
                    }
                    result
                });
                let mut known = ledger.attached.lock().unwrap().clone();
                known.sort_by_key(|link| links.iter().position(|other| other == link));
                assert_eq!(known, links[..attached]);
            };
            // SAFETY: the data outlives the calls that use it, and only this thread touches it.
            unsafe {
                step(2, &|call| call.copyin(root).map(drop));
                buffers.swap(0, 1);
                step(2, &|call| call.update_device(&[root], &Parts::links()));
                buffers[1] = grown;
                let root = Buffer::roots(&mut buffers);
                step(2, &|call| call.update_device(&[root], &Parts::all()));
                [holder, target].into_iter().for_each(|root| step(2, &|call| call.copyin(root).map(drop)));
                step(3, &|call| call.attach(links[2]));
                [holder, target].into_iter().for_each(|root| step(3, &|call| call.delete(root)));
                arrays[1].fill(-1.0);
                step(3, &|call| call.copyout(root));
                while !trial.once(queue.wait()) {
                    step(3, &|call| call.copyout(root));
                }
            }
            assert!(ledger.registered.lock().unwrap().is_empty() && arrays[1] == ramp(200));
        });
    }
}
