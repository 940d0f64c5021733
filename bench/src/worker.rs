//! A process that times one side of each case. It reads a request from each line of its input, and answers in one line.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use deepmap::Device;
use serde::{Deserialize, Serialize};

use crate::{
    Result, cores,
    figures::{Figures, Measure, Side},
    languages::Library,
    plan::{Case, Frontend},
    timing::{self, Machine, Role, Session},
};

/// The argument that makes this program a worker. The second argument is the JSON of its [`Start`].
pub const ARGUMENT: &str = "--worker";

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub role: Role,
    pub frontend: Frontend,
    pub cpus: Vec<usize>,
    pub kernel_cache: PathBuf,
    pub scale: f64,
    pub seed: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Request {
    /// Drops the last case's graph, and builds this one's.
    Build(Case),
    /// Times a copyin, if it is the first in the process.
    FirstCopyin,
    Turn(Side),
}

type Reply = std::result::Result<Figures, String>;

/// Answers requests until the input ends.
pub fn serve(start: &str) -> Result<()> {
    let Start { role, frontend, cpus, kernel_cache, scale, seed } = serde_json::from_str(start)?;
    cores::confine(&cpus)?;
    let (device, program) = (Device::open()?, env::current_exe()?);
    let library = frontend.library().map(|name| Library::open(&program.with_file_name(name))).transpose()?;
    let machine = Machine { device, cpus, kernel_cache, library };
    let (mut session, mut is_first) = (None::<Box<dyn Session>>, true);
    let mut answer = |request| -> Result<Figures> {
        match request {
            Request::Build(case) => {
                session = None;
                consolidate_heap();
                session = Some(timing::session(&machine, case, (scale, seed), role)?);
                Ok(Figures::new())
            }
            Request::FirstCopyin if !std::mem::take(&mut is_first) => Ok(Figures::new()),
            Request::FirstCopyin => {
                let copyin = session.as_mut().ok_or("no graph is built")?.enter()?;
                Ok(copyin.map(|milliseconds| (Measure::FirstCopyin, milliseconds)).into_iter().collect())
            }
            Request::Turn(side) => session.as_mut().ok_or("no graph is built")?.turn(side),
        }
    };
    for line in io::stdin().lines() {
        let reply: Reply = answer(serde_json::from_str(&line?)?).map_err(|error| error.to_string());
        println!("{}", serde_json::to_string(&reply)?);
    }
    Ok(())
}

/// Merges the blocks that the last graph has freed, so that the next one lies in the order in which it is allocated.
fn consolidate_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only touches free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The run's end of a worker. Dropping it ends the process.
pub struct Worker {
    process: Child,
    replies: BufReader<ChildStdout>,
    requests: ChildStdin,
}

impl Worker {
    pub fn spawn(program: &Path, start: &Start, case: Case) -> Result<Self> {
        let mut command = Command::new(program);
        command.args([ARGUMENT, &serde_json::to_string(start)?]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = configure(&mut command, case).spawn()?;
        let (requests, replies) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        Ok(Self { process, replies: BufReader::new(replies), requests })
    }

    pub fn send(&mut self, request: Request) -> Result<()> {
        Ok(self.requests.write_all((serde_json::to_string(&request)? + "\n").as_bytes())?)
    }

    pub fn receive(&mut self) -> Result<Figures> {
        let mut line = String::new();
        if self.replies.read_line(&mut line)? == 0 {
            return Err(format!("the worker ended with {}", self.process.wait()?).into());
        }
        Ok(serde_json::from_str::<Reply>(&line)??)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Gives a process deepmap's variables for a case. The CPU affinity alone limits its threads.
pub fn configure(command: &mut Command, case: Case) -> &mut Command {
    command.envs(case.condition.environment()).env_remove("DEEPMAP_THREADS")
}
