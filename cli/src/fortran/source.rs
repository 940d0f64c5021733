//! Turns a source file into statements: preprocessed, without comments, each on one line.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;

use super::model::{Form, Place};

#[derive(clap::Args)]
pub struct Options {
    /// Define a macro for the preprocessor
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for included files here
    #[arg(short = 'I', value_name = "DIRECTORY")]
    directories: Vec<PathBuf>,
    /// The source form [default: fixed for .f, .for, .ftn, .f77 and .fpp, else free]
    #[arg(long, ignore_case = true)]
    form: Option<Form>,
    /// The last column of a fixed-form line [default: 72]
    #[arg(long, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(7..))]
    fixed_line_length: Option<u16>,
    /// The preprocessor, with its options
    #[arg(long, value_name = "COMMAND", default_value = "cpp -traditional-cpp -undef -nostdinc -w")]
    preprocessor: String,
}

/// A statement, which may be empty.
pub struct Statement {
    pub text: String,
    pub place: Place,
    /// What follows `!$deepmap` in the comments on its lines and just before them.
    pub directives: Vec<String>,
    /// Whether a line went on past column 72, and nobody has said whether that counts.
    pub may_be_cut: bool,
}

impl Options {
    pub fn form_of(&self, path: &Path) -> Form {
        let is_fixed = ["f", "for", "ftn", "f77", "fpp"].contains(&extension(path).to_ascii_lowercase().as_str());
        self.form.unwrap_or(if is_fixed { Form::Fixed } else { Form::Free })
    }

    /// The statements of a source. It is preprocessed if its name asks for that, or if it holds a directive or a macro.
    pub fn source(&self, path: &Path) -> Result<Vec<Statement>, String> {
        let mut text = read(path)?;
        let has_directives = text.lines().any(|line| line.starts_with('#') && !MARKER.is_match(line));
        let has_macros =
            self.defines.iter().any(|define| text.contains(define.split(['=', '(']).next().unwrap_or(define)));
        if has_directives || has_macros || extension(path).starts_with('F') {
            text = self.preprocess(path)?;
        }
        self.statements(&text, path, self.form_of(path))
    }

    /// The statements of the file that an `include` line of `source` names, if it is found.
    pub fn included(&self, name: &str, source: &Path) -> Option<Result<Vec<Statement>, String>> {
        let directories = source.parent().into_iter().chain(self.directories.iter().map(PathBuf::as_path));
        let path = directories.map(|directory| directory.join(name)).find(|path| path.is_file())?;
        Some(read(&path).and_then(|text| self.statements(&text, &path, self.form_of(source))))
    }

    fn preprocess(&self, path: &Path) -> Result<String, String> {
        let mut words = self.preprocessor.split_whitespace();
        let program = words.next().unwrap_or_default();
        let mut command = Command::new(program);
        command.args(words);
        self.defines.iter().for_each(|define| _ = command.args(["-D", define]));
        self.directories.iter().for_each(|directory| _ = command.arg("-I").arg(as_operand(directory)));
        let output = command.arg(as_operand(path)).output().map_err(|error| {
            format!("cannot run `{program}` on {}: {error}. Install it, or give --preprocessor", path.display())
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        String::from_utf8_lossy(&output.stderr).lines().for_each(|line| eprintln!("{}", deepmap::Printable(line)));
        Err(format!("`{program}` failed on {}. Give the -D and -I options that the compiler gets", path.display()))
    }

    fn statements(&self, text: &str, path: &Path, form: Form) -> Result<Vec<Statement>, String> {
        let (mut joiner, mut place) = (Joiner::default(), Place { file: path.to_string_lossy().into(), line: 0 });
        for line in text.lines() {
            place.line += 1;
            if let Some(marker) = MARKER.captures(line) {
                place = Place { file: marker[2].into(), line: marker[1].parse().unwrap_or(1usize).saturating_sub(1) };
            } else if line.starts_with('#') {
                // A pragma that the preprocessor has passed on.
            } else if form == Form::Free {
                joiner.free_line(line, &place);
            } else {
                joiner.fixed_line(line, &place, self.fixed_line_length)?;
            }
        }
        joiner.end_statement();
        Ok(joiner.statements)
    }
}

static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^#\s*(?:line\s+)?(\d+)\s+"(.*)""#).unwrap());
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\s*\$deepmap\b([^!]*)").unwrap());

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().into_owned()
}

/// A path that no command takes for an option or a response file.
fn as_operand(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(path) } else { path.to_owned() }
}

/// Only comments and strings may hold other characters than ASCII, and neither matters here.
fn read(path: &Path) -> Result<String, String> {
    let bytes = fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

#[derive(Default)]
struct Joiner {
    statements: Vec<Statement>,
    open: Option<Statement>,
    /// The quote that ends the string which is open.
    quote: Option<char>,
    /// In free form: the last line ended with an ampersand.
    is_continued: bool,
    /// Directives on comment lines. They belong to the next line of code, which may be a continuation.
    waiting: Vec<String>,
}

impl Joiner {
    fn free_line(&mut self, line: &str, place: &Place) {
        let trimmed = line.trim_start();
        if trimmed.is_empty() || trimmed.starts_with('!') {
            return self.waiting.extend(line_directives(trimmed.get(1..).unwrap_or_default()));
        }
        if !self.is_continued {
            self.end_statement();
        }
        self.append(trimmed.strip_prefix('&').unwrap_or(&format!(" {trimmed}")), place);
        let text = &mut self.statement(place).text;
        let continued = text.trim_end().strip_suffix('&').map(str::len);
        text.truncate(continued.unwrap_or(text.len()));
        self.is_continued = continued.is_some();
    }

    fn fixed_line(&mut self, line: &str, place: &Place, length: Option<u16>) -> Result<(), String> {
        let mut columns: Vec<char> = line.chars().collect();
        // A tab in the label field leads to column 7, or with a digit after it to column 6.
        if let Some(tab) = columns.iter().take(6).position(|&character| character == '\t') {
            let next = if matches!(columns.get(tab + 1), Some('1'..='9')) { 5 } else { 6 };
            columns.splice(tab..=tab, std::iter::repeat_n(' ', next - tab));
        }
        let first = columns.iter().position(|character| !character.is_whitespace());
        match first.map(|first| (first, columns[first])) {
            None => return Ok(()),
            Some((column, mark)) if (column == 0 && "cCdD*".contains(mark)) || (column != 5 && mark == '!') => {
                self.waiting.extend(line_directives(&line.trim_start()[1..]));
                return Ok(());
            }
            _ if columns.iter().take(5).any(|character| !matches!(character, ' ' | '0'..='9')) => {
                return Err(format!("{place} is not in fixed form. Give --form free if the file is in free form"));
            }
            _ => {}
        }
        if matches!(columns.get(5), None | Some(' ' | '0')) {
            self.end_statement();
        }
        let last = usize::from(length.unwrap_or(72));
        let field = |from: usize, to: usize| columns.iter().take(to).skip(from).collect::<String>();
        let (code, beyond) = (field(6, last), field(last, usize::MAX));
        // A comment goes on past the last column, and may hold a directive.
        let has_comment = code.contains('!') || beyond.trim_start().starts_with('!');
        self.append(&if has_comment { code + &beyond } else { code }, place);
        let is_sequence_number =
            beyond.trim_end().len() <= 8 && beyond.trim_end().ends_with(|last: char| last.is_ascii_digit());
        let is_ignored = has_comment || is_sequence_number || matches!(beyond.trim(), "" | "&");
        self.statement(place).may_be_cut |= length.is_none() && !is_ignored;
        Ok(())
    }

    fn append(&mut self, code: &str, place: &Place) {
        let waiting = std::mem::take(&mut self.waiting);
        self.statement(place).directives.extend(waiting);
        for (position, character) in code.char_indices() {
            match (self.quote, character) {
                (None, '!') => return self.statement(place).directives.extend(directives(&code[position + 1..])),
                (None, ';') if code[position + 1..].trim_start().starts_with('!') => continue,
                (None, ';') => {
                    self.statements.extend(self.open.take());
                    continue;
                }
                (None, '"' | '\'') => self.quote = Some(character),
                (Some(quote), _) if quote == character => self.quote = None,
                _ => {}
            }
            self.statement(place).text.push(if character.is_whitespace() { ' ' } else { character });
        }
    }

    fn statement(&mut self, place: &Place) -> &mut Statement {
        let new = || Statement { text: String::new(), place: place.clone(), directives: Vec::new(), may_be_cut: false };
        self.open.get_or_insert_with(new)
    }

    fn end_statement(&mut self) {
        self.quote = None;
        self.statements.extend(self.open.take());
    }
}

/// The directives in the text of a comment. One with a second `!` just before it is commented out.
fn directives(comment: &str) -> impl Iterator<Item = String> {
    let is_live = std::iter::once(true).chain(comment.split('!').map(|before| !before.trim().is_empty()));
    let live = comment.split('!').zip(is_live).filter_map(|(text, is_live)| is_live.then_some(text));
    live.filter_map(|text| DIRECTIVE.captures(text)).map(|directive| directive[1].trim().to_ascii_lowercase())
}

/// A comment line only counts if it starts with a directive. Any other may be a declaration that is commented out, whose
/// mark must not pass to the next component.
fn line_directives(comment: &str) -> impl Iterator<Item = String> {
    directives(if DIRECTIVE.is_match(comment) { comment } else { "" })
}
