//! What only a GPU can show: kernels that are still running, contexts, and the size of the card.

use std::{error::Error, sync::Arc, thread};

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, result::ctx, sys};
use deepmap::{
    Config, Device, DeviceChoice, ErrorKind, Mapped, Mirror, Parts, Queue,
    backend::{Fault, Stream},
};

use crate::harness::{Series, TestDevice, alone, assert_mentions, compile, device_with, load, open};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Increments a series after about 50 ms. It holds the array's address meanwhile.
const SLOW_INCREMENT: &str = "(Series* series) {
    double *const values = series->values.begin(), *const end = series->values.end();
    for (const long long start = clock64(); clock64() - start < 100000000;) {}
    for (volatile double* value = values; value < end; ++value) *value = *value + 1;
    series->steps += 1;
}";

/// Runs until `values[0]` is not zero, or for about ten seconds. `steps` says which.
const AWAIT_FLAG: &str = "(Series* flag) {
    const volatile double* value = flag->values.data();
    for (const long long start = clock64(); *value == 0 && clock64() - start < 20000000000LL;) {}
    flag->steps = *value != 0;
}";

#[test]
#[ignore = "needs the CUDA toolkit"]
fn the_toolkit_compiles_the_slow_kernels() {
    for kernel in [SLOW_INCREMENT, AWAIT_FLAG] {
        assert!(compile(&Series::cuda_header(), kernel).to_src().contains("%clock64"));
    }
}

fn choose_a_gpu(config: &mut Config) {
    if !matches!(config.device, DeviceChoice::CudaOrdinal(_)) {
        config.device = DeviceChoice::Cuda;
    }
}

fn gpu() -> TestDevice {
    device_with(choose_a_gpu)
}

/// A kernel, and a stream of the program's own that does not wait for the default stream.
struct Launcher {
    stream: Arc<CudaStream>,
    function: CudaFunction,
}

impl Launcher {
    fn new(context: &Arc<CudaContext>, kernel: &str) -> Outcome<Self> {
        Ok(Self { stream: context.new_stream()?, function: load(context, &Series::cuda_header(), kernel) })
    }

    fn launch(&self, series: &Mapped<Series>) -> Outcome {
        let one_thread = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the kernel takes a pointer to a series.
        unsafe { self.stream.launch_builder(&self.function).arg(&series.deviceptr()).launch(one_thread) }?;
        Ok(())
    }
}

/// A warm GPU that no other test uses, since their calls would wait for the kernel and so hide a missing wait here.
fn alone_on_the_gpu(kernel: &str, test: impl FnOnce(&Device, &Launcher) -> Outcome) -> Outcome {
    let (_alone, mut config) = (alone(), Config::from_environment()?);
    choose_a_gpu(&mut config);
    let device = open(&config);
    let launcher = Launcher::new(device.cuda_context().unwrap(), kernel)?;
    device.copyin(Series::after(0, 1000))?.copyout()?;
    test(&device, &launcher)
}

#[test]
#[ignore = "needs a GPU"]
fn update_self_waits_for_a_slow_kernel_on_a_non_blocking_stream() -> Outcome {
    alone_on_the_gpu(SLOW_INCREMENT, |device, slow| {
        let mut series = device.copyin(Series::after(0, 1000))?;
        slow.launch(&series)?;
        series.update_self()?;
        assert_eq!(*series, Series::after(1, 1000));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_slow_kernel_does_not_reach_data_mapped_after_a_delete() -> Outcome {
    alone_on_the_gpu(SLOW_INCREMENT, |device, slow| {
        let old = device.copyin(Series::after(0, 1000))?;
        let old_address = old.deviceptr();
        slow.launch(&old)?;
        old.delete()?;
        let new = device.copyin(Series::after(10, 1000))?;
        assert_eq!(new.deviceptr(), old_address, "the test needs the memory to be reused");
        assert_eq!(new.copyout()?, Series::after(10, 1000));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_queued_download_follows_a_slow_kernel_on_its_stream() -> Outcome {
    alone_on_the_gpu(SLOW_INCREMENT, |device, slow| {
        let queue = Queue::for_stream(device, &slow.stream)?;
        let mut series = queue.copyin(Series::after(0, 1000))?;
        slow.launch(&series)?;
        series.update_self_async(&queue, &Parts::all())?.wait()?;
        assert_eq!(*series, Series::after(1, 1000));
        slow.launch(&series)?;
        assert_eq!(series.copyout_async(&queue)?.wait()?, Series::after(2, 1000));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_slow_kernel_does_not_reach_data_queued_after_a_delete() -> Outcome {
    alone_on_the_gpu(SLOW_INCREMENT, |device, slow| {
        let (queue, other) = (Queue::for_stream(device, &slow.stream)?, Queue::new(device)?);
        let old = device.copyin(Series::after(0, 1000))?;
        slow.launch(&old)?;
        old.delete_async(&queue)?;
        assert_eq!(other.copyin(Series::after(10, 1000))?.copyout()?, Series::after(10, 1000));
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn queued_transfers_complete_while_a_kernel_runs_on_another_stream() -> Outcome {
    alone_on_the_gpu(AWAIT_FLAG, |device, waiter| {
        let queue = Queue::new(device)?;
        let (mut flag, mut series) = (device.copyin(Series::after(0, 1))?, device.copyin(Series::after(0, 100_000))?);
        let mut transfer_then_set = |flag: &mut Mapped<Series>, value: f64| -> Outcome {
            series.values.fill(value);
            series.update_device_async(&queue, &Parts::all())?;
            series.values.fill(-1.0);
            series.update_self_async(&queue, &Parts::all())?.wait()?;
            assert!(series.values == vec![value; 100_000]);
            flag.values[0] = value;
            flag.update_device_async(&queue, &Parts::only(["values[0]"]))?;
            Ok(queue.wait()?)
        };
        // Pinning memory and loading modules wait for every kernel, so a first round gets them done.
        transfer_then_set(&mut flag, 0.0)?;
        waiter.launch(&flag)?;
        transfer_then_set(&mut flag, 1.0)?;
        assert_eq!(flag.copyout()?.steps, 1, "the kernel gave up before the transfers were complete");
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn the_context_and_stream_of_the_program_are_used() -> Outcome {
    let present = gpu();
    let context = CudaContext::new(present.cuda_context().unwrap().ordinal())?;
    let (device, slow) = (Device::for_context(&context)?, Launcher::new(&context, SLOW_INCREMENT)?);
    assert_eq!(device.cuda_context().unwrap().cu_ctx(), context.cu_ctx());
    let series = device.copyin(Series::after(0, 10))?;
    slow.launch(&series)?;
    assert_eq!(series.copyout()?, Series::after(1, 10));
    Ok(())
}

/// Opens, uses and closes a device, and checks after each step that the thread's context is as it was.
fn assert_context_is_kept() {
    let before = ctx::get_current().unwrap();
    let check = |step| assert_eq!(ctx::get_current().unwrap(), before, "after {step}");
    let device = gpu();
    check("opening");
    let queue = Queue::new(&device).unwrap();
    let series = device.copyin(Series::after(0, 10)).unwrap();
    check("copyin");
    assert_eq!(series.copyout_async(&queue).unwrap().wait().unwrap(), Series::after(0, 10));
    check("copyout");
    drop((queue, device));
    check("closing");
}

#[test]
#[ignore = "needs a GPU"]
fn a_thread_with_no_context_is_left_with_none() {
    let _driver_is_initialised = gpu();
    let fresh = thread::spawn(|| {
        assert_eq!(ctx::get_current().unwrap(), None);
        assert_context_is_kept();
    });
    fresh.join().unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn another_context_stays_current_and_is_refused_as_a_home() -> Outcome {
    let device = gpu();
    let other = CudaContext::new_non_primary(device.cuda_context().unwrap().ordinal(), 0)?;
    other.bind_to_thread()?;
    assert_context_is_kept();
    assert_mentions(Device::for_context(&other).unwrap_err(), &["not the primary context"]);
    assert_mentions(Queue::for_stream(&device, &other.new_stream()?).unwrap_err(), &["not in the primary context"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_blocking_call_waits_for_the_kernels_of_another_current_context() -> Outcome {
    alone_on_the_gpu(SLOW_INCREMENT, |device, _| {
        let mut series = device.copyin(Series::after(0, 1000))?;
        let other = CudaContext::new_non_primary(device.cuda_context().unwrap().ordinal(), 0)?;
        let slow = Launcher::new(&other, SLOW_INCREMENT)?;
        slow.launch(&series)?;
        series.update_self()?;
        assert_eq!(*series, Series::after(1, 1000));
        slow.launch(&series)?;
        device.wait()?;
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamQuery(slow.stream.cu_stream()) }.result()?;
        Ok(())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_queue_on_a_stream_of_another_context_is_refused() -> Outcome {
    let device = gpu();
    let other = CudaContext::new_non_primary(device.cuda_context().unwrap().ordinal(), 0)?;
    let stream = other.new_stream()?;
    for handle in [Stream(0), Stream::LEGACY, Stream::PER_THREAD, Stream(stream.cu_stream().expose_provenance())] {
        // SAFETY: the stream outlives the queue, and nothing is queued on it.
        let queue = unsafe { Queue::from_raw(&device, handle) };
        for error in [queue.copyin(Series::after(0, 10)).unwrap_err().error, queue.wait().unwrap_err()] {
            assert_eq!(*error.kind(), ErrorKind::Device(Fault::OtherContext), "{handle:?}");
        }
    }
    device.assert_empty();
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_request_larger_than_the_card_gives_both_sizes_and_harms_nothing() -> Outcome {
    let (device, bytes) = (gpu(), 1 << 44);
    let series = device.copyin(Series::after(0, 10))?;
    let error = device.call().malloc(bytes).unwrap_err();
    let ErrorKind::Device(Fault::OutOfMemory { requested, free }) = *error.kind() else { panic!("{error}") };
    assert!(requested >= bytes && (1..bytes).contains(&free), "{error}");
    assert_eq!(series.copyout()?, Series::after(0, 10));
    Ok(())
}
