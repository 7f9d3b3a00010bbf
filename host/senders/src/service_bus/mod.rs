//! `ServiceBus`: sends to an Azure Service Bus queue or topic over AMQP 1.0.

mod connection;
mod entity;
mod message;
mod namespace;
mod outcome;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use spillway_core::SettingError;
use spillway_core::sender::{ConnectError, Connection, Profile, Sender};

use self::connection::ServiceBusConnection;
use self::message::Labels;
use self::namespace::Namespace;
pub use self::settings::ServiceBusSettings;
use crate::SenderSettings;
use crate::toolkit::{Endpoint, TlsKeys};

impl SenderSettings for ServiceBusSettings {
    const KEY: &'static str = "ServiceBus";

    fn build(self) -> Result<Arc<dyn Sender>, SettingError> {
        let namespace = Namespace::parse(self.connection_string.expose())
            .map_err(|error| error.under("ConnectionString"))?;
        let entity =
            match (self.queue_or_topic_name.as_ref().filter(|name| !name.is_empty()), &namespace.entity) {
                (Some(name), Some(path)) if name != path => {
                    return Err(SettingError::new("the connection string's `EntityPath` names another")
                        .under("QueueOrTopicName"));
                }
                (Some(name), _) | (None, Some(name)) => name.clone(),
                (None, None) => return Err(SettingError::new("`QueueOrTopicName` is missing")),
            };
        if self.ca_file.is_some() && !namespace.uses_tls {
            return Err(SettingError::new("`UseDevelopmentEmulator` turns TLS off").under("CaFile"));
        }
        let tls = TlsKeys { ssl: namespace.uses_tls, ssl_host: None, ca_file: self.ca_file.as_deref() };
        let endpoint = Endpoint::new(namespace.address.clone(), tls)?;
        Labels::defaults(&self).around(b"", "")?;
        Ok(Arc::new(ServiceBusSender(Arc::new(Plan { settings: self, namespace, endpoint, entity }))))
    }
}

/// The settings, checked.
struct Plan {
    settings: ServiceBusSettings,
    namespace: Namespace,
    endpoint: Endpoint,
    entity: String,
}

impl Plan {
    fn address_of(&self, entity: &str) -> String {
        format!("sb://{}/{}", self.endpoint.address, entity.trim_start_matches('/'))
    }
}

struct ServiceBusSender(Arc<Plan>);

#[async_trait]
impl Sender for ServiceBusSender {
    fn profile(&self) -> Profile {
        let Plan { settings, entity, .. } = &*self.0;
        Profile {
            deduplicates: settings.duplicate_detection,
            max_items: 128,
            pipeline: 8,
            ..Profile::new(self.0.address_of(entity))
        }
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        Ok(Box::new(ServiceBusConnection::open(self.0.clone()).await?))
    }
}
