//! What a replay tells the policy that keeps its pace. No session file names that policy.

/// When an item is due and when the one after it is, in nanoseconds since the publisher started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Due {
    /// This item's time. It never falls from one item to the next.
    pub at_ns: u64,
    /// The next item's. The last item gives its own.
    pub next_ns: u64,
}

impl Due {
    /// The policy's name in the component.
    pub const POLICY: &str = "RecordedPace";
    /// The metadata field that holds it.
    pub const FIELD: &str = "Replay.Due";

    /// As the field holds it.
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.next_ns) << 64 | u128::from(self.at_ns)).to_le_bytes()
    }

    /// Reads what [`Self::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let both = u128::from_le_bytes(bytes.try_into().ok()?);
        Some(Self { at_ns: both as u64, next_ns: (both >> 64) as u64 })
    }
}
