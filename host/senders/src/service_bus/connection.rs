use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fe2o3_amqp::connection::{ConnectionHandle, OpenError};
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::types::sasl::SaslCode;
use futures_util::future::join_all;
use spillway_core::Column;
use spillway_core::fields::SERVICE_BUS_QUEUE_OR_TOPIC_NAME as ENTITY;
use spillway_core::sender::ConnectError::{self, Refused, Unreachable};
use spillway_core::sender::{Answer, Connection, Fate, Report, Request};
use spillway_core::text::printable;
use tokio::task::JoinSet;

use super::Plan;
use super::entity::Entity;
use super::outcome::turned_away;
use crate::toolkit::{one_line, parts, refused};

const KEEP_ALIVE: Duration = Duration::from_secs(30);
const GOODBYE: Duration = Duration::from_secs(1);
const PIPE_BYTES: usize = 256 << 10;
/// Each takes one of the connection's channels, of which a broker may allow as few as 64.
const MAX_ENTITIES: usize = 50;
const MAX_NAME_BYTES: usize = 260;

pub(super) struct ServiceBusConnection {
    plan: Arc<Plan>,
    /// It owns the socket. The client library would go on sending after being dropped.
    _task: JoinSet<()>,
    connection: ConnectionHandle<()>,
    entities: HashMap<String, Entity>,
    links: u64,
}

impl ServiceBusConnection {
    pub async fn open(plan: Arc<Plan>) -> Result<Self, ConnectError> {
        let mut socket = plan.endpoint.open(Some(KEEP_ALIVE)).await?;
        let ((pipe, mut far_end), mut tasks) = (tokio::io::duplex(PIPE_BYTES), JoinSet::new());
        tasks.spawn(async move {
            let _ =
                tokio::io::copy_bidirectional_with_sizes(&mut far_end, &mut socket, PIPE_BYTES, PIPE_BYTES)
                    .await;
        });
        let namespace = &plan.namespace;
        let login = SaslProfile::Plain {
            username: namespace.key_name.clone(),
            password: namespace.key.expose().into(),
        };
        let builder = fe2o3_amqp::Connection::builder().container_id("spillway").scheme("amqp");
        let builder = builder.hostname(&*namespace.address.host).max_frame_size(64 << 10).sasl_profile(login);
        let mut connection = builder.open_with_stream(pipe).await.map_err(cannot_open)?;
        let entities =
            [(plan.entity.clone(), Entity::attach(&mut connection, &plan.entity, 0).await?)].into();
        Ok(Self { plan, _task: tasks, connection, entities, links: 1 })
    }

    /// The link to the queue or topic of this name, or the fate of the items that name it.
    async fn entity(&mut self, name: &str) -> Result<&mut Entity, Fate> {
        if !self.entities.contains_key(name) {
            if name.is_empty()
                || name.len() > MAX_NAME_BYTES
                || !name.bytes().all(|byte| byte.is_ascii_graphic())
            {
                let expected = "printable ASCII characters without a space";
                return Err(refused(format_args!(
                    "MetaData.{ENTITY} is not 1 to {MAX_NAME_BYTES} {expected}"
                )));
            }
            if self.entities.len() == MAX_ENTITIES {
                return Err(refused(format_args!(
                    "a sender reaches at most {MAX_ENTITIES} queues and topics"
                )));
            }
            self.links += 1;
            let entity =
                Entity::attach(&mut self.connection, name, self.links).await.map_err(
                    |error| match error {
                        Refused(reason) => {
                            refused(format_args!("`{}`: {reason}", printable(name, MAX_NAME_BYTES)))
                        }
                        Unreachable(reason) => Fate::NotSent(reason.into()),
                    },
                )?;
            self.entities.insert(name.to_owned(), entity);
        }
        Ok(self.entities.get_mut(name).expect("it is attached"))
    }
}

fn cannot_open(error: OpenError) -> ConnectError {
    match error {
        OpenError::SaslError { code: SaslCode::Auth | SaslCode::SysPerm, .. } => {
            Refused("the broker refused the shared access key or its name".into())
        }
        OpenError::ProtocolHeaderMismatch(_) => Refused("the server's answer is not AMQP 1.0".into()),
        OpenError::RemoteClosedWithError(error) => turned_away(&error),
        error => Unreachable(one_line(&error)),
    }
}

#[async_trait]
impl Connection for ServiceBusConnection {
    async fn send(&mut self, request: Request) -> Answer {
        let plan = self.plan.clone();
        if request.batch.field(ENTITY).is_none() {
            let own = self.entities.get_mut(&plan.entity).expect("it was attached first");
            return Answer::Later(Box::pin(own.send(&plan, &request).await));
        }
        let mut answers = Vec::new();
        for (name, positions) in parts::group_by(&request, ENTITY) {
            let sent = match name.map(|name| name.unwrap_or(&plan.entity)) {
                Err(error) => Err(refused(error)),
                Ok(name) => match self.entity(name).await {
                    Err(fate) => Err(fate),
                    Ok(entity) => Ok((
                        entity.send(&plan, &parts::select(&request, &positions)).await,
                        plan.address_of(name),
                    )),
                },
            };
            answers.push(async move {
                let report = match sent {
                    Ok((answer, address)) => {
                        let mut report = answer.await;
                        report.destinations = Some(Column::repeat(address.as_bytes(), positions.len()));
                        report
                    }
                    Err(fate) => Report::all(positions.len(), fate),
                };
                (positions, report)
            });
        }
        Answer::Later(Box::pin(async move { parts::merge(&join_all(answers).await) }))
    }

    async fn close(mut self: Box<Self>) -> spillway_core::Result<()> {
        // Every message is answered, so nothing depends on the broker hearing this.
        let goodbye = async {
            join_all(self.entities.drain().map(|(_, entity)| entity.close())).await;
            let _ = self.connection.close().await;
        };
        let _ = tokio::time::timeout(GOODBYE, goodbye).await;
        Ok(())
    }
}
