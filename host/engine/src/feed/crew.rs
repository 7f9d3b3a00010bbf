//! The blocking threads that work through a feed's orders.
//!
//! A thread goes straight on to the next order, because waking another costs as much as a hundred items.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::line::{Line, Order, Yield};
use crate::cores::{self, Seats};
use crate::joined;

/// How many items the order was expected to yield, and what it did.
pub(super) type Done = (usize, Option<Yield>);

pub(super) struct Crew {
    line: Arc<Line>,
    desk: Arc<Mutex<Desk>>,
    /// Without them, it takes as many threads as it can use.
    seats: Option<Arc<Seats>>,
    max_threads: usize,
    threads: JoinSet<()>,
    post: mpsc::UnboundedSender<Done>,
    inbox: mpsc::UnboundedReceiver<Done>,
    open_orders: usize,
}

#[derive(Default)]
struct Desk {
    orders: VecDeque<(usize, Order)>,
    threads: usize,
}

impl Crew {
    pub fn new(line: Line, seats: Option<Arc<Seats>>) -> Self {
        let (post, inbox) = mpsc::unbounded_channel();
        Self {
            line: Arc::new(line),
            desk: Arc::default(),
            seats,
            max_threads: 1,
            threads: JoinSet::new(),
            post,
            inbox,
            open_orders: 0,
        }
    }

    pub fn line(&self) -> &Line {
        &self.line
    }

    /// Uses every core if the stages or, with `is_spread`, the source can run side by side.
    pub fn staff(&mut self, is_spread: bool) {
        self.max_threads = if is_spread || self.line.has_parallel_stages() { cores::count() } else { 1 };
    }

    pub fn open_orders(&self) -> usize {
        self.open_orders
    }

    /// An order is then waiting whenever a thread finishes one.
    pub fn is_busy(&self) -> bool {
        self.open_orders > self.max_threads + 1
    }

    pub fn order(&mut self, expected: usize, order: Order) {
        self.open_orders += 1;
        self.desk.lock().orders.push_back((expected, order));
        self.call_thread();
    }

    fn call_thread(&mut self) {
        let mut desk = self.desk.lock();
        if desk.orders.is_empty() || desk.threads >= self.max_threads {
            return;
        }
        desk.threads += 1;
        let (line, desk, post, seats) =
            (self.line.clone(), self.desk.clone(), self.post.clone(), self.seats.clone());
        let work = move || {
            let mut must_leave = post.is_closed();
            while let Some((expected, order)) = next_or_leave(&desk, must_leave) {
                let is_heard = post.send((expected, line.prepare(order))).is_ok();
                must_leave = !is_heard || seats.as_ref().is_some_and(|seats| seats.are_wanted());
            }
        };
        match &self.seats {
            Some(seats) => seats.spawn(&mut self.threads, work),
            None => drop(self.threads.spawn_blocking(work)),
        }
    }

    /// It never comes while no order is open, and it is safe to cancel.
    pub async fn next(&mut self) -> Done {
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.threads.join_next() => {
                    joined(ended);
                    self.call_thread();
                }
                Some(done) = self.inbox.recv() => {
                    self.open_orders -= 1;
                    return done;
                }
            }
        }
    }

    pub fn try_next(&mut self) -> Option<Done> {
        while let Some(ended) = self.threads.try_join_next() {
            joined(ended);
            self.call_thread();
        }
        self.inbox.try_recv().ok().inspect(|_| self.open_orders -= 1)
    }
}

fn next_or_leave(desk: &Mutex<Desk>, must_leave: bool) -> Option<(usize, Order)> {
    let mut desk = desk.lock();
    let next = desk.orders.pop_front_if(|_| !must_leave);
    desk.threads -= usize::from(next.is_none());
    next
}
