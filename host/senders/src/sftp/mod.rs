//! `Sftp`: uploads each item as a file.

mod folder;
mod host_key;
mod login;
mod session;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use spillway_core::sender::{ConnectError, Connection, Profile, Sender, Start};
use spillway_core::{Batch, Column, Error, SettingError};

use self::folder::{Folder, Leftovers};
use self::login::Login;
use self::session::{SAFE_DATA_BYTES, Session};
pub use self::settings::SftpSettings;
use crate::SenderSettings;
use crate::object_names::{self, Names, Rules, Uploads, check_key, check_max_in_flight};

const MAX_NAME_BYTES: usize = 4096;

impl SenderSettings for SftpSettings {
    const KEY: &'static str = "Sftp";

    fn build(self) -> Result<Arc<dyn Sender>, SettingError> {
        if self.path.is_empty() || self.path.contains('\0') {
            return Err(SettingError::new("this names no folder")
                .help("`.` is the user's own")
                .under("Path"));
        }
        if self.upload_buffer_size == Some(0) {
            return Err(SettingError::new("a write holds at least one byte").under("UploadBufferSize"));
        }
        check_max_in_flight(self.max_in_flight)?;
        let names = Names::new(Rules {
            prefix: self.prefix.clone(),
            prefixes_keys: false,
            naming: self.naming_type,
            overwrite: self.overwrite,
            check: check_name,
        })?;
        Ok(Arc::new(SftpSender {
            login: Login::new(&self)?,
            names: Arc::new(names),
            path: format!("{}/", self.path.trim_end_matches('/')),
            settings: self,
            leftovers: Leftovers::default(),
        }))
    }
}

fn check_name(name: &str) -> spillway_core::Result<()> {
    if name.split(['/', '\\']).any(str::is_empty) {
        return Err(Error::new(
            "a name lies below `Path`, so it may not start or end with `/`, or hold `//`",
        ));
    }
    check_key(name, MAX_NAME_BYTES)
}

struct SftpSender {
    settings: SftpSettings,
    login: Login,
    names: Arc<Names>,
    /// Ends in `/`.
    path: String,
    leftovers: Leftovers,
}

#[async_trait]
impl Sender for SftpSender {
    fn profile(&self) -> Profile {
        let Self { settings, login, path, .. } = self;
        let home = if path.starts_with('/') { "" } else { "/~/" };
        let path = path.trim_start_matches("./");
        let destination = format!("sftp://{}@{}{home}{path}", settings.username, login.address);
        object_names::profile(destination, settings.max_in_flight)
    }

    fn order_keys(&self, batch: &Batch) -> Option<Column> {
        object_names::order_keys(batch)
    }

    fn begin(&self, start: Start) {
        self.names.begin(start);
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        self.names.dead_end.check()?;
        let SftpSettings { path, upload_buffer_size, create_folders, .. } = &self.settings;
        let session = Session::start(&self.login).await?;
        let found = session.answer(session.stat(path)).await;
        let attributes = found.map_err(|failure| failure.trouble(&format!("use the folder `{path}`")))?.attrs;
        if attributes.permissions.is_some() && !attributes.is_dir() {
            return Err(ConnectError::Refused(format!("`{path}` is not a folder")));
        }
        let limit = session.max_write_bytes;
        let write_bytes = upload_buffer_size.iter().copied().chain(limit).min().unwrap_or(SAFE_DATA_BYTES);
        let (connection, earlier_connections) = self.names.count_connection()?;
        let folder = Folder {
            session,
            path: self.path.clone(),
            write_bytes,
            create_folders: *create_folders,
            connection,
            earlier_connections,
            leftovers: self.leftovers.clone(),
        };
        folder.remove_leftovers().await;
        Uploads::open(folder, self.names.clone()).await
    }
}
