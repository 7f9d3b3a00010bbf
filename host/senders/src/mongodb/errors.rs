//! What the server's and the driver's errors say about the items.

use std::sync::Arc;

use bson::{Bson, Document};
use mongodb::error::{Error, ErrorKind};
use spillway_core::sender::{ConnectError, Fate};
use spillway_core::text::printable;

use crate::toolkit::DeadEnd;

const MAX_MESSAGE_CHARS: usize = 600;

const DUPLICATE_KEY: i64 = 11000;
/// A command fails with these before it writes, and will again: BadValue, FailedToParse, Unauthorized,
/// AuthenticationFailed, IllegalOperation, InvalidOptions, InvalidNamespace, UnknownReplWriteConcern and AtlasError.
const HOPELESS: [i64; 9] = [2, 9, 13, 18, 20, 72, 73, 79, 8000];
/// A write fails with these for now: LockTimeout, LockBusy, StaleShardVersion, WriteConflict, StaleEpoch,
/// TemporarilyUnavailable, IngressRequestRateLimitExceeded, NotWritablePrimary, StaleConfig,
/// NotPrimaryNoSecondaryOk, and Cosmos DB's "request rate is large".
const PASSING: [i64; 11] = [24, 46, 63, 112, 150, 365, 462, 10107, 13388, 13435, 16500];
/// A router gives these when it has lost touch with a shard, which may have done the write: HostUnreachable,
/// HostNotFound, MaxTimeMSExpired, WriteConcernTimeout, RemoteResultsUnavailable, NetworkTimeout,
/// CallbackCanceled, ShutdownInProgress, FailedToSatisfyReadPreference, PrimarySteppedDown,
/// NetworkInterfaceExceededTimeLimit, ExceededTimeLimit, SocketException, the three interruptions, and
/// NotPrimaryOrSecondary.
const DOUBTFUL: [i64; 17] =
    [6, 7, 50, 64, 83, 89, 90, 91, 133, 189, 202, 262, 9001, 11600, 11601, 11602, 13436];

/// Why one document was not inserted.
pub(super) struct WriteError<'a> {
    /// Its position in the command.
    pub index: usize,
    code: i64,
    details: &'a Document,
}

impl WriteError<'_> {
    pub fn is_duplicate_id(&self) -> bool {
        let is_id = |pattern: &Document| pattern.keys().eq(["_id"]);
        self.code == DUPLICATE_KEY && self.details.get_document("keyPattern").is_ok_and(is_id)
    }

    pub fn fate(&self) -> Fate {
        let reason = describe(self.details);
        match self.code {
            DUPLICATE_KEY => Fate::Duplicate(reason),
            code if PASSING.contains(&code) => Fate::Busy(reason, None),
            code if DOUBTFUL.contains(&code) => Fate::NoAnswer(reason),
            _ => Fate::Refused(reason),
        }
    }
}

/// The errors in the reply to an insert of `count` documents, and how many documents the server tried.
/// `None` if the reply does not add up.
pub(super) fn read_reply(
    reply: &Document,
    count: usize,
    ordered: bool,
) -> Option<(Vec<WriteError<'_>>, usize)> {
    let mut errors = Vec::new();
    for details in reply.get_array("writeErrors").into_iter().flatten() {
        let details = details.as_document()?;
        let index = usize::try_from(number(details, "index")?).ok()?;
        errors.push(WriteError { index, code: number(details, "code")?, details });
    }
    let last = errors.iter().map(|error| error.index + 1).max();
    let tried = last.filter(|_| ordered).unwrap_or(count);
    let inserted = usize::try_from(number(reply, "n")?).ok()?;
    (last <= Some(count) && inserted + errors.len() == tried).then_some((errors, tried))
}

/// The fate of the documents that the primary took. Short of the write concern, it may yet roll them back.
pub(super) fn fate_of_stored(reply: &Document) -> Fate {
    match reply.get_document("writeConcernError") {
        Ok(error) => Fate::NoAnswer(format!("the write concern was not met: {}", describe(error)).into()),
        Err(_) => Fate::Confirmed,
    }
}

/// The fate of every document of a command that failed as a whole, and why the connection is lost.
pub(super) fn fate_of_command(error: &Error, dead_end: &DeadEnd) -> (Fate, Option<Arc<str>>) {
    let reason: Arc<str> = words_of(error).into();
    match &*error.kind {
        _ if is_hopeless(error) => (Fate::NotSent(dead_end.reach(reason)), None),
        ErrorKind::ServerSelection { .. } => (Fate::NotSent(reason), None),
        // The server sheds load before it runs a command.
        ErrorKind::Command(_) if error.contains_label("RetryableError") => (Fate::Busy(reason, None), None),
        // Even a server that steps down or shuts down may have inserted a part.
        _ => (Fate::NoAnswer(reason.clone()), Some(reason)),
    }
}

pub(super) fn of_connecting(error: Error) -> ConnectError {
    match is_hopeless(&error) {
        true => ConnectError::Refused(words_of(&error)),
        false => ConnectError::Unreachable(words_of(&error)),
    }
}

fn is_hopeless(error: &Error) -> bool {
    match &*error.kind {
        ErrorKind::Command(error) => HOPELESS.contains(&error.code.into()),
        ErrorKind::Authentication { .. }
        | ErrorKind::InvalidArgument { .. }
        | ErrorKind::InvalidTlsConfig { .. }
        | ErrorKind::IncompatibleServer { .. } => true,
        _ => false,
    }
}

/// The driver's own text for a failed search lists all that it knows. Only each server's error is of use.
fn words_of(error: &Error) -> String {
    let text = error.kind.to_string();
    let causes = text.split("Error: Kind: ").skip(1).filter_map(|cause| cause.split(", labels:").next());
    match (&*error.kind, causes.collect::<Vec<_>>().join("; ")) {
        (ErrorKind::ServerSelection { .. }, causes) if !causes.is_empty() => {
            printable(&causes, MAX_MESSAGE_CHARS)
        }
        _ => printable(&text, MAX_MESSAGE_CHARS),
    }
}

fn describe(error: &Document) -> Arc<str> {
    let message = error.get_str("errmsg").ok().filter(|message| !message.is_empty());
    let (message, code) = (message.unwrap_or("refused"), number(error, "code").unwrap_or_default());
    let details = error.get_document("errInfo").and_then(|info| info.get_document("details"));
    let details = details.map(|details| format!(": {details}")).unwrap_or_default();
    printable(&format!("{message} (code {code}){details}"), MAX_MESSAGE_CHARS).into()
}

fn number(document: &Document, name: &str) -> Option<i64> {
    match *document.get(name)? {
        Bson::Int32(number) => Some(number.into()),
        Bson::Int64(number) => Some(number),
        Bson::Double(number) => Some(number as i64),
        _ => None,
    }
}
