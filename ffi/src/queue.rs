//! Queues, and kernels for the emulated device.

use std::{
    ffi::{c_int, c_void},
    sync::Arc,
};

use deepmap::{HostAddress, Queue, backend::Stream};

use crate::{
    arguments::output,
    call::{Descriptor, Outcome, Problem, deepmap_call, guard},
    handles::Handles,
    status::deepmap_status,
};

/// A stream that calls can be ordered on. An upload on a queue is done with the host when it returns, and a download
/// reaches the host when the queue is waited for.
pub type deepmap_queue = i64;

/// No queue: the call comes after all work on the device, and is complete on return.
pub const DEEPMAP_SYNC: deepmap_queue = 0;

/// A kernel for the emulated device. It may follow device pointers, and must not call deepmap, throw or jump out.
pub type deepmap_kernel = Option<unsafe extern "C" fn(argument: *mut c_void)>;

pub(crate) static QUEUES: Handles<Arc<Queue>> = Handles::new("queue", 0);

/// Makes a queue with a stream of its own, which does not wait for the default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_create_queue(
    call: *const deepmap_call,
    queue: *mut deepmap_queue,
) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "create_queue", |call| {
            let handle = output(queue)?;
            let queue = call.on_device(|device, _| Queue::new(device).map_err(Problem::without_origin))?;
            *handle = QUEUES.insert(Arc::new(queue));
            Ok(())
        })
    }
}

/// Makes a queue on a `cudaStream_t` of the device, which must outlive it. Null is the legacy default stream, whatever
/// the program was compiled with; `cudaStreamLegacy` and `cudaStreamPerThread` work too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_wrap_stream(
    call: *const deepmap_call,
    stream: *mut c_void,
    queue: *mut deepmap_queue,
) -> deepmap_status {
    // SAFETY: the crate's contract, and the promise above.
    unsafe {
        guard(call, "wrap_stream", |call| {
            let handle = output(queue)?;
            let queue = call.on_device(|device, _| Ok(Queue::from_raw(device, Stream(stream.expose_provenance()))))?;
            *handle = QUEUES.insert(Arc::new(queue));
            Ok(())
        })
    }
}

/// Waits for the call's queue, and destroys it. It only fails if a download cannot be delivered: that is then given up,
/// and its data stays mapped. A wrapped stream is left as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_destroy_queue(call: *const deepmap_call) -> deepmap_status {
    let destroy = |call: &Descriptor<'_>| {
        QUEUES.get(call.queue())?;
        let finished = call.run(|call| call.finish());
        QUEUES.remove(call.queue())?;
        finished
    };
    // SAFETY: the crate's contract.
    unsafe { guard(call, "destroy_queue", destroy) }
}

/// The `cudaStream_t` of the call's queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_stream(call: *const deepmap_call, stream: *mut *mut c_void) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "stream", |call| {
            let stream = output(stream)?;
            *stream = std::ptr::with_exposed_provenance_mut(QUEUES.get(call.queue())?.stream().0);
            Ok(())
        })
    }
}

/// Waits for the call's queue, or with none for the whole device, and brings queued downloads to the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_wait(call: *const deepmap_call) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe { guard(call, "wait", |call| call.run(|call| call.wait())) }
}

/// If all work on the call's queue is done, does what `deepmap_call_wait` does and gives 1. Else it gives 0 at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_test(call: *const deepmap_call, done: *mut c_int) -> deepmap_status {
    // SAFETY: the crate's contract.
    unsafe {
        guard(call, "test", |call| {
            let done = output(done)?;
            *done = call.run(|call| call.test())?.into();
            Ok(())
        })
    }
}

/// Enqueues `kernel` on the call's queue, or with none on the default stream. The device must be the emulated one. The
/// kernel runs when something waits for it, so `argument` must stay valid until then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deepmap_call_launch(
    call: *const deepmap_call,
    kernel: deepmap_kernel,
    argument: *mut c_void,
) -> deepmap_status {
    let argument = HostAddress::of(argument);
    let launch = |call: &Descriptor<'_>| -> Outcome {
        let kernel = kernel.ok_or_else(|| "the kernel is null".to_owned())?;
        call.on_device(|device, queue| {
            let emulated =
                device.emulated().ok_or_else(|| format!("{device} cannot run a host function as a kernel"))?;
            // SAFETY: the program gave this kernel and its argument.
            emulated.launch(queue.map_or(Stream(0), Queue::stream), move || unsafe { kernel(argument.as_ptr()) });
            Ok(())
        })
    };
    // SAFETY: the crate's contract.
    unsafe { guard(call, "launch", launch) }
}

#[cfg(test)]
mod tests {
    use deepmap::Root;

    use super::*;
    use crate::{
        call::DEEPMAP_QUIET,
        device::{DEEPMAP_DEVICE_EMULATED, DEEPMAP_FOR_THREAD, current, deepmap_call_set_device, deepmap_config},
        status::{DEEPMAP_ERROR_DEVICE, DEEPMAP_OK},
    };

    /// No export resets the emulated device, so this cannot be one of the tests in C.
    #[test]
    fn after_a_reset_only_a_queue_with_a_download_fails_to_end() {
        let null = std::ptr::null();
        let on = |queue| deepmap_call { name: null, file: null, line: 0, reporting: DEEPMAP_QUIET, queue };
        let config = deepmap_config { kind: DEEPMAP_DEVICE_EMULATED, ..Default::default() };
        let ([mut idle, mut busy], mut value) = ([DEEPMAP_SYNC; 2], 1u32);
        let root = Root::of(&raw mut value);
        // SAFETY: the arguments are what their types say, and the value outlives its mapping.
        unsafe {
            assert_eq!(deepmap_call_set_device(&on(DEEPMAP_SYNC), &config, DEEPMAP_FOR_THREAD), DEEPMAP_OK);
            assert_eq!(deepmap_call_create_queue(&on(DEEPMAP_SYNC), &mut idle), DEEPMAP_OK);
            assert_eq!(deepmap_call_wrap_stream(&on(DEEPMAP_SYNC), std::ptr::null_mut(), &mut busy), DEEPMAP_OK);
            let device = current().ok().unwrap();
            device.call().copyin(root).unwrap();
            QUEUES.get(busy).unwrap().call().copyout(root).unwrap();
            device.emulated().unwrap().reset();

            assert_eq!(deepmap_call_destroy_queue(&on(idle)), DEEPMAP_OK);
            assert_eq!(deepmap_call_destroy_queue(&on(busy)), DEEPMAP_ERROR_DEVICE);
            device.call().delete(root).unwrap();
            assert_eq!(device.statistics().blocks, 0);
        }
    }
}
