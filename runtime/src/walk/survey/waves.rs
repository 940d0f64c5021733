//! Cuts a wide level's tasks into waves, and gets room ready for each: the lists cannot grow while tasks write them.

#![forbid(unsafe_code)]

use super::{Lengths, alone::Surveyor, together::Lane};
use crate::{
    error::Outcome,
    walk::{Walk, tasks::Task},
};

/// A wave's tasks are expected to add at most this much, judging by those before.
const WAVE_BYTES: usize = 64 << 20;

/// What some tasks have added, or want to.
#[derive(Clone, Copy, Default)]
pub(super) struct Growth {
    pub lengths: Lengths,
    pub visited: usize,
}

impl Growth {
    pub(super) fn with(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        let (own, others) = (self.lengths, other.lengths);
        let lengths = Lengths {
            blocks: combine(own.blocks, others.blocks),
            marks: combine(own.marks, others.marks),
            elements: combine(own.elements, others.elements),
        };
        Self { lengths, visited: combine(self.visited, other.visited) }
    }

    pub(super) fn fits(self, room: Self) -> bool {
        let excess = self.with(room, usize::saturating_sub);
        excess.lengths.bytes() == 0 && excess.visited == 0
    }
}

impl Surveyor<'_> {
    pub(super) fn visit_together(&mut self, walk: &mut Walk<'_>, level: &[u32], tasks: &[Task]) -> Outcome<()> {
        // The first task runs alone. It shows how much room the others need, and meets the targets that they all share.
        let (first, mut tasks) = tasks.split_first().expect("a level that is shared out has tasks");
        let mut before = self.size();
        self.visit_alone(walk, &level[first.items.clone()], |count| first.elements(count))?;
        let (mut done, mut refused) = (1, Growth::default());
        self.lanes.resize_with(walk.workers.count(), Lane::new);
        while !tasks.is_empty() {
            let each = self.size().with(before, |now, then| (now - then).div_ceil(done.max(1)));
            // Shared targets make the first tasks a poor guide to the rest.
            let most = if self.visited.len() == 0 { usize::MAX } else { done * 16 };
            let most = most.min(WAVE_BYTES / (each.lengths.bytes() + 1)).max(walk.workers.count() * 2);
            let wave = &tasks[..tasks.len().min(most)];
            let likely = each.with(refused, |each, refused| each * (wave.len() + 1) + refused);
            // A task's findings lie in its lane as well.
            let allow = |growth: Growth| walk.budget.allow(self.bytes() + 2 * growth.lengths.bytes());
            let is_modest = likely.lengths.bytes() <= 2 * WAVE_BYTES && allow(likely).is_ok();
            let room = if is_modest { likely } else { allow(refused).map(|()| refused)? };
            self.prepare(room.lengths, walk);
            self.visited.reserve(room.visited, walk.workers);

            before = self.size();
            (done, refused) = self.run_wave(walk, level, wave)?;
            tasks = &tasks[done..];
            self.within_limits(walk)?;
        }
        self.count_links(walk);
        Ok(())
    }

    pub(super) fn size(&self) -> Growth {
        Growth { lengths: self.survey.lengths(), visited: self.visited.len() }
    }
}
