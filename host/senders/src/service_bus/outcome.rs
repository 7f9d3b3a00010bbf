//! What AMQP 1.0's outcomes and errors mean for an item.

use std::time::Duration;

use fe2o3_amqp::link::{LinkStateError, SendError};
use fe2o3_amqp::types::definitions::{AmqpError, Error, ErrorCondition};
use fe2o3_amqp::types::messaging::{Outcome, Rejected};
use spillway_core::sender::{ConnectError, Fate};
use spillway_core::text::printable;

use crate::toolkit::one_line;

const MAX_ERROR_CHARS: usize = 500;
/// A throttled namespace gets new credits every second.
const THROTTLE_WAIT: Duration = Duration::from_secs(2);

fn describe(error: &Error) -> String {
    let condition = serde_json::to_value(&error.condition).unwrap_or_default();
    let description = error.description.as_deref().unwrap_or("no reason given");
    printable(&format!("{description} ({})", condition.as_str().unwrap_or("error")), MAX_ERROR_CHARS)
}

pub(super) fn describe_failure(error: &SendError) -> String {
    match error {
        SendError::LinkStateError(
            LinkStateError::RemoteClosedWithError(error) | LinkStateError::RemoteDetachedWithError(error),
        ) => describe(error),
        _ => one_line(error),
    }
}

pub(super) fn turned_away(error: &Error) -> ConnectError {
    let kind = if is_lasting(error) { ConnectError::Refused } else { ConnectError::Unreachable };
    kind(describe(error))
}

/// Whether the same thing would be refused again.
fn is_lasting(error: &Error) -> bool {
    use AmqpError::{InvalidField, NotAllowed, NotFound, UnauthorizedAccess};
    match &error.condition {
        ErrorCondition::AmqpError(NotFound | UnauthorizedAccess | NotAllowed | InvalidField) => true,
        ErrorCondition::Custom(name) => name.as_str() == "com.microsoft:entity-disabled",
        _ => false,
    }
}

pub(super) fn fate_of(outcome: Outcome) -> Fate {
    let error = match outcome {
        Outcome::Accepted(_) => return Fate::Confirmed,
        Outcome::Released(_) => return Fate::Busy("the broker released the message unstored".into(), None),
        Outcome::Rejected(Rejected { error: Some(error) }) => error,
        Outcome::Rejected(_) => return Fate::Refused("the broker rejected the message".into()),
        _ => return Fate::NoAnswer("the broker neither accepted nor rejected the message".into()),
    };
    let reason = describe(&error).into();
    match &error.condition {
        ErrorCondition::AmqpError(AmqpError::ResourceLimitExceeded) => Fate::Busy(reason, None),
        ErrorCondition::AmqpError(AmqpError::InternalError) => Fate::NoAnswer(reason),
        ErrorCondition::Custom(name) => match name.as_str() {
            "com.microsoft:server-busy" => Fate::Busy(reason, Some(THROTTLE_WAIT)),
            "com.microsoft:timeout" | "com.microsoft:operation-cancelled" => Fate::NoAnswer(reason),
            _ => Fate::Refused(reason),
        },
        _ => Fate::Refused(reason),
    }
}

#[cfg(test)]
mod tests {
    use fe2o3_amqp::types::definitions::LinkError;

    use super::*;

    fn rejected(condition: impl Into<ErrorCondition>) -> Fate {
        fate_of(Outcome::Rejected(Rejected { error: Some(Error::new(condition, "why".to_owned(), None)) }))
    }

    #[test]
    fn only_a_certain_refusal_fails_an_item() {
        let azure = |name: &str| rejected(ErrorCondition::Custom(format!("com.microsoft:{name}").into()));
        assert!(matches!(azure("server-busy"), Fate::Busy(_, Some(_))));
        assert!(matches!(rejected(AmqpError::ResourceLimitExceeded), Fate::Busy(..)));
        assert!(matches!(azure("timeout"), Fate::NoAnswer(_)));
        assert!(matches!(rejected(AmqpError::InternalError), Fate::NoAnswer(_)));
        let too_large = Fate::Refused("why (amqp:link:message-size-exceeded)".into());
        assert_eq!(rejected(LinkError::MessageSizeExceeded), too_large);
    }
}
