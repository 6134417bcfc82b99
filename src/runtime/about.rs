//! What `doctor` says of the processor and of ONNX Runtime.

use super::{Device, Runtime, environment, prepare};
use crate::Result;

impl Runtime {
    pub fn about_processor(&self) -> String {
        #[cfg(target_arch = "x86_64")]
        let features = [
            ("avx2", is_x86_feature_detected!("avx2")),
            ("fma", is_x86_feature_detected!("fma")),
            ("avx512f", is_x86_feature_detected!("avx512f")),
            ("avx512vnni", is_x86_feature_detected!("avx512vnni")),
            ("avxvnni", is_x86_feature_detected!("avxvnni")),
        ];
        #[cfg(target_arch = "aarch64")]
        let features = [
            ("neon", std::arch::is_aarch64_feature_detected!("neon")),
            ("dotprod", std::arch::is_aarch64_feature_detected!("dotprod")),
            ("i8mm", std::arch::is_aarch64_feature_detected!("i8mm")),
        ];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let features: [(&str, bool); 0] = [];
        let present: Vec<_> = features.iter().filter(|(_, has)| *has).map(|(name, _)| *name).collect();
        let bits = if prepare::int8_limit() < 127.0 { 7 } else { 8 };
        format!(
            "{} [{}], {} threads, {bits}-bit weights",
            std::env::consts::ARCH,
            present.join(" "),
            self.threads
        )
    }

    /// Loads the library if it is on this machine. Nothing is fetched unless it is damaged.
    pub fn about_library(&self) -> Result<String> {
        let is_cuda = self.device == Device::Cuda;
        if !self.store.has_onnx_runtime(is_cuda)? {
            let flag = if is_cuda { " --device cuda" } else { "" };
            return Ok(format!("not here yet; the first task or `referent models pull{flag}` fetches it"));
        }
        environment::get(self)?;
        Ok(format!("loads from {}", self.store.onnx_runtime(is_cuda)?.display()))
    }
}
