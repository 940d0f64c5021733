//! Fixed sequences that random ones seldom reach.

use deepmap::Entering;

use super::{Entry, Graph, Kind, Naming, Object, Step, array, holder, side_by_side};
use crate::config;

/// Creates a root after the first holder has mapped the first array as scratch. The second holder reads and writes it.
fn create_beside_scratch(root: Object, naming: Naming) {
    let link = |kind| Some((kind, array(0)));
    let mut graph = Graph(Default::default());
    (graph.0[0], graph.0[1]) = ([link(Kind::Scratch), None], [link(Kind::Constant), link(Kind::Pointer)]);
    let first = Entry { root: holder(0), naming: Naming::Writable, entering: Entering::Copyin };
    let second = Entry { root, naming, entering: Entering::Create };
    side_by_side(&config(1, 64), graph, &[Step::Enter(first), Step::Enter(second)]);
}

#[test]
fn create_sends_an_input_only_range_that_was_scratch() {
    create_beside_scratch(array(0), Naming::InputOnly);
}

#[test]
fn create_sends_an_array_that_was_scratch_if_one_link_only_reads_it() {
    create_beside_scratch(holder(1), Naming::Writable);
}

#[test]
fn an_entry_does_not_widen_a_block_of_its_own_graph() {
    let (half, mut graph) = (array(0).start..array(0).start + 2, Graph(Default::default()));
    graph.0[0][0] = Some((Kind::Pointer, half));
    graph.0[1] = [holder(0), array(0)].map(|target| Some((Kind::Pointer, target)));
    let enter =
        |index| Step::Enter(Entry { root: holder(index), naming: Naming::Writable, entering: Entering::Copyin });
    side_by_side(&config(1, 64), graph, &[enter(0), Step::Kernel, enter(1)]);
}
