//! SAM 2.1's four networks, and one step of tracking through them.

use std::sync::Arc;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::colours::Colours;
use super::memory::{MEMORY_WIDTH, Memory, Recollection};
use super::{Preset, SIZES, Weights};
use crate::geometry::{Mask, Point, Rect, Size, SoftMask};
use crate::media::{Filter, resize};
use crate::runtime::{Checkpoint, Lazy, Network, Runtime};
use crate::store::Floats;
use crate::{Error, Result};

const WIDTH: usize = 256;
/// Input pixels along one side of a cell of features, and of a point of a mask.
const CELL: usize = 16;
const MASK_STEP: usize = 4;
const NO_OBJECT: f32 = -1024.0;
const NO_POINT: i64 = 4;

/// What marks an object on a frame, in the frame's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    Box(Rect),
    Click(Point),
}

/// A part of a frame as the encoder saw it. One serves every object.
#[derive(Serialize, Deserialize)]
pub struct Features {
    pub view: Rect,
    coarse: Floats,
    half: Floats,
    quarter: Floats,
    colours: Colours,
}

/// One object on one frame.
#[derive(Clone)]
pub struct Outline {
    pub soft: SoftMask,
    /// The network's estimate of the mask's IoU with the truth.
    pub quality: f32,
    pub visible: bool,
    pointer: Arc<[f32]>,
}

impl Outline {
    fn hide(&mut self) {
        (self.soft.logits, self.visible) = (vec![NO_OBJECT; self.soft.logits.len()].into(), false);
    }

    /// The same object, with each grid point set by how much of its square `mask` covers.
    pub(super) fn shaped_as(self, mask: &Mask) -> Self {
        const SUREST: f32 = 10.0;
        let SoftMask { view, side, .. } = self.soft;
        let logit = |point: usize| {
            let is_covered = |part: &usize| {
                let along =
                    |cell: usize, third: usize| (cell as f32 + (third as f32 + 0.5) / 3.0) / side as f32;
                let (x, y) = (along(point % side, part % 3), along(point / side, part / 3));
                mask.contains((view.x1 + x * view.width()) as u32, (view.y1 + y * view.height()) as u32)
            };
            SUREST * ((0..9).filter(is_covered).count() as f32 / 4.5 - 1.0)
        };
        let soft = SoftMask { view, side, logits: (0..side * side).map(logit).collect() };
        Self { soft, visible: true, ..self }
    }

    /// Gives up the pixels of a `rival` that it has run into, and with them the object if little else is left.
    pub fn yield_to(&mut self, rival: &Mask, picture: Size) {
        let (before, left) = (self.soft.inside().count(), self.soft.without(rival, picture));
        let after = left.inside().count();
        if after * 10 < before {
            self.hide();
        } else if after * 10 < before * 7 {
            self.soft = left;
        }
    }
}

pub struct Sam {
    runtime: Runtime,
    checkpoint: Checkpoint,
    size: &'static str,
    pub(super) preset: Preset,
    networks: [Lazy<Network>; 4],
}

#[derive(Clone, Copy)]
enum Part {
    Encoder,
    Decoder,
    Memory,
    Attention,
}

impl Sam {
    pub fn new(runtime: &Runtime, weights: &Weights, preset: Preset) -> Result<Self> {
        let checkpoint = match weights {
            Weights::Published(size) => runtime.checkpoint(&format!("sam2.1-{size}"))?,
            Weights::Folder(folder) if folder.is_dir() => Checkpoint::in_folder(folder)?,
            Weights::Folder(name) => {
                return Err(Error::in_file(
                    name,
                    "the tracker must be tiny, small, base-plus, large or a folder",
                ));
            }
        };
        let has_block =
            |block: usize| checkpoint.has(&format!("vision_encoder.backbone.blocks.{block}.attn.qkv.weight"));
        let (size, _) = SIZES
            .into_iter()
            .find(|&(_, blocks)| has_block(blocks - 1) && !has_block(blocks))
            .ok_or_else(|| {
                checkpoint.fault("these are not SAM 2.1 weights as transformers' Sam2VideoModel saves them")
            })?;
        Ok(Self { runtime: runtime.clone(), checkpoint, size, preset, networks: Default::default() })
    }

    /// Changes whenever this tracker could give other masks.
    pub fn identity(&self) -> String {
        self.preset.identity(self.checkpoint.identity())
    }

    fn network(&self, part: Part) -> Result<Arc<Network>> {
        self.networks[part as usize].get(|| {
            let encoder = format!("encoder-{}", self.size);
            let name = [encoder.as_str(), "decoder", "memory", "attention"][part as usize];
            let variant = if self.preset == Preset::Fast { "fast" } else { "exact" };
            self.runtime.load(&format!("sam-{name}.{variant}"), &self.checkpoint)
        })
    }

    fn side(&self) -> usize {
        if self.preset == Preset::Fast { 512 } else { 1024 }
    }

    pub fn encode(&self, frame: &RgbImage, view: Rect) -> Result<Features> {
        let side = self.side();
        let pixels = resize(frame, view, Size::square(side as u32), Filter::Bilinear);
        let mut outputs =
            self.network(Part::Encoder)?.call().shaped("pixels", &[side, side, 3], pixels.as_raw()).run()?;
        let mut take = |name: &str| outputs.take(name).map(|tensor| Floats(tensor.to_vec()));
        let colours = Colours::of(&pixels, MASK_STEP as u32);
        Ok(Features {
            view,
            colours,
            coarse: take("features")?,
            half: take("half")?,
            quarter: take("quarter")?,
        })
    }

    /// The object that `hint` marks.
    pub fn outline(&self, features: &Features, hint: Hint) -> Result<Outline> {
        let (single, readings) = self.readings(features, hint)?;
        let unambiguous = matches!(hint, Hint::Box(_)) && single.soft.stability(0.05) >= 0.98;
        Ok(if unambiguous { single } else { best(readings) })
    }

    /// What `hint` may mean: the network's answer when there is no doubt, and its three when there is.
    pub fn readings(&self, features: &Features, hint: Hint) -> Result<(Outline, [Outline; 3])> {
        match hint {
            Hint::Box(rect) => self.readings_of(features, Some(rect), &[]),
            Hint::Click(point) => self.readings_of(features, None, &[point]),
        }
    }

    /// Like [`readings`](Self::readings), for one object that is in `rect` and under all the `clicks`.
    pub fn readings_of(
        &self,
        features: &Features,
        rect: Option<Rect>,
        clicks: &[Point],
    ) -> Result<(Outline, [Outline; 3])> {
        let corners = rect.into_iter().flat_map(|rect| [((rect.x1, rect.y1), 2), ((rect.x2, rect.y2), 3)]);
        let (marks, mut labels): (Vec<Point>, Vec<i64>) =
            corners.chain(clicks.iter().map(|&click| (click, 1))).unzip();
        labels.push(NO_POINT);
        let (view, half_pixel) = (features.view, 0.5 / self.side() as f32);
        let within_view = |(x, y): Point| {
            [(x - view.x1) / view.width() + half_pixel, (y - view.y1) / view.height() + half_pixel]
        };
        let points: Vec<f32> = marks.into_iter().flat_map(within_view).chain([0.0; 2]).collect();
        self.decode(features, None, &points, &labels)
    }

    /// The memory of an object first seen as `outline`, to be followed through `frames` frames in all.
    pub fn start(&self, features: &Features, outline: &Outline, frames: usize) -> Result<Memory> {
        Ok(Memory::new(self.recollect(features, outline, true)?, self.preset, frames))
    }

    /// Finds the remembered object in the next frame.
    pub fn find(&self, features: &Features, memory: &Memory) -> Result<Outline> {
        let (bank, network) = (memory.bank(), self.network(Part::Attention)?);
        let queries =
            (self.preset == Preset::Fast).then(|| self.cells(memory.last_seen(), features.view).queries());
        let mut call = network
            .call()
            .rows("features", WIDTH, &features.coarse)
            .rows("memory", MEMORY_WIDTH, &bank.values)
            .list("places", &bank.places)
            .list("ages", &bank.ages)
            .rows("pointers", WIDTH, &bank.pointers)
            .list("pointer_ages", &bank.pointer_ages);
        if let Some(queries) = &queries {
            call = call.list("queries", &queries.places).list("query_bias", &queries.bias);
            call = call.list("nearest", &queries.nearest).list("key_bias", &bank.bias);
        }
        let conditioned = call.run()?.take("conditioned")?;
        let mut found = best(self.decode(features, Some(&conditioned), &[0.0; 4], &[NO_POINT; 2])?.1);
        if self.preset == Preset::Fast && memory.disowns(&found.soft, &features.colours) {
            found.hide();
        }
        Ok(found)
    }

    /// Adds what was found in a frame to the object's memory.
    pub fn remember(&self, features: &Features, outline: &Outline, memory: &mut Memory) -> Result<()> {
        memory.push(self.recollect(features, outline, false)?);
        Ok(())
    }

    fn cells(&self, mask: &SoftMask, view: Rect) -> Cells {
        Cells::under(mask, view, self.side() / CELL)
    }

    fn decode(
        &self,
        features: &Features,
        conditioned: Option<&[f32]>,
        points: &[f32],
        labels: &[i64],
    ) -> Result<(Outline, [Outline; 3])> {
        let mut outputs = self
            .network(Part::Decoder)?
            .call()
            .rows("features", WIDTH, conditioned.unwrap_or(&features.coarse))
            .rows("half", 4 * 64, &features.half)
            .rows("quarter", 16 * 32, &features.quarter)
            .list("fresh", &[f32::from(conditioned.is_none())])
            .rows("points", 2, points)
            .list("labels", labels)
            .run()?;
        let (masks, qualities, pointers) =
            (outputs.take("masks")?, outputs.take("qualities")?, outputs.take("pointers")?);
        let (visible, side) = (outputs.take("presence")?[0] > 0.0, self.side() / MASK_STEP);
        let outline = |mask: usize, pointer: usize| {
            let points = side * side;
            let logits = if visible {
                masks[mask * points..][..points].into()
            } else {
                vec![NO_OBJECT; points].into()
            };
            let pointer = pointers[pointer * WIDTH..][..WIDTH].into();
            Outline {
                soft: SoftMask { view: features.view, side, logits },
                quality: qualities[mask],
                visible,
                pointer,
            }
        };
        // A box keeps the first token's pointer whichever mask is taken, as SAM 2.1 does.
        let boxed = labels[0] == 2;
        Ok((outline(0, 0), [1, 2, 3].map(|mask| outline(mask, if boxed { 0 } else { mask }))))
    }

    fn recollect(&self, features: &Features, outline: &Outline, prompted: bool) -> Result<Recollection> {
        let cells = self.cells(&outline.soft, features.view);
        let kept = if self.preset == Preset::Fast { cells.keys() } else { cells.all() };
        let values = self
            .network(Part::Memory)?
            .call()
            .rows("features", WIDTH, &features.coarse)
            .rows("mask", outline.soft.side, &outline.soft.logits)
            .list("sharpness", &[if prompted { 1e4_f32 } else { 1.0 }])
            .list("hidden", &[f32::from(!outline.visible)])
            .list("kept", &kept.places)
            .run()?
            .take("memory")?
            .to_vec();
        let palette = features.colours.under(&outline.soft);
        Ok(Recollection {
            values,
            kept,
            palette,
            pointer: outline.pointer.clone(),
            mask: outline.soft.clone(),
        })
    }
}

fn best([first, second, third]: [Outline; 3]) -> Outline {
    [second, third]
        .into_iter()
        .fold(first, |best, other| if other.quality > best.quality { other } else { best })
}
