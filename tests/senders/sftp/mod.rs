//! Against OpenSSH. Files are read back from its folder, so the server has to be on this machine.

mod files;
mod logins;
mod password_server;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use url::Url;

use self::password_server::{PASSWORD, Prompt};
use crate::objects::{Store, object_cases};
use crate::support::{Finished, OwnServer, server, unique_name};
use crate::target::{Choosy, Durable, Guarded, Item, Remote, Target};

struct Folder {
    url: Url,
    path: PathBuf,
    /// The sender's further keys.
    settings: String,
}

impl Folder {
    fn at(address: &str) -> Self {
        let url = Url::parse(address).unwrap();
        let path = Path::new(url.path()).join(unique_name());
        make_folder(&path, 0o777);
        Self { url, path, settings: String::new() }
    }

    fn with(mut self, settings: &str) -> Self {
        self.settings = settings.into();
        self
    }

    /// `key`, `known_hosts` or `sftp_server`.
    fn file(&self, name: &str) -> String {
        self.url.query_pairs().find(|(key, _)| key == name).expect(name).1.into()
    }

    fn host_key(&self) -> String {
        fs::read_to_string(self.file("known_hosts")).unwrap().split_once(' ').unwrap().1.trim().into()
    }

    /// The sender, with `login` for its keys of login and trust.
    fn sender(&self, address: &str, login: &str) -> String {
        let ((host, port), user) = (address.rsplit_once(':').unwrap(), self.url.username());
        let Self { path, settings, .. } = self;
        format!(
            "Sftp: {{Hostname: {host}, Port: {port}, Username: {user}, Path: {path:?}, {login}, {settings}}}"
        )
    }

    /// Temporary files too. Short ones first, so that numbers are in order.
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.path).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        names
    }

    fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path.join(name)).expect(name)
    }
}

/// The server may run as another user.
fn make_folder(path: &Path, mode: u32) {
    fs::create_dir(path).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

impl Target for Folder {
    const DEDUPLICATES: bool = true;
    const MANY: usize = 400;

    fn create() -> Self {
        Self::at(&server("openssh"))
    }

    fn yaml(&self) -> String {
        self.yaml_via(&self.address())
    }

    fn read_back(&self, _: &Finished) -> Vec<Vec<u8>> {
        self.names().iter().filter(|name| !name.ends_with(".part")).map(|name| self.get(name)).collect()
    }
}

impl Remote for Folder {
    const SEND_TIMEOUT_MS: u64 = 3000;

    fn address(&self) -> String {
        format!("{}:{}", self.url.host_str().unwrap(), self.url.port().unwrap())
    }

    fn yaml_via(&self, address: &str) -> String {
        self.sender(
            address,
            &format!("PrivateKeyFile: {:?}, HostKey: {:?}", self.file("key"), self.host_key()),
        )
    }
}

impl Choosy for Folder {
    fn unwelcome(&self, id: usize) -> (Item, &'static str) {
        (Item::numbered(id).with("Storage.Key", "missing/file"), "No such file")
    }
}

impl Guarded for Folder {
    fn yaml_with_password(&self, password: &str) -> String {
        password_server::sender(self, Prompt::No, password)
    }
}

impl Durable for Folder {
    fn on_own_server() -> (OwnServer, Self) {
        let server = OwnServer::start("openssh", &[]);
        let folder = Self::at(&server.address());
        (server, folder)
    }

    fn holds_something(&self) -> bool {
        self.path.join("0").exists()
    }
}

impl Store for Folder {
    fn with_settings(settings: &str) -> Self {
        Self::create().with(settings)
    }

    fn objects(&self) -> Vec<(String, Vec<u8>)> {
        self.names().into_iter().map(|name| (name.clone(), self.get(&name))).collect()
    }
}

object_cases!(Folder);

suite!(Folder: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    binary_bodies_survive, an_empty_body_survives, large_bodies_survive, order_is_kept,
    each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone, a_refused_item_fails_alone,
    a_wrong_password_stops_the_run_and_is_never_shown, a_restart_loses_nothing_confirmed);
