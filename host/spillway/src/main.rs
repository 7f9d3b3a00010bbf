//! The `spillway` command.

mod cli;

/// Batches are made on one thread and freed on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// With the default of a second, freed batches pile up to more than the rest of the process.
const RETURN_FREED_MEMORY_MS: std::ffi::c_long = 5;

fn main() -> std::process::ExitCode {
    // SAFETY: options are not synchronized, and there is no other thread yet.
    #[allow(unsafe_code)]
    unsafe {
        libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, RETURN_FREED_MEMORY_MS);
    }
    (cli::main() as u8).into()
}
