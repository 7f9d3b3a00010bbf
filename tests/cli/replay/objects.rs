//! Replays to numbered files on a real OpenSSH.

use std::fs;

use super::{id_of, replay};
use crate::session;
use crate::support::{Workdir, server, unique_name};

#[test]
fn numbered_objects_of_the_run_are_not_replaced_despite_overwrite() {
    let (workdir, address, prefix) =
        (Workdir::new(), url::Url::parse(&server("openssh")).unwrap(), unique_name());
    let given = |key| address.query_pairs().find(|(name, _)| name == key).unwrap().1.into_owned();
    let sender = format!(
        "Sftp: {{Hostname: {}, Port: {}, Username: {}, PrivateKeyFile: '{}', KnownHostsFile: '{}', Path: '{}', \
         Prefix: {prefix}, Overwrite: true}}",
        address.host_str().unwrap(),
        address.port().unwrap(),
        address.username(),
        given("key"),
        given("known_hosts"),
        address.path()
    );
    let run = workdir.run(&session(2, &sender)).exits(0);
    for _ in 0..2 {
        replay(&workdir, &[id_of(&run)]).exits(0);
    }
    let files: Vec<_> =
        (0..6).map(|number| fs::read(format!("{}/{prefix}{number}", address.path())).unwrap()).collect();
    assert!(files[0] != files[1] && files.chunks(2).all(|pair| pair == &files[..2]));
}
