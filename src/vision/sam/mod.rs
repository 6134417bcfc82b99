//! SAM 2.1's four networks, and one step of tracking through them.

mod cells;
mod memory;
mod variants;

use std::sync::Arc;

use image::RgbImage;

use super::memo;
use super::{Effort, Outline, Tracker};
use crate::geometry::{Point, Rect, Size, SoftMask};
use crate::media::{Filter, resize};
use crate::runtime::{Checkpoint, Lazy, Network, Runtime};
use crate::store::Floats;
use crate::{Error, Result};
use cells::{Cells, Sample};
use memory::{MEMORY_WIDTH, Memory, MemoryBank, MemoryEntry};
use variants::SIZES;
pub use variants::{Preset, Weights};

const WIDTH: usize = 256;
/// Input pixels along one side of a cell of features, and of a point of a mask.
const CELL: usize = 16;
const MASK_STEP: usize = 4;
const NO_POINT: i64 = 4;

pub struct Features {
    view: Rect,
    coarse: Floats,
    half: Floats,
    quarter: Floats,
}

pub struct Sam {
    runtime: Runtime,
    checkpoint: Checkpoint,
    size: &'static str,
    preset: Preset,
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
            let logits = masks[mask * side * side..][..side * side].into();
            let soft = SoftMask { view: features.view, side, logits };
            Outline {
                soft: if visible { soft } else { soft.emptied() },
                quality: qualities[mask],
                token: pointers[pointer * WIDTH..][..WIDTH].into(),
            }
        };
        // A box keeps the first token's pointer whichever mask is taken, as SAM 2.1 does.
        let boxed = labels[0] == 2;
        let mut readings = [1, 2, 3].map(|mask| outline(mask, if boxed { 0 } else { mask }));
        readings.sort_by(|a, b| b.quality.total_cmp(&a.quality));
        Ok((outline(0, 0), readings))
    }

    /// The likeliest outline of what a `bank` remembers. Without `queries`, every cell attends.
    fn attend(&self, features: &Features, bank: &MemoryBank, queries: Option<&Sample>) -> Result<Outline> {
        let network = self.network(Part::Attention)?;
        let mut call = network
            .call()
            .rows("features", WIDTH, &features.coarse)
            .rows("memory", MEMORY_WIDTH, &bank.values)
            .list("places", &bank.places)
            .list("ages", &bank.ages)
            .rows("pointers", WIDTH, &bank.pointers)
            .list("pointer_ages", &bank.pointer_ages);
        if let Some(queries) = queries {
            call = call.list("queries", &queries.places).list("query_bias", &queries.bias);
            call = call.list("nearest", &queries.nearest).list("key_bias", &bank.bias);
        }
        let conditioned = call.run()?.take("conditioned")?;
        let [best, ..] = self.decode(features, Some(&conditioned), &[0.0; 4], &[NO_POINT; 2])?.1;
        Ok(best)
    }

    fn recollect(&self, features: &Features, outline: &Outline, prompted: bool) -> Result<MemoryEntry> {
        let cells = self.cells(&outline.soft, features.view);
        let values = self
            .network(Part::Memory)?
            .call()
            .rows("features", WIDTH, &features.coarse)
            .rows("mask", outline.soft.side, &outline.soft.logits)
            .list("sharpness", &[if prompted { 1e4_f32 } else { 1.0 }])
            .list("hidden", &[f32::from(outline.soft.is_emptied())])
            .list("kept", &cells.all().places)
            .run()?
            .take("memory")?
            .to_vec();
        Ok(MemoryEntry { values, cells, pointer: outline.token.clone(), mask: outline.soft.clone() })
    }
}

impl Tracker for Sam {
    type Features = Features;
    type Memory = Memory;

    fn is_exact(&self) -> bool {
        self.preset == Preset::Exact
    }

    fn encode(&self, picture: &RgbImage, view: Rect) -> Result<Features> {
        let pixels = resize(picture, view, Size::square(self.side() as u32), Filter::Bilinear);
        let [coarse, half, quarter] =
            memo::run(&*self.network(Part::Encoder)?, &pixels, ["features", "half", "quarter"])?;
        Ok(Features { view, coarse, half, quarter })
    }

    fn outlines(&self, features: &Features, rect: Option<Rect>, clicks: &[Point]) -> Result<Vec<Outline>> {
        let corners = rect.into_iter().flat_map(|rect| [((rect.x1, rect.y1), 2), ((rect.x2, rect.y2), 3)]);
        let (marks, mut labels): (Vec<Point>, Vec<i64>) =
            corners.chain(clicks.iter().map(|&click| (click, 1))).unzip();
        labels.push(NO_POINT);
        let (view, half_pixel) = (features.view, 0.5 / self.side() as f32);
        let within_view = |(x, y): Point| {
            [(x - view.x1) / view.width() + half_pixel, (y - view.y1) / view.height() + half_pixel]
        };
        let points: Vec<f32> = marks.into_iter().flat_map(within_view).chain([0.0; 2]).collect();
        // The network has one answer for when there is no doubt, and three for when there is.
        let (single, readings) = self.decode(features, None, &points, &labels)?;
        let (is_plain, mut all) =
            (rect.is_some() && single.soft.stability(0.05) >= 0.98, Vec::from(readings));
        all.insert(if is_plain { 0 } else { all.len() }, single);
        Ok(all)
    }

    fn start(&self, features: &Features, outline: &Outline, frames: usize) -> Result<Memory> {
        Ok(Memory::new(self.recollect(features, outline, true)?, self.preset, frames))
    }

    fn find(&self, features: &Features, memory: &Memory, effort: Effort) -> Result<Outline> {
        let keys = |cells: &Cells| if self.is_exact() { cells.all() } else { cells.keys(effort) };
        let bank = memory.bank(features.view, keys);
        if self.is_exact() {
            return self.attend(features, &bank, None);
        }
        let last = self.cells(memory.last_seen(), features.view);
        let queries = last.queries(effort);
        let outline = self.attend(features, &bank, Some(&queries))?;
        let found = self.cells(&outline.soft, features.view);
        if found.are_whole_in(&queries) {
            return Ok(outline);
        }
        // It has outrun the margin, and where cells are sampled a mask comes out in blocks.
        self.attend(features, &bank, Some(&found.union(&last).queries(effort)))
    }

    fn remember(&self, features: &Features, outline: &Outline, memory: &mut Memory) -> Result<()> {
        memory.push(self.recollect(features, outline, false)?);
        Ok(())
    }
}
