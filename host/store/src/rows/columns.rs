//! Arrow columns that are filled a run at a time.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::types::{ByteArrayType, TimestampNanosecondType, UInt64Type, Utf8Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, GenericByteArray, PrimitiveArray};
use arrow_buffer::{Buffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::ArrowError;
use spillway_core::Column;

use super::schema::TIME_ZONE;

/// Takes the elements, and leaves room for about as many again.
fn take<T>(elements: &mut Vec<T>) -> Vec<T> {
    const MAX_ROOM_BYTES: usize = 4 << 20;
    let room = (elements.len() + elements.len() / 8).min(MAX_ROOM_BYTES / size_of::<T>());
    std::mem::replace(elements, Vec::with_capacity(room))
}

pub(super) fn numbers<T: ArrowPrimitiveType>(values: &mut Vec<T::Native>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(take(values).into(), None))
}

/// Where each value of a column ends.
pub(super) struct Offsets(Vec<i32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    /// An end that does not fit is caught by [`Self::finish`].
    #[inline]
    pub fn extend(&mut self, ends: impl Iterator<Item = usize>) {
        self.0.extend(ends.map(|end| end as i32));
    }

    pub fn finish(&mut self, last_end: usize) -> Result<OffsetBuffer<i32>, ArrowError> {
        i32::try_from(last_end).map_err(|_| ArrowError::OffsetOverflowError(last_end))?;
        let offsets = take(&mut self.0);
        self.0.push(0);
        Ok(OffsetBuffer::new(offsets.into()))
    }
}

/// A column of text or bytes.
pub(super) struct Strings {
    offsets: Offsets,
    data: Vec<u8>,
    nulls: NullBufferBuilder,
}

impl Default for Strings {
    fn default() -> Self {
        Self { offsets: Offsets::default(), data: Vec::new(), nulls: NullBufferBuilder::new(0) }
    }
}

impl Strings {
    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    #[inline]
    pub fn push(&mut self, value: &[u8]) {
        self.data.extend_from_slice(value);
        self.offsets.extend(std::iter::once(self.data.len()));
        self.nulls.append_non_null();
    }

    pub fn repeat(&mut self, value: &str, count: usize) {
        let start = self.data.len();
        let end = start + value.len() * count;
        self.data.reserve(end - start);
        self.data.extend_from_slice(if count > 0 { value.as_bytes() } else { &[] });
        while self.data.len() < end {
            let filled = self.data.len();
            self.data.extend_from_within(start..filled.min(start + end - filled));
        }
        self.offsets.extend((1..count + 1).map(|copies| start + copies * value.len()));
        self.nulls.append_n_non_nulls(count);
    }

    pub fn repeat_or_null(&mut self, value: Option<&str>, count: usize) {
        match value {
            Some(value) => self.repeat(value, count),
            None => {
                self.offsets.extend(repeat_n(self.data.len(), count));
                self.nulls.append_n_nulls(count);
            }
        }
    }

    pub fn append(&mut self, column: &Column) {
        let start = self.data.len();
        self.data.extend_from_slice(column.data());
        self.offsets.extend(column.ends().map(|end| start + end as usize));
        match column.present() {
            Some(present) => self.nulls.append_slice(present),
            None => self.nulls.append_n_non_nulls(column.len()),
        }
    }

    /// Adds `count` values as text, with `default` for the absent ones. Bytes that are not UTF-8 become U+FFFD.
    pub fn append_text(&mut self, column: Option<&Column>, default: Option<&str>, count: usize) {
        match column {
            None => self.repeat_or_null(default, count),
            Some(column) if column.present().is_none() && column.data().is_ascii() => self.append(column),
            Some(column) => column.iter().for_each(|value| {
                self.repeat_or_null(value.map(String::from_utf8_lossy).as_deref().or(default), 1);
            }),
        }
    }

    pub fn finish_as<T: ByteArrayType<Offset = i32>>(&mut self) -> Result<ArrayRef, ArrowError> {
        let offsets = self.offsets.finish(self.data.len())?;
        Ok(Arc::new(GenericByteArray::<T>::try_new(
            offsets,
            take(&mut self.data).into(),
            self.nulls.finish(),
        )?))
    }

    pub fn finish_text(&mut self) -> Result<ArrayRef, ArrowError> {
        self.finish_as::<Utf8Type>()
    }
}

/// A column of 64-bit numbers, of which some may be absent.
pub(super) struct Numbers {
    values: Vec<u64>,
    nulls: NullBufferBuilder,
}

impl Default for Numbers {
    fn default() -> Self {
        Self { values: Vec::new(), nulls: NullBufferBuilder::new(0) }
    }
}

impl Numbers {
    pub fn repeat(&mut self, number: Option<u64>, count: usize) {
        self.values.extend(repeat_n(number.unwrap_or(0), count));
        match number {
            Some(_) => self.nulls.append_n_non_nulls(count),
            None => self.nulls.append_n_nulls(count),
        }
    }

    pub fn extend(&mut self, numbers: impl Iterator<Item = u64>) {
        let before = self.values.len();
        self.values.extend(numbers);
        self.nulls.append_n_non_nulls(self.values.len() - before);
    }

    pub fn finish(&mut self) -> ArrayRef {
        Arc::new(self.finish_as::<UInt64Type>())
    }

    /// As nanoseconds since the Unix epoch.
    pub fn finish_times(&mut self) -> ArrayRef {
        Arc::new(self.finish_as::<TimestampNanosecondType>().with_timezone(TIME_ZONE))
    }

    fn finish_as<T: ArrowPrimitiveType>(&mut self) -> PrimitiveArray<T> {
        PrimitiveArray::new(Buffer::from_vec(take(&mut self.values)).into(), self.nulls.finish())
    }
}
