//! Names and quantities, as Kubernetes takes them.

use std::path::Path;

use regex::Regex;

use super::{Arguments, Failure, INDEX_VARIABLE};

/// A pod's host name is the Job's name and its index, in 63 characters. This leaves room for that and the ending.
const MAX_STEM: usize = 48;
const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

pub struct Names {
    pub job: String,
    /// New for each manifest, so that no Job finds the files or the finished runs of an earlier one.
    /// It names the ConfigMap, a new claim, and the store on the volume.
    pub launch: String,
    pub secret: String,
}

impl Names {
    pub fn choose(arguments: &Arguments, file: &Path) -> Result<Self, Failure> {
        let of_file = file.file_prefix().unwrap_or_default().to_string_lossy();
        let stem = made_valid(arguments.name.as_deref().unwrap_or(&of_file));
        let launch = format!("{stem}-{:08x}", getrandom::u32().map_err(Failure::failed)?);
        Ok(Self {
            secret: arguments.secret.clone().unwrap_or_else(|| format!("{stem}-secrets")),
            job: if arguments.name.is_some() { stem } else { launch.clone() },
            launch,
        })
    }
}

fn made_valid(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-").to_ascii_lowercase();
    name.truncate(MAX_STEM);
    if name.is_empty() { "spillway".to_owned() } else { name.trim_end_matches('-').to_owned() }
}

/// The key of the file at `position`, in a ConfigMap or a Secret.
pub fn file_key(position: usize, path: &Path) -> String {
    format!("file-{position}-{}", made_valid(&path.file_name().unwrap_or_default().to_string_lossy()))
}

fn matching(text: &str, pattern: &str, max_bytes: usize, hint: &'static str) -> Result<String, &'static str> {
    let pattern = Regex::new(&format!("^(?:{pattern})$")).expect("the patterns are fixed");
    (text.len() <= max_bytes && pattern.is_match(text)).then(|| text.to_owned()).ok_or(hint)
}

pub fn label(text: &str) -> Result<String, &'static str> {
    matching(text, LABEL, 63, "write up to 63 lower-case letters, digits and inner hyphens")
}

pub fn subdomain(text: &str) -> Result<String, &'static str> {
    let hint = "write up to 253 lower-case letters, digits, and inner hyphens and dots";
    matching(text, &format!(r"{LABEL}(\.{LABEL})*"), 253, hint)
}

pub fn image(text: &str) -> Result<String, &'static str> {
    matching(
        text,
        r"[A-Za-z0-9\[][-A-Za-z0-9._/:@\[\]]*",
        1024,
        "write it as in registry.example/spillway:1.0",
    )
}

pub fn variable(text: &str) -> Result<String, &'static str> {
    if text == INDEX_VARIABLE {
        return Err("Kubernetes sets that one");
    }
    matching(text, "[A-Za-z_][A-Za-z0-9_]*", 253, "write the name alone; its value belongs in the Secret")
}

pub fn cpus(text: &str) -> Result<String, &'static str> {
    matching(text, r"[0-9]+(\.[0-9]{1,3})?|[0-9]+m", 12, "write it as in 2, 0.5 or 500m")
}

/// Kubernetes reads `512m` as half a byte, so that is left out.
pub fn size(text: &str) -> Result<String, &'static str> {
    matching(text, r"[1-9][0-9]*(\.[0-9]+)?[MGTP]i?", 12, "write it as in 512Mi or 10Gi")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_a_name_that_leaves_room_for_the_last_pods_host_name(text in "[-_. a-cA-C0-2é日]{0,120}") {
            let name = made_valid(&text);
            prop_assert!(label(&format!("{name}-ffffffff-99999")).is_ok() && label(&name).is_ok(), "{name}");
            prop_assert_eq!(made_valid(&name), name);
        }
    }
}
