//! From a connection string to a logged-in client. The driver blocks, so each client has a thread.

use std::sync::mpsc;
use std::time::Duration;

use oracledb::{Config, Connection, Error, ErrorKind};
use spillway_core::sender::ConnectError;
use spillway_core::text::printable;
use spillway_core::{Secret, SettingError};
use tokio::sync::oneshot;

use crate::sql::ConnectionString;
use crate::toolkit::tls;

/// A blocked call cannot be stopped from outside. One that the engine has given up ends its thread after this.
const MIN_CALL_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_BRACKETS: usize = 500;

const WITHOUT_EFFECT: &[&str] = &[
    "Decr Pool Size",
    "HA Events",
    "Incr Pool Size",
    "Load Balancing",
    "Metadata Pooling",
    "Self Tuning",
    "Statement Cache Purge",
    "Statement Cache Size",
    "Validate Connection",
];

/// An Oracle database, and how to log in to it.
pub struct Server {
    config: Config,
    name: String,
}

impl Server {
    /// Reads ODP.NET's keys, or a URL. An error is placed under `ConnectionString`.
    pub fn new(connection_string: &Secret) -> Result<Self, SettingError> {
        Self::read(connection_string.expose()).map_err(|error| error.under("ConnectionString"))
    }

    fn read(text: &str) -> Result<Self, SettingError> {
        let mut keys = ConnectionString::parse(text, &["oracle"])?;
        let mut source = keys.require(&["Data Source", "Host"])?;
        source.extend(keys.take(&["Database"]).map(|service| format!("/{service}")));
        let (user, password) = (keys.require(&["User ID", "User"])?, keys.require(&["Password"])?);
        let mut config = Config::default().set_credentials(&user, &password);
        if let Some(folder) = keys.take(&["Tns_Admin"]) {
            config = config.set_config_dir(&folder);
        }
        if let Some(folder) = keys.take(&["Wallet_Location"]) {
            config = config.set_wallet_location(folder);
        }
        if let Some(password) = keys.take(&["Wallet_Password"]) {
            config = config.set_wallet_password(&password);
        }
        keys.finish(WITHOUT_EFFECT)?;
        // The driver's parser cuts a word with other characters in the wrong place, and recurses at each bracket.
        if !source.is_ascii() || source.matches('(').count() > MAX_BRACKETS {
            return Err(SettingError::new(format_args!(
                "its `Data Source` must be ASCII, with at most {MAX_BRACKETS} pairs of brackets"
            )));
        }
        // The driver's error would quote the text, and a login may have been put there.
        let config =
            config.set_connect_string(&source).ok().filter(|_| !source.contains('@')).ok_or_else(|| {
                SettingError::new("its `Data Source` is not known").help(
                    "write `host:port/service`, a descriptor, or an alias of the tnsnames.ora in `Tns_Admin`",
                )
            })?;
        let shown: String = source.split('?').next().unwrap_or_default().split_whitespace().collect();
        Ok(Self { config, name: format!("oracle://{}", printable(&shown, 300)) })
    }

    /// The data source, without the login.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Logs in. No call is cut off sooner than `timeout`.
    pub async fn connect(&self, timeout: Duration) -> Result<Client, ConnectError> {
        tls::install_provider();
        let (calls, queue) = mpsc::channel::<Call>();
        let (reply, logged_in) = oneshot::channel();
        let (running, ended) = oneshot::channel();
        let config = self.config.clone();
        let serve = move || match log_in(config, timeout) {
            Err(error) => drop(reply.send(Err(error))),
            Ok(connection) => {
                let _ = reply.send(Ok(()));
                queue.iter().for_each(|call| call(&connection));
                // Some of Oracle's clients commit when they log out.
                let _ = connection.rollback();
                drop((connection, running));
            }
        };
        let thread = std::thread::Builder::new().name("oracle".into()).spawn(serve);
        thread.map_err(|error| ConnectError::Unreachable(error.to_string()))?;
        answer(logged_in).await.map_err(Failure::while_connecting)?;
        Ok(Client { calls, ended })
    }
}

fn log_in(config: Config, timeout: Duration) -> Result<Connection, Error> {
    let connection = oracledb::connect(config)?;
    connection.set_call_timeout(Some(timeout.max(MIN_CALL_TIMEOUT)))?;
    Ok(connection)
}

type Call = Box<dyn FnOnce(&Connection) + Send>;

/// A logged-in client. Dropping it rolls back and logs out, once any call has returned.
pub struct Client {
    calls: mpsc::Sender<Call>,
    ended: oneshot::Receiver<()>,
}

impl Client {
    /// Runs `call` on the client's thread.
    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Connection) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let (reply, result) = oneshot::channel();
        let _ = self.calls.send(Box::new(move |connection| drop(reply.send(call(connection)))));
        answer(result).await
    }

    /// Waits until it has logged out.
    pub async fn close(self) {
        drop(self.calls);
        let _ = self.ended.await;
    }
}

async fn answer<T>(result: oneshot::Receiver<Result<T, Error>>) -> Result<T, Failure> {
    let stopped = |_| Failure { reason: "the Oracle driver has stopped".into(), cause: Cause::Unavailable };
    result.await.map_err(stopped)?.map_err(Failure::from)
}

/// Why a call failed.
#[derive(Debug)]
pub struct Failure {
    /// In words for the user.
    pub reason: String,
    /// What kind of failure it is.
    pub cause: Cause,
}

/// The kind of a [`Failure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A working server refused the call, with this `ORA-` number.
    Server(usize),
    /// The connection is broken, or the server is starting, stopping or full.
    Unavailable,
    /// The driver cannot work with these settings or this server.
    Driver,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        // A commit that was rolled back gives the cause on its second line.
        let lines = text.lines().take(if text.starts_with("ORA-02091") { 2 } else { 1 });
        let reason = printable(&lines.collect::<Vec<_>>().join("; "), 500);
        let cause = match error.kind() {
            ErrorKind::DbError(error) => match error.code() {
                18
                | 20
                | 28
                | 600
                | 603
                | 1012
                | 1033
                | 1034
                | 1089
                | 1090
                | 1092
                | 1109
                | 2396
                | 3113
                | 3114
                | 3135
                | 12500..=12699
                | 25400..=25409 => Cause::Unavailable,
                code => Cause::Server(code),
            },
            ErrorKind::StreamOperation if reason.contains("certificate") => Cause::Driver,
            ErrorKind::PemFileOperation
            | ErrorKind::NotImplemented(_)
            | ErrorKind::ServerVersionNotSupported
            | ErrorKind::TlsOperation
            | ErrorKind::UnsupportedDbType(_)
            | ErrorKind::WalletPasswordMissingOrInvalid(..)
            | ErrorKind::WalletPrivateKeyInvalid(_)
            | ErrorKind::WalletUnreadable(_) => Cause::Driver,
            _ => Cause::Unavailable,
        };
        Self { reason, cause }
    }
}

impl Failure {
    /// What it means while logging in or looking the table up.
    pub fn while_connecting(self) -> ConnectError {
        match self.cause {
            Cause::Unavailable => ConnectError::Unreachable(self.reason),
            Cause::Server(_) | Cause::Driver => ConnectError::Refused(self.reason),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_way_to_name_a_database() {
        let descriptor =
            "(DESCRIPTION=(ADDRESS=(PROTOCOL=tcp)(HOST=db)(PORT=7))(CONNECT_DATA=(SERVICE_NAME=s)))";
        for (text, source) in [
            ("Data Source=db:7/s;User ID=u;Password=p;Pooling=false", "db:7/s"),
            ("oracle://u:p@db:7/s", "db:7/s"),
            (&format!("User Id=u;Password=p;Data Source={descriptor}"), descriptor),
        ] {
            let server = Server::new(&text.into()).unwrap();
            assert_eq!(server.name(), format!("oracle://{source}"));
            assert!(server.config.get_connect_descriptor().contains("(HOST=db)(PORT=7)"));
        }
    }

    #[test]
    fn a_login_in_the_data_source_is_not_shown() {
        let error = Server::new(&"Data Source=u/hunter2@db:7/s;User ID=u;Password=p".into()).err().unwrap();
        assert!(!format!("{error:?}").contains("hunter2"));
    }
}
