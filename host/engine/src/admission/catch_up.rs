//! After a resume, takes the items that the policies had let go already, without asking or charging them.

use spillway_core::policy::Stop;
use spillway_core::resume::{Mark, Past};
use spillway_core::summary::Status;

use super::{Admission, End};
use crate::backlog::Watermark;
use crate::clock::MILLISECOND;
use crate::courier::Parcel;
use crate::feed::{MAX_BATCH_ITEMS, Then};

/// Resends go in bursts of about this much of the earlier run.
const BURST_NS: f64 = 10.0 * MILLISECOND as f64;

impl Admission<'_> {
    /// Goes through the items up to `mark`. With `Some`, the publisher ended on the way.
    pub(super) async fn catch_up(&mut self, mark: Mark) -> Option<End> {
        let (tally, began) = (&self.account.tally, self.clock.now());
        let (mut watermark, owed_at_first) = (Watermark::new(Some(mark.last)), tally.totals().owed);
        // A target that policies spared must not get the backlog faster than it got the run.
        let step_ns =
            if self.chain.lock().is_empty() { 0.0 } else { mark.elapsed_ns as f64 / mark.items as f64 };
        let demand =
            self.publisher.chunk.map_or(0, |chunk| chunk.size).max(MAX_BATCH_ITEMS).saturating_mul(2);
        while !watermark.is_passed() {
            if let Some(end) = self.end_from_outside() {
                return Some(end);
            }
            self.feed.collect();
            self.feed.top_up(demand, self.share);
            let (now, owed) = (self.clock.now(), tally.totals().owed);
            let resend_at = began.saturating_add(((owed_at_first - owed) as f64 * step_ns) as u64);
            if self.is_routing() || (owed > 0 && (now < resend_at || self.room().0 == 0)) {
                self.wait(if now < resend_at { resend_at } else { u64::MAX }).await;
                continue;
            }
            let burst = if owed > 0 { (BURST_NS / step_ns) as usize } else { usize::MAX };
            if let Some(available) = self.feed.ready.available(burst) {
                let count = watermark.pass(self.feed.ready.ids(available.items));
                if count > 0 {
                    let (items, skipped) = self.feed.ready.take(count);
                    let ends = available.chunk_ends.iter().map(|&end| end.min(count as u32));
                    let parcel = Parcel::new(0, items, vec![now; count].into(), &Vec::from_iter(ends));
                    self.hand_over(parcel, skipped, None).await;
                }
                tokio::task::coop::consume_budget().await;
            } else if let Some((skipped, then)) = self.feed.ready.take_obstacle() {
                self.account.skip(skipped, now).await;
                match then {
                    None | Some(Then::Rejection) => {}
                    Some(Then::PassEnds) if self.publisher.sleep.is_zero() => {}
                    Some(Then::PassEnds) => self.feed.resume(),
                    Some(Then::Broken(error)) => tally.fail("a source or filter broke", error),
                    Some(Then::LastPassEnds) => {
                        tally.fail(
                            "the items did not repeat",
                            "the sources ended sooner than before the resume",
                        );
                    }
                }
            } else {
                self.wait(u64::MAX).await;
            }
        }
        None
    }

    /// Ends a publisher that had admitted all it was to. A fresh policy may not be able to tell.
    pub(super) async fn stop_as_before(&mut self, Past { summary, mark, .. }: &Past) -> bool {
        let (tally, then_stop) = (&self.account.tally, mark.and_then(|mark| mark.then_stop));
        let Some(failure) = then_stop.or((summary.status == Status::Succeeded).then_some(false)) else {
            return false;
        };
        match &summary.stopped_by {
            Some(policy) => tally.stop_for(policy, &Stop { reason: summary.stop_reason.clone(), failure }),
            None if summary.status == Status::Succeeded => tally.stop(&summary.stop_reason),
            None if failure => {
                tally.fail("a policy failed the run", "a policy failed the run before the resume")
            }
            None => {
                self.decide(0, None).await;
                tally.stop("a policy stopped it before the resume");
            }
        }
        true
    }
}
