//! How much memory a run may take, so that an input which needs more is refused with advice and not killed.

use anyhow::{Context, Result, ensure};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

const MEBIBYTE: u64 = 1 << 20;
/// Any machine has this much, so the system is not asked.
const SURELY_THERE: u64 = 64 * MEBIBYTE;

/// Fails if reading `lines` in full, which takes about `needed` bytes, would not fit.
pub fn ensure_room(needed: u64, lines: u64) -> Result<()> {
    static AVAILABLE: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    let room = match stated()? {
        Some(room) => room,
        None if needed < SURELY_THERE => return Ok(()),
        None => *AVAILABLE.get_or_init(available),
    };
    ensure!(
        needed <= room,
        "at least {lines} lines must be read in full, which takes about {} MiB, and there is room for {} MiB. \
         Give fewer files, or cut the logs to the hours of the incident, as with grep. TRIAGE_MEMORY sets the room in MiB",
        needed.div_ceil(MEBIBYTE),
        room / MEBIBYTE
    );
    Ok(())
}

fn stated() -> Result<Option<u64>> {
    let Some(value) = std::env::var_os("TRIAGE_MEMORY").filter(|value| !value.is_empty()) else { return Ok(None) };
    let mebibytes = value.to_str().and_then(|value| value.parse::<u64>().ok());
    let advice = || format!("TRIAGE_MEMORY is {value:?}; set it to a number of MiB, or unset it");
    Ok(Some(mebibytes.with_context(advice)?.saturating_mul(MEBIBYTE)))
}

/// The least of what the machine, the container and `ulimit` leave.
fn available() -> u64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    // A container's free memory leaves out its cache of files, which gives way.
    let container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    [machine, container, address_space()].into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// Half, since stacks and the allocator's reserves count against it too.
#[cfg(unix)]
fn address_space() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min().map(|bytes| bytes / 2)
}

#[cfg(not(unix))]
fn address_space() -> Option<u64> {
    None
}
