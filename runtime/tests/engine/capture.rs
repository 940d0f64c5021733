//! Calls during the capture of a CUDA graph are refused (rule 9).

use cudarc::driver::sys::{self, CUstreamCaptureMode};
use deepmap::{Config, Device, ErrorKind, Parts, Queue, Result, backend::Fault};

use crate::harness::{alone, flat, open, ramp};

const MODES: [CUstreamCaptureMode; 2] =
    [CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED];

/// Runs `body` while the queue's stream is capturing, and says whether the capture is still valid afterwards.
fn capturing(queue: &Queue, mode: CUstreamCaptureMode, body: impl FnOnce()) -> bool {
    if let Some(emulated) = queue.device().emulated() {
        emulated.begin_capture(queue.stream());
        body();
        return emulated.end_capture(queue.stream());
    }
    let (stream, mut graph) = (std::ptr::with_exposed_provenance_mut(queue.stream().0), std::ptr::null_mut());
    queue.device().cuda_context().unwrap().bind_to_thread().unwrap();
    // SAFETY: the stream is alive, and the graph is destroyed once.
    unsafe {
        sys::cuStreamBeginCapture_v2(stream, mode).result().unwrap();
        body();
        sys::cuStreamEndCapture(stream, &mut graph).result().and_then(|()| sys::cuGraphDestroy(graph).result()).is_ok()
    }
}

#[track_caller]
fn assert_refused<T>(device: &Device, call: impl FnOnce() -> Result<T>) {
    let before = device.statistics();
    let error = call().err().expect("the call is refused");
    assert_eq!(*error.kind(), ErrorKind::Device(Fault::Capturing), "{error}");
    assert_eq!(device.statistics(), before);
}

#[test]
fn a_call_on_a_capturing_stream_changes_nothing_and_leaves_the_capture_valid() -> Result<()> {
    // A capture makes other tests' blocking calls fail.
    let (_alone, device) = (alone(), open(&Config::from_environment().unwrap()));
    let (queue, mut u, mut absent) = (Queue::new(&device)?, ramp(8), ramp(8));
    let (call, root, absent) = (queue.call(), flat(&mut u), flat(&mut absent));
    for mode in MODES {
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            let copy = call.copyin(root)?;
            call.update_self(&[root], &Parts::all())?;
            u.fill(-1.0);
            let is_valid = capturing(&queue, mode, || {
                assert_refused(&device, || call.copyin(absent));
                assert_refused(&device, || call.update_device(&[root], &Parts::all()));
                assert_refused(&device, || call.update_self(&[root], &Parts::all()));
                assert_refused(&device, || call.copyout(root));
                assert_refused(&device, || call.delete(root));
                assert_refused(&device, || queue.wait());
                assert_refused(&device, || queue.test());
                assert_eq!(device.call().locate(root).unwrap(), Some(copy), "lookups work");
            });
            assert!(is_valid, "{mode:?}");
            assert_eq!(u, [-1.0; 8]);
            queue.wait()?;
            assert_eq!(u, ramp(8), "the download from before the capture arrives");
            device.call().delete(root)?;
        }
    }
    assert_eq!(device.statistics().blocks, 0);
    Ok(())
}

#[test]
fn a_blocking_call_during_a_capture_changes_nothing_and_invalidates_it() -> Result<()> {
    let (_alone, device) = (alone(), open(&Config::from_environment().unwrap()));
    let (queue, mut u) = (Queue::new(&device)?, ramp(8));
    let (call, root) = (device.call(), flat(&mut u));
    for mode in MODES {
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            call.copyin(root)?;
            u.fill(-1.0);
            let is_valid = capturing(&queue, mode, || {
                assert_refused(&device, || call.update_device(&[root], &Parts::all()));
                assert_refused(&device, || call.copyout(root));
                assert_refused(&device, || device.wait());
                assert_refused(&device, || queue.call().update_device(&[root], &Parts::all()));
            });
            assert!(!is_valid, "{mode:?}");
            call.copyout(root)?;
        }
        assert_eq!(u, ramp(8));
    }
    Ok(())
}
