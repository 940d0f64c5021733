//! Puts a survey's objects in address order, and finds those that overlap each other or the table (rule 2).
//!
//! The objects are dealt into buckets of neighbouring addresses, each of which one thread sorts within its cache. On a
//! heap that is in order, a bucket is a few runs of blocks, so dealing them writes next to nothing. Blocks that lie out of
//! order are dealt as keys, and need not be fetched again.

use std::{iter::once, ops::Range};

use crate::{
    HostAddress,
    table::{Block, BlockId, Presence, Table},
    workers::{self, Workers},
};

/// The objects in a bucket: enough for a task, and few enough for the second-level cache.
const BUCKET: Range<usize> = 2048..16384;
const SAMPLES_PER_BUCKET: usize = 8;
const SHORTEST_RUN: usize = 16;

/// Objects that overlap, or a single one that touches the table.
pub(super) struct Cluster<'a> {
    /// Their places in the order, and the keys there. Objects at one address are in the order they were met.
    pub places: Range<usize>,
    pub keys: &'a [Key],
    pub range: Range<HostAddress>,
    pub presence: Presence,
}

/// An object, as the sort sees it.
#[derive(Clone, Copy)]
pub(super) struct Key {
    address: HostAddress,
    pub object: u32,
    /// Saturated.
    bytes: u32,
}

/// The keys of a run of objects.
#[inline]
fn keys_of(objects: &[Block], run: Range<usize>) -> impl Iterator<Item = Key> {
    objects[run.clone()].iter().zip(run).map(|(block, object)| {
        let bytes = u32::try_from(block.host_range().end - block.host).unwrap_or(u32::MAX);
        Key { address: block.host, object: object as u32, bytes }
    })
}

/// What one stretch of objects has for a bucket.
#[derive(Clone, Default)]
struct Hand {
    runs: Vec<Range<usize>>,
    loose: Vec<Key>,
    /// The highest address at which one of them ends.
    reach: HostAddress,
}

impl Hand {
    fn len(&self) -> usize {
        self.runs.iter().map(Range::len).sum::<usize>() + self.loose.len()
    }
}

/// Returns the objects by address, numbered from `first`, and what `judge` makes of each cluster, in stretches.
pub(super) fn by_address<T: Send>(
    (objects, first): (&[Block], usize),
    table: &Table,
    workers: &Workers,
    judge: impl Fn(Cluster<'_>) -> T + Sync,
) -> (Vec<BlockId>, Vec<Vec<T>>) {
    let (dealt, buckets) = buckets(objects, workers);
    let hands = |bucket: Range<usize>| dealt.iter().flat_map(move |hands| &hands[bucket.clone()]);
    let tasks = buckets.into_iter().map(|bucket| (bucket.clone(), hands(bucket).map(Hand::len).sum())).collect();
    let mut order = Vec::new();
    let judged = workers.write(&mut order, 0, tasks, |bucket: Range<usize>, writer| {
        let mut keys = Vec::with_capacity(writer.room());
        for run in hands(bucket.clone()).flat_map(|hand| &hand.runs) {
            keys.extend(
                keys_of(objects, run.clone()).inspect(|key| workers::read_ahead(&objects[key.object as usize])),
            );
        }
        let in_runs = keys.len();
        hands(bucket).for_each(|hand| keys.extend_from_slice(&hand.loose));
        match keys.len() {
            all if all > 8 * BUCKET.end => workers.sort(&mut keys, |key| key.address.0),
            // The stable sort merges runs, and the other is quicker where there are none.
            all if all < 2 * in_runs => keys.sort_by_key(|key| key.address),
            _ => keys.sort_unstable_by_key(|key| key.address),
        }
        let judged = sweep(&mut keys, writer.position(), objects, table, &judge);
        keys.iter().for_each(|key| writer.push(BlockId::new(first + key.object as usize)));
        judged
    });
    (order, judged)
}

/// The hands of each stretch of objects in address order, and which of them make up each bucket. No object reaches from
/// one bucket into the next.
fn buckets(objects: &[Block], workers: &Workers) -> (Vec<Vec<Hand>>, Vec<Range<usize>>) {
    if objects.len() <= 4 * BUCKET.start {
        let all = Hand { runs: once(0..objects.len()).collect(), ..Hand::default() };
        return (vec![vec![all]], once(0..1).collect());
    }
    let size = (objects.len() / (workers.count() * 2)).clamp(BUCKET.start, BUCKET.end);
    let mut samples = Vec::from_iter(objects.iter().step_by(size / SAMPLES_PER_BUCKET).map(|block| block.host));
    samples.sort_unstable();
    // A hand has the addresses from one cut up to the next.
    let inner = samples.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1);
    let cuts = Vec::from_iter([HostAddress::NULL].into_iter().chain(inner).chain([HostAddress(usize::MAX)]));

    let dealt = workers.map(workers.split(objects.len()), |stretch| deal(objects, stretch, &cuts));
    let (mut buckets, mut reach) = (Vec::<Range<usize>>::new(), HostAddress::NULL);
    for (position, &cut) in cuts[..cuts.len() - 1].iter().enumerate() {
        match buckets.last_mut() {
            Some(last) if reach > cut => last.end += 1,
            _ => buckets.push(position..position + 1),
        }
        reach = dealt.iter().map(|hands| hands[position].reach).fold(reach, Ord::max);
    }
    (dealt, buckets)
}

fn deal(objects: &[Block], stretch: Range<usize>, cuts: &[HostAddress]) -> Vec<Hand> {
    let (mut hands, mut next) = (vec![Hand::default(); cuts.len() - 1], stretch.start);
    while next < stretch.end {
        let (first, position) = (next, cuts.partition_point(|&cut| cut <= objects[next].host) - 1);
        let (hand, addresses) = (&mut hands[position], cuts[position]..cuts[position + 1]);
        let mut reach = hand.reach;
        for block in objects[first..stretch.end].iter().take_while(|block| addresses.contains(&block.host)) {
            workers::read_ahead(block);
            reach = reach.max(block.host_range().end);
            next += 1;
        }
        hand.reach = reach;
        match next - first {
            ..SHORTEST_RUN => hand.loose.extend(keys_of(objects, first..next)),
            _ => hand.runs.push(first..next),
        }
    }
    hands
}

/// Judges the clusters among sorted keys, the first of which has the place `base`.
fn sweep<T>(
    keys: &mut [Key],
    base: usize,
    objects: &[Block],
    table: &Table,
    judge: impl Fn(Cluster<'_>) -> T,
) -> Vec<T> {
    let end_of = |key: &Key| match key.bytes {
        u32::MAX => objects[key.object as usize].host_range().end,
        bytes => key.address + bytes as usize,
    };
    let (mut judged, mut first, mut free_until) = (Vec::new(), 0, HostAddress::NULL);
    while first < keys.len() {
        let (mut next, mut end) = (first + 1, end_of(&keys[first]));
        while let Some(key) = keys.get(next).filter(|key| key.address < end) {
            (next, end) = (next + 1, end.max(end_of(key)));
        }
        let range = keys[first].address..end;
        let presence = if end <= free_until { Presence::Absent } else { table.presence(&range) };
        if presence == Presence::Absent && end > free_until {
            free_until = table.next_start(end);
        }
        if presence != Presence::Absent || next > first + 1 {
            keys[first..next].sort_unstable_by_key(|key| (key.address, key.object));
            judged.push(judge(Cluster {
                places: base + first..base + next,
                keys: &keys[first..next],
                range,
                presence,
            }));
        }
        first = next;
    }
    judged
}
