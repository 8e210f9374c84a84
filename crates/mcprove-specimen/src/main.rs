fn main() -> std::process::ExitCode {
    mcprove_specimen::run(std::env::args_os().skip(1))
}
