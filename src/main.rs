//! The `gatefold` program.

fn main() -> std::process::ExitCode {
    gatefold::run()
}
