use std::collections::HashMap;

use aws_sdk_s3::Client;
use aws_sdk_s3::types::StorageClass;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use spillway_core::fields::STORAGE_HEADERS;

use super::multipart;
use crate::aws::{Failure, Kind};
use crate::object_names::{Object, Store, Trouble};
use crate::toolkit::{Field, one_line};

const NOT_FOUND: Option<u16> = Some(404);
const PRECONDITION_FAILED: Option<u16> = Some(412);

pub(super) type UserMetadata = Option<HashMap<String, String>>;

/// A bucket, and how objects are stored in it.
pub(super) struct Bucket {
    pub client: Client,
    pub name: String,
    pub storage_class: Option<StorageClass>,
    pub content_type: Option<String>,
    pub part_bytes: usize,
}

impl Store for Bucket {
    async fn put(&self, name: &str, object: &Object, replace: bool) -> Result<(), Trouble> {
        let metadata = user_metadata(object).map_err(|error| Trouble::Refused(error.to_string().into()))?;
        let (body, if_none_match) = (Bytes::from_owner(object.clone()), (!replace).then(|| "*".to_owned()));
        if body.len() > self.part_bytes {
            // Boxed, so that small objects do not pay for the size of its state.
            return Box::pin(multipart::upload(self, name, body, metadata, if_none_match)).await;
        }
        let call = self.client.put_object().bucket(&self.name).key(name).body(body.into());
        let call =
            call.set_storage_class(self.storage_class.clone()).set_content_type(self.content_type.clone());
        call.set_metadata(metadata).set_if_none_match(if_none_match).send().await.map_err(trouble)?;
        Ok(())
    }

    async fn exists(&self, name: &str) -> Result<bool, Trouble> {
        let call = self.client.head_object().bucket(&self.name).key(name);
        match Box::pin(call.send()).await.map_err(Failure::from) {
            Ok(_) => Ok(true),
            Err(Failure { status: NOT_FOUND, .. }) => Ok(false),
            Err(failure) => Err(trouble(failure)),
        }
    }

    async fn read(&self, name: &str, mut take: impl FnMut(&[u8]) -> bool + Send) -> Result<(), Trouble> {
        let call = self.client.get_object().bucket(&self.name).key(name);
        let mut stored = Box::pin(call.send()).await.map_err(trouble)?.body;
        while let Some(piece) =
            stored.try_next().await.map_err(|error| Trouble::Cut(one_line(&error).into()))?
            && take(&piece)
        {}
        Ok(())
    }

    async fn close(&self) {}
}

pub(super) fn trouble(failure: impl Into<Failure>) -> Trouble {
    let Failure { kind, status, reason } = failure.into();
    match kind {
        _ if status == PRECONDITION_FAILED => Trouble::Taken,
        Kind::Refused => Trouble::Refused(reason),
        Kind::Denied => Trouble::Denied(reason),
        Kind::Hopeless => Trouble::Hopeless(reason),
        Kind::Busy => Trouble::Busy(reason),
        Kind::NotSent => Trouble::NotSent(reason),
        Kind::Unsure => Trouble::Unsure(reason),
        Kind::Cut => Trouble::Cut(reason),
    }
}

/// Whether `text` passes through an HTTP header unchanged.
pub(super) fn is_header_text(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text
}

fn user_metadata(object: &Object) -> spillway_core::Result<UserMetadata> {
    let field = Field::of(&object.item, STORAGE_HEADERS);
    let Some(members) = field.text_map(0)? else { return Ok(None) };
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let mut metadata = HashMap::new();
    for (name, value) in members {
        if name.is_empty() || !name.bytes().all(is_name_byte) {
            return Err(field.is_not("a map whose names have only letters, digits, `-`, `_` and `.`"));
        }
        // RFC 2047, as S3 itself writes such values.
        let value = match is_header_text(&value) {
            true => value.into_owned(),
            false => format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(&*value)),
        };
        metadata.insert(name.to_ascii_lowercase(), value);
    }
    Ok(Some(metadata))
}
