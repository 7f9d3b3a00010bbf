//! `S3Bucket`: stores each item as an object.

mod bucket;
mod multipart;
mod objects;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::{Builder, RequestChecksumCalculation, ResponseChecksumValidation};
use spillway_core::sender::{ConnectError, Connection, Profile, Sender, Start};
use spillway_core::{Batch, Column, SettingError};

use self::bucket::Bucket;
pub use self::objects::{Listed, Objects, S3ObjectsSettings};
pub use self::settings::{S3BucketSettings, S3StorageClass};
use crate::SenderSettings;
use crate::aws::{Account, login_of, permitted};
use crate::object_names::{self, Names, Rules, Uploads, check_key, check_max_in_flight};

const MAX_KEY_BYTES: usize = 1024;
const PART_SIZES_MB: std::ops::RangeInclusive<usize> = 5..=5120;

impl SenderSettings for S3BucketSettings {
    const KEY: &'static str = "S3Bucket";

    fn build(self) -> Result<Arc<dyn Sender>, SettingError> {
        check_bucket(&self.storage_bucket)?;
        if !PART_SIZES_MB.contains(&self.part_size_mb) {
            return Err(SettingError::new("S3 takes parts of 5 to 5120 MiB").under("PartSizeMb"));
        }
        if !self.content_type.as_deref().is_none_or(bucket::is_header_text) {
            return Err(SettingError::new("a content type is one line of ASCII").under("ContentType"));
        }
        check_max_in_flight(self.max_in_flight)?;
        let names = Names::new(Rules {
            prefix: self.prefix.clone(),
            prefixes_keys: true,
            naming: self.s3_sent_objects_naming,
            overwrite: self.overwrite,
            check: |name| check_key(name, MAX_KEY_BYTES),
        })?;
        let account = Account::new(login_of!(self))?;
        Ok(Arc::new(S3Sender { settings: self, account, names: Arc::new(names) }))
    }
}

fn check_bucket(name: &str) -> Result<(), SettingError> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if !name.starts_with(char::is_alphanumeric) || !name.bytes().all(is_name_byte) {
        let error = SettingError::new("this is not a bucket's name").help("a folder goes in `Prefix`");
        return Err(error.under("StorageBucket"));
    }
    Ok(())
}

async fn client(account: &Account, force_path_style: bool) -> Result<Client, ConnectError> {
    // Not every compatible store takes the further checksums. The signature covers the body's SHA-256.
    let config = Builder::from(&account.config().await?)
        .force_path_style(force_path_style)
        .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
        .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
    Ok(Client::from_conf(config.build()))
}

struct S3Sender {
    settings: S3BucketSettings,
    account: Account,
    names: Arc<Names>,
}

#[async_trait]
impl Sender for S3Sender {
    fn profile(&self) -> Profile {
        let S3BucketSettings { storage_bucket, prefix, max_in_flight, retries, .. } = &self.settings;
        let destination = self.account.destination(format!("s3://{storage_bucket}/{prefix}"));
        Profile { retries: *retries, ..object_names::profile(destination, *max_in_flight) }
    }

    fn order_keys(&self, batch: &Batch) -> Option<Column> {
        object_names::order_keys(batch)
    }

    fn begin(&self, start: Start) {
        self.names.begin(start);
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        self.names.dead_end.check()?;
        let settings = &self.settings;
        let client = client(&self.account, settings.force_path_style).await?;
        // The answer to a HEAD has no body, so it would not tell a wrong key from a missing permission.
        let question = client.list_objects_v2().bucket(&settings.storage_bucket).prefix(&settings.prefix);
        permitted(question.max_keys(1).send().await)?;
        let bucket = Bucket {
            client,
            name: settings.storage_bucket.clone(),
            storage_class: settings.s3_storage_class.map(Into::into),
            content_type: settings.content_type.clone(),
            part_bytes: settings.part_size_mb << 20,
        };
        self.names.count_connection()?;
        Uploads::open(bucket, self.names.clone()).await
    }
}
