//! `deepmap fortran`, as a user runs it. tests/fortran compiles and runs what it writes.

use std::{fs, process::Command};

struct Run {
    succeeded: bool,
    output: String,
    messages: String,
    folder: tempfile::TempDir,
}

fn run(files: &[(&str, &[u8])], arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_deepmap"));
    let ended = command.current_dir(&folder).arg("fortran").args(arguments.split(' ')).output().unwrap();
    let [output, messages] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { succeeded: ended.status.success(), output, messages, folder }
}

/// The output for one module whose specification part starts at line 2.
fn module(specification: &str, options: &str) -> Run {
    let source = format!("module m\n{specification}\nend module\n");
    run(&[("m.f90", source.as_bytes())], format!("m.f90 {options}").trim())
}

impl Run {
    #[track_caller]
    fn writes(&self, text: &str) -> &Self {
        assert!(self.succeeded && self.output.contains(text), "no `{text}` in:\n{}{}", self.messages, self.output);
        self
    }

    #[track_caller]
    fn fails(&self, text: &str) -> &Self {
        assert!(!self.succeeded && self.output.is_empty() && self.messages.contains(text), "{}", self.messages);
        self
    }
}

#[test]
fn the_spelling_of_a_source_does_not_matter() {
    let plain = module("type t\nreal, allocatable :: a(:, :)\nreal, allocatable :: b(:)\nend type", "");
    plain.writes("allocate (x%a(1, 1))").writes("allocate (x%b(1))");
    let spellings: [(&str, &[u8]); 5] = [
        ("m.f90", b"\xef\xbb\xbfMODULE M\r\n\tTYPE::T ! 20 \xb0C\r\nReal,Dimension(:),ALLOCATABLE::A(:,:),B\r\nENDTYPE T\r\nEND"),
        ("m.f90", b"module m; type &\n t; real, alloc&\n! it's\n\n &atable :: a(:,& ! x\n:), b(:); end type; end module m\n"),
        ("m.for", b"      MODULE M\nC x\n      TYPE T\n      REAL, ALLOCATABLE ::\n     $ A(:,:), B(:)\n      END TYPE\n      END\n"),
        ("m.F90", b"#define F real, allocatable\nmodule m\ntype t\nF :: a(:,:), b(:)\n#if 0\nreal c\n#endif\nend type\nend\n"),
        ("m.f90", b"module m\ninterface\nsubroutine s\ntype u\nend type\nend\nend interface\ntype t\ninclude 'ab'\nend type\nend"),
    ];
    for (name, text) in spellings {
        let other = run(&[(name, text), ("ab", b"real, allocatable :: a(:,:), b(:)")], name);
        assert_eq!(other.output, plain.output, "{}{}", other.messages, String::from_utf8_lossy(text));
    }
}

#[test]
fn definitions_reach_the_preprocessor() {
    let source = "type t\n#ifdef WET\nFIELD :: q(:)\n#endif\nreal u\nend type";
    module(source, "-DWET -DFIELD=real,allocatable").writes("allocate (x%q(1))");
    module(source, "-DWET").fails("m.f90:4: error: cannot read `FIELD :: q(:)`");
    assert!(!module(source, "").writes("x%u").output.contains("x%q"));
}

#[test]
fn a_pointer_with_no_initialiser_is_a_listed_view() {
    let source = "type t\nreal, pointer :: a(:), b(:) => null()\nend type";
    let unmarked = module(source, "");
    unmarked.writes("('a', x%a, marks=deepmap_view)").writes("('b', x%b)");
    assert!(unmarked.messages.starts_with("m.f90:3: note: t%a has no initialiser"));
    module(source, "--plain t%a").writes("('a', x%a, marks=deepmap_plain)");
    let marked = module(source, "--owning T%A --view t%b --input t%a");
    marked.writes("('a', x%a, marks=deepmap_input)").writes("('b', x%b, marks=deepmap_view)");
    assert_eq!(marked.messages, "");
}

#[test]
fn a_c_ptr_is_a_view_or_plain() {
    let source = "use iso_c_binding\ntype t\ntype(c_ptr) :: a\nend type";
    module(source, "--view t%a --plain t%a").fails("either a view or plain");
    module(source, "--plain t%a").writes("1, marks=deepmap_plain)");
    for options in ["--view t%a", ""] {
        module(source, options).writes("1, marks=deepmap_view)");
    }
}

#[test]
fn a_plain_pointer_to_a_type_that_was_not_given_says_where_its_target_is() {
    let source = "use handles\ntype t\ntype(handle), pointer :: a => null()\nend type";
    module(source, "").fails("`!$deepmap plain owning`");
    module(source, "--plain t%a").fails("may be about the pointer or about its target");
    module(source, "--plain t%a --owning t%a").writes("marks=deepmap_plain + deepmap_owning");
}

#[test]
fn a_mark_that_is_commented_out_does_not_count() {
    let with = |before: &str, after: &str| module(&format!("type t\n{before}\nreal a {after}\nend type"), "");
    with("! real old !$deepmap skip", "").writes("('a', x%a)");
    with("!!$deepmap skip", "! !$deepmap skip").writes("('a', x%a)");
    with("!$deepmap skip ! for now", "").writes("('a', x%a, marks=deepmap_skip)");
    with("", "!! speed !$deepmap input").writes("('a', x%a, marks=deepmap_input)");
}

#[test]
fn an_alignment_is_a_mark_or_an_option() {
    let with =
        |comment: &str, options| module(&format!("type t\nreal, allocatable :: a(:) {comment}\nend type"), options);
    with("!$deepmap input align64", "").writes("marks=deepmap_input + deepmap_align*64)");
    with("!$deepmap align32(a)", "--align t%a=128").writes("marks=deepmap_align*128)");
    with("!$deepmap align48", "").fails("m.f90:3: error: the alignment `48` is no power of two");
    with("", "--align t%a").fails("Write TYPE%COMPONENT=64");
}

#[test]
fn marks_that_make_no_sense_are_errors() {
    let with = |comment: &str, options| module(&format!("type t\nreal a {comment}\nend type"), options);
    with("!$deepmap skipp", "").fails("m.f90:3: error: cannot read `!$deepmap skipp`");
    with("!$deepmap skip(b)", "").fails("type t declares no component `b`");
    with("!$deepmap skip", "--input t%a").fails("t%a is marked both skip and input");
    with("!$deepmap view", "").fails("t%a is no pointer");
    with("", "--skip t%b").fails("--skip t%b names no component");
    module("!$deepmap skip\ntype t\nend type", "").fails("outside a type");
}

#[test]
fn what_cannot_be_reached_is_an_error_with_a_remedy() {
    let source = "use grids, only: grid\nprivate :: hidden\ntype hidden\nend type\ntype t\nreal, private :: a\ntype(grid) g\n\
                  type(hidden) h\nreal, allocatable :: c[:]\nend type\ntype, extends(base) :: u\nend type";
    module(source, "")
        .fails("m.f90:7: error: t%a is private. Write `include 'm_deepmap.inc'`")
        .fails("m.f90:8: error: t%g has the type grid, which was not given. Add the file with module grids")
        .fails("m.f90:9: error: t%h has the private type hidden")
        .fails("m.f90:10: error: t%c is a coarray")
        .fails("m.f90:12: error: u extends base, which was not given");
    module(source, "--type t --skip t%a,t%h,t%c --plain t%g").writes("call d%finish()").writes("marks=deepmap_plain");
}

#[test]
fn another_run_may_write_the_types_that_these_use() {
    let base = b"module base\ntype b\nreal, allocatable :: u(:)\nend type\nend";
    let child = b"module child\nuse base, only: parent => b\ntype, extends(parent) :: c\nend type\nend";
    let written = run(&[("base.f90", base), ("child.f90", child)], "child.f90 --uses base.f90");
    written
        .writes("allocate (x%u(1))")
        .writes("use base_deepmap, only: deepmap_copyin")
        .writes("call deepmap_register_base()");
    assert!(!written.output.contains("module base_deepmap"));
}

#[test]
fn only_a_type_that_can_be_a_part_has_explicit_ranks() {
    let is_ranked = |specification: &str| {
        let written = module(specification, "");
        written.writes("subroutine copyin_p(").output.contains("deepmap_copyin1_m_p")
    };
    let held = |component: &str| format!("type h\n{component}\nend type");
    for holder in [held("type(p) a"), held("type(p) a(2, 3)"), "type, extends(p) :: c\nend type".into()] {
        assert!(is_ranked(&format!("type p\nend type\n{holder}")), "{holder}");
    }
    for component in ["type(p), allocatable :: a", "type(p), pointer :: a(:)", "class(p), allocatable :: a"] {
        assert!(!is_ranked(&format!("type p\nend type\n{}", held(component))), "{component}");
    }
    assert!(!is_ranked(&format!("type p\nsequence\nend type\n{}", held("type(p) a"))));
    let family = "type, abstract :: p\nend type\ntype, extends(p) :: c\nend type";
    assert!(!is_ranked(family));
    assert!(is_ranked(&format!("{family}\n{}", held("type(c) a"))));
}

#[test]
fn only_the_entry_verbs_have_explicit_ranks() {
    let holder = b"module cells\nuse m, only: part => p\ntype cell\ntype(part) a\nend type\nend";
    let written =
        run(&[("m.f90", b"module m\ntype p\nend type\nend"), ("cells.f90", holder)], "m.f90 --uses cells.f90");
    for verb in ["copyin", "create", "begin_region"] {
        written.writes(&format!("subroutine deepmap_{verb}7_m_p("));
    }
    assert_eq!(written.output.matches("class(p), target, asynchronous :: x(..)").count(), 4);
}

#[test]
fn a_fixed_form_line_is_not_cut_silently() {
    let source =
        format!("      module m\n      type t\n      real a{}, b\n      end type\n      end\n", " ".repeat(60));
    let files = [("m.f", source.as_bytes()), ("free.F", b"module m\nend")];
    run(&files, "m.f").fails("m.f:3: error: this statement goes past column 72");
    run(&files, "m.f --fixed-line-length 132").writes("x%b");
    run(&files, "free.F").fails("Give --form free");
}

#[test]
fn only_written_files_are_overwritten() {
    let refused = module("type t\nend type", "-o m.f90");
    refused.fails("m.f90 was not written by deepmap");
    assert!(fs::read_to_string(refused.folder.path().join("m.f90")).unwrap().starts_with("module m"));
    module("type t\nend type\ninclude 'm_deepmap.inc'", "").fails("Give -o FILE");
    run(&[("main.f90", b"end")], "main.f90").fails("main.f90 holds no module");
    run(&[], "absent.f90").fails("cannot read absent.f90");
}
