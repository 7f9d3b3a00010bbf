//! Text for people: suggestions, and other programs' words made safe to print.

/// Other tools' words for a key, which no likeness of spelling would find.
const SYNONYMS: [(&str, &str); 3] = [("dependson", "After"), ("depends_on", "After"), ("needs", "After")];

/// The candidate that `wrong` was most likely meant to be.
pub fn closest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let synonym = SYNONYMS.into_iter().find(|(word, _)| *word == wrong);
    let wrong = synonym.map_or(wrong, |(_, key)| key.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&wrong, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Help for a name that is none of `candidates`: the closest one, or else all of them.
pub fn suggest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<_> = candidates.into_iter().collect();
    match closest(wrong, candidates.iter().copied()) {
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None if candidates.is_empty() => "there are none to choose from".to_owned(),
        None => format!("choose from {}", candidates.join(", ")),
    }
}

/// At most `max_chars` of `text`, with whatever could drive a terminal escaped.
pub fn printable(text: &str, max_chars: usize) -> String {
    let mut safe = String::new();
    for (position, character) in text.chars().enumerate() {
        if position == max_chars {
            safe.push('…');
            break;
        }
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_near_miss_or_lists_all() {
        assert_eq!(suggest("rat", ["Rate", "TimeIntervalMs"]), "did you mean `Rate`?");
        assert_eq!(suggest("DependsOn", ["DeadLetter", "After"]), "did you mean `After`?");
        assert_eq!(suggest("zzz", ["Rate", "Count"]), "choose from Rate, Count");
    }

    #[test]
    fn escapes_terminal_controls_and_cuts_long_text() {
        assert_eq!(printable("é\x1b[2J\n\u{9b}", 99), "é\\u{1b}[2J\\n\\u{9b}");
        assert_eq!(printable("abcdef", 3), "abc…");
    }
}
