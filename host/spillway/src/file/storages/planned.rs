//! What a document needs of the plan that a run has recorded.

use serde::Deserialize;
use serde::de::IgnoredAny;
use spillway_core::summary::PublisherSummary;
use spillway_store::Run;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Planned {
    sessions: Vec<Session>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    name: String,
    publishers: Vec<Publisher>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Publisher {
    settings: Settings,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    name: String,
    stage: Option<i64>,
    chunk: Option<IgnoredAny>,
}

impl Planned {
    /// A run that came from no session file has no plan.
    pub fn of(run: &Run) -> Self {
        serde_json::from_str(run.plan().as_str()).unwrap_or_default()
    }

    pub fn stage(&self, publisher: &PublisherSummary) -> i64 {
        self.settings(publisher).and_then(|settings| settings.stage).unwrap_or(1)
    }

    pub fn is_chunked(&self, publisher: &PublisherSummary) -> bool {
        self.settings(publisher).is_some_and(|settings| settings.chunk.is_some())
    }

    fn settings(&self, publisher: &PublisherSummary) -> Option<&Settings> {
        let session = self.sessions.iter().find(|session| session.name == publisher.session)?;
        session.publishers.iter().map(|it| &it.settings).find(|settings| settings.name == publisher.name)
    }
}
