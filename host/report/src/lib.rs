//! A recorded run as one HTML page.

mod plan;

pub use plan::Plan;
