//! Logging in, and making sure of the queue or exchange.

use std::time::Duration;

use amq_protocol::protocol::AMQPClass::{self, Channel, Confirm, Connection, Exchange, Queue};
use amq_protocol::protocol::{channel, confirm, connection, exchange, queue};
use amq_protocol::types::{AMQPValue, FieldTable};
use spillway_core::Secret;
use spillway_core::sender::ConnectError::{self, Refused, Unreachable};
use tokio::io::WriteHalf;

use super::Plan;
use super::wire::{
    self, ACCESS_REFUSED, CHANNEL, Frames, MAX_FRAME_BYTES, NOT_ALLOWED, NOT_FOUND, not_amqp, reason,
};
use crate::toolkit::{Stream, broken, write_out};

const PROTOCOL_HEADER: &[u8] = b"AMQP\0\0\x09\x01";
/// The least that the protocol lets a broker ask for.
const MIN_FRAME_BYTES: usize = 4096;
/// TCP's probes stand in for heartbeats, which a blocked broker does not read.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const DEFAULT_LOGIN: &str = "admin";

pub(super) type Writer = WriteHalf<Box<dyn Stream>>;

/// A connection with a channel that is ready to publish on.
pub(super) struct Session {
    pub frames: Frames,
    pub writer: Writer,
    pub max_frame_bytes: usize,
}

impl Session {
    pub async fn open(plan: &Plan) -> Result<Self, ConnectError> {
        let settings = &plan.settings;
        let reaching = plan.endpoint.open(Some(KEEP_ALIVE));
        let stream = within(settings.requested_connection_timeout_seconds.unwrap_or(5), reaching).await?;
        let (reader, writer) = tokio::io::split(stream);
        let mut session = Self { frames: Frames::new(reader), writer, max_frame_bytes: MAX_FRAME_BYTES };
        within(settings.handshake_continuation_timeout_seconds.unwrap_or(10), async {
            session.log_in(plan).await?;
            session.open_channel().await?;
            session.prepare_destination(plan).await?;
            if settings.confirms() {
                session.demand(CHANNEL, Confirm(confirm::AMQPMethod::Select(Default::default()))).await?;
            }
            Ok(session)
        })
        .await
    }

    async fn log_in(&mut self, plan: &Plan) -> Result<(), ConnectError> {
        use connection::AMQPMethod::{Open, Start, StartOk, Tune, TuneOk};

        write_out(&mut self.writer, &mut { PROTOCOL_HEADER }).await.map_err(broken)?;
        let Connection(Start(_)) = self.hear().await? else { return Err(broken(not_amqp())) };
        let user = plan.settings.username.as_deref().unwrap_or(DEFAULT_LOGIN);
        let password = plan.settings.password.as_ref().map_or(DEFAULT_LOGIN, Secret::expose);
        let login = connection::StartOk {
            client_properties: client_properties(),
            mechanism: "PLAIN".into(),
            response: format!("\0{user}\0{password}").into(),
            locale: "en_US".into(),
        };
        let answer = self.call(0, Connection(StartOk(login))).await.map_err(|error| match error {
            Refused(text) if plan.settings.username.is_none() => {
                Refused(format!("{text} With no `Username`, the login is `{DEFAULT_LOGIN}`"))
            }
            error => error,
        });
        let Connection(Tune(offer)) = answer? else { return Err(broken(not_amqp())) };
        if offer.frame_max != 0 {
            self.max_frame_bytes = (offer.frame_max as usize).clamp(MIN_FRAME_BYTES, MAX_FRAME_BYTES);
        }
        let frame_max = self.max_frame_bytes as u32;
        self.say(0, Connection(TuneOk(connection::TuneOk { channel_max: CHANNEL, frame_max, heartbeat: 0 })))
            .await?;
        self.demand(0, Connection(Open(connection::Open { virtual_host: plan.virtual_host.clone() }))).await
    }

    async fn open_channel(&mut self) -> Result<(), ConnectError> {
        self.demand(CHANNEL, Channel(channel::AMQPMethod::Open(Default::default()))).await
    }

    async fn prepare_destination(&mut self, plan: &Plan) -> Result<(), ConnectError> {
        let Channel(channel::AMQPMethod::Close(close)) = self.call(CHANNEL, declaration(plan)).await? else {
            return Ok(());
        };
        let text = reason(&close.reply_text);
        match close.reply_code {
            _ if plan.settings.declare => return Err(Refused(format!("cannot declare it: {text}"))),
            NOT_FOUND if !plan.exchange.is_empty() => {
                return Err(Refused(format!("{text}; create it, or set `Declare: true`")));
            }
            // Items may name other queues, and each one that finds none comes back.
            NOT_FOUND => tracing::warn!("RabbitMQ says {text}; create it, or set `Declare: true`"),
            // A user may be allowed to publish and not to look.
            _ => {}
        }
        self.say(CHANNEL, Channel(channel::AMQPMethod::CloseOk(Default::default()))).await?;
        self.open_channel().await
    }

    async fn demand(&mut self, channel: u16, method: AMQPClass) -> Result<(), ConnectError> {
        match self.call(channel, method).await? {
            Channel(channel::AMQPMethod::Close(close)) => Err(Refused(reason(&close.reply_text))),
            _ => Ok(()),
        }
    }

    async fn call(&mut self, channel: u16, method: AMQPClass) -> Result<AMQPClass, ConnectError> {
        self.say(channel, method).await?;
        self.hear().await
    }

    async fn say(&mut self, channel: u16, method: AMQPClass) -> Result<(), ConnectError> {
        let frame = wire::method(channel, method).map_err(broken)?;
        write_out(&mut self.writer, &mut &frame[..]).await.map_err(broken)
    }

    async fn hear(&mut self) -> Result<AMQPClass, ConnectError> {
        let close = match self.frames.method().await.map_err(broken)? {
            Connection(connection::AMQPMethod::Close(close)) => close,
            method => return Ok(method),
        };
        let text = reason(&close.reply_text);
        Err(match close.reply_code {
            ACCESS_REFUSED | NOT_ALLOWED if !text.contains("limit") => Refused(text),
            _ => Unreachable(text),
        })
    }
}

/// 0 seconds is no limit.
async fn within<T>(
    seconds: u32,
    work: impl Future<Output = Result<T, ConnectError>>,
) -> Result<T, ConnectError> {
    let limit = if seconds == 0 { Duration::MAX } else { Duration::from_secs(seconds.into()) };
    let late = |_| Unreachable(format!("no answer in {seconds} s"));
    tokio::time::timeout(limit, work).await.map_err(late)?
}

fn client_properties() -> FieldTable {
    let mut capabilities = FieldTable::default();
    for name in ["authentication_failure_close", "basic.nack", "connection.blocked", "publisher_confirms"] {
        capabilities.insert(name.into(), AMQPValue::Boolean(true));
    }
    let mut properties = FieldTable::default();
    properties.insert("product".into(), AMQPValue::LongString("Spillway".into()));
    properties.insert("version".into(), AMQPValue::LongString(env!("CARGO_PKG_VERSION").into()));
    properties.insert("capabilities".into(), AMQPValue::FieldTable(capabilities));
    properties
}

/// Without `Declare`, this only asks whether it exists.
fn declaration(plan: &Plan) -> AMQPClass {
    let (passive, arguments) = (!plan.settings.declare, plan.arguments.clone());
    let (durable, auto_delete) =
        (plan.settings.durable != Some(false), plan.settings.auto_delete == Some(true));
    if plan.exchange.is_empty() {
        let queue = plan.routing_key.clone();
        let declare =
            queue::Declare { queue, passive, durable, auto_delete, arguments, ..Default::default() };
        return Queue(queue::AMQPMethod::Declare(declare));
    }
    let (exchange, kind) = (plan.exchange.clone(), plan.exchange_type.clone());
    let declare =
        exchange::Declare { exchange, kind, passive, durable, auto_delete, arguments, ..Default::default() };
    Exchange(exchange::AMQPMethod::Declare(declare))
}
