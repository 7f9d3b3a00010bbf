//! The instances of one filter or serializer, and what happens when one breaks.

use std::ops::Range;

use parking_lot::Mutex;
use spillway_core::stage::{Factory, Serializer, Setup, Traits};
use spillway_core::{Error, Result};

pub(crate) struct Workers<T: ?Sized> {
    factory: Factory<T>,
    setup: Setup,
    stateless: bool,
    idle: Mutex<Vec<Box<T>>>,
}

/// How a stretch of a batch fared.
pub(crate) enum Stretch<R> {
    Done(R),
    /// This one item breaks the stage.
    Guilty(Error),
}

impl<T: ?Sized> Workers<T> {
    /// Makes the first instance, which is the only one unless it is stateless.
    pub fn new(factory: &Factory<T>, setup: Setup, traits_of: impl Fn(&T) -> Traits) -> Result<Self> {
        let first = factory.create(&setup)?;
        let stateless = traits_of(&first).stateless;
        Ok(Self { factory: factory.clone(), setup, stateless, idle: Mutex::new(vec![first]) })
    }

    pub fn name(&self) -> &str {
        self.factory.name()
    }

    /// If not, the caller must make one call at a time, in the items' order.
    pub fn is_stateless(&self) -> bool {
        self.stateless
    }

    /// Asks an idle instance a question that takes no time.
    pub fn peek<R>(&self, ask: impl FnOnce(&T) -> R) -> Option<R> {
        self.idle.lock().last().map(|instance| ask(instance))
    }

    /// Works through `len` items, all at once if nothing breaks. A stateless stage that breaks is rebuilt
    /// and tried item by item; with `stop_at_guilty`, the items after the first guilty one are left out.
    pub fn run<R>(
        &self,
        len: usize,
        stop_at_guilty: bool,
        call: impl Fn(&mut T, Range<usize>) -> Result<R>,
    ) -> Result<Vec<(Range<usize>, Stretch<R>)>> {
        let attempt = |range: Range<usize>| -> Result<Stretch<R>> {
            let mut instance = self.instance()?;
            match call(&mut instance, range) {
                Ok(result) => {
                    self.idle.lock().push(instance);
                    Ok(Stretch::Done(result))
                }
                Err(error) if self.stateless => Ok(Stretch::Guilty(error)),
                Err(error) => Err(error),
            }
        };
        let whole = attempt(0..len)?;
        if len == 1 || matches!(whole, Stretch::Done(_)) {
            return Ok(vec![(0..len, whole)]);
        }
        // Halving would wait out a timeout once for each half that holds the guilty item.
        let mut stretches = Vec::new();
        for position in 0..len {
            let stretch = attempt(position..position + 1)?;
            let stop = stop_at_guilty && matches!(stretch, Stretch::Guilty(_));
            stretches.push((position..position + 1, stretch));
            if stop {
                break;
            }
        }
        Ok(stretches)
    }

    fn instance(&self) -> Result<Box<T>> {
        let idle = self.idle.lock().pop();
        match idle {
            Some(instance) => Ok(instance),
            None if self.stateless => self.factory.create(&self.setup),
            None => Err(Error::new(format_args!("`{}` broke earlier, and its state is lost", self.name()))),
        }
    }
}

impl Workers<dyn Serializer> {
    pub fn serializer(factory: Option<&Factory<dyn Serializer>>, setup: Setup) -> Result<Option<Self>> {
        factory.map(|factory| Self::new(factory, setup, <dyn Serializer>::traits)).transpose()
    }
}
