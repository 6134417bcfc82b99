//! The process's one ONNX Runtime environment, whose thread pool all sessions share.

use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::anyhow;
use ort::environment::{Environment, GlobalThreadPoolOptions};

use super::{Device, Lazy, Runtime};
use crate::{Error, Result};

static ENVIRONMENT: LazyLock<Lazy<Environment>> = LazyLock::new(Lazy::default);
/// The device for which the library was loaded. A process can load only one.
static LOADED_FOR: OnceLock<Device> = OnceLock::new();

/// Refuses a device that the loaded library lacks. The GPU build serves the CPU too.
pub fn check_device(runtime: &Runtime) -> Result<()> {
    if runtime.device == Device::Cuda
        && LOADED_FOR.get() == Some(&Device::Cpu)
        && !runtime.store.has_own_runtime()
    {
        return Err(Error::input(
            "CUDA cannot be used: this process has already loaded ONNX Runtime's CPU build for another engine; \
             run a task on the CUDA engine first, or set ORT_DYLIB_PATH to a GPU build",
        ));
    }
    Ok(())
}

/// The first caller's thread count holds for the whole process.
pub fn get(runtime: &Runtime) -> Result<Arc<Environment>> {
    let environment = ENVIRONMENT.get(|| {
        let library = runtime.store.onnx_runtime(runtime.device == Device::Cuda)?;
        let failed = |cause: &dyn std::fmt::Display| anyhow!("cannot load {}: {cause}", library.display());
        if std::env::var_os("ORT_DISABLE_TELEMETRY").is_none() {
            // SAFETY: Rust's own readers take the same lock. The command sets this before it starts a
            // thread; the library's documentation asks the same of programs that run C code meanwhile.
            unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
        }
        let builder = ort::init_from(&library).map_err(|cause| failed(&cause))?;
        LOADED_FOR.get_or_init(|| runtime.device);
        let pool = GlobalThreadPoolOptions::default()
            .with_intra_threads(runtime.threads)
            .and_then(|pool| pool.with_inter_threads(1))
            .and_then(GlobalThreadPoolOptions::with_flush_to_zero)
            .map_err(|cause| failed(&cause))?;
        Ok(builder
            .with_telemetry(false)
            .with_global_thread_pool(pool)
            .build()
            .map_err(|cause| failed(&cause))?)
    })?;
    check_device(runtime).map(|()| environment)
}
