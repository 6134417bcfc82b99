//! What a server accepts, learnt from its refusals. Every change is a step down, but for the room for
//! reasoning, which grows until it is first refused or reaches its limit. So learning ends.

use super::ServerSettings;
use super::refusal::Objection;

/// Below this, marks and small objects are lost, so fewer images serve better than smaller ones.
const SMALLEST_SIDE: u32 = 448;
/// Room for reasoning that is given up only when the images can shrink no further.
const MODEST_REASONING: u32 = 1024;
const MOST_REASONING: u32 = 100_000;

/// Ways to ask for JSON, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JsonMode {
    PromptOnly,
    Object,
    /// As Anthropic takes schemas: without bounds on numbers and lengths, and none that has many unions.
    UnboundedSchema,
    Schema,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub json_mode: JsonMode,
    /// The name of the token limit is not the one that this host was expected to take.
    pub limit_renamed: bool,
    pub temperature: Option<f32>,
    pub seed: Option<u64>,
    pub max_images: usize,
    pub max_image_side: u32,
    /// With `max_output_tokens`, the reply's own room is part of it.
    pub reasoning_tokens: u32,
    /// The server or the user allows no more room than that.
    pub room_is_limited: bool,
    pub sends_effort: bool,
}

impl Dialect {
    pub fn hoped_for(settings: &ServerSettings) -> Self {
        let is_anthropic = settings.model.to_lowercase().contains("claude");
        // A server of our own is told how long to think, so no reply of its needs more room.
        let thinking = settings.local.as_ref().and_then(|_| settings.thinking_budget());
        Self {
            json_mode: if is_anthropic { JsonMode::UnboundedSchema } else { JsonMode::Schema },
            limit_renamed: false,
            temperature: settings.temperature,
            seed: settings.seed,
            max_images: settings.max_images,
            max_image_side: settings.max_image_side,
            reasoning_tokens: thinking.or(settings.max_output_tokens).unwrap_or(settings.reasoning_tokens),
            room_is_limited: thinking.or(settings.max_output_tokens).is_some(),
            sends_effort: settings.reasoning_effort.is_some() && thinking.is_none(),
        }
    }

    /// Takes over the steps of another call, which may have run at the same time as others.
    pub fn learn(&mut self, worked: &Self) {
        self.json_mode = self.json_mode.min(worked.json_mode);
        self.limit_renamed |= worked.limit_renamed;
        self.temperature = self.temperature.and(worked.temperature);
        self.seed = self.seed.and(worked.seed);
        self.max_images = self.max_images.min(worked.max_images);
        self.max_image_side = self.max_image_side.min(worked.max_image_side);
        self.sends_effort &= worked.sends_effort;
        self.reasoning_tokens = match (self.room_is_limited, worked.room_is_limited) {
            (true, true) => self.reasoning_tokens.min(worked.reasoning_tokens),
            (true, false) => self.reasoning_tokens,
            (false, true) => worked.reasoning_tokens,
            (false, false) => self.reasoning_tokens.max(worked.reasoning_tokens),
        };
        self.room_is_limited |= worked.room_is_limited;
    }

    /// Twice the room for reasoning, if more can be had.
    pub fn with_more_reasoning(self) -> Option<Self> {
        let doubled = self.reasoning_tokens.saturating_mul(2).clamp(MODEST_REASONING, MOST_REASONING);
        (!self.room_is_limited && doubled > self.reasoning_tokens)
            .then_some(Self { reasoning_tokens: doubled, ..self })
    }

    /// The next dialect to try, if any step would meet the objection.
    pub fn meeting(self, objection: Objection, sent: &Sent) -> Option<Self> {
        match objection {
            Objection::Temperature => self.temperature.map(|_| Self { temperature: None, ..self }),
            Objection::Seed => self.seed.map(|_| Self { seed: None, ..self }),
            Objection::Effort => self.sends_effort.then_some(Self { sends_effort: false, ..self }),
            Objection::LimitName => (!self.limit_renamed).then_some(Self { limit_renamed: true, ..self }),
            Objection::LimitValue => self.with_less_reasoning(0),
            Objection::Credit(tokens) => {
                let reasoning_tokens = tokens.checked_sub(sent.reply_room).filter(|_| tokens < sent.room)?;
                Some(Self { reasoning_tokens, room_is_limited: true, ..self })
            }
            Objection::JsonMode => self.with_weaker_json(sent).filter(|_| sent.asks_for_json),
            Objection::ImageCount(Some(limit)) if (1..sent.images.len()).contains(&limit) => {
                Some(Self { max_images: limit, ..self })
            }
            Objection::ImageCount(_) => self.with_fewer_images(sent),
            Objection::Size => self.with_lighter_images(sent),
            Objection::SizeWithReply => self
                .with_less_reasoning(MODEST_REASONING)
                .or_else(|| self.with_lighter_images(sent))
                .or_else(|| self.with_less_reasoning(0)),
            Objection::Images => None,
        }
    }

    fn with_weaker_json(self, sent: &Sent) -> Option<Self> {
        let json_mode = match self.json_mode {
            JsonMode::Schema if sent.has_bounds => JsonMode::UnboundedSchema,
            JsonMode::Schema | JsonMode::UnboundedSchema => JsonMode::Object,
            JsonMode::Object => JsonMode::PromptOnly,
            JsonMode::PromptOnly => return None,
        };
        Some(Self { json_mode, ..self })
    }

    fn with_less_reasoning(self, least: u32) -> Option<Self> {
        let halved = if self.reasoning_tokens > 256 { self.reasoning_tokens / 2 } else { 0 };
        (self.reasoning_tokens > least).then_some(Self {
            reasoning_tokens: halved.max(least),
            room_is_limited: true,
            ..self
        })
    }

    fn with_lighter_images(self, sent: &Sent) -> Option<Self> {
        let side = sent.longest_side();
        if side > SMALLEST_SIDE {
            return Some(Self { max_image_side: (side * 3 / 4).max(SMALLEST_SIDE), ..self });
        }
        self.with_fewer_images(sent)
    }

    fn with_fewer_images(self, sent: &Sent) -> Option<Self> {
        (sent.images.len() > 1).then_some(Self { max_images: sent.images.len() * 2 / 3, ..self })
    }
}

/// What a body holds, for judging a refusal or a token count.
#[derive(Default)]
pub struct Sent {
    /// Width and height of each image.
    pub images: Vec<(u32, u32)>,
    pub images_left_out: usize,
    pub text_bytes: usize,
    pub asks_for_json: bool,
    /// Its schema bounds a number or a length.
    pub has_bounds: bool,
    /// The most tokens that the model may write.
    pub room: u32,
    /// The part of that which the answer itself may need.
    pub reply_room: u32,
}

impl Sent {
    pub fn longest_side(&self) -> u32 {
        self.images.iter().map(|&(width, height)| width.max(height)).max().unwrap_or(0)
    }
}
