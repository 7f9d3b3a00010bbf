//! The blocking threads that work through a feed's orders.
//!
//! A thread goes straight on to the next order, because waking another costs as much as a hundred items.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::line::{Line, Order, Yield};
use crate::{joined, workers};

/// How many items the order was expected to yield, and what it did.
pub(super) type Done = (usize, Option<Yield>);

pub(super) struct Crew {
    line: Arc<Line>,
    desk: Arc<Mutex<Desk>>,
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
    pub fn new(line: Line) -> Self {
        let (post, inbox) = mpsc::unbounded_channel();
        Self {
            line: Arc::new(line),
            desk: Arc::default(),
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
        self.max_threads = if is_spread || self.line.has_parallel_stages() { workers::cores() } else { 1 };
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
        let mut desk = self.desk.lock();
        desk.orders.push_back((expected, order));
        if desk.threads < self.max_threads {
            desk.threads += 1;
            let (line, desk, post) = (self.line.clone(), self.desk.clone(), self.post.clone());
            self.threads.spawn_blocking(move || {
                while let Some((expected, order)) = next_or_leave(&desk, &post) {
                    let _ = post.send((expected, line.prepare(order)));
                }
            });
        }
    }

    /// It never comes while no order is open, and it is safe to cancel.
    pub async fn next(&mut self) -> Done {
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.threads.join_next() => joined(ended),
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
        }
        self.inbox.try_recv().ok().inspect(|_| self.open_orders -= 1)
    }
}

fn next_or_leave(desk: &Mutex<Desk>, post: &mpsc::UnboundedSender<Done>) -> Option<(usize, Order)> {
    let mut desk = desk.lock();
    let next = desk.orders.pop_front().filter(|_| !post.is_closed());
    desk.threads -= usize::from(next.is_none());
    next
}
