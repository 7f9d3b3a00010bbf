//! Charts over a publisher's time, as SVG. All have the same time axis, so they read as one.

use std::error::Error;

use maud::{Markup, PreEscaped, html};
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::course::Course;
use crate::span::Span;
use crate::words;

pub const BLUE: RGBColor = RGBColor(0x2b, 0x7b, 0xe4);
pub const TEAL: RGBColor = RGBColor(0x12, 0xa5, 0x94);
pub const AMBER: RGBColor = RGBColor(0xe8, 0x93, 0x0c);
pub const RED: RGBColor = RGBColor(0xe5, 0x48, 0x4d);
pub const PURPLE: RGBColor = RGBColor(0x8e, 0x5b, 0xd6);
pub const GREY: RGBColor = RGBColor(0x7d, 0x87, 0x96);

const WIDTH: u32 = 1000;
const LANE_HEIGHT: u32 = 38;
const TIME_AXIS_HEIGHT: u32 = 24;
const MARGIN: u32 = 8;
/// The page's style sheet gives text its font and colour.
const FONT: (&str, u32) = ("sans-serif", 15);
/// Values further apart than this get a logarithmic axis, where one is allowed.
const LINEAR_RANGE: f64 = 30.0;

type Drawn = Result<(), Box<dyn Error>>;
type Canvas<'a, 'b, Y> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, Y>>;

/// One value for each of some spans.
pub struct Series {
    name: String,
    color: RGBColor,
    /// With the start and end of its span.
    values: Vec<(f64, f64, Option<f64>)>,
    is_filled: bool,
    stroke: u32,
}

impl Series {
    pub fn new(name: &str, color: RGBColor, spans: &[Span], value: impl Fn(&Span) -> Option<f64>) -> Self {
        let values =
            spans.iter().map(|span| (span.start, span.end(), value(span).filter(|it| it.is_finite())));
        Self { name: name.to_owned(), color, values: values.collect(), is_filled: false, stroke: 2 }
    }

    pub fn filled(self) -> Self {
        Self { is_filled: true, ..self }
    }

    /// It still shows where another line lies on it.
    pub fn thick(self) -> Self {
        Self { stroke: 3, ..self }
    }

    pub fn is_seen(&self) -> bool {
        self.values().any(|value| value > 0.0)
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.values.iter().filter_map(|(_, _, value)| *value)
    }

    /// Each unbroken part as steps: a value holds for its whole span.
    fn steps(&self, unit: f64) -> Vec<Vec<(f64, f64)>> {
        let mut parts = vec![Vec::<(f64, f64)>::new()];
        for &(start, end, value) in &self.values {
            let part = parts.last_mut().expect("there is always one");
            match (value, part.last_mut()) {
                (None, _) => parts.push(Vec::new()),
                (Some(value), Some(last)) if last.1 == value => last.0 = end / unit,
                (Some(value), _) => part.extend([(start / unit, value), (end / unit, value)]),
            }
        }
        parts.retain(|part| !part.is_empty());
        parts
    }
}

/// What the values are.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    PerSecond,
    Milliseconds,
}

pub fn lines(title: &str, height: u32, scale: Scale, course: &Course, series: &[Series]) -> Markup {
    let values = || series.iter().flat_map(Series::values);
    let (least, most) = (values().fold(f64::MAX, f64::min).max(1e-3), values().fold(0.0, f64::max));
    let is_logarithmic = scale == Scale::Milliseconds && most > least * LINEAR_RANGE;
    let label = |value: &f64| match scale {
        Scale::PerSecond => words::compact(*value),
        Scale::Milliseconds if *value >= 1000.0 => format!("{} s", words::number(value / 1000.0)),
        Scale::Milliseconds if *value > 0.0 => words::milliseconds(*value),
        Scale::Milliseconds => "0".to_owned(),
    };
    let svg = if is_logarithmic {
        let (floor, top) = (10f64.powf(least.log10().floor()), most * 1.5);
        draw(course, height, (floor..top).log_scale(), Some(&label), |canvas, unit| {
            draw_series(canvas, unit, series)
        })
    } else {
        let top = if most > 0.0 { most * 1.08 } else { 1.0 };
        draw(course, height, 0.0..top, Some(&label), |canvas, unit| draw_series(canvas, unit, series))
    };
    let unit = match scale {
        Scale::PerSecond => "a second",
        Scale::Milliseconds if is_logarithmic => "from the due time, on a log scale",
        Scale::Milliseconds => "from the due time",
    };
    figure(title, unit, series, svg)
}

/// A strip for each series, whose values are shares from 0 to 1.
pub fn lanes(title: &str, unit: &str, course: &Course, series: &[Series]) -> Markup {
    const FULL: f64 = 0.45;
    let height = LANE_HEIGHT * series.len() as u32 + TIME_AXIS_HEIGHT + MARGIN;
    let svg = draw(course, height, 0.0..series.len() as f64, None, |canvas, unit| {
        for (lane, series) in series.iter().rev().enumerate() {
            let (floor, end) = (lane as f64 + 0.05, canvas.x_range().end);
            let track = Rectangle::new([(0.0, floor), (end, floor + FULL)], GREY.mix(0.12).filled());
            canvas.draw_series([track])?;
            for part in series.steps(unit) {
                // The least share still shows.
                let height = |share: f64| if share > 0.0 { share.clamp(0.12, 1.0) * FULL } else { 0.0 };
                let part: Vec<_> = part.into_iter().map(|(at, share)| (at, floor + height(share))).collect();
                canvas.draw_series([Polygon::new(down_to(floor, &part), series.color.mix(0.8))])?;
            }
            canvas.draw_series([Text::new(series.name.clone(), (0.0, floor + 0.85), FONT)])?;
        }
        Ok(())
    });
    figure(title, unit, &[], svg)
}

fn figure(title: &str, unit: &str, legend: &[Series], svg: Markup) -> Markup {
    html! {
        figure {
            figcaption {
                h3 { (title) " " small { (unit) } }
                @for Series { name, color: RGBColor(red, green, blue), .. } in legend {
                    span { i style={ "background:rgb(" (red) " " (green) " " (blue) ")" } {} (name) }
                }
            }
            div.plot role="img" aria-label={ (title) " over time" } { (svg) }
        }
    }
}

/// Draws the axes, the outages and the breaks, and then `content`, which gets the seconds in a unit of time.
fn draw<Y>(
    course: &Course,
    height: u32,
    values: Y,
    label: Option<&dyn Fn(&f64) -> String>,
    content: impl FnOnce(&mut Canvas<Y::CoordDescType>, f64) -> Drawn,
) -> Markup
where
    Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
{
    let seconds = course.seconds().max(1e-6);
    let units = [(5.0 * 3600.0, 3600.0, "h"), (300.0, 60.0, "min"), (1.0, 1.0, "s"), (0.0, 1e-3, "ms")];
    let (_, unit, unit_name) = units.into_iter().find(|(from, ..)| seconds >= *from).unwrap_or(units[3]);
    let mut svg = String::new();
    let drawn = (|| -> Drawn {
        let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        let mut canvas = ChartBuilder::on(&area)
            .margin_top(MARGIN)
            .margin_right(24)
            .x_label_area_size(TIME_AXIS_HEIGHT)
            .y_label_area_size(60)
            .build_cartesian_2d(0.0..seconds / unit, values)?;
        canvas
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GREY.mix(0.18))
            .axis_style(TRANSPARENT)
            .label_style(FONT)
            .x_labels(13)
            .y_labels(if label.is_some() { 6 } else { 0 })
            .x_label_formatter(&|at| format!("{} {unit_name}", words::number(*at)))
            .y_label_formatter(label.unwrap_or(&|_| String::new()))
            .draw()?;
        let (floor, top) = (canvas.y_range().start, canvas.y_range().end);
        let outages = course.outages.iter().map(|time| [(time.start / unit, floor), (time.end / unit, top)]);
        canvas.draw_series(outages.map(|corners| Rectangle::new(corners, RED.mix(0.13).filled())))?;
        content(&mut canvas, unit)?;
        let breaks = course.breaks.iter().map(|gap| vec![(gap.at / unit, floor), (gap.at / unit, top)]);
        canvas.draw_series(breaks.map(|line| PathElement::new(line, PURPLE.stroke_width(2))))?;
        Ok(area.present()?)
    })();
    match drawn {
        // The library escapes the text and the attributes that it writes.
        Ok(()) => PreEscaped(svg),
        Err(error) => html! { p.note { "This chart cannot be drawn: " (error) } },
    }
}

fn draw_series<Y>(canvas: &mut Canvas<Y>, unit: f64, series: &[Series]) -> Drawn
where
    Y: Ranged<ValueType = f64>,
{
    let floor = canvas.y_range().start;
    for series in series {
        for mut part in series.steps(unit) {
            part.iter_mut().for_each(|(_, value)| *value = value.max(floor));
            if series.is_filled {
                canvas.draw_series([Polygon::new(down_to(floor, &part), series.color.mix(0.16))])?;
            }
            canvas.draw_series([PathElement::new(part, series.color.stroke_width(series.stroke))])?;
        }
    }
    Ok(())
}

/// The area between `line` and `floor`.
fn down_to(floor: f64, line: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let corners = line.last().into_iter().chain(line.first()).map(|&(at, _)| (at, floor));
    line.iter().copied().chain(corners).collect()
}
