//! Tables for a terminal: numbers on the left, and texts of any length after them.

use deepmap::Printable;

pub struct Table {
    title: &'static str,
    headings: Vec<String>,
    /// How many of the columns hold numbers.
    numbers: usize,
    /// Each with the weight that it is sorted by.
    rows: Vec<(f64, Vec<String>)>,
}

/// Three digits and a decimal unit.
pub fn bytes(count: u64) -> String {
    let (mut value, mut units) = (count as f64, ["kB", "MB", "GB", "TB", "PB", "EB"].into_iter());
    let mut unit = "B";
    while value >= 999.5 {
        (value, unit) = (value / 1e3, units.next().expect("64 bits stay below 19 EB"));
    }
    let decimals = if unit == "B" || value >= 99.95 {
        0
    } else if value >= 9.995 {
        1
    } else {
        2
    };
    if count == 0 { "-".into() } else { format!("{value:.decimals$} {unit}") }
}

impl Table {
    pub fn new(title: &'static str, numbers: Vec<&str>, texts: &[&str]) -> Self {
        let headings = numbers.iter().chain(texts).map(ToString::to_string).collect();
        Self { title, headings, numbers: numbers.len(), rows: Vec::new() }
    }

    pub fn add(&mut self, weight: f64, cells: impl IntoIterator<Item = String>) {
        self.rows.push((weight, cells.into_iter().map(|cell| Printable(cell).to_string()).collect()));
    }

    /// The heaviest `most` rows.
    pub fn render(mut self, most: usize) -> String {
        if self.rows.is_empty() {
            return format!("{}: none\n", self.title);
        }
        self.rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let shown: Vec<_> = [&self.headings].into_iter().chain(self.rows.iter().take(most).map(|row| &row.1)).collect();
        let width = |column: usize| shown.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.headings.len()).map(width).collect();
        let mut text = format!("{}\n", self.title);
        for row in shown {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.chars().count());
                if column < self.numbers { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") }
            });
            text = text + cells.collect::<String>().trim_end() + "\n";
        }
        match self.rows.len().saturating_sub(most) {
            0 => text,
            more => format!("{text}  and {more} more; --rows shows them\n"),
        }
    }
}
