//! The calls from Rust.

use deepmap::{Device, HostAddress, Mapped, Mirror, Parts};

use super::{Call, Engine, Mover, Usage};
use crate::{Result, shapes::Shape};

pub struct Rust<S: Mirror> {
    device: Device,
    /// The path of the array of elements, if the shape has one.
    elements: &'static str,
    /// One of the two has the graph, unless a call has failed.
    unmapped: Option<S>,
    mapped: Option<Mapped<S>>,
}

impl<S: Mirror> Rust<S> {
    pub fn new(device: &Device, shape: S) -> Self {
        Self { device: device.clone(), elements: "elements", unmapped: Some(shape), mapped: None }
    }

    /// For a shape whose elements lie behind a raw pointer.
    pub fn raw(device: &Device, shape: S) -> Self {
        Self { elements: "elements.data", ..Self::new(device, shape) }
    }

    fn mapped(&mut self) -> Result<&mut Mapped<S>> {
        Ok(self.mapped.as_mut().ok_or(NOT_MAPPED)?)
    }
}

const NOT_MAPPED: &str = "the graph is not mapped";

impl<S: Shape + Mirror> Mover for Rust<S> {
    type Shape = S;

    fn shape(&mut self) -> &mut S {
        self.mapped.as_deref_mut().or(self.unmapped.as_mut()).expect("a failed call ends its case")
    }

    fn perform(&mut self, call: Call) -> Result<()> {
        match call {
            Call::Copyin => self.mapped = Some(self.device.copyin(self.unmapped.take().ok_or("the graph is mapped")?)?),
            Call::UpdateDevice | Call::Reallocated => self.mapped()?.update_device()?,
            Call::UpdateSelf => self.mapped()?.update_self()?,
            Call::Copyout => self.unmapped = Some(self.mapped.take().ok_or(NOT_MAPPED)?.copyout()?),
            Call::Delete => self.unmapped = Some(self.mapped.take().ok_or(NOT_MAPPED)?.delete()?),
            Call::Links => self.mapped()?.update_device_parts(&Parts::links())?,
            Call::Element(index) => {
                let element = Parts::only([format!("{}[{index}]", self.elements)]);
                self.mapped()?.update_device_parts(&element)?;
            }
        }
        Ok(())
    }

    fn deviceptr(&mut self) -> Result<usize> {
        Ok(self.mapped()?.deviceptr().address().0)
    }
}

impl<S: Shape + Mirror> Engine for Rust<S> {
    fn look_up(&mut self) -> Result<usize> {
        let root = HostAddress::of(&**self.mapped()?);
        Ok(self.device.call().deviceptr(root)?.ok_or(NOT_MAPPED)?.0)
    }

    fn usage(&self) -> Result<Usage> {
        let statistics = self.device.statistics();
        Ok(Usage {
            blocks: statistics.blocks,
            bookkeeping_bytes: statistics.bookkeeping_bytes,
            device_bytes: statistics.live_bytes + statistics.cached_bytes,
        })
    }

    fn trim(&self) -> Result<()> {
        Ok(self.device.trim()?)
    }
}
