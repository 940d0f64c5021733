#[derive(deepmap::Mirror)]
struct Grid {
    #[mirror(align = 48)]
    values: Vec<f64>,
}

fn main() {}
