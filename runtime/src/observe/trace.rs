//! The trace file: Chrome's JSON, one event on each line. `docs/trace-format.md` is its reference.
//!
//! Events are copied into a mapped window of the file, each over the closing bracket of the one before. So writing one
//! takes no system call, and whenever the process dies, the file is a whole JSON array.

use std::{
    ffi::OsString,
    fs::{File, TryLockError},
    io,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::FileExt,
    },
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use memmap2::{MmapMut, MmapOptions};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use super::{Checking, Finding, Record};
use crate::{OpenError, Origin, backend::Identity, error::without_modules, printable::say};

/// The version of the trace format that this release writes, and the newest that it reads.
pub const TRACE_VERSION: u64 = 1;

/// How much of the file is mapped at a time.
const WINDOW: usize = 256 << 10;

const MOST_OPENINGS: usize = 4096;

/// Devices that name the same file share it, and it stays open until the process ends.
static OPEN: Mutex<Vec<&'static Trace>> = Mutex::new(Vec::new());

pub(super) struct Trace {
    path: PathBuf,
    rank: usize,
    start: Instant,
    /// `None` once a write has failed.
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    file: File,
    /// Where the closing bracket is.
    end: u64,
    /// Spaces in the file, and where they start.
    window: Option<(MmapMut, u64)>,
    line: Line,
}

/// A line of the file in the making.
#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    /// How the events of each call begin, up to the arguments that change. Escaping that each time would double the
    /// cost of an event.
    openings: FxHashMap<(Origin, Identity), Vec<u8>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn microseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e3
}

fn thread() -> i32 {
    thread_local! {
        // SAFETY: `gettid` takes nothing and cannot fail.
        static ID: i32 = unsafe { libc::gettid() };
    }
    ID.with(|&id| id)
}

fn with_rank(pattern: &Path, rank: usize) -> PathBuf {
    let (mut rest, mut path) = (pattern.as_os_str().as_bytes(), Vec::new());
    while let Some(position) = rest.windows(2).position(|pair| pair == b"%r") {
        path.extend(rest[..position].iter().chain(rank.to_string().as_bytes()));
        rest = &rest[position + 2..];
    }
    path.extend(rest);
    OsString::from_vec(path).into()
}

impl Trace {
    pub(super) fn open(pattern: &Path, rank: usize, checking: Checking) -> Result<&'static Self, OpenError> {
        let (path, mut open) = (with_rank(pattern, rank), lock(&OPEN));
        if let Some(trace) = open.iter().find(|trace| trace.path == path) {
            return Ok(trace);
        }
        let (start, now) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let header = json!({
            "name": "process_name", "ph": "M", "pid": rank,
            "args": {
                "name": format!("rank {rank}"), "deepmap_trace": TRACE_VERSION, "start_unix_ms": now.as_millis(),
                "checked": checking != Checking::Off,
            },
        });
        let writer =
            Writer::create(&path).and_then(|mut writer| writer.append(|line| line.put("", header)).map(|()| writer));
        let writer = writer.map_err(|error| OpenError::Trace { path: path.clone(), reason: error.to_string() })?;
        let trace = &*Box::leak(Box::new(Self { path, rank, start, writer: Mutex::new(Some(writer)) }));
        open.push(trace);
        Ok(trace)
    }

    /// Cuts the spare room off the end of every trace. Later events still find their way in.
    pub(super) fn trim_all() {
        for trace in lock(&OPEN).iter() {
            if let Some(writer) = &mut *lock(&trace.writer) {
                writer.window = None;
                // Spaces that stay do no harm.
                let _ = writer.file.set_len(writer.end + b"]\n".len() as u64);
            }
        }
    }

    pub(super) fn operation(&self, record: &Record, device: Identity) {
        self.append(|line| {
            line.open(record.origin, device, self.rank);
            line.arguments(record);
            line.put(r#"},"tid":"#, thread());
            line.put(r#","ts":"#, microseconds(record.start - self.start));
            line.put(r#","dur":"#, microseconds(record.duration));
            line.bytes.push(b'}');
        });
    }

    pub(super) fn finding(&self, finding: &Finding, device: Identity) {
        let (site, device) = (finding.origin.site, device.to_string());
        let event = json!({
            "name": finding.kind.to_string(), "cat": "finding", "ph": "i", "s": "t",
            "ts": microseconds(self.start.elapsed()), "pid": self.rank, "tid": thread(),
            "args": {
                "path": finding.path, "file": site.file, "line": site.line, "device": device,
                "member": &*finding.member, "message": finding.to_string(),
            },
        });
        self.append(|line| line.put("", event));
    }

    fn append(&self, event: impl FnOnce(&mut Line)) {
        // A forked child shares the file with its parent, and would write over its events.
        if crate::fork::is_child() {
            return;
        }
        let mut writer = lock(&self.writer);
        if let Some(Err(error)) = writer.as_mut().map(|writer| writer.append(event)) {
            say(format_args!("the trace {} ends here: {error}", self.path.display()));
            *writer = None;
        }
    }
}

impl Line {
    /// Appends some of the format's own text, and then a value.
    fn put(&mut self, text: &'static str, value: impl Serialize) {
        self.bytes.extend(text.as_bytes());
        serde_json::to_writer(&mut self.bytes, &value).expect("texts and numbers can be written to memory");
    }

    fn open(&mut self, origin: Origin, device: Identity, rank: usize) {
        if let Some(opening) = self.openings.get(&(origin, device)) {
            return self.bytes.extend(opening);
        }
        let (start, name) = (self.bytes.len(), without_modules(origin.name));
        self.put(r#"{"name":"#, format!("{}({name})", origin.operation));
        self.put(r#","cat":"operation","ph":"X","pid":"#, rank);
        self.put(r#","args":{"operation":"#, origin.operation);
        self.put(r#","name":"#, name);
        self.put(r#","file":"#, origin.site.file);
        self.put(r#","line":"#, origin.site.line);
        self.put(r#","device":"#, device.to_string());
        if self.openings.len() < MOST_OPENINGS {
            self.openings.insert((origin, device), self.bytes[start..].to_vec());
        }
    }

    fn arguments(&mut self, record: &Record) {
        self.put(r#","bytes_up":"#, record.bytes_up);
        self.put(r#","bytes_down":"#, record.bytes_down);
        self.put(r#","blocks":"#, record.blocks);
        self.put(r#","waited":"#, microseconds(record.waited));
        if record.skipped {
            self.put(r#","skipped":"#, true);
        }
        record.counts.into_iter().for_each(|counts| self.put(r#","counts":"#, [counts.structured, counts.dynamic]));
        record.queue.into_iter().for_each(|queue| self.put(r#","queue":"#, queue));
        record.error.iter().for_each(|error| self.put(r#","error":"#, error));
        self.bytes.extend(br#","members":["#);
        for (position, (member, totals)) in record.members.iter().enumerate() {
            self.put(if position == 0 { r#"{"member":"# } else { r#",{"member":"# }, &**member);
            let totals = [
                (r#","up":"#, totals.up),
                (r#","down":"#, totals.down),
                (r#","sent_again":"#, totals.sent_again),
                (r#","round_trip":"#, totals.round_trip),
                (r#","returned_unchanged":"#, totals.returned_unchanged),
                (r#","dropped":"#, totals.dropped),
            ];
            totals.into_iter().filter(|&(_, bytes)| bytes > 0).for_each(|(key, bytes)| self.put(key, bytes));
            self.bytes.push(b'}');
        }
        self.bytes.push(b']');
    }
}

impl Writer {
    fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        // Some cluster file systems have no locks, which is no reason to refuse them.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(io::Error::other("another process is writing it; with %r in the name, each rank has its own"));
        }
        file.set_len(0)?;
        Ok(Self { file, end: 0, window: None, line: Line::default() })
    }

    fn append(&mut self, event: impl FnOnce(&mut Line)) -> io::Result<()> {
        self.line.bytes.clear();
        self.line.bytes.push(if self.end == 0 { b'[' } else { b',' });
        event(&mut self.line);
        self.line.bytes.extend(b"\n]\n");
        let (end, length) = (self.end, self.line.bytes.len());
        let (window, start) = match self.window.take() {
            Some((window, start)) if (end - start) as usize + length <= window.len() => (window, start),
            _ => (self.map(length.max(WINDOW))?, end),
        };
        self.window.insert((window, start)).0[(end - start) as usize..][..length].copy_from_slice(&self.line.bytes);
        self.end += (length - b"]\n".len()) as u64;
        Ok(())
    }

    /// Maps `bytes` from the closing bracket on. Writing them first makes a full disk an error here, and not a signal.
    fn map(&self, bytes: usize) -> io::Result<MmapMut> {
        self.file.write_all_at(&vec![b' '; bytes], self.end + 1)?;
        // SAFETY: the range exists, and the lock keeps other runs from shortening the file.
        unsafe { MmapOptions::new().offset(self.end).len(bytes).map_mut(&self.file) }
    }
}
