//! Session files that are given as URLs.

#[path = "../senders/http/server.rs"]
#[allow(dead_code, reason = "the HTTP sender's tests use more of it")]
mod server;

use self::server::{Response, Server};
use crate::support::{TlsFront, Workdir};
use crate::{numbered, printing, words};

fn file_server() -> Server {
    Server::new(|request, _| match (&*request.target, request.header("authorization")) {
        ("/a.yaml?code=hunter2", "Basic bWU6aHVudGVyMg==") => {
            Response::new(200, printing(&[numbered("it", 3)], ""))
        }
        ("/fewer.yaml", "") => Response::new(200, "DataSources:0:GeneratorConfiguration:Count: 2"),
        ("/bad.yaml?code=hunter2", _) => Response::new(200, "\nSessions: 7"),
        ("/moved.yaml", _) => Response::new(302, "").with("location: /fewer.yaml"),
        _ => Response::new(404, "no such file"),
    })
}

#[test]
fn a_file_and_its_overlays_are_fetched_and_their_logins_written_nowhere() {
    let (server, workdir) = (file_server(), Workdir::new());
    let main = format!("http://me:hunter2@{}/a.yaml?code=hunter2", server.address);
    let overlay = format!("http://{}/fewer.yaml", server.address);
    let finished = workdir.spillway(&["run", &main, "-w", &overlay]).exits(0);
    assert_eq!(words(&finished), "it0 it1");
    let bad = workdir.spillway(&["run", &main.replace("a.yaml", "bad.yaml")]).exits(2).says("/bad.yaml:2:11");
    workdir.assert_nowhere("hunter2", &[&finished, &bad]);
}

#[test]
fn only_a_plain_answer_from_a_known_server_is_taken_for_the_file() {
    let (server, workdir) = (file_server(), Workdir::new());
    let check = |url: String| workdir.spillway(&["check", &url]).exits(2);
    check(format!("http://{}/gone.yaml", server.address)).says("HTTP 404");
    check(format!("http://{}/moved.yaml", server.address)).says("give the URL that it points to");
    let front = TlsFront::to(&server.address, "127.0.0.1");
    check(format!("https://{}/fewer.yaml", front.address())).says("certificate");
}
