use std::sync::Arc;

use async_trait::async_trait;
use spillway_core::ColumnBuilder;
use spillway_core::sender::{Answer, ConnectError, Connection, Fate, Report, Request};
use spillway_core::text::printable;

use super::{Names, Object, Store, Trouble};
use crate::toolkit::refused;

const MAX_NAME_CHARS: usize = 200;

/// A connection to a store. Each request goes its own way, and its receipt is the object's name.
pub(crate) struct Uploads<S> {
    store: Arc<S>,
    names: Arc<Names>,
}

impl<S: Store> Uploads<S> {
    pub async fn open(store: S, names: Arc<Names>) -> Result<Box<dyn Connection>, ConnectError> {
        names.prepare(&store).await?;
        Ok(Box::new(Self { store: Arc::new(store), names }))
    }
}

#[async_trait]
impl<S: Store> Connection for Uploads<S> {
    async fn send(&mut self, request: Request) -> Answer {
        let named = (0..request.batch.len()).map(|at| {
            let (item, delivery_id) = (request.batch.slice(at..at + 1), request.delivery_id(at));
            let object = Object { item, delivery_id, is_repeat: request.is_repeat };
            (self.names.choose(&object), object)
        });
        let (named, store, names) = (named.collect::<Vec<_>>(), self.store.clone(), self.names.clone());
        Answer::Later(Box::pin(async move {
            let (mut report, mut receipts) = (Report::default(), ColumnBuilder::default());
            for (name, object) in named {
                let (name, result) = match name {
                    Ok(name) => names.put(&*store, name, &object).await,
                    Err(trouble) => (String::new(), Err(trouble)),
                };
                if let Err(Trouble::Cut(reason)) = &result {
                    report.connection_lost = Some(reason.clone());
                }
                receipts.push(result.is_ok().then_some(name.as_bytes()));
                report.push(
                    1,
                    result.map_or_else(|trouble| fate(trouble, &name, &names), |()| Fate::Confirmed),
                );
            }
            report.receipts = Some(receipts.finish());
            report
        }))
    }

    async fn close(self: Box<Self>) -> spillway_core::Result<()> {
        self.store.close().await;
        Ok(())
    }
}

fn fate(trouble: Trouble, name: &str, names: &Names) -> Fate {
    let reason = || match name {
        "" => trouble.reason().to_string(),
        name => format!("`{}`: {}", printable(name, MAX_NAME_CHARS), trouble.reason()),
    };
    match &trouble {
        Trouble::Taken => Fate::Duplicate(format!("{}, and `Overwrite` is false", reason()).into()),
        Trouble::Unreadable(_) => Fate::Duplicate(reason().into()),
        Trouble::Refused(_) | Trouble::Denied(_) => refused(reason()),
        Trouble::Hopeless(_) => Fate::NotSent(names.dead_end.reach(reason())),
        Trouble::Busy(_) => Fate::Busy(reason().into(), None),
        Trouble::NotSent(reason) => Fate::NotSent(reason.clone()),
        Trouble::Unsure(_) | Trouble::Cut(_) => Fate::NoAnswer(reason().into()),
    }
}
