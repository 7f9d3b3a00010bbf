use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use spillway_core::sender::Start;
use spillway_core::stage::Shard;
use xxhash_rust::xxh3::xxh3_64;

use super::notes::{Claim, Noted, Notes};
use super::{Object, Store, Trouble};

/// Ends the search at a server that claims to have every name.
const MAX_STEP: u64 = 1 << 40;

/// The numbers of a sender's generated names. Shard `i` of `n` has every `n`th from `i`, in places 0, 1, 2 and so on.
pub(super) struct Series {
    shard: Shard,
    next: AtomicU64,
    /// The place where the last search ended. Only one runs at a time.
    searched_to: tokio::sync::Mutex<Option<u64>>,
    /// Those of the deliveries that may be tried again.
    claims: Mutex<HashMap<u128, Claim>>,
    notes: Option<Notes>,
    /// How many connections there were before a resume.
    earlier_connections: u64,
    connections: Mutex<u64>,
}

impl Series {
    /// Goes on from where the run stopped. A series that `replaces` objects cannot ask the store where that was.
    pub fn open(start: &Start, replaces: bool) -> Result<Self, Trouble> {
        let opened = start.notes.as_deref().map(Notes::open).transpose().map_err(cannot_note)?;
        let (notes, noted) = opened.map_or((None, None), |(notes, noted)| (Some(notes), noted));
        let next = match &noted {
            Some(noted) => noted.claims.last().map_or(0, |(_, claim)| claim.place + 1),
            None if replaces => start.earlier_sends,
            None => 0,
        };
        let Noted { connections, claims } = noted.unwrap_or_default();
        Ok(Self {
            shard: start.shard,
            next: next.into(),
            searched_to: Default::default(),
            claims: Mutex::new(claims.into_iter().collect()),
            notes,
            earlier_connections: connections,
            connections: connections.into(),
        })
    }

    /// A number that no other connection of the run has had, and how many there were before a resume.
    pub fn count_connection(&self) -> Result<(u64, u64), Trouble> {
        let mut count = self.connections.lock();
        self.notes.iter().try_for_each(|notes| notes.count_connections(*count + 1)).map_err(cannot_note)?;
        *count += 1;
        Ok((*count - 1, self.earlier_connections))
    }

    pub fn number(&self, place: u64) -> u64 {
        place.saturating_mul(self.shard.count.into()).saturating_add(self.shard.index.into())
    }

    /// The place that the delivery has, or else the next one.
    pub fn claim(&self, object: &Object) -> Result<Claim, Trouble> {
        if let Some(claim) = self.claims.lock().get(&object.delivery_id) {
            return Ok(*claim);
        }
        let claim = Claim { place: self.next.fetch_add(1, Relaxed), digest: xxh3_64(object.as_ref()) };
        self.notes
            .iter()
            .try_for_each(|notes| notes.claim(object.delivery_id, claim))
            .map_err(cannot_note)?;
        self.claims.lock().insert(object.delivery_id, claim);
        Ok(claim)
    }

    /// The delivery is over, or has to move to another place.
    pub fn release(&self, object: &Object) {
        self.claims.lock().remove(&object.delivery_id);
    }

    /// Moves past the places in use, unless a search has passed `taken`. Without that, only the first search runs.
    ///
    /// It asks about 2 log n names and needs no right to list. It can end in a gap, which costs another search.
    pub async fn skip(&self, store: &impl Store, prefix: &str, taken: Option<u64>) -> Result<(), Trouble> {
        let mut searched_to = self.searched_to.lock().await;
        if *searched_to > taken {
            return Ok(());
        }
        let is_taken = |place| is_taken(store, prefix, self.number(place));
        let (mut low, mut step) = (self.next.load(Relaxed), 1);
        while step < MAX_STEP && is_taken(low + step - 1).await? {
            (low, step) = (low + step, step * 2);
        }
        let mut free = low + step - 1;
        while low < free {
            let middle = low.midpoint(free);
            if is_taken(middle).await? { low = middle + 1 } else { free = middle }
        }
        self.next.fetch_max(free, Relaxed);
        *searched_to = Some(free);
        Ok(())
    }
}

fn cannot_note(error: io::Error) -> Trouble {
    Trouble::Hopeless(format!("cannot keep the objects' names in the record: {error}").into())
}

/// A name that the store will not talk about counts as free. Storing under it tells.
async fn is_taken(store: &impl Store, prefix: &str, number: u64) -> Result<bool, Trouble> {
    match store.exists(&format!("{prefix}{number}")).await {
        Err(Trouble::Denied(_) | Trouble::Refused(_) | Trouble::Busy(_) | Trouble::Unsure(_)) => Ok(false),
        answer => answer,
    }
}
