//! Tells a resumed run from a new one.

use spillway_sdk::Progress;

/// A new run admits nothing before it has asked every policy, so totals at the first call come from earlier.
#[derive(Default)]
pub struct FirstCall {
    is_past: bool,
}

impl FirstCall {
    /// Whether this is the first call, and the run has been resumed.
    pub fn is_resume(&mut self, now: &Progress) -> bool {
        !std::mem::replace(&mut self.is_past, true) && (now.admitted > 0 || now.missed > 0)
    }
}
