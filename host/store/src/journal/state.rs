//! What the entries of a journal add up to. Its size follows the deliveries in flight, not the run's length.

use std::collections::HashMap;
use std::io;

use spillway_core::resume::Unknown;
use spillway_core::summary::ErrorGroup;
use spillway_core::{Counts, Outcome};

use super::{Cause, Entry, Publisher, RouteState, RowsEnd, Settlement, Totals, Trimmed};

#[derive(Default)]
pub(crate) struct State {
    pub routes: Vec<RouteState>,
    /// In the order that they began.
    pub publishers: Vec<Publisher>,
    pub end: RowsEnd,
    pub trimmed: Trimmed,
    pub resumes: u32,
    positions: HashMap<(String, String), usize>,
    /// All counts together. While it is in range no sum of them overflows, whatever a damaged entry says.
    magnitude: u64,
}

impl State {
    pub fn apply(&mut self, entry: Entry) -> io::Result<()> {
        match entry {
            Entry::Route(totals) => self.add_route(*totals)?,
            Entry::Redefine { route, definition } => self.route(route)?.totals.route = *definition,
            Entry::Admit { route, seq, ids, mark } => {
                self.route(route)?.admit(seq, &ids)?;
                let publisher = self.note_sending(route);
                mark.into_iter().for_each(|mark| publisher.note_mark(mark));
            }
            Entry::Settle(settlement) => self.settle(settlement)?,
            Entry::Plot(stretch) => {
                let position = self.enter(&stretch.session, &stretch.publisher);
                self.publishers[position].plotted.add(&stretch);
            }
            Entry::Conclude(summary) => {
                self.weigh(each(summary.outcomes))?;
                let position = self.enter(&summary.session, &summary.name);
                self.publishers[position].concluded = Some(*summary);
            }
            Entry::Resume(resumes) => {
                self.resumes = resumes;
                self.routes.iter_mut().for_each(|route| route.left.append(&mut route.in_flight));
            }
            Entry::Reopen { route, unknown, settled } => {
                let (unknown, resumes) =
                    (if unknown { Unknown::Resend } else { Unknown::Skip }, self.resumes);
                let resent = self.route(route)?.reopen(unknown, &settled, resumes)?;
                let publisher = self.note_sending(route);
                publisher.resent = publisher.resent.saturating_add(resent);
            }
            Entry::Trim { after, trimmed } => {
                check_range(trimmed.first.max(trimmed.dropped))?;
                let mut kept = std::mem::take(&mut self.trimmed.kept);
                kept.truncate(after);
                kept.extend(trimmed.kept);
                self.trimmed = Trimmed { kept, ..trimmed };
            }
            Entry::Rows(end) => self.end = in_range(end)?,
            Entry::Publisher(publisher) => {
                self.weigh(publisher.concluded.iter().flat_map(|summary| each(summary.outcomes)))?;
                let position = self.enter(&publisher.session, &publisher.name);
                let routes = std::mem::take(&mut self.publishers[position].routes);
                self.publishers[position] = Publisher { routes, ..*publisher };
            }
            Entry::Unsettled { route, seq, ids, left } => {
                let route = self.route(route)?;
                if left { &mut route.left } else { &mut route.in_flight }.insert(seq, &ids)?;
            }
        }
        Ok(())
    }

    /// The fewest entries that add up to this state.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let trim = Entry::Trim { after: 0, trimmed: self.trimmed.clone() };
        let publishers = self.publishers.iter().map(|known| Entry::Publisher(Box::new(known.clone())));
        let routes = self.routes.iter().enumerate().flat_map(|(route, state)| {
            let unsettled = [(&state.left, true), (&state.in_flight, false)].into_iter().flat_map(
                move |(spans, left)| {
                    spans.iter().map(move |(seq, ids)| Entry::Unsettled { route, seq, ids, left })
                },
            );
            std::iter::once(Entry::Route(Box::new(state.totals.clone()))).chain(unsettled)
        });
        [Entry::Resume(self.resumes), Entry::Rows(self.end), trim].into_iter().chain(publishers).chain(routes)
    }

    pub fn publisher(&self, session: &str, name: &str) -> Option<&Publisher> {
        self.positions.get(&(session.to_owned(), name.to_owned())).map(|&position| &self.publishers[position])
    }

    pub fn routes_of(&self, publisher: &Publisher) -> impl Iterator<Item = &RouteState> + Clone {
        publisher.routes.iter().map(|&number| &self.routes[number])
    }

    fn add_route(&mut self, totals: Totals) -> io::Result<()> {
        let causes = totals.causes.iter().flat_map(|cause| [cause.group.count, cause.resumable]);
        self.weigh(
            each(totals.outcomes).chain(each(totals.resumable)).chain(causes).chain([totals.settled]),
        )?;
        let position = self.enter(&totals.route.session, &totals.route.publisher);
        self.publishers[position].routes.push(self.routes.len());
        self.routes.push(RouteState::new(totals, position));
        Ok(())
    }

    fn settle(&mut self, Settlement { at_ns, end, causes, tallies }: Settlement) -> io::Result<()> {
        self.weigh(tallies.iter().map(|tally| tally.count))?;
        for (route, group) in causes {
            self.route(route)?
                .totals
                .causes
                .push(Cause { group: ErrorGroup { count: 0, ..group }, resumable: 0 });
        }
        let segment = self.end.segment;
        for tally in &tallies {
            self.route(tally.route)?.settle(tally, at_ns, segment)?;
            self.publishers[self.routes[tally.route].publisher].concluded = None;
        }
        self.end = in_range(end)?;
        Ok(())
    }

    /// Follows whatever puts deliveries of `route` in flight.
    fn note_sending(&mut self, route: usize) -> &mut Publisher {
        let publisher = &mut self.publishers[self.routes[route].publisher];
        let in_flight = publisher.routes.iter().map(|&number| self.routes[number].in_flight.count()).sum();
        (publisher.window, publisher.concluded) = (publisher.window.max(in_flight), None);
        publisher
    }

    fn enter(&mut self, session: &str, name: &str) -> usize {
        *self.positions.entry((session.to_owned(), name.to_owned())).or_insert_with(|| {
            self.publishers.push(Publisher {
                session: session.into(),
                name: name.into(),
                ..Publisher::default()
            });
            self.publishers.len() - 1
        })
    }

    fn route(&mut self, number: usize) -> io::Result<&mut RouteState> {
        self.routes.get_mut(number).ok_or_else(|| io::Error::other("an entry names no route"))
    }

    fn weigh(&mut self, counts: impl Iterator<Item = u64>) -> io::Result<()> {
        self.magnitude = counts.fold(self.magnitude, u64::saturating_add);
        check_range(self.magnitude)
    }
}

fn in_range(end: RowsEnd) -> io::Result<RowsEnd> {
    check_range(end.segment.max(end.rows).max(end.unsuccessful)).map(|()| end)
}

fn check_range(count: u64) -> io::Result<()> {
    if count < 1 << 60 { Ok(()) } else { Err(io::Error::other("a count is out of range")) }
}

fn each(counts: Counts) -> impl Iterator<Item = u64> {
    Outcome::ALL.map(|outcome| counts.of(outcome)).into_iter()
}
