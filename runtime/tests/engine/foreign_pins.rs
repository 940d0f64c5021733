//! Arrays that the program has partly pinned behind deepmap's back, as with `cudaHostRegister`.

use std::num::NonZeroUsize;

use deepmap::{Config, Device, Parts, Result};

use crate::harness::{device, flat, ramp};

const COUNT: usize = 1 << 18;

/// A second table on the same device pins the parts, so the first knows nothing of them.
#[test]
fn one_worker_downloads_into_a_partly_pinned_array() -> Result<()> {
    let chosen = device();
    let open = |config| match chosen.emulated() {
        Some(emulated) => Device::on_emulated(emulated.clone(), config),
        None => Device::isolated(config),
    };
    let mut config = Config::from_environment().unwrap();
    config.threads = NonZeroUsize::new(1);
    let (quarter, half) = (COUNT / 4, COUNT / 2);
    for cuts in [&[0, half][..], &[half, COUNT], &[quarter, half], &[0, half, COUNT]] {
        let (device, other, mut u) = (open(&config)?, open(&config)?, ramp(COUNT));
        // SAFETY: the data outlives the calls that use it, and only this thread touches it.
        unsafe {
            cuts.windows(2).try_for_each(|part| other.call().pin(flat(&mut u[part[0]..part[1]])))?;
            device.call().copyin(flat(&mut u))?;
            u.fill(-1.0);
            device.call().update_self(&[flat(&mut u)], &Parts::all())?;
            assert!(u == ramp(COUNT), "update_self, pinned between {cuts:?}");
            u.fill(-1.0);
            device.call().copyout(flat(&mut u))?;
            assert!(u == ramp(COUNT), "copyout, pinned between {cuts:?}");
            cuts.windows(2).try_for_each(|part| other.call().unpin(flat(&mut u[part[0]..part[1]])))?;
        }
    }
    Ok(())
}
