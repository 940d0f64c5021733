//! Puts a survey's objects in address order, and finds those that overlap each other or the table (rule 2).
//!
//! The objects are dealt into buckets of neighbouring addresses, each of which one thread sorts within its cache. On a
//! heap that is in order, a bucket is a few runs of blocks, so dealing them writes next to nothing.

use std::ops::Range;

use crate::{
    HostAddress,
    table::{Block, BlockId, Presence, Table},
    workers::{self, Workers},
};

/// The objects in a bucket: enough for a task, and few enough for the second-level cache.
const BUCKET: Range<usize> = 2048..16384;
const SAMPLES_PER_BUCKET: usize = 8;

/// Objects that overlap, or a single one that touches the table.
pub(super) struct Cluster<'a> {
    /// Their places in the order, and the keys there.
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

/// Some runs of objects, and the highest address at which one of them ends.
#[derive(Clone, Default)]
struct Bucket {
    runs: Vec<Range<u32>>,
    reach: HostAddress,
}

impl Bucket {
    fn append(&mut self, other: &Self) {
        self.runs.extend_from_slice(&other.runs);
        self.reach = self.reach.max(other.reach);
    }

    fn len(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }
}

/// Returns the objects by address, numbered from `first`, and what `judge` makes of each cluster, in stretches.
pub(super) fn by_address<T: Send>(
    (objects, first): (&[Block], usize),
    table: &Table,
    workers: &Workers,
    judge: impl Fn(Cluster<'_>) -> T + Sync,
) -> (Vec<BlockId>, Vec<Vec<T>>) {
    let mut order = Vec::new();
    let judged = workers.write(&mut order, 0, buckets(objects, workers), |bucket, writer| {
        let mut keys = Vec::with_capacity(bucket.len());
        for run in bucket.runs {
            let blocks = &objects[run.start as usize..run.end as usize];
            keys.extend(blocks.iter().zip(run).map(|(block, object)| {
                workers::read_ahead(block);
                let bytes = u32::try_from(block.host_range().end - block.host).unwrap_or(u32::MAX);
                Key { address: block.host, object, bytes }
            }));
        }
        match keys.len() > 8 * BUCKET.end {
            true => workers.sort(&mut keys, |key| key.address.0),
            false => keys.sort_by_key(|key| key.address),
        }
        let judged = sweep(&keys, writer.position(), objects, table, &judge);
        keys.iter().for_each(|key| writer.push(BlockId::new(first + key.object as usize)));
        judged
    });
    (order, judged)
}

/// Buckets in address order, each with its length. No object reaches from one into the next.
fn buckets(objects: &[Block], workers: &Workers) -> Vec<(Bucket, usize)> {
    let size = (objects.len() / (workers.count() * 2)).clamp(BUCKET.start, BUCKET.end);
    if objects.len() <= 4 * BUCKET.start {
        return vec![(
            Bucket { runs: std::iter::once(0..objects.len() as u32).collect(), ..Bucket::default() },
            objects.len(),
        )];
    }
    let mut samples = Vec::from_iter(objects.iter().step_by(size / SAMPLES_PER_BUCKET).map(|block| block.host));
    samples.sort_unstable();
    // A bucket has the addresses from one cut up to the next.
    let inner = samples.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1);
    let cuts = Vec::from_iter([HostAddress::NULL].into_iter().chain(inner).chain([HostAddress(usize::MAX)]));

    let dealt = workers.map(workers.split(objects.len()), |stretch| deal(objects, stretch, &cuts));
    let is_apart = |position: usize, reach: &mut HostAddress| {
        let is_apart = *reach <= cuts[position];
        *reach = dealt.iter().map(|buckets| buckets[position].reach).fold(*reach, Ord::max);
        is_apart
    };
    let mut reach = HostAddress::NULL;
    let mut starts = Vec::from_iter((0..cuts.len() - 1).filter(|&position| is_apart(position, &mut reach)));
    starts.push(cuts.len() - 1);
    workers.map(starts.windows(2).collect(), |ends| {
        let mut bucket = Bucket::default();
        dealt.iter().flat_map(|buckets| &buckets[ends[0]..ends[1]]).for_each(|part| bucket.append(part));
        let length = bucket.len();
        (bucket, length)
    })
}

fn deal(objects: &[Block], stretch: Range<usize>, cuts: &[HostAddress]) -> Vec<Bucket> {
    let (mut buckets, mut next) = (vec![Bucket::default(); cuts.len() - 1], stretch.start);
    while next < stretch.end {
        let (first, position) = (next, cuts.partition_point(|&cut| cut <= objects[next].host) - 1);
        let (bucket, addresses) = (&mut buckets[position], cuts[position]..cuts[position + 1]);
        let mut reach = bucket.reach;
        for block in objects[first..stretch.end].iter().take_while(|block| addresses.contains(&block.host)) {
            workers::read_ahead(block);
            reach = reach.max(block.host_range().end);
            next += 1;
        }
        bucket.reach = reach;
        bucket.runs.push(first as u32..next as u32);
    }
    buckets
}

/// Judges the clusters among sorted keys, the first of which has the place `base`.
fn sweep<T>(keys: &[Key], base: usize, objects: &[Block], table: &Table, judge: impl Fn(Cluster<'_>) -> T) -> Vec<T> {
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
