//! The Rust guide's program with a kernel, as a test that the GPU suite can take along.

mod guide {
    include!(concat!(env!("OUT_DIR"), "/kernel.rs"));

    #[test]
    #[ignore = "needs a GPU"]
    fn the_kernel_with_cudarc_gives_its_result() {
        main().unwrap();
    }
}
