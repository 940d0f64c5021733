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

/// The `arguments` of a verb's form for `sequence` and `bind(C)` types, which takes its data again as `same`.
pub fn with_data_twice(arguments: &str, same: &str) -> String {
    arguments.replacen("x,", &format!("x, {same},"), 1)
}

/// The declarations of those `arguments` that are the same in every specific.
pub fn declarations(arguments: &str) -> String {
    let declaration = |argument: &str| {
        let attributes = match argument {
            "region" => "type(deepmap_region), intent(inout)",
            "same" => "type(*), target, dimension(..)",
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

/// A specific that takes `x` as `declared`, and runs `body`. `target` keeps the caller from reading old values, and
/// `asynchronous` refuses a section with a vector subscript, which would be a temporary.
pub fn specific(name: &str, arguments: &str, declared: &str, body: &str) -> String {
    let declarations = declarations(arguments);
    format!(
        "recursive subroutine {name}({arguments})\n  {declared}, target, asynchronous :: x(..)\n{declarations}{body}end subroutine\n\n"
    )
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") }).collect()
}

#[cfg(test)]
mod intrinsic;
