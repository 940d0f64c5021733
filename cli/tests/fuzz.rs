//! Damaged and extreme inputs get a result or a message, within a cap on time and memory.
//!
//! `FUZZ_ROUNDS` sets how many inputs each test makes. A round's number is its seed.

use std::{env, fs, path::Path, process::Command};

use fastrand::Rng;

/// Runs a subcommand on a file, and says whether it succeeded. It may neither panic, nor fail without a word.
#[track_caller]
fn survive(arguments: &[&str], name: &str, contents: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    let mut command = Command::new("prlimit");
    command.args(["--cpu=20", "--as=2000000000", "--core=0", env!("CARGO_BIN_EXE_deepmap")]).args(arguments).arg(name);
    let output = command.current_dir(&folder).output().unwrap();
    if !(output.status.success() || (output.status.code() == Some(1) && !output.stderr.is_empty())) {
        let messages = String::from_utf8_lossy(&output.stderr[..output.stderr.len().min(1000)]);
        panic!("{} on {}: {messages}", output.status, folder.keep().join(name).display());
    }
    output.status.success()
}

fn report(contents: &[u8]) -> bool {
    survive(&["report"], "trace.json", contents)
}

/// `cat` stands in for the preprocessor, which is not under test.
fn fortran(name: &str, contents: &[u8]) -> bool {
    survive(&["fortran", "--preprocessor", "cat", "-o", "output.f90"], name, contents)
}

/// Changes a few words, lines or bytes. A new word comes from the text itself or from `words`.
fn mutate(text: &[u8], words: &[&str], random: &mut Rng) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut text = text.to_vec();
    for _ in 0..random.usize(1..4) {
        let mut pieces: Vec<&[u8]> = match random.u8(..3) {
            0 => text.split_inclusive(|&byte| byte == b'\n').collect(),
            _ => text.chunk_by(|a, b| is_word(a) && is_word(b)).collect(),
        };
        let [here, there] = [(); 2].map(|()| random.usize(..pieces.len()));
        let (word, noise) = (words[random.usize(..words.len())].as_bytes(), [random.u8(..)]);
        match random.u8(..12) {
            0 => pieces.truncate(here + 1),
            1 => pieces[here] = &noise,
            2 => pieces[here] = b" ",
            3 => pieces.swap(here, there),
            4 | 5 => pieces.insert(here, pieces[there]),
            6 | 7 => pieces.insert(here, word),
            _ => {
                let same_kind =
                    |piece: &&[u8]| is_word(&piece[0]) && piece[0].is_ascii_digit() == word[0].is_ascii_digit();
                let place = here + pieces[here..].iter().position(same_kind).unwrap_or(0);
                pieces[place] = if random.bool() { word } else { pieces[there] };
            }
        }
        text = pieces.concat();
    }
    text
}

/// Gives mutants of the `samples` to `run`. Some must pass and some fail, or they only test the first check.
fn fuzz(samples: &[&str], words: &[&str], run: impl Fn(&str, &[u8]) -> bool) {
    let rounds = env::var("FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let passes = |&seed: &usize| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(samples[seed % samples.len()]);
        let mutant = mutate(&fs::read(&path).unwrap(), words, &mut Rng::with_seed(seed as u64));
        run(path.file_name().unwrap().to_str().unwrap(), &mutant)
    };
    assert!((1..rounds).contains(&(0..rounds).filter(passes).count()));
}

#[test]
fn damaged_traces_are_survived() {
    let words =
        "0 18446744073709551615 18446744073709551616 1e308 1e-320 4294967296 -1 null \\u0000 \\u001b \\n é \" [ ] { }";
    let samples = ["tests/traces/version-1-rank-0.json", "tests/traces/version-1-rank-1.json"];
    fuzz(&samples, &Vec::from_iter(words.split(' ')), |_, contents| report(contents));
}

#[test]
fn damaged_fortran_is_survived() {
    let words = "0 99999999999999999999 é ( ) (:,:) (*) (..) [:] *8 :: => = , ; & ' ! \t \n type class end module contains \
                 use private pointer allocatable extends abstract procedure sequence character parameter dimension \
                 !$deepmap \ninclude'types.f90'\n";
    let samples = [
        "../tests/fortran/types.f90",
        "../tests/fortran/observe_types.f90",
        "../tests/fortran/styles/elements.f90",
        "../tests/fortran/styles/legacy.f",
        "../examples/fortran/blocks.f90",
        "../examples/fortran/bins/cloud.f90",
    ];
    fuzz(&samples, &Vec::from_iter(words.split(' ')), fortran);
}

#[test]
fn extreme_traces_are_survived() {
    let trace = |event: String| format!("[{{\"args\":{{\"deepmap_trace\":1}}}}\n,{event}\n,{{}}\n]");
    assert!(report(trace(format!(r#"{{"other":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000))).as_bytes()));
    let long = "x".repeat(100_000);
    let members = format!(r#"[{{"member":"{long}","up":1,"dropped":1}}]"#);
    let event = format!(r#"{{"name":"{long}","cat":"operation","dur":1e308,"args":{{"members":{members}}}}}"#);
    assert!(report(trace(event).as_bytes()));
}

#[test]
fn extreme_fortran_is_survived() {
    let module = |body: String| fortran("m.f90", format!("module m\n{body}\nend module\n").as_bytes());
    let types = |count: usize, declare: fn(usize) -> String| {
        format!("type t0\nreal, allocatable :: a(:)\nend type\n{}", String::from_iter((1..count).map(declare)))
    };
    assert!(!module("include 'm.f90'\ninclude 'm.f90'".into()));
    let layers = (1..40).map(|n| {
        format!("module a{n}\nuse a{0}\nuse b{0}\nend module\nmodule b{n}\nuse a{0}\nuse b{0}\nend module\n", n - 1)
    });
    let top = "module top\nuse a39\ntype t\ntype(unknown) :: x\nend type\nend module\n";
    assert!(!fortran("m.f90", (String::from_iter(layers) + top).as_bytes()));
    assert!(!module("type, extends(b) :: a\nend type\ntype, extends(a) :: b\nend type".into()));
    module("type a\ntype(b) :: x\nend type\ntype b\ntype(a) :: x\nend type".into());
    module("use m\nuse m, only: t => t\ntype u\ntype(t) :: x\nend type".into());
    module("integer, parameter :: p = q, q = p\ntype t\nreal(p) :: x(q)\nend type".into());
    module(format!("type t\nreal :: x({}1{})\nend type", "(".repeat(20_000), ")".repeat(20_000)));
    assert!(module(types(60, |n| format!("type t{n}\ntype(t{}) :: x, y\nend type\n", n - 1))));
    assert!(module(types(60, |n| format!(
        "type, extends(t{}) :: t{n}\nclass(t0), allocatable :: x{n}\nend type\n",
        n - 1
    ))));
}

#[test]
fn control_characters_in_the_name_of_a_file_are_escaped() {
    for subcommand in ["report", "fortran"] {
        let output =
            Command::new(env!("CARGO_BIN_EXE_deepmap")).args([subcommand, "a\n\u{1b}[2J.f90"]).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(r"a\n\u{1b}[2J.f90") && message.lines().count() == 1, "{message:?}");
    }
}
