/// Reading a line makes many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SPLIT_HUGE_PAGES: std::ffi::c_long = 1;

fn main() -> std::process::ExitCode {
    // Huge pages speed up large inputs. By default, one that is only partly free would not be given back.
    mimalloc::option_set(mimalloc::sys::mi_option_allow_thp, SPLIT_HUGE_PAGES);
    agent_triage::run()
}
