//! Which settings of a session file name files, and which are secrets without saying so in their key.

use spillway::config::{Node, Setting};

/// What a setting is, where that matters for moving it to a pod.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Secret,
    /// A file to read.
    File,
    /// A file to read that holds a secret.
    KeyFile,
    /// A `.proto` file, which may import others.
    ProtoFile,
    /// A folder in which imports are looked for.
    ImportFolder,
    /// The `Path` of `FromJsonLines`.
    JsonLines,
    /// The `Path` of `FromParquet`.
    #[cfg(feature = "parquet")]
    Parquet,
    /// The `Path` of a source's `FileSystem`.
    Folder,
    DeadLetters,
    /// The `Path` of the `File` sender.
    Output,
}

/// What lies under these keys is data, or a plugin's own business.
const FREE_FORM: [&str; 6] = ["body", "metadata", "filters", "policies", "onupsert", "ondelete"];

pub fn of(setting: &Setting, root: &Node) -> Option<Kind> {
    let folded: Vec<String> = setting.keys.iter().map(|key| key.to_lowercase()).collect();
    let keys: Vec<&str> = folded.iter().map(String::as_str).collect();
    if keys.iter().any(|key| FREE_FORM.contains(key)) {
        return None;
    }
    let entry = root.nearest(setting.keys.iter().take(2));
    let generator = entry.get("Generator").and_then(Node::as_str).unwrap_or_default();
    Some(match (generator, &keys[..]) {
        (_, ["plugins", _, "component"]) => Kind::File,
        ("FromJsonLines", [_, _, "generatorconfiguration", "path"]) => Kind::JsonLines,
        #[cfg(feature = "parquet")]
        ("FromParquet", [_, _, "generatorconfiguration", "path"]) => Kind::Parquet,
        ("FromCSV" | "FromFileSystem" | "LettuceFromFileSystem", [.., "filesystem", "path"]) => Kind::Folder,
        (_, [.., "deadletter", "path"]) => Kind::DeadLetters,
        (_, ["sessions", .., "file", "path"]) => Kind::Output,
        (_, [.., "cafile" | "schemafile" | "descriptorset" | "knownhostsfile"]) => Kind::File,
        (_, [.., "privatekeyfile"]) => Kind::KeyFile,
        (_, [.., "protofile"]) => Kind::ProtoFile,
        (_, [.., "importpaths", _]) => Kind::ImportFolder,
        (_, [.., "url" | "trinoserveruri"]) if may_hold_a_key(setting.written) => Kind::Secret,
        (_, [.., "http", "headers", name]) if !describes_the_request(name) => Kind::Secret,
        (_, [.., "clientsettings", name]) => return kafka_setting(name),
        _ => return None,
    })
}

fn describes_the_request(header: &str) -> bool {
    ["content-", "accept", "user-agent", "cache-control"].iter().any(|start| header.starts_with(start))
}

fn kafka_setting(name: &str) -> Option<Kind> {
    let is_secret = name.contains("key") || name.ends_with(".config");
    match name.ends_with(".location") || name.ends_with(".keytab") {
        true => Some(if is_secret { Kind::KeyFile } else { Kind::File }),
        false => is_secret.then_some(Kind::Secret),
    }
}

/// A webhook's key is in its path or its query. So a URL passes only if what is written there is ordinary words.
fn may_hold_a_key(url: &str) -> bool {
    let mut pieces = url.split("{{");
    let outside = pieces.next().into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("}}")?.1)));
    let url: String = outside.collect();
    let (address, query) = url.split_once('?').unwrap_or((&url, ""));
    let path = address
        .split_once("://")
        .map_or(address, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let is_word = |word: &str| {
        word.len() <= 3 || word.len() <= 12 && word.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let is_ordinary = |segment: &str| segment.len() <= 20 && segment.split(['-', '_', '.']).all(is_word);
    let has_value = |pair: &str| !pair.is_empty() && !pair.ends_with('=') || pair.matches('=').count() > 1;
    !path.split('/').all(is_ordinary) || query.split('&').any(has_value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_a_secret_unless_its_path_and_query_are_ordinary() {
        let ordinary =
            ["http://api.example:8080", "https://h/v1/order-items/{{ id }}?page={{ n }}&key=", "/_bulk", ""];
        assert_eq!(ordinary.map(may_hold_a_key), [false; 4]);
        let keyed = [
            "https://h/services/T0123/B0456",
            "https://h/hook/8f3a-77c1",
            "https://h/in?code=abc",
            "/x?abc",
            "/x?k=YQ==",
        ];
        assert_eq!(keyed.map(may_hold_a_key), [true; 5]);
    }
}
