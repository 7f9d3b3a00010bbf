//! Where a container is, and the signature that opens it. No error quotes a value.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, Mac};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::Sha256;
use spillway_core::{Secret, SettingError};
use url::{Position, Url};

use super::{API_VERSION, escape};

/// Well beyond the 15 minutes by which the service's clock may differ.
const SIGNATURE_LIFE: SignedDuration = SignedDuration::from_hours(1);
/// What `UseDevelopmentStorage=true` stands for. Every emulator has this key.
const DEVELOPMENT_STORAGE: &str = "BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;AccountName=devstoreaccount1;\
    AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

/// The blobs of a container whose names start alike. Give a `ConnectionString` and a `Container`, or a `Url`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(in crate::file) struct ContainerEntry {
    /// The storage account's connection string, with an account key or a shared access signature.
    connection_string: Option<Secret>,
    /// The container's name, beside `ConnectionString`.
    container: Option<String>,
    /// The container, as `https://ACCOUNT.blob.core.windows.net/CONTAINER`. It may end in `?` and a signature.
    url: Option<Secret>,
    /// A shared access signature, beside `Url`.
    sas_token: Option<Secret>,
    /// One of the account's two keys, beside `Url`.
    account_key: Option<Secret>,
    /// The account that `AccountKey` is of, where `Url` has a custom domain.
    account_name: Option<String>,
    /// The start of every blob's name.
    #[serde(default)]
    pub prefix: String,
    /// A PEM file of authorities to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

pub(super) struct Access {
    /// The container, with nothing secret in it.
    pub url: String,
    proof: Proof,
}

enum Proof {
    Token(Secret),
    /// The key itself is never sent.
    Key {
        signer: Hmac<Sha256>,
        resource: String,
    },
}

impl Access {
    pub fn new(entry: &ContainerEntry) -> Result<Self, SettingError> {
        let (token, key) = (entry.sas_token.as_ref(), entry.account_key.as_ref());
        let (token, key, account) =
            (token.map(Secret::expose), key.map(Secret::expose), entry.account_name.as_deref());
        match (&entry.connection_string, &entry.container, &entry.url) {
            (None, None, Some(url)) => Self::at(url.expose(), token, key, account),
            (Some(_), _, None) if token.or(key).or(account).is_some() => {
                Err(SettingError::new("it takes the place of `SasToken`, `AccountKey` and `AccountName`")
                    .under("ConnectionString"))
            }
            (Some(text), Some(container), None) => Self::by_connection_string(text.expose(), container)
                .map_err(|error| SettingError { path: Vec::new(), ..error }.under("ConnectionString")),
            _ => Err(SettingError::new("give either a `ConnectionString` and a `Container`, or a `Url`")),
        }
    }

    /// Values are never quoted in this format, and a key ends in `=`.
    fn by_connection_string(text: &str, container: &str) -> Result<Self, SettingError> {
        let malformed =
            |problem| SettingError::new(problem).help("the form is `AccountName=NAME;AccountKey=KEY`");
        let parts = text.split(';').map(str::trim).filter(|part| !part.is_empty());
        let pairs: Option<Vec<_>> = parts.map(|part| part.split_once('=')).collect();
        let pairs = pairs.ok_or_else(|| malformed("a part of it is not `name=value`"))?;
        let get = |wanted: &str| {
            let found = pairs.iter().rfind(|(name, _)| name.trim().eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
        };
        if get("UseDevelopmentStorage").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            return match pairs.len() {
                1 => Self::by_connection_string(DEVELOPMENT_STORAGE, container),
                _ => Err(SettingError::new("`UseDevelopmentStorage` must stand alone")
                    .help("for an emulator elsewhere, give `BlobEndpoint`, `AccountName` and `AccountKey`")),
            };
        }
        let service = match (get("BlobEndpoint"), get("AccountName")) {
            (Some(endpoint), _) => endpoint.trim_end_matches('/').to_owned(),
            (None, Some(account)) => format!(
                "{}://{account}.blob.{}",
                get("DefaultEndpointsProtocol").unwrap_or("https"),
                get("EndpointSuffix").unwrap_or("core.windows.net")
            ),
            (None, None) => return Err(malformed("it has neither `AccountName` nor `BlobEndpoint`")),
        };
        let (token, key) = (get("SharedAccessSignature"), get("AccountKey"));
        if token.is_some() == key.is_some() {
            return Err(malformed("it needs either `AccountKey` or `SharedAccessSignature`"));
        }
        Self::at(&format!("{service}/{}", escape(container)), token, key, get("AccountName"))
    }

    fn at(
        url: &str,
        token: Option<&str>,
        key: Option<&str>,
        account: Option<&str>,
    ) -> Result<Self, SettingError> {
        let bad_url = |problem| SettingError::new(problem).under("Url");
        let url = Url::parse(url).map_err(|_| bad_url("the container's address is not a URL"))?;
        if !url[Position::BeforeUsername..Position::BeforeHost].is_empty() || url.fragment().is_some() {
            return Err(bad_url("the container's address can have no login and no `#`"));
        }
        let (host, path) = (url.host_str().unwrap_or_default(), url.path().trim_matches('/'));
        if host.contains(".dfs.core.") {
            return Err(bad_url("this is the Data Lake endpoint").help("write `.blob.` in place of `.dfs.`"));
        }
        // An emulator has the account in the path.
        let (named, container) = match path.split_once('/') {
            Some(_) if host.contains(".blob.core.") => {
                return Err(bad_url("the address must end at the container").help("put the rest in `Prefix`"));
            }
            Some(both) => both,
            None if path.is_empty() => return Err(bad_url("the address names no container")),
            None => (host.split('.').next().unwrap_or_default(), path),
        };
        let proof = match (url.query(), token, key) {
            (Some(token), None, None) | (None, Some(token), None) => {
                Proof::Token(token.trim().trim_start_matches('?').into())
            }
            (None, None, Some(key)) => {
                let bytes = BASE64_STANDARD.decode(key.trim()).ok().filter(|bytes| !bytes.is_empty());
                let signer = bytes.and_then(|bytes| Hmac::new_from_slice(&bytes).ok());
                let signer = signer
                    .ok_or_else(|| SettingError::new("the account key is not Base64").under("AccountKey"))?;
                Proof::Key { signer, resource: format!("/blob/{}/{container}", account.unwrap_or(named)) }
            }
            _ => return Err(bad_url("give one of `SasToken`, `AccountKey` and a signature in `Url`")),
        };
        Ok(Self { url: url[..Position::AfterPath].trim_end_matches('/').to_owned(), proof })
    }

    /// The query of a request. A key signs for this container, for a while, and only for `permissions`.
    pub fn signature(&self, permissions: &str) -> String {
        let (mut signer, resource) = match &self.proof {
            Proof::Token(token) => return token.expose().to_owned(),
            Proof::Key { signer, resource } => (signer.clone(), resource),
        };
        let expiry = format!("{:.0}", Timestamp::now() + SIGNATURE_LIFE);
        // The empty lines are the fields of a service signature that are not used.
        signer.update(
            format!("{permissions}\n\n{expiry}\n{resource}\n\n\n\n{API_VERSION}\nc\n\n\n\n\n\n\n").as_bytes(),
        );
        let signed = BASE64_STANDARD.encode(signer.finalize().into_bytes());
        format!("sv={API_VERSION}&sr=c&sp={permissions}&se={}&sig={}", escape(&expiry), escape(&signed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resource(access: &Access) -> &str {
        match &access.proof {
            Proof::Key { resource, .. } => resource,
            Proof::Token(token) => token.expose(),
        }
    }

    #[test]
    fn reads_the_portals_and_the_emulators_strings() {
        for (text, url, signs) in [
            (
                "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=a+b/cw==;EndpointSuffix=core.windows.net",
                "https://shop.blob.core.windows.net/log",
                "/blob/shop/log",
            ),
            (
                " accountname=shop; accountkey=a2V5; blobendpoint=https://files.example/;\n",
                "https://files.example/log",
                "/blob/shop/log",
            ),
            (
                "BlobEndpoint=https://shop.example/;QueueEndpoint=https://q.example/;SharedAccessSignature=sv=1&sig=a%3D",
                "https://shop.example/log",
                "sv=1&sig=a%3D",
            ),
            (
                "UseDevelopmentStorage=true;",
                "http://127.0.0.1:10000/devstoreaccount1/log",
                "/blob/devstoreaccount1/log",
            ),
        ] {
            let access = Access::by_connection_string(text, "log").unwrap();
            assert_eq!((&*access.url, resource(&access)), (url, signs));
        }
        let access = Access::at("https://shop.blob.core.windows.net/log/", None, Some("a2V5"), None).unwrap();
        assert_eq!(resource(&access), "/blob/shop/log");
    }

    #[test]
    fn refuses_the_rest_without_quoting_it() {
        for text in [
            "hunter2",
            "AccountKey=hunter2",
            "AccountName=hunter2",
            "AccountName=shop;AccountKey=hunter2!",
            "AccountName=shop;AccountKey=a2V5;SharedAccessSignature=sig=hunter2",
            "BlobEndpoint=https://me:hunter2@shop.example;AccountKey=a2V5",
            "UseDevelopmentStorage=true;AccountKey=hunter2",
        ] {
            let error = Access::by_connection_string(text, "log").err().expect(text);
            assert!(!format!("{error:?}").contains("hunter2"));
        }
    }
}
