//! An SVG chart of the speedup over the flatten. Its scale is logarithmic, so that a loss shows as clearly as a win.

use super::text::factor;
use crate::{
    Result,
    figures::{Measure, Outcome, Run},
};

const COLOURS: [&str; 4] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7"];
const WIDTH: f64 = 720.0;
const LEFT: f64 = 150.0;
const RIGHT: f64 = WIDTH - 60.0;
const TOP: f64 = 72.0;
const BAR: f64 = 11.0;
const GROUP: f64 = 5.0 * BAR;

pub fn chart(run: &Run) -> Result<String> {
    let speedups = |outcome: &Outcome| {
        let [copyin, up, down, copyout] = Measure::TRANSFERS.map(|measure| outcome.times_flatten(measure));
        Some((outcome.case.shape, [copyin?, up?, down?, copyout?]))
    };
    let groups: Vec<_> = super::sections::headline(run).into_iter().filter_map(speedups).collect();
    if groups.is_empty() {
        return Err("there is nothing to draw: a chart needs transfers from Rust".into());
    }
    let powers = || groups.iter().flat_map(|(_, speedups)| speedups).map(|speedup| speedup.log2());
    let (lowest, highest) = (powers().fold(0.0, f64::min).floor(), powers().fold(1.0, f64::max).ceil());
    let x = |power: f64| LEFT + (power - lowest) / (highest - lowest) * (RIGHT - LEFT);
    let bottom = TOP + GROUP * groups.len() as f64;
    let height = bottom + 28.0;

    let device = run.device.replace('&', "&amp;").replace('<', "&lt;");
    let title = format!("deepmap's speed as a multiple of the flatten's, both on {} cores: {device}", run.usual_cores);
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11">"#
        ),
        rectangle(0.0, 0.0, WIDTH, height, "white"),
        text(16.0, 24.0, "start", &format!(r#"<tspan font-weight="bold">{title}</tspan>"#)),
    ];
    for ((operation, colour), left) in Measure::TRANSFERS.iter().zip(COLOURS).zip([16.0, 100.0, 230.0, 345.0]) {
        parts.extend([
            rectangle(left, 40.0, BAR, BAR, colour),
            text(left + 18.0, 50.0, "start", &operation.to_string()),
        ]);
    }
    for power in (lowest as i32..=highest as i32).map(f64::from) {
        parts.push(rectangle(x(power) - 0.5, TOP - 6.0, 1.0, bottom - TOP, if power == 0.0 { "#333" } else { "#ddd" }));
        let label = if power < 0.0 { format!("1/{}", (-power).exp2()) } else { format!("{}x", power.exp2()) };
        parts.push(text(x(power), bottom + 10.0, "middle", &label));
    }
    for (group, (shape, speedups)) in groups.iter().enumerate() {
        let top = TOP + GROUP * group as f64;
        parts.push(text(16.0, top + 26.0, "start", &shape.to_string()));
        for (bar, (speedup, colour)) in speedups.iter().zip(COLOURS).enumerate() {
            let (y, even, end) = (top + BAR * bar as f64, x(0.0), x(speedup.log2()));
            let (label, anchor) = if end < even { (end - 4.0, "end") } else { (end + 4.0, "start") };
            parts.push(rectangle(even.min(end), y, (end - even).abs(), BAR - 1.0, colour));
            parts.push(text(label, y + 9.5, anchor, &factor(*speedup)));
        }
    }
    Ok(parts.join("\n") + "\n</svg>\n")
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#)
}

fn text(x: f64, y: f64, anchor: &str, markup: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{markup}</text>"#)
}
