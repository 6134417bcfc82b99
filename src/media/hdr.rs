//! Maps BT.2100 pictures (PQ or HLG) to the 8-bit BT.709 that models were trained on.

use ffmpeg_next::color::TransferCharacteristic;

/// The brightness of white paper in HDR video (BT.2408), in cd/m².
const PAPER_WHITE: f32 = 203.0;
/// Light up to this share of paper white is kept; brighter light is squeezed into what remains.
const KNEE: f32 = 0.6;
const GAMMA: f32 = 2.2;
const BT2020_TO_BT709: [[f32; 3]; 3] =
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]];
const STEPS: usize = 4096;

pub struct ToneMap {
    /// Light as a multiple of paper white, by 12-bit signal.
    light: Vec<f32>,
    /// The 8-bit value by the square root of light, which spaces dark tones finely enough.
    value: Vec<u8>,
}

impl ToneMap {
    /// `None` for video that is not HDR.
    pub fn for_transfer(transfer: TransferCharacteristic) -> Option<Self> {
        let nits = match transfer {
            TransferCharacteristic::SMPTE2084 => pq_nits,
            TransferCharacteristic::ARIB_STD_B67 => hlg_nits,
            _ => return None,
        };
        let steps = (0..STEPS).map(|step| step as f32 / (STEPS - 1) as f32);
        Some(Self {
            light: steps.clone().map(|signal| nits(signal) / PAPER_WHITE).collect(),
            value: steps.map(|root| (255.0 * root.powf(2.0 / GAMMA)).round() as u8).collect(),
        })
    }

    /// From a row of little-endian 16-bit RGB or RGBA to a row of the same `channels` in 8 bits.
    pub fn apply(&self, from: &[u8], to: &mut [u8], channels: usize) {
        for (from, to) in from.chunks_exact(2 * channels).zip(to.chunks_exact_mut(channels)) {
            let [r, g, b] = [0, 2, 4]
                .map(|at| self.light[usize::from(u16::from_le_bytes([from[at], from[at + 1]]) >> 4)]);
            let light = BT2020_TO_BT709.map(|row| (row[0] * r + row[1] * g + row[2] * b).max(0.0));
            // One gain for all three channels keeps the hue.
            let peak = light[0].max(light[1]).max(light[2]);
            let over = (peak - KNEE) / (1.0 - KNEE);
            let gain = if over > 0.0 { (KNEE + (1.0 - KNEE) * over / (1.0 + over)) / peak } else { 1.0 };
            let colour = light.map(|light| self.value[((light * gain).sqrt() * (STEPS - 1) as f32) as usize]);
            to[..3].copy_from_slice(&colour);
            if let Some(alpha) = to.get_mut(3) {
                *alpha = from[7];
            }
        }
    }
}

fn pq_nits(signal: f32) -> f32 {
    let power = signal.powf(32.0 / 2523.0);
    10_000.0 * ((128.0 * power - 107.0).max(0.0) / (2413.0 - 2392.0 * power)).powf(8192.0 / 1305.0)
}

/// As shown on a display of 1,000 cd/m².
fn hlg_nits(signal: f32) -> f32 {
    let scene = if signal <= 0.5 {
        signal * signal / 3.0
    } else {
        (((signal - 0.559_911) / 0.178_833).exp() + 0.284_669) / 12.0
    };
    1000.0 * scene.powf(1.2)
}
