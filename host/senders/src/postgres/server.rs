//! From a connection string to a logged-in client.

use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use spillway_core::sender::ConnectError;
use spillway_core::text::printable;
use spillway_core::{Secret, SettingError};
use tokio::task::JoinHandle;
use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::trust::trust_any_certificate;
use crate::sql::ConnectionString;
use crate::toolkit::{Address, one_line, tls};

const DEFAULT_PORT: u16 = 5432;
/// How long one of several hosts may take to accept a connection before the next is tried.
const FAILOVER_TIMEOUT: Duration = Duration::from_secs(5);

const SSL_MODES: &[(&str, SslMode)] = &[
    ("Disable", SslMode::Disable),
    ("Allow", SslMode::Prefer),
    ("Prefer", SslMode::Prefer),
    ("Require", SslMode::Require),
    ("VerifyCA", SslMode::Require),
    ("VerifyFull", SslMode::Require),
];

const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] = &[
    ("Disable", ChannelBinding::Disable),
    ("Prefer", ChannelBinding::Prefer),
    ("Require", ChannelBinding::Require),
];

const WITHOUT_EFFECT: &[&str] = &[
    "Auto Prepare Min Usages",
    "Cancellation Timeout",
    "Connection Idle Lifetime",
    "Connection Pruning Interval",
    "Include Error Detail",
    "Keepalive",
    "Max Auto Prepare",
    "Maximum Pool Size",
    "Minimum Pool Size",
    "Multiplexing",
    "No Reset On Close",
    "Read Buffer Size",
    "Target Session Attributes",
    "target_session_attrs",
    "Tcp Keepalive",
    "Write Buffer Size",
];

/// A PostgreSQL database, and how to log in to it.
pub struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    name: String,
}

impl Server {
    /// Reads Npgsql's keys or libpq's URL. An error is placed under `ConnectionString` or `CaFile`.
    pub fn new(connection_string: &Secret, ca_file: Option<&Path>) -> Result<Self, SettingError> {
        let tls = tls::client_config(ca_file)?;
        Self::read(connection_string.expose(), tls).map_err(|error| error.under("ConnectionString"))
    }

    fn read(text: &str, mut tls: tls::rustls::ClientConfig) -> Result<Self, SettingError> {
        let mut keys = ConnectionString::parse(text, &["postgresql", "postgres"])?;
        let mut config = Config::new();
        let hosts = add_hosts(&mut config, &mut keys)?;
        let user = keys.require(&["Username", "User Id", "User", "UID"])?;
        let database = keys.take(&["Database", "DB", "dbname"]).unwrap_or_else(|| user.clone());
        if let Some(password) = keys.take(&["Password", "PWD", "PSW"]) {
            config.password(password);
        }
        let mut options = Vec::from_iter(keys.take(&["Options"]));
        for (key, parameter) in [("Search Path", "search_path"), ("Timezone", "TimeZone")] {
            let escape = |value: String| value.replace('\\', r"\\").replace(' ', r"\ ");
            options.extend(keys.take(&[key]).map(|value| format!("-c {parameter}={}", escape(value))));
        }
        if !options.is_empty() {
            config.options(options.join(" "));
        }
        config
            .user(user)
            .dbname(&database)
            .application_name(keys.take(&["Application Name"]).as_deref().unwrap_or("spillway"))
            .ssl_mode(keys.choose(&["SSL Mode"], SSL_MODES)?.unwrap_or(SslMode::Prefer))
            .channel_binding(
                keys.choose(&["Channel Binding"], CHANNEL_BINDINGS)?.unwrap_or(ChannelBinding::Prefer),
            );
        if let Some(authorities) =
            keys.take(&["Root Certificate", "sslrootcert"]).filter(|path| path != "system")
        {
            tls = tls::client_config(Some(&PathBuf::from(authorities))).map_err(SettingError::new)?;
        }
        if keys.flag(&["Trust Server Certificate"])? {
            trust_any_certificate(&mut tls);
        }
        keys.finish(WITHOUT_EFFECT)?;
        let name = format!("postgresql://{hosts}/{}", printable(&database, 128));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), name })
    }

    /// Passes over hosts that take no writes.
    pub fn primary_only(mut self) -> Self {
        self.config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        self
    }

    /// The hosts and the database, without the login.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Logs in to the first host that will do.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let (client, connection) = self.config.connect(self.tls.clone()).await.map_err(connect_error)?;
        Ok(Client { client, driver: Driver(tokio::spawn(connection)) })
    }
}

/// Returns them as a list to show.
fn add_hosts(config: &mut Config, keys: &mut ConnectionString) -> Result<String, SettingError> {
    // No port is 0, so one that is not a number gets the error of one that is out of range.
    let port = keys.take(&["Port"]).map_or(DEFAULT_PORT, |port| port.parse().unwrap_or(0));
    let mut shown = Vec::new();
    for host in keys.require(&["Host", "Server"])?.split(',').map(str::trim) {
        if host.starts_with('/') {
            config.host(host).port(port);
            shown.push(format!("{host}:{port}"));
        } else {
            let address = Address::parse(host, port)?;
            config.host(&address.host).port(address.port);
            shown.push(address.to_string());
        }
    }
    if shown.len() > 1 {
        config.connect_timeout(FAILOVER_TIMEOUT);
    }
    Ok(shown.join(","))
}

/// A logged-in client. Dropping it closes the connection at once, even in the middle of a statement.
pub struct Client {
    client: tokio_postgres::Client,
    driver: Driver,
}

struct Driver(JoinHandle<Result<(), Error>>);

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Client {
    /// Tells the server that the client is leaving.
    pub async fn close(self) {
        let Self { client, mut driver } = self;
        drop(client);
        let _ = (&mut driver.0).await;
    }
}

impl Deref for Client {
    type Target = tokio_postgres::Client;

    fn deref(&self) -> &Self::Target {
        &self.client
    }
}

/// Sorts a failure while logging in or looking the table up.
pub(super) fn connect_error(error: Error) -> ConnectError {
    let message = explain(&error);
    let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<io::Error>());
    match (error.code().map(|state| &state.code()[..2]), cause.map(io::Error::kind)) {
        (Some("08" | "53" | "55" | "57" | "58"), _) => ConnectError::Unreachable(message),
        (None, Some(ErrorKind::InvalidData)) if message.contains("certificate") => {
            ConnectError::Refused(format!(
                "{message}; give its authority as `CaFile`, or add `Trust Server Certificate=true` to skip the check"
            ))
        }
        (Some(_), _) | (None, Some(ErrorKind::InvalidData | ErrorKind::InvalidInput)) => {
            ConnectError::Refused(message)
        }
        (None, None) if !error.is_closed() => ConnectError::Refused(message),
        (None, _) => ConnectError::Unreachable(message),
    }
}

/// The server's message and code. Its detail is left out, as that repeats the whole row.
pub(super) fn explain(error: &Error) -> String {
    let Some(error) = error.as_db_error() else { return one_line(error) };
    // A `COPY` says `COPY t, line 1, column c`, and then perhaps quotes the value.
    let context = error.where_().and_then(|context| context.split([':', '\n']).next());
    let column = context.and_then(|context| Some(context.split_once(", column ")?.1));
    let place = column.map(|column| format!("column `{column}`: ")).unwrap_or_default();
    let help = match *error.code() {
        SqlState::FOREIGN_KEY_VIOLATION => {
            "; if another publisher sends the rows that it refers to, name it in this one's `After`"
        }
        _ => "",
    };
    format!("{} (SQLSTATE {}){help}", printable(&(place + error.message()), 500), error.code().code())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Server, SettingError> {
        Server::new(&text.into(), None)
    }

    #[test]
    fn both_forms_say_the_same() {
        let pairs =
            "Host=a, [::1]:7;Port=6;Database=d;Username=u;Password='p;w';SSL Mode=VerifyFull;Pooling=true";
        let url = "postgres://u:p%3Bw@a:6,[::1]:7/d?sslmode=verify-full";
        let (pairs, url) = (read(pairs).unwrap(), read(url).unwrap());
        assert_eq!(pairs.config, url.config);
        assert_eq!(url.config.get_password(), Some(&b"p;w"[..]));
        assert_eq!(url.name(), "postgresql://a:6,[::1]:7/d");
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, said) in [
            ("Username=u", "no `Host`"),
            ("Host=h;Username=u;Port=x", "a port is a number"),
            ("Host=h;Username=u;SSL Mode=on", "choose from Disable"),
            ("Host=h;Username=u;Pasword=p", "did you mean `Password`?"),
        ] {
            let error = read(text).err().unwrap();
            assert!(format!("{error:?}").contains(said) && error.path == ["ConnectionString"], "{error:?}");
        }
    }
}
