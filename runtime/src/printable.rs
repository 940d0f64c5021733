//! Text on its way to a terminal or a log. A program's names may hold anything, and must not steer either.

use std::{
    fmt::{self, Display, Write as _},
    io::{self, Write as _},
};

/// Shows a value with its control characters escaped, as `\n` or `\u{1b}`. Doing so twice changes nothing more.
///
/// Messages are already shown like this. It is for their parts that are kept as they were given, such as
/// [`Error::path`](crate::Error::path).
#[derive(Clone, Copy, Debug)]
pub struct Printable<T>(pub T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(formatter), "{}", self.0)
    }
}

struct Escaping<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl fmt::Write for Escaping<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|character| match is_control(character) {
            true => write!(self.0, "{}", character.escape_default()),
            false => self.0.write_char(character),
        })
    }
}

/// Unicode's controls, its separators of lines and paragraphs, and what overrides the direction of the text after it.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes one line on stderr, in one piece, so that those of several threads or ranks do not mix. A closed stderr stops
/// nothing.
pub(crate) fn say(line: impl Display) {
    let _ = io::stderr().write_all(format!("deepmap: {}\n", Printable(line)).as_bytes());
}
