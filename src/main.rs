//! The `yarnsim` command, a simulator of Hadoop YARN and MapReduce.

/// A replay with thousands of running masters is up to a fifth faster with it than with the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    yarnsim_cli::main()
}
