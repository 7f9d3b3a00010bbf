//! `Stacking`, and `FromDataSources`, which is stacking with turns that never end.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use spillway_core::stage::{DataSource, Extent, Reader, Repeats, Setup, Source, Want};
use spillway_core::{Result, SettingError};

use super::cursor::Cursor;
use super::page::{Fill, PageBuilder, Quota};
use super::{Wrapping, lettuce};

/// Reads its inputs one after another.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct JoinSettings {
    /// How many items to take. Fewer in the inputs is an error.
    pub count: Option<u64>,
}

/// Lets its inputs take turns.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct StackingSettings {
    /// How many items each turn takes. The list repeats.
    pub items_per_generator: Vec<u64>,
    /// How many items to take. Fewer in the inputs is an error.
    pub count: Option<u64>,
    /// Starts a spent input again, in place of skipping its turns.
    #[serde(default)]
    pub loop_finished_generators: bool,
}

/// A source of the items of other sources.
pub struct Stacking {
    inputs: Vec<DataSource>,
    settings: StackingSettings,
    wrapping: Wrapping,
}

impl Stacking {
    /// The inputs take turns.
    pub fn new(settings: StackingSettings, inputs: Vec<DataSource>) -> Result<Self, SettingError> {
        if settings.items_per_generator.iter().all(|&items| items == 0) {
            return Err(SettingError::new("no turn takes an item").under("ItemsPerGenerator"));
        }
        if settings.loop_finished_generators && settings.count.is_none() {
            let error = SettingError::new("looping needs a `Count` to end at");
            return Err(error.under("LoopFinishedGenerators"));
        }
        Ok(Self { inputs, settings, wrapping: Wrapping::None })
    }

    /// The inputs follow one another.
    pub fn joined(settings: JoinSettings, inputs: Vec<DataSource>, wrapping: Wrapping) -> Self {
        let (items_per_generator, count) = (vec![u64::MAX], settings.count);
        let settings = StackingSettings { items_per_generator, count, loop_finished_generators: false };
        Self { inputs, settings, wrapping }
    }
}

impl Source for Stacking {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Reader>> {
        let turns = Turns {
            cursors: self.inputs.iter().map(|input| Cursor::new(input, setup)).collect(),
            quota: Quota::new(self.settings.count),
            settings: self.settings.clone(),
            wrapping: self.wrapping,
            turn: 0,
            taken_in_turn: 0,
            last_fruitful_turn: 0,
        };
        Ok(turns.into_reader())
    }

    fn extent(&self) -> Extent {
        self.settings
            .count
            .map_or_else(|| Extent::sum(&self.inputs), |count| Extent::of(Some(count), &self.inputs))
    }

    fn repeats(&self) -> Result<Repeats> {
        Repeats::ALWAYS.and_inputs(&self.inputs)
    }

    fn commit(&self) -> Result<()> {
        // Otherwise its own end is not the end of every input.
        let exhausts_inputs =
            self.settings.count.is_none() && !self.settings.items_per_generator.contains(&0);
        self.inputs.iter().filter(|_| exhausts_inputs).try_for_each(|input| input.source().commit())
    }

    fn abandon(&self) -> Result<()> {
        self.inputs.iter().try_for_each(|input| input.source().abandon())
    }

    fn reads_file(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| input.source().reads_file(path))
    }
}

struct Turns {
    cursors: Vec<Cursor>,
    settings: StackingSettings,
    wrapping: Wrapping,
    quota: Quota,
    turn: usize,
    taken_in_turn: u64,
    last_fruitful_turn: usize,
}

impl Fill for Turns {
    fn fill(&mut self, page: &mut PageBuilder) -> Result<bool> {
        let (inputs, sizes) = (self.cursors.len(), &self.settings.items_per_generator);
        while self.quota.left() > 0 && page.has_room() {
            // By then every input has met every size of turn that it ever will.
            if inputs == 0 || self.turn - self.last_fruitful_turn > inputs * sizes.len() {
                return self.quota.end("inputs");
            }
            let cursor = &mut self.cursors[self.turn % inputs];
            if self.taken_in_turn < sizes[self.turn % sizes.len()] {
                if cursor.is_starved() && !page.is_empty() {
                    break;
                }
                let room = page.room();
                let count = u64::from(room.count).min(self.quota.left()) as u32;
                let (index, max_bytes) = (cursor.index(), room.max_bytes / inputs as u32);
                if let Some(entry) = cursor.peek(Want { count, max_bytes: max_bytes.max(1), ..room })? {
                    match (self.wrapping, entry.body()) {
                        (Wrapping::Lettuce, Some((_, envelope))) => {
                            let place = format_args!("item {index} of input {}", self.turn % inputs + 1);
                            if lettuce::unwrap_into(page, envelope, place) {
                                entry.copy_metadata_to(page);
                            }
                        }
                        (_, body) if page.takes(body.map(|(kind, _)| kind)) => entry.copy_to(page),
                        _ => break,
                    }
                    cursor.advance();
                    self.quota.taken += 1;
                    (self.taken_in_turn, self.last_fruitful_turn) = (self.taken_in_turn + 1, self.turn);
                    continue;
                }
                if self.settings.loop_finished_generators && index > 0 {
                    cursor.restart();
                    continue;
                }
            }
            (self.turn, self.taken_in_turn) = (self.turn + 1, 0);
        }
        Ok(self.quota.left() == 0)
    }
}
