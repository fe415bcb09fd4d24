//! The `triage` binary: it picks the allocator, and calls the library.

/// Reading a line makes many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    agent_triage::run()
}
