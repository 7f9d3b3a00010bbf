//! Drives the binary against each kind of target, and reads back what arrived.
//!
//! A sender's module implements the traits in [`target`] that apply to it, lists the cases of [`suite`] that it
//! passes, and adds cases of its own.

#[macro_use]
mod suite;
#[path = "../support/mod.rs"]
mod support;

#[cfg(any(feature = "rabbitmq", feature = "service-bus"))]
mod amqp;
mod framing;
mod job;
mod resuming;
mod target;

#[cfg(any(feature = "s3", feature = "sqs", feature = "kinesis"))]
mod aws;
#[cfg(feature = "elastic")]
mod elastic;
#[cfg(all(feature = "kafka", feature = "mssql", feature = "service-bus", feature = "sqs"))]
mod examples;
mod file;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "kinesis")]
mod kinesis;
#[cfg(feature = "mongodb")]
mod mongodb;
#[cfg(feature = "mssql")]
mod mssql;
#[cfg(any(feature = "s3", feature = "sftp"))]
mod objects;
#[cfg(feature = "oracle")]
mod oracle;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "service-bus")]
mod service_bus;
#[cfg(feature = "sftp")]
mod sftp;
mod socket;
#[cfg(feature = "sqs")]
mod sqs;
mod stdout;
#[cfg(any(feature = "postgres", feature = "mssql", feature = "oracle"))]
mod tables;
#[cfg(any(feature = "mssql", feature = "oracle"))]
mod watermarks;
