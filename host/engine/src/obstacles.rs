//! What keeps a plan from being spread over shards, or from being resumed.

use spillway_core::Result;
use spillway_core::resume::Past;
use spillway_core::stage::{Factory, Filter, Repeats, RunContext, Traits};
use spillway_core::summary::Status;

use crate::{Distribution, Publisher, Session, WhenFull};

/// Why shards would not send exactly the items of one process. `is_count` knows, by its name, a policy that
/// stops after a number of operations. It makes an instance of each filter and policy, and it blocks.
pub fn obstacles_to_sharding(
    sessions: &[Session],
    run: &RunContext,
    is_count: impl Fn(&str) -> bool,
) -> Vec<String> {
    for_each_publisher(sessions, run, |survey| survey.for_sharding(&is_count))
}

/// Why a resume could not make the earlier items again. It blocks.
pub fn obstacles_to_resuming(sessions: &[Session], run: &RunContext, pasts: &[Past]) -> Vec<String> {
    for_each_publisher(sessions, run, |survey| {
        let names = (&survey.session.name, &survey.publisher.name);
        let past = pasts.iter().find(|past| (&past.summary.session, &past.summary.name) == names);
        past.map_or(Ok(()), |past| survey.for_resuming(past))
    })
}

fn for_each_publisher(
    sessions: &[Session],
    run: &RunContext,
    look: impl Fn(&mut Survey) -> Result<()>,
) -> Vec<String> {
    let mut all = Vec::new();
    for session in sessions {
        for publisher in &session.publishers {
            let mut survey = Survey { run, session, publisher, found: Vec::new() };
            let error = look(&mut survey).err().map(|error| error.to_string());
            let found = survey.found.into_iter().chain(error);
            all.extend(found.map(|obstacle| format!("{}/{}: {obstacle}", session.name, publisher.name)));
        }
    }
    all
}

struct Survey<'a> {
    run: &'a RunContext,
    session: &'a Session,
    publisher: &'a Publisher,
    found: Vec<String>,
}

impl Survey<'_> {
    fn for_sharding(&mut self, is_count: impl Fn(&str) -> bool) -> Result<()> {
        let publisher = self.publisher;
        for source in &publisher.sources {
            // A source that cannot be read yet may be written by an earlier session.
            if let Ok(Repeats::Never(why)) = source.source().repeats() {
                self.found
                    .push(format!("the shards would not all read the same from `{}`: {why}", source.name()));
            }
        }
        for (name, traits) in self.traits(self.filters())? {
            if !traits.stateless && !traits.shardable {
                self.found.push(format!(
                    "the filter `{name}` keeps state, and each shard would show it only some items"
                ));
            }
        }
        if publisher.records_per_payload.is_some() {
            self.found.push("`RecordsPerPayload` would join other records in each shard".to_owned());
        }
        for policy in &publisher.policies {
            if !policy.create(&self.run.setup(policy.name()))?.traits().shardable {
                self.found.push(format!("the policy `{}` cannot be divided among shards", policy.name()));
            } else if is_count(policy.name()) {
                let cause = self.why_counts_differ()?;
                let advice = "limit the source, or stop with `Timeout`";
                self.found.extend(cause.map(|cause| {
                    format!("the policy `{}` cannot be divided exactly {cause}; {advice}", policy.name())
                }));
            }
        }
        Ok(())
    }

    /// A shard's part of a count is right only while operation `i` is the item with index `i`.
    fn why_counts_differ(&self) -> Result<Option<String>> {
        let publisher = self.publisher;
        let filters = self.traits(publisher.handling.filters.iter().collect())?;
        Ok(match filters.into_iter().find(|(_, traits)| !traits.keeps_all) {
            Some((name, _)) => Some(format!("behind the filter `{name}`, which may drop or split items")),
            None if publisher.chunk.is_some() => Some("under `Chunk`".to_owned()),
            None if publisher.sources.len() > 1 => Some("over several sources".to_owned()),
            None if publisher.passes != Some(1) => Some("over several passes".to_owned()),
            None => None,
        })
    }

    fn for_resuming(&mut self, past: &Past) -> Result<()> {
        let (summary, publisher) = (&past.summary, self.publisher);
        let is_done = summary.status == Status::Succeeded && !past.owes;
        let has_begun = past.mark.is_some() || summary.outcomes != Default::default();
        let repeats_items = has_begun && !is_done;
        for (source, earlier) in publisher.sources.iter().zip(&past.fingerprints) {
            let name = source.name();
            self.found.extend(match source.source().repeats() {
                Ok(Repeats::While(now)) if earlier.as_ref() == Some(&now) => None,
                _ if earlier.is_none() && !repeats_items => None,
                Ok(Repeats::While(_)) => Some(format!("what the data source `{name}` reads has changed")),
                Ok(Repeats::IfPipedAgain) => {
                    Some(format!("the data source `{name}` reads a pipe, which cannot be repeated"))
                }
                Ok(Repeats::Unchecked(why) | Repeats::Never(why)) => {
                    Some(format!("the data source `{name}` cannot be repeated: {why}"))
                }
                Err(error) => Some(format!("the data source `{name}`: {error}")),
            });
        }
        if !repeats_items {
            return Ok(());
        }
        for (name, _) in self.traits(self.filters())?.into_iter().filter(|(_, traits)| !traits.stateless) {
            self.found.push(format!("the filter `{name}` keeps state, so it cannot be repeated"));
        }
        self.survey_streams();
        Ok(())
    }

    fn survey_streams(&mut self) {
        let session = self.session;
        let streams = session.streams_of(self.publisher);
        if self.publisher.chunk.is_some() && !streams.is_empty() {
            self.found.push("chunks that go to a stream cannot be repeated".to_owned());
        }
        for stream in streams {
            let name = &stream.name;
            let feeds = |other: &&Publisher| session.streams_of(other).iter().any(|fed| fed.name == *name);
            let ways =
                session.streams.iter().flat_map(|other| other.successors()).filter(|next| next == name);
            let is_shared = session.publishers.iter().filter(feeds).count() > 1 || ways.count() > 1;
            if matches!(stream.distribution, Distribution::RoundRobin) && is_shared {
                self.found.push(format!(
                    "the turns of `{name}` cannot be repeated, because it is fed in several ways"
                ));
            }
            for target in stream.used_targets().iter().filter(|target| target.when_full != WhenFull::Wait) {
                let target = &target.name;
                self.found
                    .push(format!("what the full queue of `{name}/{target}` turned away cannot be repeated"));
            }
        }
    }

    /// Every filter that the publisher's items can meet.
    fn filters(&self) -> Vec<&Factory<dyn Filter>> {
        let mut filters: Vec<_> = self.publisher.handling.stages().collect();
        for stream in self.session.streams_of(self.publisher) {
            filters.extend(stream.filters.iter().chain(&stream.metadata));
            filters.extend(stream.branches().iter().flat_map(|branch| &branch.filters));
            filters.extend(stream.used_targets().iter().flat_map(|target| target.handling.stages()));
        }
        filters
    }

    fn traits(&self, filters: Vec<&Factory<dyn Filter>>) -> Result<Vec<(String, Traits)>> {
        let describe = |filter: &Factory<dyn Filter>| {
            Ok((filter.name().to_owned(), filter.create(&self.run.setup(filter.name()))?.traits()))
        };
        filters.into_iter().map(describe).collect()
    }
}
