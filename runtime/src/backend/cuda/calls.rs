//! Each call of [`Backend`] in terms of the driver API.

use std::ffi::c_uint;
use std::ops::Range;
use std::ptr;

use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTALLOC_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, CUdevice, CUevent, CUevent_flags,
    CUmem_advise, CUmemAttach_flags, CUpointer_attribute, CUresult, CUstream, CUstream_flags,
};

use super::Cuda;
use super::driver::{Failure, call, check, current_context};
use super::library::Driver;
use super::scatter::{HANDFUL, LARGE_PIECE, PIECES_PER_LAUNCH, Scatter};
use crate::backend::{Advice, Backend, Binding, Event, Fault, Memory, Piece, Side, Stream};
use crate::{DeviceAddress, HostAddress};

/// `CU_DEVICE_CPU`, a macro that the bindings lack.
const CPU: CUdevice = -1;

/// `CU_STREAM_CAPTURE_STATUS_NONE`. A stream whose capture was invalidated has another status until the capture ends.
const NOT_CAPTURING: c_uint = 0;

impl Stream {
    /// Whether the handle means a stream of whichever context is current.
    fn is_default(self) -> bool {
        self.0 <= Self::PER_THREAD.0
    }

    fn raw(self) -> CUstream {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl Event {
    fn raw(self) -> CUevent {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

/// Copies by unified addressing, where the driver knows each end by its address, managed or not.
///
/// # Safety
/// A context is current, and the piece is as `Backend::copy` requires.
unsafe fn copy(driver: &Driver, stream: Stream, piece: Piece) -> Result<(), Failure> {
    let (to, from) = piece.route.addresses();
    // SAFETY: the caller's promise.
    unsafe { call!(driver, cuMemcpyAsync(to as u64, from as u64, piece.bytes, stream.raw())) }
}

fn is_done(query: Result<(), Failure>) -> Result<bool, Fault> {
    match query {
        Err(failure) if failure.is(CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
        query => Ok(query.map(|()| true)?),
    }
}

fn cannot_pin(requested: usize) -> impl FnOnce(Failure) -> Fault {
    move |failure| match failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
        true => Fault::CannotPin { requested },
        false => failure.into(),
    }
}

impl Backend for Cuda {
    fn name(&self) -> &str {
        &self.name
    }

    fn require_memory(&self) -> Result<(), Fault> {
        Ok(self.require_same_context()?)
    }

    fn free_bytes(&self) -> Result<usize, Fault> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes two local variables.
        self.within(|| unsafe { call!(self.driver, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(self.ledger.lock().free_bytes(free))
    }

    fn allocate(&self, bytes: usize, memory: Memory) -> Result<DeviceAddress, Fault> {
        let mut start = 0;
        let any_stream = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as c_uint;
        // SAFETY: either call writes one local variable.
        let allocated = self.within(|| unsafe {
            match memory {
                Memory::Device => call!(self.driver, cuMemAlloc_v2(&mut start, bytes)),
                Memory::Managed => call!(self.driver, cuMemAllocManaged(&mut start, bytes, any_stream)),
            }
        });
        if allocated.is_err_and(|failure| failure.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) {
            return Err(Fault::OutOfMemory { requested: bytes, free: self.free_bytes()? });
        }
        let start = allocated.map(|()| DeviceAddress(start as usize))?;
        self.ledger.lock().allocated(start, bytes, memory);
        Ok(start)
    }

    unsafe fn free(&self, address: DeviceAddress) {
        self.ledger.lock().freed(address);
        // SAFETY: the caller's promise.
        self.give_back(|| unsafe { call!(self.driver, cuMemFree_v2(address.0 as u64)) });
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<HostAddress, Fault> {
        let (mut start, flags) = (ptr::null_mut(), CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        // SAFETY: the call writes one local variable.
        self.within(|| unsafe { call!(self.driver, cuMemHostAlloc(&mut start, bytes, flags)) })
            .map_err(cannot_pin(bytes))?;
        Ok(HostAddress::of(start))
    }

    unsafe fn free_pinned(&self, address: HostAddress) {
        // SAFETY: the caller's promise.
        self.give_back(|| unsafe { call!(self.driver, cuMemFreeHost(address.as_ptr())) });
    }

    unsafe fn pin(&self, range: Range<HostAddress>) -> Result<(), Fault> {
        let (start, bytes) = (range.start.as_ptr(), range.end - range.start);
        // SAFETY: the caller's promise.
        self.within(|| unsafe { call!(self.driver, cuMemHostRegister_v2(start, bytes, CU_MEMHOSTREGISTER_PORTABLE)) })
            .map_err(cannot_pin(bytes))
    }

    unsafe fn unpin(&self, start: HostAddress) {
        // SAFETY: the caller's promise.
        self.give_back(|| unsafe { call!(self.driver, cuMemHostUnregister(start.as_ptr())) });
    }

    fn managed_allocation(&self, address: HostAddress) -> Option<Range<HostAddress>> {
        let mut questions = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut answers = [0_usize; 3];
        let mut places = answers.each_mut().map(|answer| ptr::from_mut(answer).cast());
        let (questions, places) = (questions.as_mut_ptr(), places.as_mut_ptr());
        // SAFETY: no answer is wider than a word, and the address is not followed.
        self.within(|| unsafe { call!(self.driver, cuPointerGetAttributes(3, questions, places, address.0 as u64)) })
            .ok()?;
        let [managed, start, bytes] = answers;
        (managed != 0).then(|| HostAddress(start)..HostAddress(start + bytes))
    }

    fn prefetch(&self, stream: Stream, range: Range<HostAddress>, to: Side) -> Result<(), Fault> {
        if !self.has_concurrent_managed_access || range.is_empty() {
            return Ok(());
        }
        let (start, bytes) = (range.start.0 as u64, range.end - range.start);
        let to = if to == Side::Host { CPU } else { self.primary.device };
        // SAFETY: the driver checks the range, and moving pages changes no contents.
        Ok(self.within(|| unsafe { call!(self.driver, cuMemPrefetchAsync(start, bytes, to, stream.raw())) })?)
    }

    fn advise(&self, range: Range<HostAddress>, advice: Advice) -> Result<(), Fault> {
        if !self.has_concurrent_managed_access || range.is_empty() {
            return Ok(());
        }
        let (start, bytes) = (range.start.0 as u64, range.end - range.start);
        let advice = match advice {
            Advice::None => CUmem_advise::CU_MEM_ADVISE_UNSET_READ_MOSTLY,
            Advice::ReadMostly => CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY,
        } as c_uint;
        // SAFETY: the driver checks the range, and advice changes no contents.
        Ok(self.within(|| unsafe { call!(self.driver, cuMemAdvise(start, bytes, advice, self.primary.device)) })?)
    }

    fn has_concurrent_managed_access(&self) -> bool {
        self.has_concurrent_managed_access
    }

    fn create_stream(&self) -> Result<Stream, Fault> {
        let (mut stream, flags) = (ptr::null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as c_uint);
        // SAFETY: the call writes one local variable.
        self.within(|| unsafe { call!(self.driver, cuStreamCreate(&mut stream, flags)) })?;
        Ok(Stream(stream.expose_provenance()))
    }

    fn require_usable(&self, stream: Stream) -> Result<(), Fault> {
        if stream.is_default() && self.is_under_another_context()? {
            return Err(Fault::OtherContext);
        }
        let (mut owner, mut capture) = (self.primary.context, NOT_CAPTURING);
        // SAFETY: a queue's stream is alive, and each call writes one local variable.
        self.within(|| unsafe {
            if let Some(is_capturing) = self.driver.cuStreamIsCapturing {
                check("cuStreamIsCapturing", is_capturing(stream.raw(), &mut capture))?;
            }
            match self.driver.cuStreamGetCtx {
                Some(context_of) if capture == NOT_CAPTURING && !stream.is_default() => {
                    check("cuStreamGetCtx", context_of(stream.raw(), &mut owner))
                }
                _ => Ok(()),
            }
        })?;
        match capture {
            NOT_CAPTURING if owner == self.primary.context => Ok(()),
            NOT_CAPTURING => Err(Fault::OtherContext),
            _ => Err(Fault::Capturing),
        }
    }

    fn destroy_stream(&self, stream: Stream) {
        // SAFETY: the crate destroys each of its streams once.
        self.give_back(|| unsafe { call!(self.driver, cuStreamDestroy_v2(stream.raw())) });
    }

    unsafe fn copy(&self, stream: Stream, piece: Piece) -> Result<(), Fault> {
        if piece.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.within(|| unsafe { copy(self.driver, stream, piece) }).map_err(|failure| match failure.into() {
            Fault::Driver { reason, .. } if failure.is(CUresult::CUDA_ERROR_INVALID_VALUE) => {
                Fault::InvalidCopy { reason }
            }
            other => other,
        })
    }

    unsafe fn copy_scattered(&self, stream: Stream, pieces: &[Piece]) -> Result<usize, Fault> {
        let (mut plain, mut small): (Vec<Piece>, Vec<Piece>) =
            pieces.iter().filter(|piece| piece.bytes != 0).partition(|piece| piece.bytes >= LARGE_PIECE);
        // SAFETY: the caller's promise, and `within` makes the context current.
        let calls = self.within(|| unsafe {
            if small.len() > HANDFUL
                && let Some(scatter) = self.scatter.get_or_init(|| Scatter::load(self.driver).ok())
            {
                small.chunks(PIECES_PER_LAUNCH).try_for_each(|pieces| scatter.launch(stream.raw(), pieces))?;
            } else {
                plain.append(&mut small);
            }
            plain.iter().try_for_each(|&piece| copy(self.driver, stream, piece))?;
            Ok(small.len().div_ceil(PIECES_PER_LAUNCH) + plain.len())
        });
        Ok(calls?)
    }

    fn create_event(&self) -> Result<Event, Fault> {
        let (mut event, flags) = (ptr::null_mut(), CUevent_flags::CU_EVENT_DISABLE_TIMING as c_uint);
        // SAFETY: the call writes one local variable.
        self.within(|| unsafe { call!(self.driver, cuEventCreate(&mut event, flags)) })?;
        Ok(Event(event.expose_provenance()))
    }

    fn destroy_event(&self, event: Event) {
        // SAFETY: the crate destroys each of its events once.
        self.give_back(|| unsafe { call!(self.driver, cuEventDestroy_v2(event.raw())) });
    }

    fn record(&self, event: Event, stream: Stream) -> Result<(), Fault> {
        // SAFETY: the crate passes only live handles.
        Ok(self.within(|| unsafe { call!(self.driver, cuEventRecord(event.raw(), stream.raw())) })?)
    }

    fn is_reached(&self, event: Event) -> Result<bool, Fault> {
        // SAFETY: the crate passes only live handles.
        is_done(self.within(|| unsafe { call!(self.driver, cuEventQuery(event.raw())) }))
    }

    fn order_after(&self, stream: Stream, event: Event) -> Result<(), Fault> {
        // SAFETY: the crate passes only live handles.
        Ok(self.within(|| unsafe { call!(self.driver, cuStreamWaitEvent(stream.raw(), event.raw(), 0)) })?)
    }

    fn is_idle(&self, stream: Stream) -> Result<bool, Fault> {
        // SAFETY: the crate passes only live handles.
        is_done(self.within(|| unsafe { call!(self.driver, cuStreamQuery(stream.raw())) }))
    }

    fn wait_for_event(&self, event: Event) -> Result<(), Fault> {
        // SAFETY: the crate passes only live handles.
        Ok(self.within(|| unsafe { call!(self.driver, cuEventSynchronize(event.raw())) })?)
    }

    fn wait_for_stream(&self, stream: Stream) -> Result<(), Fault> {
        // SAFETY: the crate passes only live handles.
        Ok(self.within(|| unsafe { call!(self.driver, cuStreamSynchronize(stream.raw())) })?)
    }

    fn wait_for_all(&self) -> Result<(), Fault> {
        if self.is_under_another_context()? {
            // SAFETY: the call has no arguments, and a context is current.
            unsafe { call!(self.driver, cuCtxSynchronize()) }?;
        }
        // SAFETY: the call has no arguments, and `within` makes the context current.
        Ok(self.within(|| unsafe { call!(self.driver, cuCtxSynchronize()) })?)
    }

    fn in_context(&self, binding: Binding, body: &mut dyn FnMut()) -> Result<(), Fault> {
        if binding == Binding::IfNone && !current_context(self.driver)?.is_null() {
            body();
            return Ok(());
        }
        Ok(self.within(|| {
            body();
            Ok(())
        })?)
    }
}
