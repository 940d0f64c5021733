//! Pictures of the table: a list of its entries, and one graph in Graphviz's DOT.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    Listener,
    labels::Label,
    tour::{Arrival, Stop, Tour, VerifiedRoot},
};
use crate::{
    describe::Kind,
    error::{Bytes, Outcome, without_modules},
    table::{BlockSet, Detail, Table},
    walk::{Scope, Walk},
};

/// How many blocks of one member are drawn. The rest are folded into one node.
const DRAWN: usize = 3;

/// A line for each entry, by host address.
pub(crate) fn dump(table: &Table) -> String {
    let mut entries: Vec<_> = table.entries().collect();
    entries.sort_by_key(|&(id, _)| table[id].host);
    let mut text = format!("entries: {}, blocks: {}\n", entries.len(), table.blocks.live());
    for (id, entry) in entries {
        let (block, mut tour) = (&table[id], Tour::default());
        tour.extend(table, Stop::new(table, id, block.object(), Arrival::Root("")));
        let reached: BlockSet = tour.stops.iter().map(|stop| stop.id).collect();
        text += &format!(
            "host {}..{}, device {}, counts {} structured and {} dynamic, reaches {} in {} block(s), from {}\n",
            block.host,
            block.host_range().end,
            block.device,
            entry.counts.structured,
            entry.counts.dynamic,
            Bytes(reached.ids().map(|id| table[id].device_bytes()).sum()),
            reached.len(),
            entry.origin,
        );
    }
    text
}

/// Lines as a string of DOT. In a label, Graphviz gives a meaning to backslashes and to HTML's entities.
fn quoted(lines: &[&str]) -> String {
    let escape = |line: &&str| {
        line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
    };
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
}

/// The blocks of one member that are not drawn.
struct Fold {
    /// The first of them, whose number the node has.
    node: usize,
    label: Label,
    blocks: usize,
    bytes: usize,
}

impl Listener<'_> {
    /// Draws the graph that the walk has verified.
    pub(crate) fn draw(&mut self, walk: &mut Walk<'_>, scope: &Scope, root: VerifiedRoot<'_>) -> Outcome<String> {
        let (tour, of_stops) = self.tour(walk, scope, root)?;
        let (table, outlines, labels): (&Table, _, _) = (self.table, &self.watch.outlines, &self.watch.labels);
        let mut text = String::from("digraph deepmap {\n  rankdir=LR;\n  node [shape=box, fontname=monospace];\n");
        let (mut drawn, mut folds) = (FxHashMap::<Label, usize>::default(), FxHashMap::<Label, Fold>::default());
        // For each stop, its node, and whether that is its own.
        let mut nodes = Vec::<(usize, bool)>::new();
        for (position, (stop, &label)) in tour.stops.iter().zip(&of_stops).enumerate() {
            let (count, bytes) = (drawn.entry(label).or_default(), stop.object.device_bytes());
            if *count == DRAWN || matches!(stop.arrival, Arrival::Link(holder, ..) if !nodes[holder].1) {
                let fold = folds.entry(label).or_insert(Fold { node: position, label, blocks: 0, bytes: 0 });
                (fold.blocks, fold.bytes) = (fold.blocks + 1, fold.bytes + bytes);
                nodes.push((fold.node, false));
                continue;
            }
            *count += 1;
            nodes.push((position, true));
            let array = format!("{} x {}", stop.object.count, without_modules(stop.object.element.name()));
            let place = format!("{} at {}", Bytes(bytes), table[stop.id].device + stop.base);
            text += &format!("  n{position} [label={}];\n", quoted(&[&tour.path(outlines, position), &array, &place]));
        }
        let mut folds: Vec<_> = folds.into_values().collect();
        folds.sort_by_key(|fold| fold.node);
        for Fold { node, label, blocks, bytes } in folds {
            let label = quoted(&[labels.text(label), &format!("{blocks} more, {}", Bytes(bytes))]);
            text += &format!("  n{node} [shape=box3d, label={label}];\n");
        }
        let mut edges = BTreeMap::new();
        for (position, stop) in tour.stops.iter().enumerate() {
            for &mark in table.marks_in(&table[stop.id], &stop.window()) {
                let target = match (mark.kind() == Kind::View).then(|| table.detail(mark)) {
                    Some(&Detail::View { view, target, .. }) => target.map(|id| (id, view.anchor())),
                    _ => table.reach(mark).map(|(id, object)| (id, object.address)),
                };
                let place = target.and_then(|(id, host)| tour.find(id, table[id].translate(host)? - table[id].device));
                let Some(((from, is_own), (to, is_target_own))) = place.map(|to| (nodes[position], nodes[to])) else {
                    continue;
                };
                edges.entry((from, to)).or_insert_with(|| {
                    let offset = mark.offset().saturating_sub(stop.base);
                    let name =
                        if is_own && is_target_own { tour.within(outlines, position, offset) } else { String::new() };
                    format!(
                        "label={}{}",
                        quoted(&[&name]),
                        if mark.kind() == Kind::View { ", style=dashed" } else { "" }
                    )
                });
            }
        }
        text.extend(edges.iter().map(|((from, to), attributes)| format!("  n{from} -> n{to} [{attributes}];\n")));
        Ok(text + "}\n")
    }
}
