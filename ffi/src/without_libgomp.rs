//! What stands for `libgomp/` on platforms that it has no entry stubs for. The engine registers every block there.

use std::{ops::Range, sync::Arc};

use deepmap::{Device, DirectiveRuntime, HostAddress};

pub(crate) fn redirect() -> bool {
    false
}

pub(crate) fn unannounced<R>(routine: impl FnOnce() -> R) -> (R, bool) {
    (routine(), false)
}

pub(crate) fn announce_to(_: &Device, _: &Arc<dyn DirectiveRuntime>) {}

pub(crate) fn static_data() -> Vec<Range<HostAddress>> {
    Vec::new()
}
