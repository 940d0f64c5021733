#[derive(deepmap::Mirror)]
struct Grid {
    #[mirror(align = 64)]
    values: [f64; 8],
}

fn main() {}
