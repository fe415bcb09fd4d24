fn main() -> std::process::ExitCode {
    agent_triage::run()
}
