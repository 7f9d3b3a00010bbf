//! One session's document, streamed from the record.

use std::io::{self, BufWriter, Write};

use jiff::Timestamp;
use spillway_core::stage::{Factory, RunContext, Serializer};
use spillway_core::summary::{PublisherSummary, Status};
use spillway_core::{Batch, BodyKind, Column, Error, Result};
use spillway_data::sources::{Failure, SessionEnd, SessionWriter, StoredItem};
use spillway_engine::Session;
use spillway_store::export::{self, Selection, Tally};
use spillway_store::{Body, Row, Run};

use super::planned::Planned;
use crate::file::outline::SessionOutline;

const WRITE_BYTES: usize = 128 << 10;
/// The serializers that QaaS can undo. It takes any other body as bytes.
const KNOWN_TO_QAAS: &[&str] = &["Json", "Yaml", "MessagePack", "Xml", "XmlElement"];

type Writer<'o> = SessionWriter<BufWriter<&'o mut dyn Write>>;

/// One session of a run, to be written as QaaS's SessionData.
pub struct SessionData {
    pub(super) name: String,
    inputs: Vec<Input>,
    /// Without outcomes, it means the successes.
    selection: Selection,
}

/// What one publisher delivered to one target.
struct Input {
    publisher: String,
    target: String,
    is_chunked: bool,
    serializer: Option<Factory<dyn Serializer>>,
}

/// The first and last times in a session's rows.
#[derive(Default)]
struct Span(Option<(i64, i64)>);

impl SessionData {
    pub(super) fn of(session: &Session, outline: &SessionOutline) -> Self {
        let mut publishers: Vec<_> = session.publishers().iter().zip(&outline.publishers).collect();
        publishers.sort_by_key(|(_, outline)| outline.settings.stage.unwrap_or(1));
        let inputs = publishers.into_iter().flat_map(|(publisher, outline)| {
            session.targets_of(publisher).into_iter().map(|target| Input {
                publisher: publisher.name().to_owned(),
                target: target.name().to_owned(),
                is_chunked: outline.settings.chunk.is_some(),
                serializer: target.serializer_factory().cloned(),
            })
        });
        Self { name: session.name().to_owned(), inputs: inputs.collect(), selection: Selection::default() }
    }

    /// Each session of `run` that `selection` touches. The record holds no serializer, so bodies stay as recorded.
    pub fn recorded(run: &Run, selection: &Selection) -> Vec<Self> {
        let (plan, mut publishers) = (Planned::of(run), run.summary().publishers);
        publishers.retain(|publisher| selection.has_publisher(&publisher.session, &publisher.name));
        let session = |publishers: &mut [PublisherSummary]| {
            publishers.sort_by_key(|publisher| plan.stage(publisher));
            let inputs = publishers.iter().flat_map(|publisher| {
                let targets = publisher.targets.iter().map(|target| &target.name);
                let targets = targets.chain(publisher.targets.is_empty().then_some(&publisher.name));
                targets.filter(|target| selection.has_target(target)).map(|target| Input {
                    publisher: publisher.name.clone(),
                    target: target.clone(),
                    is_chunked: plan.is_chunked(publisher),
                    serializer: None,
                })
            });
            Self {
                name: publishers[0].session.clone(),
                inputs: inputs.collect(),
                selection: selection.clone(),
            }
        };
        let sessions = publishers.chunk_by_mut(|a, b| a.session == b.session).map(session);
        sessions.filter(|session| !session.inputs.is_empty()).collect()
    }

    /// The session's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of its document in a folder.
    pub fn file_name(&self) -> String {
        super::file_name(&self.name) + ".json"
    }

    /// Streams the document from the record of `run`.
    pub fn write(&self, run: &Run, out: &mut dyn Write, is_indented: bool) -> io::Result<Tally> {
        let (summary, mut span, mut tally) = (run.summary(), Span::default(), Tally::default());
        let context = RunContext::new(run.id(), summary.seed);
        let mut writer =
            SessionWriter::new(BufWriter::with_capacity(WRITE_BYTES, out), &self.name, is_indented)?;
        for input in &self.inputs {
            tally += input.write(&mut writer, run, &context, self, &mut span)?;
        }
        let unsuccessful = summary.publishers.iter().filter(|it| {
            it.session == self.name
                && it.status != Status::Succeeded
                && self.selection.has_publisher(&it.session, &it.name)
        });
        let failures = unsuccessful.map(|publisher| self.failure(publisher)).collect();
        let of_rows = span.0.and_then(|(first, last)| time(first).zip(time(last)));
        let (started, ended) = of_rows.unwrap_or((run.started(), run.ended().unwrap_or_else(Timestamp::now)));
        writer.finish(&SessionEnd { started, ended, failures }).map(|()| tally)
    }

    fn failure(&self, publisher: &PublisherSummary) -> Failure {
        let PublisherSummary { name, status, error, stop_reason, outcomes, .. } = publisher;
        let (delivered, failed, unknown) = (outcomes.successes(), outcomes.failed, outcomes.unknown);
        Failure {
            name: name.clone(),
            is_chunked: self.inputs.iter().any(|input| input.publisher == *name && input.is_chunked),
            message: error.as_ref().unwrap_or(stop_reason).clone(),
            description: format!(
                "{}: {delivered} delivered, {failed} failed, {unknown} unknown",
                status.name()
            ),
        }
    }
}

impl Input {
    fn write(
        &self,
        writer: &mut Writer,
        run: &Run,
        context: &RunContext,
        session: &SessionData,
        span: &mut Span,
    ) -> io::Result<Tally> {
        let Self { publisher, target, .. } = self;
        let name = if publisher == target { publisher.clone() } else { format!("{publisher}/{target}") };
        let serializer = self.serializer.as_ref().map(|factory| factory.create(&context.setup(&name)));
        let mut serializer = serializer.transpose().map_err(io::Error::other)?;
        let (mut has_json, mut has_bytes, mut selected) = (false, false, 0);
        let own = Selection {
            publishers: vec![(session.name.clone(), publisher.clone())],
            targets: vec![target.clone()],
            ..session.selection.clone()
        };
        writer.begin_input(&name)?;
        let Tally { timeless, .. } = export::scan(run.rows()?, &own, |rows| {
            rows.iter().for_each(|row| span.cover(row));
            let mut fields = Vec::new();
            for rows in rows.chunk_by(|a, b| a.outcome == b.outcome && is_json(a) == is_json(b)) {
                if own.outcomes.is_empty() && !rows[0].outcome.is_success() {
                    continue;
                }
                selected += rows.len() as u64;
                has_json |= is_json(&rows[0]);
                has_bytes |= rows.iter().any(|row| matches!(row.body, Body::Bytes(_)));
                let bodies = serializer.as_mut().map(|serializer| serialized(&mut **serializer, rows));
                let bodies = bodies.transpose().map_err(io::Error::other)?;
                for (position, row) in rows.iter().enumerate() {
                    fields.clear();
                    fields.extend(row.metadata());
                    let body =
                        bodies.as_ref().map_or(body(row), |bodies| body(row).and(bodies.get(position)));
                    writer.item(&StoredItem {
                        time: row.settled_ns.and_then(time),
                        body,
                        fields: &fields,
                    })?;
                }
            }
            Ok(())
        })?;
        let serialization = match &self.serializer {
            Some(factory) => Some(factory.name()).filter(|name| KNOWN_TO_QAAS.contains(name)),
            None => (has_json && !has_bytes).then_some("Json"),
        };
        writer.end_input(serialization).map(|()| Tally { selected, timeless })
    }
}

/// The record keeps bodies as they were before the serializer, so it runs again.
fn serialized(serializer: &mut dyn Serializer, rows: &[Row]) -> Result<Column> {
    let kind = if is_json(&rows[0]) { BodyKind::Json } else { BodyKind::Bytes };
    let mut batch = Batch::new(kind, rows.iter().map(body).collect());
    let names: std::collections::BTreeSet<_> =
        rows.iter().flat_map(Row::metadata).map(|(name, _)| name).collect();
    for name in names {
        let values =
            rows.iter().map(|row| row.metadata().find(|(own, _)| *own == name).map(|(_, value)| value));
        batch = batch.with_field(name, values.collect());
    }
    let serialized = serializer.serialize(&batch)?;
    match serialized.rejections.iter().find(|rejection| body(&rows[rejection.position as usize]).is_some()) {
        Some(rejection) => {
            Err(Error::new(&rejection.reason).within("the serializer refused a recorded item"))
        }
        None => Ok(serialized.bodies),
    }
}

fn is_json(row: &Row) -> bool {
    matches!(row.body, Body::Json(_))
}

fn body<'r>(row: &Row<'r>) -> Option<&'r [u8]> {
    match row.body {
        Body::Json(bytes) | Body::Bytes(bytes) => Some(bytes),
        Body::Tombstone | Body::Omitted => None,
    }
}

fn time(nanoseconds: i64) -> Option<Timestamp> {
    Timestamp::new(nanoseconds / 1_000_000_000, (nanoseconds % 1_000_000_000) as i32).ok()
}

impl Span {
    fn cover(&mut self, row: &Row) {
        for time in [row.sent_ns, row.settled_ns].into_iter().flatten() {
            self.0 = Some(self.0.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        }
    }
}
