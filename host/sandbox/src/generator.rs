//! A component as a source.

use std::path::Path;
use std::time::Instant;

use bytes::Bytes;
use spillway_core::json::JsonText;
use spillway_core::stage::{
    DataSource, Extent, Page, Reader, Rejection, Repeats, Setup, Source, Traits, Want,
};
use spillway_core::{Batch, BodyKind, Column, Result};
use wasmtime::component::{ResourceAny, TypedFunc};

use crate::inputs::Input;
use crate::instance::Instance;
use crate::stride::Stride;
use crate::{Plugin, PluginSettings, Role, check, wit};

/// It never commits its inputs: nothing says that the guest made use of all their items.
pub struct GuestSource {
    pub plugin: Plugin,
    pub config: JsonText,
    pub inputs: Vec<DataSource>,
}

impl Source for GuestSource {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let inputs = self.inputs.iter().map(|source| Input::new(source.clone(), setup)).collect();
        let reader = Instance::create(&self.plugin, Role::Generator, &self.config, setup, inputs)
            .and_then(|mut instance| {
                Ok(GuestReader {
                    generate: instance.method("generate")?,
                    stride: Stride::new(&self.plugin),
                    instance,
                })
            })
            .map_err(|error| self.plugin.blame(error))?;
        Ok(Box::new(reader))
    }

    fn extent(&self) -> Extent {
        Extent::of(None, &self.inputs)
    }

    fn repeats(&self) -> Result<Repeats> {
        Repeats::While(self.plugin.digest().to_owned()).and_inputs(&self.inputs)
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| input.source().reads_file(path))
    }
}

type Arguments = (ResourceAny, u64, u32, u32, u32);
type Answer = Result<wit::Generated, String>;

struct GuestReader {
    instance: Instance,
    stride: Stride,
    generate: TypedFunc<Arguments, (Answer,)>,
}

impl Reader for GuestReader {
    fn traits(&self) -> Traits {
        self.instance.traits
    }

    fn read(&mut self, want: Want) -> Result<Page> {
        let instance = &mut self.instance;
        let count = want.count.min(self.stride.items() as u32);
        let arguments = (instance.this, want.first, want.step, count, want.max_bytes);
        let made = |answer: &Answer| answer.as_ref().map_or(0, |page| page.items.bodies.ends.len());
        let start = Instant::now();
        instance
            .call(self.generate, arguments)
            .inspect(|answer| self.stride.note(made(answer), start.elapsed()))
            .and_then(|answer| answer.map_err(check::guest_error))
            .and_then(|returned| accept(instance.plugin.settings(), count, returned))
            .map_err(|error| instance.plugin.blame(error))
    }
}

fn accept(settings: &PluginSettings, wanted: u32, returned: wit::Generated) -> Result<Page> {
    let wit::Generated { items, rejections, done } = returned;
    let len = items.bodies.ends.len();
    check::require(len <= wanted as usize, format_args!("{len} items when {wanted} were wanted"))?;
    // It would be asked the same again, for ever.
    check::require(len > 0 || done, "no item, yet is not done")?;
    let mut rejections = check::rejections(rejections, len)?;
    let mut bodies = check::column(items.bodies, len)?;
    check::guard_tombstones(settings, &bodies, |position| check::is_rejected(&rejections, position))?;
    let kind = items.kind.into();
    if kind == BodyKind::Json {
        bodies = check::on_one_line(without_bad_json(bodies, &mut rejections));
    }
    let mut batch = Batch::new(kind, bodies);
    for (name, values) in check::metadata(items.metadata, len)? {
        check::guard_field(settings, &name, || values != Column::absent(len))?;
        batch = batch.with_field(name, values);
    }
    Ok(Page { batch, rejections, done })
}

/// Rejects the bodies that are not JSON, and empties every rejected entry, since those go unchecked.
fn without_bad_json(bodies: Column, rejections: &mut Vec<Rejection>) -> Column {
    let refuse = |(position, body): (usize, Option<&[u8]>)| {
        let body = body.filter(|_| !check::is_rejected(rejections, position))?;
        let rejection = Rejection::new(position, check::json_fault(body)?);
        Some(Rejection { raw: Some(Bytes::copy_from_slice(body)), ..rejection })
    };
    let refused: Vec<_> = bodies.iter().enumerate().filter_map(refuse).collect();
    rejections.extend(refused);
    if rejections.is_empty() {
        return bodies;
    }
    rejections.sort_by_key(|rejection| rejection.position);
    let entries = bodies.iter().enumerate();
    entries.map(|(position, body)| body.filter(|_| !check::is_rejected(rejections, position))).collect()
}
