//! A run as a report, as the tables of the manual's page, and as a chart.

mod chart;
mod sections;
mod targets;
mod text;

pub use chart::chart;

use crate::{Result, figures::Run};

/// A name, which is also its marker in the manual's page, and what writes the table.
type Section = (&'static str, fn(&Run) -> String);

const SECTIONS: [Section; 16] = [
    ("Setup", sections::setup),
    ("Transfers from Rust", sections::transfers),
    ("By hand", sections::by_hand),
    ("Changing graphs", sections::changes),
    ("Languages", sections::languages),
    ("Other numbers of cores", sections::other_cores),
    ("Other conditions", sections::conditions),
    ("Other calls from Rust", sections::calls),
    ("Other calls in the other cases", sections::further_calls),
    ("Small calls", sections::growth),
    ("Bookkeeping", sections::bookkeeping),
    ("Remeshing", sections::remeshing),
    ("OpenACC", sections::directives),
    ("Slower than the flatten", sections::losses),
    ("Slower than the baseline", targets::slowdowns),
    ("Targets", targets::targets),
];

const END_MARKER: &str = "<!-- end -->";

pub fn markdown(run: &Run) -> String {
    let mut text =
        "A cell has deepmap's median time, its speed **times the flatten's**, and (times the baseline's).\n".to_owned();
    if !run.is_gpu {
        text += "This device is no GPU, so the times say little and no target is judged.\n";
    }
    for (name, write) in SECTIONS {
        let table = write(run);
        if !table.is_empty() {
            text += &format!("\n### {name}\n\n{table}");
        }
    }
    text
}

/// The page, with the run's table between each `<!-- table: NAME -->` and the next `<!-- end -->`.
pub fn fill(page: &str, run: &Run) -> Result<String> {
    if !run.is_gpu || run.scale != 1.0 || !run.failures.is_empty() {
        return Err("only a run on a GPU, at scale 1 and with no failure can be published".into());
    }
    let (mut filled, mut lines) = (String::new(), page.lines());
    while let Some(line) = lines.next() {
        filled += &format!("{line}\n");
        let Some(name) = line.strip_prefix("<!-- table: ").and_then(|rest| rest.strip_suffix(" -->")) else { continue };
        let (_, write) =
            SECTIONS.iter().find(|(known, _)| *known == name).ok_or(format!("no table is called {name:?}"))?;
        if lines.find(|line| line.starts_with("<!--")) != Some(END_MARKER) {
            return Err(format!("the table {name:?} lacks its {END_MARKER}").into());
        }
        let table = Some(write(run)).filter(|table| !table.is_empty()).unwrap_or("None in this run.\n".into());
        filled += &format!("\n{table}\n{END_MARKER}\n");
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::figures::Measure;

    /// Made-up figures, with round ratios.
    fn run() -> Run {
        let transfers = |up: &[f64], down: &[f64]| {
            let times = [up, up, down, down].map(<[f64]>::to_vec);
            BTreeMap::from_iter(Measure::TRANSFERS.into_iter().zip(times))
        };
        let outcome = |frontend: &str, turns| {
            let case = serde_json::json!({"condition": "plain", "cores": 8, "shape": "rows100k", "frontend": frontend});
            serde_json::from_value(serde_json::json!({"case": case, "turns": turns})).unwrap()
        };
        let rust = serde_json::json!({
            "deepmap": transfers(&[10.0, 10.0], &[20.0, 20.0]), "baseline": transfers(&[5.0, 15.0], &[16.0, 16.0]),
            "serial": transfers(&[60.0], &[15.0]), "threaded": transfers(&[30.0], &[90.0]),
            "overlapped": transfers(&[1.0], &[1.0]),
        });
        let cpp = serde_json::json!({"deepmap": transfers(&[20.0], &[20.0]), "threaded": transfers(&[50.0], &[60.0])});
        let outcomes = vec![outcome("rust", rust), outcome("cpp", cpp)];
        Run { device: "<A & B>".into(), is_gpu: true, usual_cores: 8, scale: 1.0, outcomes, ..Run::default() }
    }

    #[test]
    fn a_target_is_judged_by_its_worst_figure() {
        let rows: Vec<_> = targets::rows(&run()).iter().map(|row| row.join("; ")).collect();
        for expected in [
            "flatten; met; copyin: 100,000 rows from C++ on 8 cores; at least 2.00x; 2.50x; 3.00x; 2 of 2",
            "flatten; MISSED; update_self: 100,000 rows from Rust on 8 cores; at least 2.50x; 0.75x; 3.00x; 3 of 4",
            "baseline's; MISSED; copyout: 100,000 rows from Rust on 8 cores; at most 1.10x; 1.25x; 0.67x; 2 of 4",
            "containers; MISSED; update_device: 100,000 rows from C++ on 8 cores; at most 1.50x; 2.00x; 1.00x; 6 of 8",
            "nodes, 1 core: copyin, times the flatten; not run; ; at least 0.50x; ; ; ",
        ] {
            assert!(rows.iter().any(|row| row.ends_with(expected)), "{expected} is not in {rows:#?}");
        }
    }

    #[test]
    fn the_emulated_device_meets_no_target_and_is_not_published() {
        let run = Run { is_gpu: false, ..run() };
        assert!(targets::rows(&run)[1..].iter().all(|row| ["not run", "not judged"].contains(&row[1].as_str())));
        assert!(fill("", &run).is_err());
    }

    #[test]
    fn json_gives_the_same_report() {
        let again = serde_json::from_str(&serde_json::to_string(&run()).unwrap()).unwrap();
        assert_eq!(markdown(&again), markdown(&run()));
    }

    #[test]
    fn filling_replaces_the_tables_and_keeps_the_text() {
        let page = fill("before\n<!-- table: Transfers from Rust -->\nstale\n<!-- end -->\nafter\n", &run()).unwrap();
        assert!(page.starts_with("before\n") && page.ends_with("<!-- end -->\nafter\n") && !page.contains("stale"));
        assert!(page.contains("| 10.0 ms **3.00x** (1.00x) |") && page.contains("| 20.0 ms **0.75x** (0.80x) |"));
        assert_eq!(fill(&page, &run()).unwrap(), page);
        assert!(fill("<!-- table: Setup -->\ntext\n<!-- table: Targets -->\n<!-- end -->\n", &run()).is_err());
    }

    #[test]
    fn the_manual_names_only_tables_that_exist() {
        fill(include_str!("../../../docs/performance.md"), &run()).unwrap();
    }

    #[test]
    fn the_chart_has_each_speedup_and_keeps_names_as_text() {
        let svg = chart(&run()).unwrap();
        assert!(svg.contains(">3.00x<") && svg.contains(">0.75x<") && svg.contains("&lt;A &amp; B>"), "{svg}");
        assert!(chart(&Run::default()).is_err());
    }
}
