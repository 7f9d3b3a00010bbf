use std::collections::HashSet;
use std::sync::OnceLock;

use parking_lot::Mutex;
use spillway_core::fields::STORAGE_KEY;
use spillway_core::sender::Start;
use spillway_core::{Error, MAX_ITEM_BYTES, Result, SettingError};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::notes::Claim;
use super::series::Series;
use super::{Naming, Object, Store, Trouble};
use crate::toolkit::{DeadEnd, Field, TOMBSTONE};

/// How many numbers one attempt tries. Only another writer of the same series makes it need more than a few.
const MAX_NUMBERS: usize = 32;

/// The settings that decide an object's name.
pub(crate) struct Rules {
    pub prefix: String,
    /// Whether an item's own key follows the prefix, as a generated name does.
    pub prefixes_keys: bool,
    pub naming: Naming,
    /// Unless it is given, a key replaces an object and a generated name does not.
    pub overwrite: Option<bool>,
    /// The store's own rules for a whole name.
    pub check: fn(&str) -> Result<()>,
}

/// The name that an item goes under.
pub(super) enum Name {
    Key(String),
    Guid,
    Number(Claim),
}

/// Names a publisher's objects. It outlasts connections, so that a retry uses the same name.
pub(crate) struct Names {
    rules: Rules,
    start: OnceLock<Start>,
    /// Opened by the first connection.
    series: OnceLock<Result<Series, Trouble>>,
    /// The deliveries that an attempt may have stored.
    in_doubt: Mutex<HashSet<u128>>,
    pub dead_end: DeadEnd,
}

impl Names {
    pub fn new(rules: Rules) -> Result<Self, SettingError> {
        let longest = format!("{}{}", rules.prefix, uuid::Uuid::nil());
        (rules.check)(&longest).map_err(|error| SettingError::new(error).under("Prefix"))?;
        let (start, series, in_doubt, dead_end) = Default::default();
        Ok(Self { rules, start, series, in_doubt, dead_end })
    }

    pub fn begin(&self, start: Start) {
        let _ = self.start.set(start);
    }

    fn series(&self) -> Result<&Series, Trouble> {
        let open =
            || Series::open(self.start.get_or_init(Start::default), self.rules.overwrite == Some(true));
        self.series.get_or_init(open).as_ref().map_err(Trouble::clone)
    }

    /// A number that no other connection of the run has had, and how many there were before a resume.
    pub fn count_connection(&self) -> Result<(u64, u64), Trouble> {
        self.series()?.count_connection()
    }

    /// Finds where the series starts, if that is still to do.
    pub(super) async fn prepare(&self, store: &impl Store) -> Result<(), Trouble> {
        if self.rules.naming == Naming::GrowingNumericalSeries && self.rules.overwrite != Some(true) {
            self.series()?.skip(store, &self.rules.prefix, None).await?;
        }
        Ok(())
    }

    /// The object's name, or why it has none. Numbers are given out in the order of these calls.
    pub(super) fn choose(&self, object: &Object) -> Result<Name, Trouble> {
        let key = self.key_of(object).map_err(|error| Trouble::Refused(error.to_string().into()))?;
        Ok(match (key, self.rules.naming) {
            (Some(key), _) => Name::Key(key),
            (None, Naming::RandomGuid) => Name::Guid,
            (None, Naming::GrowingNumericalSeries) => Name::Number(self.series()?.claim(object)?),
        })
    }

    /// The whole name, if the item has a key.
    fn key_of(&self, object: &Object) -> Result<Option<String>> {
        object.item.bodies().get(0).ok_or_else(|| Error::new(TOMBSTONE))?;
        let key = Field::of(&object.item, STORAGE_KEY).text(0)?.filter(|key| !key.is_empty());
        let Some(key) = key else { return Ok(None) };
        let name = [if self.rules.prefixes_keys { &self.rules.prefix } else { "" }, key].concat();
        (self.rules.check)(&name).map_err(|error| error.within(format_args!("MetaData.{STORAGE_KEY}")))?;
        Ok(Some(name))
    }

    /// Stores the object. Gives the name that it last went under, whether or not that succeeded.
    pub(super) async fn put(
        &self,
        store: &impl Store,
        name: Name,
        object: &Object,
    ) -> (String, Result<(), Trouble>) {
        let Rules { prefix, overwrite, .. } = &self.rules;
        let (name, result) = match name {
            Name::Key(name) => {
                let result = self.put_once(store, &name, object, None, *overwrite != Some(false)).await;
                return (name, result);
            }
            Name::Guid => {
                let guid = uuid::Builder::from_random_bytes(object.delivery_id.to_be_bytes()).into_uuid();
                let name = format!("{prefix}{guid}");
                match store.put(&name, object, *overwrite == Some(true)).await {
                    // Only this delivery has this name.
                    Err(Trouble::Taken) => (name, Ok(())),
                    result => (name, result),
                }
            }
            Name::Number(claim) => {
                let mut name = String::new();
                let result = self.put_numbered(store, claim, object, &mut name).await;
                (name, result)
            }
        };
        // Generated names differ only in their ends, so the next would be denied too.
        let widen =
            |trouble| if let Trouble::Denied(reason) = trouble { Trouble::Hopeless(reason) } else { trouble };
        (name, result.map_err(widen))
    }

    async fn put_numbered(
        &self,
        store: &impl Store,
        mut claim: Claim,
        object: &Object,
        name: &mut String,
    ) -> Result<(), Trouble> {
        let (Rules { prefix, overwrite, .. }, series) = (&self.rules, self.series()?);
        for _ in 0..MAX_NUMBERS {
            *name = format!("{prefix}{}", series.number(claim.place));
            match self.put_once(store, name, object, Some(claim.digest), *overwrite == Some(true)).await {
                Err(Trouble::Taken) => series.release(object),
                result @ (Ok(()) | Err(Trouble::Refused(_) | Trouble::Unreadable(_))) => {
                    series.release(object);
                    return result;
                }
                result => return result,
            }
            let searched = series.skip(store, prefix, Some(claim.place)).await;
            searched.map_err(|trouble| Trouble::NotSent(trouble.reason()))?;
            claim = series.claim(object)?;
        }
        let reason = "the names of the series are in use; choose another `Prefix`, or `RandomGuid` names";
        Err(Trouble::Busy(reason.into()))
    }

    /// As [`Store::put`], but an object that an unanswered attempt stored counts as success.
    ///
    /// `earlier` is the digest of the body that such an attempt had, if that may be another.
    async fn put_once(
        &self,
        store: &impl Store,
        name: &str,
        object: &Object,
        earlier: Option<u64>,
        replace: bool,
    ) -> Result<(), Trouble> {
        if replace {
            return store.put(name, object, true).await;
        }
        // Noted first, because a deadline drops this future.
        let was_in_doubt = !self.in_doubt.lock().insert(object.delivery_id) || object.is_repeat;
        let result = match store.put(name, object, false).await {
            Err(Trouble::Taken) if was_in_doubt => match digest_of(store, name).await {
                Ok(found) if found == xxh3_64(object.as_ref()) || Some(found) == earlier => Ok(()),
                Ok(_) => Err(Trouble::Taken),
                Err(Trouble::NotSent(reason) | Trouble::Cut(reason)) => Err(Trouble::Cut(reason)),
                Err(trouble) => {
                    let reason =
                        format!("cannot tell whether an earlier attempt stored it: {}", trouble.reason());
                    Err(match trouble {
                        Trouble::Denied(_) if object.is_repeat => Trouble::Unreadable(reason.into()),
                        _ => Trouble::Unsure(reason.into()),
                    })
                }
            },
            result => result,
        };
        let stays_in_doubt = match &result {
            Ok(()) | Err(Trouble::Taken | Trouble::Refused(_) | Trouble::Unreadable(_)) => false,
            Err(Trouble::Unsure(_) | Trouble::Cut(_)) => true,
            Err(_) => was_in_doubt,
        };
        if !stays_in_doubt {
            self.in_doubt.lock().remove(&object.delivery_id);
        }
        result
    }
}

/// It reads no further than an item can reach.
async fn digest_of(store: &impl Store, name: &str) -> Result<u64, Trouble> {
    let (mut digest, mut size) = (Box::new(Xxh3::new()), 0);
    let take = |piece: &[u8]| {
        digest.update(piece);
        size += piece.len();
        size <= MAX_ITEM_BYTES
    };
    store.read(name, take).await?;
    Ok(digest.digest())
}

/// Refuses a name that a server, or a proxy before it, could read as lying outside its folder.
pub(crate) fn check_key(name: &str, max_bytes: usize) -> Result<()> {
    if name.len() > max_bytes {
        return Err(Error::new(format_args!("a name has at most {max_bytes} bytes")));
    }
    if name.split(['/', '\\']).any(|part| matches!(part, "." | "..")) || name.contains('\0') {
        return Err(Error::new("a name may not hold a NUL, or have `.` or `..` as a part"));
    }
    Ok(())
}
