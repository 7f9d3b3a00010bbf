//! The metadata fields that the engine and the senders read. Every value is text unless it says otherwise.

/// Defines a constant for each field's name, and `FIELDS` of them all.
macro_rules! fields {
    (@is plain) => { false };
    (@is guarded) => { true };
    ($($(#[doc = $about:literal])+ $kind:ident $constant:ident = $name:literal;)*) => {
        $($(#[doc = $about])+ pub const $constant: &str = $name;)*

        pub(super) const FIELDS: &[$crate::fields::Field] =
            &[$($crate::fields::Field { name: $name, guarded: fields!(@is $kind), about: concat!($($about),+) }),*];
    };
}

mod aws;
mod brokers;
mod redis;
mod templates;
mod web;

use std::sync::LazyLock;

pub use self::aws::*;
pub use self::brokers::*;
pub use self::redis::*;
pub use self::templates::Templates;
pub use self::web::*;

fields! {
    /// Items that share this value are delivered in order, through retries and at any parallelism.
    plain ORDER_KEY = "OrderKey";
    /// `upsert` or `delete`, on an item of a change set.
    guarded CHANGE = "Change";
}

/// A metadata field that Spillway gives a meaning to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// `Group.Name`, as it is nested under `MetaData` in a session file.
    pub name: &'static str,
    /// It decides where an item lands or what it does there, so a plugin needs leave to set it.
    pub guarded: bool,
    about: &'static str,
}

/// Every known field.
pub static ALL: LazyLock<Vec<Field>> =
    LazyLock::new(|| [FIELDS, aws::FIELDS, brokers::FIELDS, redis::FIELDS, web::FIELDS].concat());

/// The known field of this name, in any letter case.
pub fn find(name: &str) -> Option<Field> {
    ALL.iter().copied().find(|field| field.name.eq_ignore_ascii_case(name))
}
