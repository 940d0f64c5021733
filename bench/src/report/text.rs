//! Numbers and tables as Markdown, which also reads well in a terminal.

pub type Row = Vec<String>;

/// The first row is the head. The columns after the first `labels` hold numbers. Columns with nothing in them are left
/// out, and so is a table with only a head.
pub fn table(labels: usize, mut rows: Vec<Row>) -> String {
    if rows.len() < 2 {
        return String::new();
    }
    for column in (labels..rows[0].len()).rev() {
        if rows[1..].iter().all(|row| row[column].is_empty()) {
            rows.iter_mut().for_each(|row| _ = row.remove(column));
        }
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let rule = |(column, width): (usize, &usize)| "-".repeat(width - 1) + if column < labels { "-" } else { ":" };
    rows.insert(1, widths.iter().enumerate().map(rule).collect());
    let cell = |(column, text): (usize, &String)| {
        let width = widths[column];
        if column < labels { format!("| {text:<width$} ") } else { format!("| {text:>width$} ") }
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "|\n").collect()
}

pub fn texts(items: impl IntoIterator<Item: ToString>) -> Row {
    items.into_iter().map(|item| item.to_string()).collect()
}

pub fn or_blank(value: Option<f64>, write: fn(f64) -> String) -> String {
    value.map(write).unwrap_or_default()
}

/// Three significant digits, or all that come before the point.
pub fn digits(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).max(0.0) as usize } else { 0 };
    format!("{value:.decimals$}")
}

pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ..1e-3 => digits(milliseconds * 1e6) + " ns",
        1e-3..1.0 => digits(milliseconds * 1e3) + " us",
        _ => digits(milliseconds) + " ms",
    }
}

pub fn factor(ratio: f64) -> String {
    if ratio < 0.0995 { format!("{ratio:.3}x") } else { format!("{ratio:.2}x") }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn size(bytes: f64) -> String {
    match bytes {
        ..1e3 => digits(bytes) + " B",
        1e3..1e6 => digits(bytes / 1e3) + " kB",
        _ => digits(bytes / 1e6) + " MB",
    }
}
