//! Working beside a directive runtime. The OpenACC and OpenMP bridges of C, C++ and Fortran end here.

use std::sync::Arc;

use super::Call;
use crate::{Coverage, DirectiveRuntime, Loops, Operand, Result};

impl Call<'_> {
    /// Starts `runtime` on this device, and from now on registers mapped data with it and waits for its work. If its
    /// loops run on the host, the device shares host memory instead. A repeated call only probes.
    ///
    /// After a failure, every call on this device that could move data fails too.
    pub fn use_runtime(self, runtime: &Arc<dyn DirectiveRuntime>) -> Result<()> {
        self.device.engine().join(self.origin("use", None), self.device.identity(), runtime)
    }

    /// Tells the device of a directive that is about to run, and registers with the runtime each block that it names.
    /// Returns the coverage of each operand. It moves no data, reads no host memory and waits for no kernel.
    pub fn announce(self, operands: &[Operand]) -> Result<Vec<Coverage>> {
        self.inspect("directive", |operation| operation.announce(operands))
    }

    /// Checks that loops which have run elsewhere in the program ran where those of [`Self::use_runtime`] do.
    pub fn check_loops(self, loops: Loops) -> Result<()> {
        self.device.engine().bridge.check(loops).map_err(|failure| failure.into_error(self.origin("probe", None)))
    }
}
