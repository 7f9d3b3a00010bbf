use std::sync::Arc;

use spillway_core::Batch;
use spillway_core::sender::ConnectError;

/// An item on its way to a store.
#[derive(Clone)]
pub(crate) struct Object {
    /// This item alone. It has a body.
    pub item: Batch,
    pub delivery_id: u128,
    /// It was unanswered before a resume.
    pub is_repeat: bool,
}

/// The body.
impl AsRef<[u8]> for Object {
    fn as_ref(&self) -> &[u8] {
        self.item.bodies().data()
    }
}

/// A place for named objects, reached over one connection.
pub(crate) trait Store: Send + Sync + 'static {
    /// Stores the whole object or nothing. Unless it may `replace` one, a name in use is [`Trouble::Taken`].
    fn put(
        &self,
        name: &str,
        object: &Object,
        replace: bool,
    ) -> impl Future<Output = Result<(), Trouble>> + Send;

    fn exists(&self, name: &str) -> impl Future<Output = Result<bool, Trouble>> + Send;

    /// Gives the bytes of an object to `take`, piece by piece, for as long as that returns true.
    fn read(
        &self,
        name: &str,
        take: impl FnMut(&[u8]) -> bool + Send,
    ) -> impl Future<Output = Result<(), Trouble>> + Send;

    /// Tidies up at the end of a run.
    fn close(&self) -> impl Future<Output = ()> + Send;
}

/// Why a store did not do as asked. The object is not stored, unless the variant says that it may be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Trouble {
    /// Another object has the name.
    Taken,
    /// An object that the login may not read has the name, and may be this one.
    Unreadable(Arc<str>),
    /// Something about this object.
    Refused(Arc<str>),
    /// The login may not use this name.
    Denied(Arc<str>),
    /// No other object will fare better.
    Hopeless(Arc<str>),
    /// Worth another try.
    Busy(Arc<str>),
    /// The connection was lost before anything could come of it.
    NotSent(Arc<str>),
    /// The store failed part of the way through, so the object may be stored.
    Unsure(Arc<str>),
    /// The connection was lost, and the object may be stored.
    Cut(Arc<str>),
}

impl Trouble {
    pub fn reason(&self) -> Arc<str> {
        use Trouble::*;
        match self {
            Taken => "the name is in use".into(),
            Refused(reason) | Denied(reason) | Hopeless(reason) | Busy(reason) | NotSent(reason) => {
                reason.clone()
            }
            Unreadable(reason) | Unsure(reason) | Cut(reason) => reason.clone(),
        }
    }
}

impl From<Trouble> for ConnectError {
    fn from(trouble: Trouble) -> Self {
        let reason = trouble.reason().to_string();
        match trouble {
            Trouble::Refused(_) | Trouble::Denied(_) | Trouble::Hopeless(_) => Self::Refused(reason),
            _ => Self::Unreachable(reason),
        }
    }
}
