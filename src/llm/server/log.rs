//! What a `llama-server` of our own has printed.

use std::io::{BufReader, Read};
use std::sync::{Mutex, PoisonError};

pub const BETTER_BUILDS: &str =
    "install llama.cpp from https://github.com/ggml-org/llama.cpp/releases or with `brew install llama.cpp`";

/// Long enough for the line that lists the build's features.
const LONGEST_LINE: usize = 1000;
const LONGEST_QUOTE: usize = 200;

#[derive(Debug, Default)]
pub struct Log {
    pub latest: String,
    /// The first line about an error since the latest request began. Later ones tend to be its consequences.
    pub complaint: Option<String>,
    /// The build lists the CPU features that it uses, and AVX2 is not among them although the CPU has it.
    pub leaves_vectors_unused: bool,
}

fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Log {
    fn add(&mut self, line: &str) {
        if line.contains("system_info") && line.contains("CPU :") {
            self.leaves_vectors_unused = has_avx2() && !line.contains("AVX2 = 1");
        }
        let quote: String = line.chars().take(LONGEST_QUOTE).collect();
        if ["error", "failed"].iter().any(|word| quote.to_lowercase().contains(word)) {
            self.complaint.get_or_insert_with(|| quote.clone());
        }
        if !quote.is_empty() {
            self.latest = quote;
        }
    }

    /// In brackets after a space, unless nothing was printed.
    pub fn last_words(&self) -> String {
        match &self.complaint {
            Some(complaint) if *complaint != self.latest => format!(" ({complaint}; {})", self.latest),
            _ if self.latest.is_empty() => String::new(),
            _ => format!(" ({})", self.latest),
        }
    }
}

/// Reads a server's `output` to its end, or the server would block on it.
pub fn read_log(output: impl Read, log: &Mutex<Log>) {
    let mut line = Vec::new();
    for byte in BufReader::new(output).bytes().map_while(Result::ok).chain([b'\n']) {
        // A bar of progress ends its lines with a carriage return.
        if byte == b'\n' || byte == b'\r' {
            log.lock().unwrap_or_else(PoisonError::into_inner).add(String::from_utf8_lossy(&line).trim());
            line.clear();
        } else if line.len() < LONGEST_LINE {
            line.push(byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_avx2_is_noticed_only_on_a_cpu_that_has_it() {
        for (features, is_slow) in [("LLAMAFILE = 1 |", has_avx2()), ("AVX = 1 | AVX2 = 1 |", false)] {
            let line =
                format!("system_info: n_threads = 2 | CUDA : {} | CPU : {features}", "X = 1 | ".repeat(30));
            let log = Mutex::default();
            read_log(line.as_bytes(), &log);
            assert_eq!(log.into_inner().unwrap().leaves_vectors_unused, is_slow);
        }
    }
}
