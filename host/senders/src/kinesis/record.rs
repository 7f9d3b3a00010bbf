//! An item as a record: its partition key, and its headers in an `RSK2` envelope.

use std::borrow::Cow;
use std::collections::BTreeMap;

use spillway_core::fields::{KINESIS_HEADERS, KINESIS_PARTITION_KEY, ORDER_KEY};
use spillway_core::sender::Request;
use spillway_core::{Batch, Error, Result};

use crate::toolkit::Field;

pub(super) const A_KEY: &str = "a partition key has 1 to 256 characters";
const KEY_HEADER: &str = "partition-key";
const MAGIC: &[u8] = b"RSK2";
/// Readers take a record that starts with one of these for an envelope.
const MAGICS: [&[u8]; 2] = [b"RSK1", MAGIC];

type Headers<'a> = BTreeMap<String, Cow<'a, str>>;

pub(super) struct Record {
    pub key: String,
    pub data: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Encoder {
    pub default_key: Option<String>,
    /// Of the data and the key together.
    pub max_bytes: usize,
}

impl Encoder {
    /// The partition key that the item or the settings give.
    pub fn given_key<'a>(&'a self, batch: &'a Batch, position: usize) -> Result<Option<Cow<'a, str>>> {
        self.choose_key(batch, position, &mut headers(batch, position)?)
    }

    /// The record, and its size as Kinesis counts it.
    pub fn encode(&self, request: &Request, position: usize, body: &[u8]) -> Result<(Record, usize)> {
        let mut headers = headers(&request.batch, position)?;
        let key = match self.choose_key(&request.batch, position, &mut headers)? {
            Some(key) if is_key(&key) => key.into_owned(),
            Some(_) => return Err(Error::new(A_KEY)),
            None => format!("{:016x}", request.delivery_id(position) as u64),
        };
        let data = envelop(&headers, body);
        let bytes = key.len() + data.len();
        if bytes > self.max_bytes {
            return Err(Error::new(format_args!(
                "the record has {bytes} bytes with its key and headers, and the stream takes {}",
                self.max_bytes
            )));
        }
        Ok((Record { key, data }, bytes))
    }

    /// Takes the key's header out of `headers`, whether or not it wins.
    fn choose_key<'a>(
        &'a self,
        batch: &'a Batch,
        position: usize,
        headers: &mut Headers<'a>,
    ) -> Result<Option<Cow<'a, str>>> {
        let field = |name| Ok(Field::of(batch, name).text(position)?.map(Cow::from));
        let default = self.default_key.as_deref().map(Cow::from);
        match field(KINESIS_PARTITION_KEY)?.or(headers.remove(KEY_HEADER)).or(default) {
            None => field(ORDER_KEY),
            key => Ok(key),
        }
    }
}

pub(super) fn is_key(key: &str) -> bool {
    (1..=256).contains(&key.chars().count())
}

fn headers(batch: &Batch, position: usize) -> Result<Headers<'_>> {
    let members = Field::of(batch, KINESIS_HEADERS).text_map(position)?.unwrap_or_default();
    Ok(members.into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect())
}

fn envelop(headers: &Headers<'_>, body: &[u8]) -> Vec<u8> {
    if headers.is_empty() && !MAGICS.iter().any(|magic| body.starts_with(magic)) {
        return body.to_vec();
    }
    let texts = || headers.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]);
    // A batch's offsets are 32 bits, and the size check follows.
    let length = |bytes: usize| (bytes as u32).to_be_bytes();
    let block_bytes = texts().map(|text| 4 + text.len()).sum();
    let mut data = Vec::with_capacity(8 + block_bytes + body.len());
    data.extend_from_slice(MAGIC);
    data.extend(length(block_bytes));
    for text in texts() {
        data.extend(length(text.len()));
        data.extend_from_slice(text);
    }
    data.extend_from_slice(body);
    data
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use spillway_core::{BodyKind, Column, ItemId};

    use super::*;

    fn encode(default_key: Option<&str>, body: &[u8], fields: &[(&str, &str)]) -> Result<Record> {
        let mut batch = Batch::new(BodyKind::Bytes, Column::repeat(body, 1));
        for (name, value) in fields {
            batch = batch.with_field(*name, Column::repeat(value.as_bytes(), 1));
        }
        let request = Request {
            batch,
            ids: vec![ItemId::default()].into(),
            chunk_ends: Vec::new(),
            route: 0,
            is_repeat: false,
        };
        let encoder = Encoder { default_key: default_key.map(str::to_owned), max_bytes: 1000 };
        Ok(encoder.encode(&request, 0, body)?.0)
    }

    #[test]
    fn writes_the_envelope() {
        let data = |body, headers| encode(None, body, &[(KINESIS_HEADERS, headers)]).unwrap().data;
        assert_eq!(data(b"hi", r#"{"A":"xy"}"#), b"RSK2\0\0\0\x0b\0\0\0\x01a\0\0\0\x02xyhi");
        assert_eq!(data(b"hi", r#"{"Partition-Key":"k"}"#), b"hi");
        assert_eq!(data(b"RSK1hi", "{}"), b"RSK2\0\0\0\0RSK1hi");
    }

    #[test]
    fn the_first_key_given_wins() {
        let fields = [
            (KINESIS_PARTITION_KEY, "item"),
            (KINESIS_HEADERS, r#"{"partition-key":"header"}"#),
            (ORDER_KEY, "order"),
        ];
        let key = |default, from: usize| encode(default, b"", &fields[from..]).unwrap().key;
        let keys = [key(Some("set"), 0), key(Some("set"), 1), key(Some("set"), 2), key(None, 2)];
        assert_eq!(keys, ["item", "header", "set", "order"]);
        assert_eq!(key(None, 3), key(None, 3), "a made-up key is the same on each attempt");
    }

    #[test]
    fn a_key_is_counted_in_characters_and_weighed_in_bytes() {
        let fits = |chars, body| encode(Some(&"é".repeat(chars)), &vec![0; body], &[]).is_ok();
        assert_eq!([fits(256, 488), fits(256, 489), fits(257, 0), fits(0, 0)], [true, false, false, false]);
    }

    fn take<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
        let length = u32::from_be_bytes(bytes.split_off(..4).unwrap().try_into().unwrap());
        bytes.split_off(..length as usize).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_reader_gets_back_the_headers_and_the_body(
            headers in prop::collection::btree_map("[a-zé:]{0,5}", ".{0,9}".prop_map(Cow::from), 0..3),
            body in "(RSK[12])?.{0,9}",
        ) {
            let data = envelop(&headers, body.as_bytes());
            let (mut rest, mut read) = (&data[..], Headers::new());
            prop_assert!(!data.starts_with(b"RSK1"));
            if let Some(after) = data.strip_prefix(MAGIC) {
                rest = after;
                let mut block = take(&mut rest);
                while !block.is_empty() {
                    let [name, value] = [(); 2].map(|()| String::from_utf8_lossy(take(&mut block)));
                    read.insert(name.into_owned(), value);
                }
            }
            prop_assert_eq!((read, rest), (headers, body.as_bytes()));
        }
    }
}
