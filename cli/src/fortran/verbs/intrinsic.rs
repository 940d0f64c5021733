//! Writes the verbs for intrinsic types. `UPDATE_VERBS=1` stores them; otherwise the test compares.

use std::{env, fs, path::Path};

use super::{ANY_RANK, ENTRY_VERBS, HIGHEST_RANK, VERBS, declarations, indented, shape, specific, with_data_twice};
use crate::fortran::{model::Form, write::wrapped};

/// For each kind: the end of its specifics' names, its declaration, and its name in messages.
///
/// Their specifics are not `bind(C)`: given `cells%y` for one, gfortran 12 overwrites the descriptor of `cells`.
const KINDS: [(&str, &str, &str); 15] = [
    ("int8", "integer(int8)", "integer(1)"),
    ("int16", "integer(int16)", "integer(2)"),
    ("int32", "integer(int32)", "integer(4)"),
    ("int64", "integer(int64)", "integer(8)"),
    ("real32", "real(real32)", "real(4)"),
    ("real64", "real(real64)", "real(8)"),
    ("real128", "real(real128)", "real(16)"),
    ("complex32", "complex(real32)", "complex(4)"),
    ("complex64", "complex(real64)", "complex(8)"),
    ("complex128", "complex(real128)", "complex(16)"),
    ("logical8", "logical(int8)", "logical(1)"),
    ("logical16", "logical(int16)", "logical(2)"),
    ("logical32", "logical(int32)", "logical(4)"),
    ("logical64", "logical(int64)", "logical(8)"),
    ("character", "character(len=*)", "character"),
];

/// The interface of the library's function for a verb. gfortran 12 cannot pass an optional text on to a `bind(C)`
/// character argument, so those are assumed-type.
fn binding(verb: &str, arguments: &str) -> String {
    let assumed = |line: &str| match line.strip_prefix("  character(len=*)") {
        Some(rest) => format!("  type(*){rest}(..)\n"),
        None => format!("{line}\n"),
    };
    let declarations: String = declarations(arguments).lines().map(assumed).collect();
    format!(
        "subroutine c_{verb}({arguments}) bind(C, name='deepmap_fortran_{verb}')\n  import\n  \
         type(object), intent(in) :: x\n{declarations}end subroutine\n"
    )
}

/// The specifics that give a Fortran pointer, and the one that sets a pointer of any rank.
fn pointer_specifics(suffix: &str, declared: &str) -> String {
    let (located, plain) = (declarations("at, stat, errmsg"), declarations("stat, errmsg"));
    let ranks = (1..=15).map(|rank| {
        let bounds: Vec<_> = (1..=rank).map(|axis| format!("l({axis}):u({axis})")).collect();
        format!("  rank ({rank}); nullify (p); if (associated(flat)) p({}) => flat\n", bounds.join(", "))
    });
    let ranks: String = ranks.collect();
    format!(
        "\
recursive subroutine deviceptr_{suffix}(x, device, at, stat, errmsg)
  {declared}, pointer, intent(in) :: x(..)
  {declared}, pointer, intent(out) :: device(..)
{located}  integer :: lower(15), i
  type(object) :: found
  do i = 1, rank(x)
    lower(i) = lbound(x, i)
  end do
  call locate(x, found)  ! A pointer that is passed on keeps its bounds, so `located` may take it for a temporary.
  call point_to_copy_{suffix}(found, device, lower(:rank(x)), at, stat, errmsg)
end subroutine

recursive subroutine deviceptr_from_{suffix}(x, device, lower, at, stat, errmsg)
  {declared}, target :: x(..)
  {declared}, pointer, intent(out) :: device(..)
  integer, intent(in) :: lower(:)
{located}  call point_to_copy_{suffix}(located(x, ''), device, lower, at, stat, errmsg)
end subroutine

recursive subroutine point_to_copy_{suffix}(found, device, lower, at, stat, errmsg)
  type(object), intent(in) :: found
  {declared}, pointer, intent(out) :: device(..)
  integer, intent(in) :: lower(:)
{located}  integer(c_intptr_t) :: extents(15)
  if (rank(device) /= found%rank .or. size(lower) /= found%rank) error stop 'deepmap_deviceptr: the ranks differ'
  extents(:found%rank) = found%axes(:found%rank)%extent
  call point_{suffix}(device, c_deviceptr(found, 1, at, stat, errmsg), lower, extents(:found%rank))
end subroutine

recursive subroutine allocate_managed_{suffix}(x, upper, lower, stat, errmsg)
  {declared}, pointer, intent(out) :: x(..)
  integer, intent(in) :: upper(:)
  integer, optional, intent(in) :: lower(:)
{plain}  {declared}, pointer :: element
  integer :: first(size(upper))
  integer(c_intptr_t) :: extents(size(upper))
  type(c_ptr) :: address
  call allocate_array(rank(x), storage_size(element), upper, lower, first, extents, address, stat, errmsg)
  call point_{suffix}(x, address, first, extents)
end subroutine

recursive subroutine point_{suffix}(p, address, l, n)
  {declared}, pointer, intent(out) :: p(..)
  type(c_ptr), intent(in) :: address
  integer, intent(in) :: l(:)
  integer(c_intptr_t), intent(in) :: n(:)
  integer(c_intptr_t) :: u(15)
  {declared}, pointer :: flat(:)
  u(:size(n)) = l + n - 1
  nullify (flat)
  if (c_associated(address)) call c_f_pointer(address, flat, [product(max(n, 0_c_intptr_t))])
  select rank (p)
  rank (0); nullify (p); if (associated(flat)) p => flat(1)
{ranks}  end select
end subroutine

"
    )
}

/// The statement that calls the library's function for a verb, with `object` as its data.
fn call(verb: &str, arguments: &str, object: &str) -> String {
    format!("  call c_{verb}({})\n", arguments.replacen("x,", &format!("{object},"), 1))
}

fn ranks_module() -> String {
    let (mut bindings, mut procedures) = (String::new(), String::new());
    for (verb, arguments) in VERBS.into_iter().filter(|(verb, _)| ENTRY_VERBS.contains(verb)) {
        bindings += &binding(verb, arguments);
        let (twice, body) = (with_data_twice(arguments, "own"), call(verb, arguments, "inspected_ranked(x, own)"));
        procedures += &specific(&format!("deepmap_{verb}_ranked"), &twice, "class(*)", ANY_RANK, &body);
    }
    let rank =
        |rank| format!("type :: deepmap_rank{rank}\n  class(element), pointer :: array{}\nend type\n", shape(rank));
    format!(
        "\
! All that generated verbs of explicit rank need. Each of them reads this module, so it is kept small.
module deepmap_ranks
  use, intrinsic :: iso_c_binding, only: c_int
  use deepmap_core, only: deepmap_queue, deepmap_region, deepmap_site, object, inspected_ranked
  implicit none

  type :: element
  end type

  ! Each has the bytes of the descriptor that a compiler passes to a class dummy of its rank.
{}
  interface
{}  end interface

contains

{}end module deepmap_ranks
",
        indented(&(1..=HIGHEST_RANK).map(rank).collect::<String>()),
        indented(&indented(&bindings)),
        indented(&procedures)
    )
}

fn modules() -> String {
    let (mut generics, mut bindings, mut procedures) = (String::new(), String::new(), String::new());
    let generic = |name: &str, stems: &[&str], kinds: &[(&str, &str, &str)]| {
        let specifics = stems.iter().flat_map(|stem| kinds.iter().map(move |(suffix, ..)| format!("{stem}_{suffix}")));
        let list = specifics.collect::<Vec<_>>().join(", ");
        format!("public :: deepmap_{name}\ninterface deepmap_{name}\n  module procedure {list}\nend interface\n\n")
    };
    for (verb, arguments) in VERBS {
        generics +=
            &format!("public :: deepmap_{verb}_object, deepmap_{verb}_sequence\n{}", generic(verb, &[verb], &KINDS));
        bindings += &binding(verb, arguments);
        let call = |object: &str| call(verb, arguments, object);
        procedures +=
            &specific(&format!("deepmap_{verb}_object"), arguments, "class(*)", ANY_RANK, &call("inspected(x)"));
        let (twice, body) = (with_data_twice(arguments, "same"), call("inspected_sequence(x, same)"));
        procedures += &specific(&format!("deepmap_{verb}_sequence"), &twice, "class(*)", ANY_RANK, &body);
        for (suffix, declared, name) in KINDS {
            let body = call(&format!("located(x, '{name}')"));
            procedures += &specific(&format!("{verb}_{suffix}"), arguments, declared, ANY_RANK, &body);
        }
    }
    let [numeric @ .., _character] = KINDS;
    generics += &generic("deviceptr", &["deviceptr", "deviceptr_from"], &numeric);
    generics += &generic("allocate_managed", &["allocate_managed"], &numeric);
    procedures.extend(numeric.iter().map(|(suffix, declared, _)| pointer_specifics(suffix, declared)));
    let text = format!(
        "\
! The verbs for intrinsic types of any rank. cli/src/fortran/verbs writes this file.
module deepmap_verbs
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64, real128
  use deepmap_core, only: deepmap_queue, deepmap_region, deepmap_site, object, inspected, inspected_sequence, locate, located, c_deviceptr
  use deepmap_devices, only: allocate_array
  implicit none
  private

{}  interface
{}  end interface

contains

{}end module deepmap_verbs
",
        indented(&generics),
        indented(&indented(&bindings)),
        indented(&procedures)
    );
    wrapped(&format!("{text}\n{}", ranks_module()), Form::Free)
}

#[test]
fn the_intrinsic_verbs_are_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../include/deepmap/fortran/verbs.inc");
    if env::var_os("UPDATE_VERBS").is_some() {
        fs::write(&path, modules()).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == modules(),
        "verbs.inc is out of date: run `UPDATE_VERBS=1 cargo test -p deepmap-cli`"
    );
}
