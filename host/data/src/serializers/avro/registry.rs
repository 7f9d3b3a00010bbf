//! Asks a Confluent-style schema registry for a schema's ID.

use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Certificate, Client, StatusCode, Url, header, redirect};
use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::{Error, Result, Secret, SettingError, text};

use crate::serializers::Probe;
use crate::serializers::typed::read_file;

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const TIMEOUT: Duration = Duration::from_secs(30);
/// An answer repeats the schema, escaped.
const MAX_ANSWER_BYTES: usize = 64 << 20;
const HOW_TO_REGISTER: &str = "; register it, or set `AutoRegister: true`";
const SUBJECT_NOT_FOUND: u32 = 40401;
const SCHEMA_NOT_FOUND: u32 = 40403;

/// Where the schema's ID comes from.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct RegistrySettings {
    /// Such as `https://registry.example.com`.
    pub url: String,
    /// The default is the Kafka topic's name with `-value`, or with `-key`.
    pub subject: Option<String>,
    /// Registers the schema if the subject lacks it.
    #[serde(default)]
    pub auto_register: bool,
    /// For basic authentication.
    pub username: Option<String>,
    /// For basic authentication.
    pub password: Option<Secret>,
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

pub(super) struct Registry {
    settings: RegistrySettings,
    subject: String,
    /// The subject's own.
    url: Url,
    authorities: Vec<Certificate>,
    schema: String,
    id: Mutex<Option<u32>>,
}

#[derive(Default, Deserialize)]
struct Answer {
    id: Option<u32>,
    error_code: Option<u32>,
    message: Option<String>,
}

impl Registry {
    pub fn new(settings: RegistrySettings, schema: String) -> Result<Self, SettingError> {
        let url = Url::parse(&settings.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| SettingError::new("this is not an http or https URL").under("Url"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(SettingError::new("the URL holds a login")
                .help("use `Username` and `Password`")
                .under("Url"));
        }
        if settings.password.is_some() && settings.username.is_none() {
            return Err(SettingError::new("`Password` needs `Username`").under("Password"));
        }
        let subject = settings.subject.clone().filter(|subject| !matches!(&**subject, "" | "." | ".."));
        let subject = subject.ok_or_else(|| {
            SettingError::new("the registry needs a `Subject`")
                .help("it has a default only for one fixed Kafka topic")
        })?;
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(["subjects", &subject]);
        let mut authorities = Vec::new();
        if let Some(path) = &settings.ca_file {
            authorities = Certificate::from_pem_bundle(&read_file("CaFile", path)?).unwrap_or_default();
            if authorities.is_empty() {
                return Err(SettingError::new("the file holds no PEM certificate").under("CaFile"));
            }
        }
        Ok(Self { settings, subject, url, authorities, schema, id: Mutex::new(None) })
    }

    /// It blocks the first time. A reader never registers.
    pub fn id(&self, is_writer: bool) -> Result<u32> {
        let mut known = self.id.lock();
        if let Some(id) = *known {
            return Ok(id);
        }
        let help = if is_writer { HOW_TO_REGISTER } else { "" };
        let id =
            self.ask(is_writer && self.settings.auto_register)?.ok_or_else(|| self.lacks_schema(help))?;
        Ok(*known.insert(id))
    }

    fn name(&self) -> String {
        format!("the schema registry at {}", self.url.origin().ascii_serialization())
    }

    fn lacks_schema(&self, help: &str) -> Error {
        Error::new(format_args!("the subject `{}` lacks this schema{help}", self.subject)).within(self.name())
    }

    /// Gives nothing if the schema is neither there nor to be registered.
    fn ask(&self, registers: bool) -> Result<Option<u32>> {
        // On a thread of its own, since the caller's may belong to a runtime.
        let ask = || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
            runtime.block_on(self.find(registers))
        };
        let id = std::thread::scope(|scope| scope.spawn(ask).join()).expect("asking does not panic");
        id.map_err(|error| error.within(self.name()))
    }

    /// Looks first, so that an account that may only read works once the schema is there.
    async fn find(&self, registers: bool) -> Result<Option<u32>> {
        let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).no_proxy();
        // The system's authorities may be missing, and plain HTTP needs none.
        let client = match self.url.scheme() {
            "http" => client.tls_certs_only([]),
            _ => client.tls_certs_merge(self.authorities.clone()),
        };
        let client = client.build().map_err(cause)?;
        let (mut status, mut answer) = self.post(&client, self.url.clone()).await?;
        if matches!(answer.error_code, Some(SUBJECT_NOT_FOUND | SCHEMA_NOT_FOUND)) {
            if !registers {
                return Ok(None);
            }
            let mut url = self.url.clone();
            url.path_segments_mut().expect("an HTTP URL has a path").push("versions");
            (status, answer) = self.post(&client, url).await?;
        }
        answer.id.filter(|_| status.is_success()).map(Some).ok_or_else(|| {
            let mut words = answer.message.unwrap_or_else(|| "no schema ID".to_owned());
            if let Some(password) =
                self.settings.password.as_ref().filter(|secret| !secret.expose().is_empty())
            {
                words = words.replace(password.expose(), "***");
            }
            Error::new(format_args!("it answered {status}: {}", text::printable(&words, 1000)))
        })
    }

    async fn post(&self, client: &Client, url: Url) -> Result<(StatusCode, Answer)> {
        let body = serde_json::json!({"schema": self.schema}).to_string();
        let mut request = client
            .post(url)
            .header(header::CONTENT_TYPE, MEDIA_TYPE)
            .header(header::ACCEPT, MEDIA_TYPE)
            .body(body);
        if let Some(username) = &self.settings.username {
            request = request.basic_auth(username, self.settings.password.as_ref().map(Secret::expose));
        }
        let mut response = request.send().await.map_err(cause)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(cause)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(Error::new(format_args!("its answer is over {} MiB", MAX_ANSWER_BYTES >> 20)));
            }
        }
        Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
    }
}

impl Probe for Registry {
    fn probe(&self) -> Result<String> {
        let (name, subject) = (self.name(), &self.subject);
        match self.ask(false)? {
            Some(id) => Ok(format!("reached {name}, where `{subject}` has the schema as ID {id}")),
            None if self.settings.auto_register => {
                Ok(format!("reached {name}, where a run will register the schema under `{subject}`"))
            }
            None => Err(self.lacks_schema(HOW_TO_REGISTER)),
        }
    }
}

/// The innermost cause says the most, and holds no URL.
fn cause(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    Error::new(causes.last().unwrap_or(&error))
}
