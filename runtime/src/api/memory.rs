//! Calls on memory that the program handles itself.

use super::{Call, Device, Root};
use crate::{
    DeviceAddress, HostAddress, Result,
    backend::{Piece, Route},
    describe::Type,
    engine::require_within,
    error::Outcome,
};

/// The host memory that a copy between two devices goes through.
const RELAY_BYTES: usize = 8 << 20;

#[allow(clippy::missing_safety_doc, reason = "the contract is stated once, on the type")]
impl Call<'_> {
    /// `acc_map_data`: makes the program's own device memory the copy of plain `root`, until [`Self::unmap_data`].
    pub unsafe fn map_data(self, root: Root, device: DeviceAddress) -> Result<()> {
        self.run("map_data", Some(&root), |operation| {
            let object = root.checked()?;
            self.require_managed_room(device.0, object.device_bytes())?;
            operation.map_data(object, device)
        })
    }

    /// `acc_unmap_data`. It neither copies nor frees.
    pub unsafe fn unmap_data(self, address: HostAddress) -> Result<()> {
        self.clean_up("unmap_data", |operation| operation.unmap_data(address))
    }

    /// The first address and the element type of the block that holds `address`, if there is one.
    pub fn block_at(self, address: HostAddress) -> Result<Option<(HostAddress, &'static Type)>> {
        self.inspect("is_present", |operation| Ok(operation.block_at(address)))
    }

    /// `acc_malloc`, from the pool and aligned to 256.
    pub fn malloc(self, bytes: usize) -> Result<DeviceAddress> {
        self.inspect("malloc", |operation| operation.malloc(bytes))
    }

    /// `acc_free`.
    pub unsafe fn free(self, address: DeviceAddress) -> Result<()> {
        self.clean_up("free", |operation| operation.free(address))
    }

    /// `acc_memcpy_to_device`, `acc_memcpy_from_device` or `acc_memcpy_device`. It copies bytes as they are. An end that
    /// starts in mapped data, or in an allocation of deepmap's, must not run past it.
    pub unsafe fn memcpy(self, route: Route, bytes: usize) -> Result<()> {
        self.run("memcpy", None, |operation| {
            let (to, from) = route.addresses();
            [to, from].into_iter().try_for_each(|start| self.require_managed_room(start, bytes))?;
            // SAFETY: the contract of `Call`.
            unsafe { operation.memcpy(Piece { route, bytes }) }
        })
    }

    /// Refuses bytes that start in an allocation of the managed heap, and run on into its neighbours.
    fn require_managed_room(self, start: usize, bytes: usize) -> Outcome<()> {
        self.device.engine().managed.allocation_at(HostAddress(start)).map_or(Ok(()), |allocation| {
            require_within(start, bytes, allocation.start.0..allocation.end.0, "that allocate_managed gave")
        })
    }

    /// `acc_memcpy_d2d`: copies the copy that the `source` device has of the host's bytes at `from`, to this device's of
    /// those at `to`. Both must be present and plain. It blocks, whatever the call's queue.
    pub unsafe fn memcpy_d2d(self, to: HostAddress, source: &Device, from: HostAddress, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let (here, there) = (Call { queue: None, ..self }, Call { device: source, queue: None, ..self });
        let find = |call: Call<'_>, address| {
            call.inspect("memcpy_d2d", |operation| operation.portable(&Root::bytes(address, bytes).checked()?))
        };
        let (to, from) = (find(here, to)?, find(there, from)?);
        if source == self.device {
            // SAFETY: both ends are present.
            return unsafe { here.memcpy(Route::Across(to, from), bytes) };
        }
        let mut buffer = vec![0u8; bytes.min(RELAY_BYTES)];
        let relay = HostAddress::of(buffer.as_mut_ptr());
        (0..bytes).step_by(RELAY_BYTES).try_for_each(|offset| {
            let length = RELAY_BYTES.min(bytes - offset);
            // SAFETY: both ends are present, and the buffer has that length.
            unsafe {
                there.memcpy(Route::Down(relay, from + offset), length)?;
                here.memcpy(Route::Up(to + offset, relay), length)
            }
        })
    }

    /// Pins a host range in place, so that blocking calls copy it at the link's speed with no CPU work. It must be
    /// unpinned before it is freed.
    pub unsafe fn pin(self, root: Root) -> Result<()> {
        self.inspect("pin", |operation| match root.checked()? {
            object if object.is_empty() => Ok(()),
            // SAFETY: the contract above.
            object => unsafe { operation.pin(object.host_range()) },
        })
    }

    /// Undoes [`Self::pin`] of the same root.
    pub unsafe fn unpin(self, root: Root) -> Result<()> {
        self.inspect("unpin", |operation| if root.0.is_empty() { Ok(()) } else { operation.unpin(root.0.address) })
    }
}
