//! Adds events up by call site, by member and by rank.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    read::Event,
    table::{Table, bytes},
};

/// A file, a line, and the call there.
type Site = (String, u32, String);

#[derive(Default)]
struct Traffic {
    calls: u64,
    skipped: u64,
    failed: u64,
    up: u64,
    down: u64,
    /// In microseconds, without the waits for earlier work.
    time: f64,
    waited: f64,
    /// The bytes and the time of blocking calls that moved some. A queued call returns before its copies end.
    timed: (f64, f64),
}

impl Traffic {
    fn add(&mut self, up: u64, down: u64, time: f64, event: &Event) {
        (self.up, self.down) = (self.up.saturating_add(up), self.down.saturating_add(down));
        (self.calls, self.time, self.waited) = (self.calls + 1, self.time + time, self.waited + event.args.waited);
        self.skipped += u64::from(event.args.skipped);
        self.failed += u64::from(event.args.error.is_some());
        if event.args.queue.is_none() && (up > 0 || down > 0) {
            self.timed = (self.timed.0 + up as f64 + down as f64, self.timed.1 + time);
        }
    }

    fn cells(&self) -> [String; 5] {
        let rate = if self.timed.1 > 0.0 { format!("{:.3}", self.timed.0 / self.timed.1 / 1e3) } else { "-".into() };
        [self.calls.to_string(), bytes(self.up), bytes(self.down), milliseconds(self.time), rate]
    }
}

const TRAFFIC: [&str; 5] = ["calls", "up", "down", "ms", "GB/s"];

fn milliseconds(microseconds: f64) -> String {
    format!("{:.3}", microseconds / 1e3)
}

fn count(count: u64) -> String {
    if count == 0 { "-".into() } else { count.to_string() }
}

fn call((file, line, call): &Site) -> String {
    if file.is_empty() { call.clone() } else { format!("{call} at {file}:{line}") }
}

struct Finding {
    message: String,
    count: u64,
    ranks: BTreeSet<u64>,
}

#[derive(Default)]
pub struct Summary {
    is_checked: bool,
    sites: BTreeMap<Site, Traffic>,
    members: BTreeMap<String, Traffic>,
    ranks: BTreeMap<(u64, String), Traffic>,
    /// In the order that they came, with their positions by kind, file, line and member.
    findings: Vec<Finding>,
    positions: BTreeMap<(String, String, u32, String), usize>,
    /// Calls and bytes, by kind, member and site.
    waste: BTreeMap<(&'static str, String, Site), (u64, u64)>,
}

impl Summary {
    pub fn add(&mut self, event: Event) {
        match &*event.cat {
            "operation" => self.add_operation(&event),
            "finding" => {
                let Event { name, pid, args, .. } = event;
                let position = *self.positions.entry((name, args.file, args.line, args.member)).or_insert_with(|| {
                    self.findings.push(Finding { message: args.message, count: 0, ranks: BTreeSet::new() });
                    self.findings.len() - 1
                });
                self.findings[position].count += 1;
                self.findings[position].ranks.insert(pid);
            }
            _ => self.is_checked |= event.args.deepmap_trace.is_some() && event.args.checked,
        }
    }

    fn add_operation(&mut self, event: &Event) {
        let (args, time) = (&event.args, (event.dur - event.args.waited).max(0.0));
        let site = (args.file.clone(), args.line, event.name.clone());
        self.ranks.entry((event.pid, args.device.clone())).or_default().add(
            args.bytes_up,
            args.bytes_down,
            time,
            event,
        );
        for member in &args.members {
            if member.up > 0 || member.down > 0 {
                // One copy carries many members, so each gets the share of the time that it has of the bytes.
                let share =
                    (member.up as f64 + member.down as f64) / (args.bytes_up as f64 + args.bytes_down as f64).max(1.0);
                self.members.entry(member.member.clone()).or_default().add(member.up, member.down, time * share, event);
            }
            let kinds = [
                ("sent again unchanged", member.sent_again),
                ("round trip: sent back as it came", member.round_trip),
                ("came back unchanged", member.returned_unchanged),
                ("written by kernels, dropped unread", member.dropped),
            ];
            for (kind, bytes) in kinds.into_iter().filter(|&(_, bytes)| bytes > 0) {
                let total = self.waste.entry((kind, member.member.clone(), site.clone())).or_default();
                *total = (total.0 + 1, total.1.saturating_add(bytes));
            }
        }
        self.sites.entry(site).or_default().add(args.bytes_up, args.bytes_down, time, event);
    }

    pub fn render(&self, rows: usize) -> String {
        let mut sites =
            Table::new("By call site", [&TRAFFIC[..], &["waited ms", "skipped", "failed"]].concat(), &["call"]);
        for (site, traffic) in &self.sites {
            let more = [milliseconds(traffic.waited), count(traffic.skipped), count(traffic.failed), call(site)];
            sites.add(traffic.time, traffic.cells().into_iter().chain(more));
        }
        let mut members = Table::new("By member", TRAFFIC.to_vec(), &["member"]);
        for (member, traffic) in &self.members {
            members.add(traffic.up as f64 + traffic.down as f64, traffic.cells().into_iter().chain([member.clone()]));
        }
        let mut ranks = Table::new("By rank", [&TRAFFIC[..], &["rank"]].concat(), &["device"]);
        for ((rank, device), traffic) in &self.ranks {
            ranks.add(traffic.time, traffic.cells().into_iter().chain([rank.to_string(), device.clone()]));
        }
        let mut waste = Table::new("Waste", vec!["calls", "bytes"], &["what", "member", "call"]);
        for ((kind, member, site), &(calls, total)) in &self.waste {
            waste.add(total as f64, [calls.to_string(), bytes(total), kind.to_string(), member.clone(), call(site)]);
        }
        let mut parts = Vec::from([ranks, sites, members].map(|table| table.render(rows)));
        match self.is_checked || !self.findings.is_empty() {
            true => parts.extend([self.render_findings(), waste.render(rows)]),
            false => parts.push("For findings and waste, run the program with DEEPMAP_CHECK=1 too.\n".into()),
        }
        parts.join("\n")
    }

    fn render_findings(&self) -> String {
        let lines = self.findings.iter().map(|Finding { message, count, ranks }| {
            let ranks: Vec<_> = ranks.iter().map(u64::to_string).collect();
            format!("  {count} x, rank {}: {}\n", ranks.join(", "), deepmap::Printable(message))
        });
        if self.findings.is_empty() {
            "Findings: none\n".into()
        } else {
            format!("Findings\n{}", String::from_iter(lines))
        }
    }
}
