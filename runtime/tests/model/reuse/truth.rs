//! What must hold of a call whatever rule 7's table says, given which allocation is which.

use super::{host::*, model::*};

/// Checks a call that has succeeded. The engine holds what the model does, both `before` and `after` it.
pub fn check(before: &Model, (verb, root): (Verb, usize), after: &Model) {
    if matches!(verb, Verb::Links | Verb::LinksDiscarding) || (verb == Verb::Copyin && before.counts[root] == 0) {
        // An array that is reallocated in place is a change of contents.
        let changed = members(root).filter(|&member| !before.is_unchanged(member));
        changed.for_each(|member| has_the_true_values(before, (verb, member), after));
    }
    if matches!(verb, Verb::Links | Verb::Copyin) {
        keeps_all_results(before, after);
    }
}

/// A member's new link leads to its allocation's device values, or to the host's if the device had none.
fn has_the_true_values(before: &Model, (verb, member): (Verb, usize), after: &Model) {
    let Some(array) = &before.host.arrays[member] else { return };
    let (host, length) = (&before.host.values[array.range.clone()], array.range.len());
    let seen = &after.blocks[&after.links[&member].0].words[..length];
    let old = before.block_at(array.range.start).map(|id| &before.blocks[&id]);
    let is_right = match old {
        None => seen == host,
        // The host's values win only where it has written since they went up, and kernels have not or it wrote most.
        Some(old) if old.allocation == array.allocation => {
            // A block that is longer than its array vanishes with its link, which takes `discard`.
            let is_discarded = verb == Verb::LinksDiscarding && old.range != array.range;
            let has_results = old.words[..length] != old.samples[..length];
            let is_hosts = is_rewritten(old, host) || is_discarded || (verb != Verb::Links && !has_results);
            seen == &old.words[..length] || (seen == host && is_hosts)
        }
        // Only an update mistakes a new array for the old one, and only if it starts with much the same values.
        Some(old) => seen == host || (verb != Verb::Copyin && !is_rewritten(old, host)),
    };
    assert!(is_right, "{verb:?} gives member {member} {seen:?}, with {host:?} on the host and {old:?} at its address");
}

/// No results are dropped of an allocation that the host still has, unless the host has rewritten it or the update that
/// let go of it had leave to discard it.
fn keeps_all_results(before: &Model, after: &Model) {
    let kept = before.trades.unclaimed(|_| true);
    for array in before.host.arrays.iter().flatten() {
        let Some(id) = before.block_at(array.range.start).filter(|&id| !kept.contains(&(id, false))) else { continue };
        let (old, host) = (&before.blocks[&id], &before.host.values[array.range.clone()]);
        let is_its_own = old.allocation == array.allocation && old.range == array.range;
        if is_its_own && old.words != old.samples && !is_rewritten(old, host) {
            assert_eq!(after.block_at(array.range.start), Some(id), "the results in {old:?} are lost");
        }
    }
}

fn is_rewritten(block: &Block, host: &[usize]) -> bool {
    2 * host.iter().zip(&block.samples).filter(|(now, then)| now != then).count() > host.len()
}
