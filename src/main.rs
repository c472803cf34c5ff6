fn main() -> std::process::ExitCode {
    yarnsim_cli::main()
}
