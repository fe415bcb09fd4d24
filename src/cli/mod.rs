//! Flags, prompts and exit codes.

/// Runs the command with the process's arguments.
pub fn run() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
