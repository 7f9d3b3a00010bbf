//! The summaries that a journal gives.

use spillway_core::Outcome;
use spillway_core::resume::{Past, Unknown};
use spillway_core::summary::{ErrorGroup, Histogram, PublisherSummary, Status, TargetSummary};

use super::{Publisher, RouteState, Spans, State};
use crate::causes;

impl State {
    pub fn summaries(&self, is_live: bool) -> Vec<PublisherSummary> {
        self.publishers.iter().map(|publisher| self.summary(publisher, is_live)).collect()
    }

    pub fn pasts(&self, unknown: Unknown) -> Vec<Past> {
        let past = |publisher: &Publisher| Past {
            summary: self.summary(publisher, false),
            mark: publisher.mark,
            owes: self.routes_of(publisher).any(|route| route.owed(unknown) > 0),
            fingerprints: (self.routes_of(publisher).next())
                .map_or_else(Vec::new, |route| route.totals.route.fingerprints.clone()),
        };
        self.publishers.iter().map(past).collect()
    }

    /// Fills in what only the record knows. A publisher that was skipped after a resume gets its past.
    pub fn complete(&self, summary: &mut PublisherSummary) {
        let Some(publisher) = self.publisher(&summary.session, &summary.name) else { return };
        if summary.status == Status::Skipped && self.resumes > 0 && summary.admitted == 0 {
            *summary = self.summary(publisher, false);
        } else {
            self.fill(publisher, summary);
        }
    }

    fn summary(&self, publisher: &Publisher, is_live: bool) -> PublisherSummary {
        let mut summary = publisher.concluded.clone().unwrap_or_else(|| self.add_up(publisher, is_live));
        self.fill(publisher, &mut summary);
        summary
    }

    fn fill(&self, publisher: &Publisher, summary: &mut PublisherSummary) {
        (summary.in_flight_window, summary.resent) = (publisher.window, publisher.resent);
        let routes = self.routes_of(publisher);
        let recorded: u64 = routes.clone().map(|route| route.totals.outcomes.unknown).sum();
        let unsettled: u64 = routes.clone().flat_map(|route| route.abandoned(false)).map(Spans::count).sum();
        let never_settled = ErrorGroup {
            outcome: Outcome::Unknown,
            cause: causes::NEVER_SETTLED.to_owned(),
            example: causes::NEVER_SETTLED.to_owned(),
            count: summary.outcomes.unknown.saturating_sub(recorded).min(unsettled),
        };
        let groups = routes.flat_map(|route| &route.totals.causes).map(|cause| &cause.group);
        summary.errors = causes::rank(groups.chain([&never_settled]));
    }

    fn add_up(&self, publisher: &Publisher, is_live: bool) -> PublisherSummary {
        let (status, stop_reason) = match is_live {
            true => (Status::Running, ""),
            false => (Status::Crashed, "the run's process ended abruptly"),
        };
        let (routes, plotted) = (self.routes_of(publisher), &publisher.plotted);
        let outcomes: spillway_core::Counts = routes.clone().map(|route| route.outcomes(is_live)).sum();
        // The first release journalled neither marks nor stretches.
        let (admitted, bytes, elapsed_ns) = match publisher.mark {
            Some(mark) => (mark.items, mark.bytes, mark.elapsed_ns.max(plotted.elapsed_ns)),
            None => {
                let open_ns =
                    |route: &RouteState| route.totals.updated_ns.saturating_sub(route.totals.opened_ns);
                let elapsed_ns =
                    Some(plotted.elapsed_ns).filter(|&ns| ns > 0).or(routes.clone().map(open_ns).max());
                (routes.clone().map(RouteState::admitted).sum(), 0, elapsed_ns.unwrap_or(0))
            }
        };
        let seconds = elapsed_ns as f64 / 1e9;
        let per_second = |count: u64| if seconds > 0.0 { count as f64 / seconds } else { 0.0 };
        let target = |route: &RouteState| TargetSummary {
            name: route.totals.route.target.clone(),
            destination: route.totals.route.destination.clone(),
            outcomes: route.outcomes(is_live),
        };
        PublisherSummary {
            outcomes,
            admitted,
            missed: plotted.missed,
            retries: plotted.retries,
            dead_letters: plotted.dead_letters,
            bytes,
            seconds,
            asked_per_second: plotted.asked_per_second,
            items_per_second: per_second(outcomes.successes()),
            bytes_per_second: per_second(bytes),
            latency_ms: Histogram::of([&plotted.latencies[..]]).latency(),
            latency_histogram: plotted.latencies.clone(),
            // The first route is the publisher's sender, or the stream that its targets follow.
            targets: routes.skip(1).map(target).collect(),
            ..PublisherSummary::new(&publisher.session, &publisher.name, status, stop_reason)
        }
    }
}
