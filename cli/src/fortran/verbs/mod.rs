//! The specific procedures behind the generic verbs. Generated modules and `include/deepmap/fortran/verbs.inc` both come
//! from this one table.

/// Each verb with its arguments.
pub const VERBS: [(&str, &str); 7] = [
    ("copyin", "x, async, at, stat, errmsg"),
    ("create", "x, async, at, stat, errmsg"),
    ("copyout", "x, release, async, at, stat, errmsg"),
    ("delete", "x, release, async, at, stat, errmsg"),
    ("update_device", "x, parts, only, except, async, at, stat, errmsg"),
    ("update_self", "x, parts, only, except, async, at, stat, errmsg"),
    ("begin_region", "region, x, clause, at, stat, errmsg"),
];

/// The verbs that map their data. The others find it mapped, and can tell a lost stride from what lies around it.
pub const ENTRY_VERBS: [&str; 3] = ["copyin", "create", "begin_region"];

/// The highest rank that the entry verbs take for a type that other types hold inline or extend.
pub const HIGHEST_RANK: usize = 7;

/// The `arguments` of a verb's `_sequence` or `_ranked` form, which takes its data `again`.
pub fn with_data_twice(arguments: &str, again: &str) -> String {
    arguments.replacen("x,", &format!("x, {again},"), 1)
}

pub const ANY_RANK: &str = "(..)";

/// The array specification of an assumed or deferred shape, as in `(:, :)`. A scalar has none.
pub fn shape(rank: usize) -> String {
    if rank == 0 { String::new() } else { format!("({})", vec![":"; rank].join(", ")) }
}

/// The declarations of those `arguments` that are the same in every specific.
pub fn declarations(arguments: &str) -> String {
    let declaration = |argument: &str| {
        let attributes = match argument {
            "region" => "type(deepmap_region), intent(inout)",
            "same" => "type(*), target, dimension(..)",
            "own" => "type(*), target",
            "clause" => "integer(c_int), intent(in)",
            "release" | "parts" => "integer(c_int), optional, intent(in)",
            "only" | "except" => "character(len=*), optional, intent(in)",
            "async" => "type(deepmap_queue), optional, intent(in)",
            "at" => "type(deepmap_site), optional, intent(in)",
            "stat" => "integer(c_int), optional, intent(out)",
            "errmsg" => "character(len=*), optional, intent(inout)",
            _ => return None,
        };
        Some(format!("  {attributes} :: {argument}\n"))
    };
    arguments.split(", ").filter_map(declaration).collect()
}

/// A specific that takes `x` as `declared`, which may start with `use` or `import` lines, and runs `body`. `target` keeps
/// the caller from reading old values, and `asynchronous` refuses a section with a vector subscript, which would be a
/// temporary.
pub fn specific(name: &str, arguments: &str, declared: &str, shape: &str, body: &str) -> String {
    let declarations = declarations(arguments);
    format!(
        "recursive subroutine {name}({arguments})\n  {declared}, target, asynchronous :: x{shape}\n{declarations}{body}end subroutine\n\n"
    )
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") }).collect()
}

#[cfg(test)]
mod intrinsic;
