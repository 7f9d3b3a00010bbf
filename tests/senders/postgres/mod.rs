mod agreement;
mod resuming;
mod servers;
mod tables;

use std::cell::RefCell;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};
use url::Url;

use crate::support::OwnServer;
use crate::tables::{Database, table_cases};
use crate::target::Durable;

type Table = crate::tables::Table<Postgres>;

struct Postgres {
    url: String,
    link: RefCell<(Runtime, Client)>,
}

fn open(url: &str) -> (Runtime, Client) {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
    runtime.spawn(connection);
    (runtime, client)
}

impl Database for Postgres {
    const KEY: &str = "PostgreSqlTable";
    const SERVER: &str = "postgres";
    const COLUMNS: &str = "arrival bigserial, id int, text text, number numeric, code varchar(3)";
    const READ_BACK: &str = "SELECT id, text, number FROM {} ORDER BY arrival";
    const TOO_LONG: &str = "value too long";

    fn connect(connection_string: &str) -> Self {
        Self { url: connection_string.into(), link: open(connection_string).into() }
    }

    fn address_and_password(connection_string: &str) -> (String, String) {
        let url = Url::parse(connection_string).unwrap();
        (format!("{}:{}", url.host().unwrap(), url.port().unwrap()), url.password().unwrap().into())
    }

    fn query(&self, sql: &str) -> Vec<Vec<Option<String>>> {
        let (runtime, client) = &mut *self.link.borrow_mut();
        // A test may have restarted the server.
        if runtime.block_on(client.check_connection()).is_err() {
            (*runtime, *client) = open(&self.url);
        }
        let row = |message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            Some((0..row.len()).map(|at| row.get(at).map(str::to_owned)).collect())
        };
        runtime.block_on(client.simple_query(sql)).expect(sql).into_iter().filter_map(row).collect()
    }
}

impl Durable for Table {
    fn on_own_server() -> (OwnServer, Self) {
        let server = OwnServer::start("postgres", &[]);
        let table = Self::on(server.address(), Postgres::COLUMNS);
        (server, table)
    }

    fn holds_something(&self) -> bool {
        !self.sql("SELECT FROM {} LIMIT 1").is_empty()
    }
}

suite!(Table: basics, faults, a_stall_is_survived, a_swallowed_reply_is_survived, big_numbers_keep_their_digits,
    large_bodies_survive, order_is_kept, each_key_keeps_its_order_in_parallel, a_tombstone_fails_alone,
    a_refused_item_fails_alone, a_wrong_password_stops_the_run_and_is_never_shown,
    a_restart_loses_nothing_confirmed);

table_cases!(Postgres: what_is_no_row_fails_alone, members_come_in_any_order_case_and_number,
    an_omitted_column_keeps_its_default_and_a_null_does_not, an_upsert_changes_only_what_an_item_has,
    a_wrong_name_is_found_before_anything_is_sent, bad_settings_are_refused_with_their_key,
    a_mistaken_connection_string_is_not_shown, a_resent_row_that_its_key_refuses_does_not_stop_the_run);
