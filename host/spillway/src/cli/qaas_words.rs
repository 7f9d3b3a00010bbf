//! Reads a command line that was written for QaaS.

use std::ffi::OsString;

/// The commands that QaaS has too.
const SHARED: [&str; 3] = ["run", "act", "template"];
const SHORT_FLAGS: [&str; 12] = ["-w", "-f", "-r", "-p", "-c", "-n", "-i", "-l", "-a", "-g", "-s", "-e"];
const CHOOSE_ASSERTIONS: [&str; 3] = ["-a", "--assertion-names", "--assertion-categories"];
/// They are about QaaS's logs and reports. A value may follow these, but not the switches.
const UNUSED_OPTIONS: [&str; 8] = [
    "-g",
    "--logger-configuration-file",
    "--send-logs",
    "--elastic-uri",
    "--elastic-username",
    "--elastic-password",
    "-s",
    "--serve-results",
];
const UNUSED_SWITCHES: [&str; 4] =
    ["--disable-elastic-defaults", "-e", "--empty-results-directory", "--no-process-exit"];

/// The words in lower case where QaaS ignores case, and apart from them the flags that have no effect here.
pub fn translate(words: &[OsString]) -> Result<(Vec<OsString>, Vec<String>), String> {
    let verb = words.get(1).and_then(|verb| verb.to_str()).unwrap_or_default().to_ascii_lowercase();
    match &*verb {
        "assert" => return Err("Spillway runs no assertions; `act` stores what `qaas assert` reads".into()),
        "execute" => return Err("there is no `execute`; run each of its commands in turn".into()),
        verb if !SHARED.contains(&verb) => return Ok((words.to_vec(), Vec::new())),
        _ => {}
    }
    let (mut kept, mut unused) = (vec![words[0].clone(), verb.into()], Vec::new());
    let mut rest = words[2..].iter().cloned().peekable();
    while let Some(word) = rest.next_if(|word| word != "--") {
        let Some((flag, attached)) = word.to_str().and_then(as_flag) else {
            kept.push(word);
            continue;
        };
        if CHOOSE_ASSERTIONS.contains(&&*flag) {
            let help = "name the sessions with `-i`, and pass `--publishers-only`";
            return Err(format!("`{flag}` chooses assertions, which are not run; {help}"));
        }
        let takes_value = UNUSED_OPTIONS.contains(&&*flag);
        if takes_value && attached.is_empty() {
            rest.next_if(|value| !value.as_encoded_bytes().starts_with(b"-"));
        }
        match takes_value || UNUSED_SWITCHES.contains(&&*flag) {
            true => unused.push(flag),
            false => kept.push((flag + attached).into()),
        }
    }
    kept.extend(rest);
    Ok((kept, unused))
}

/// Its name in lower case, and any `=value`.
fn as_flag(word: &str) -> Option<(String, &str)> {
    let (name, attached) = word.split_at(word.find('=').unwrap_or(word.len()));
    let name = name.to_ascii_lowercase();
    (name.starts_with("--") || SHORT_FLAGS.contains(&&*name)).then_some((name, attached))
}
