//! The numbers that decide results, under the name of the file that uses them. A run's hashes cover this file.

pub mod trajectory {
    /// The share of a shot that is its start or its end: a moment for a place, longer for a movement.
    pub const MOMENT: f32 = 0.08;
    pub const STRETCH: f32 = 0.3;
    /// The camera advances, or zooms, when the background swells by this much over the shot, as a logarithm.
    pub const ADVANCE: f32 = 0.15;
    /// A still thing may then stream past up to this many times as fast as what is behind it.
    pub const PARALLAX: f32 = 4.0;
    /// An object that is seen at fewer samples has only been glimpsed.
    pub const GLIMPSE: usize = 6;
}

pub mod motion {
    /// The least that counts as going somewhere, as a jump, and as each leg of a turn.
    pub const A_MOVE: f32 = 0.35;
    pub const A_JUMP: f32 = 0.15;
    pub const A_LEG: f32 = 0.25;
    /// The longest that it takes to reach the top of a jump.
    pub const JUMP_S: f32 = 1.0;
    /// What going up or down counts for, where the other half of a jump may lie outside the shot.
    pub const HALF_A_JUMP: f32 = 0.3;
    /// Looking twice as large counts as this many units of travel, over ln 2.
    pub const DEPTH: f32 = 2.5;
    /// An object must be reliably seen for this share of its time to be called still.
    pub const LEAST_COVERAGE: f32 = 0.4;
    /// Of many samples, as in a long video, a movement is judged against so many.
    pub const A_SCENE: usize = 48;
}

pub mod sounds {
    /// A grain also ends where the power drops to this share within three steps.
    pub const FALL: f32 = 0.05;
    /// Neighbours that differ more stay apart: two seconds each at 6 dB, or two barks at 15 dB.
    pub const CHANGE: f32 = 36.0;
    /// A change from the middle to one side counts as this many decibels.
    pub const SIDE_DB: f32 = 20.0;
    /// With this share of the power clearly on one side or the other, the sides are heard apart.
    pub const PANNED: f32 = 0.75;
}

pub mod speech {
    /// Whisper invents words for other sounds. It then thinks silence likelier than this, or its words less so.
    pub const SILENT: f32 = 0.6;
    pub const DOUBTFUL: f32 = -1.0;
    /// A longer time between two words parts utterances.
    pub const PAUSE_S: f64 = 1.0;
    /// How far an utterance reaches beyond the middles of its outer words: usually, and to a pause at most.
    pub const MARGIN_S: f64 = 0.2;
    pub const REACH_S: f64 = 0.7;
}

pub mod voices {
    /// A maker counts from this score, and from this share of the best one's.
    pub const LEAST_SCORE: f32 = 0.08;
    pub const LEAST_SHARE: f32 = 0.2;
    /// With no better score than this, the maker may as well be anything.
    pub const SURE: f32 = 0.25;
    /// Below this score, a maker is ever less surely there.
    pub const CERTAIN: f32 = 0.35;
    /// An unnamed sound this far below the loudest is the room's own noise.
    pub const BACKGROUND_DB: f32 = 24.0;
    pub const FRINGE_S: f64 = 1.0;
    /// A guess against a sound leaves it this likely.
    pub const MISGUESSED: f32 = 0.3;
}

pub mod glossary {
    /// A particular maker takes its family's place from this share of the family's score.
    pub const PARTICULAR: f32 = 0.15;
    pub const KIN: f32 = 0.35;
    /// The weight of a maker, and of its stand-ins.
    pub const STAND_INS: [f32; 3] = [1.0, 0.35, 0.12];
}

pub mod guess {
    /// Each guess costs a run of the encoder, so only the loudest sounds get one.
    pub const MOST_GUESSED: usize = 12;
    /// Whisper is surer than it has reason to be.
    pub const TEMPERATURE: f32 = 1.3;
}

pub mod measure {
    /// With no common heading, the head of a line is the end nearest the camera: as if it came this much closer.
    pub const STANDING_LINE: f32 = 0.05;
    /// A movement of this many lengths has half a direction.
    pub const SLIGHT: f32 = 0.15;
}

pub mod heard {
    /// An object is credited with a sound only if it fits the cue this well, and no rival is clearly likelier.
    pub const CREDIBLE: f32 = 0.15;
    pub const RIVALLED: f32 = 0.75;
}

pub mod temporal_search {
    /// A longer video is searched through its index.
    pub const LONG_S: f64 = 90.0;
    /// So many of its best windows get a look at their own frames, since the index only has frames like theirs.
    pub const CHECKED: usize = 8;
    /// A window is ranked by a frame for so many seconds, and by at least so many.
    pub const SECONDS_A_SAMPLE: f64 = 3.0;
    pub const LEAST_SAMPLES: usize = 3;
    /// A whole frame whose logit is lower shows nothing like the description.
    pub const MATCH: f32 = -9.0;
    /// Matches this many logits behind the best are not mentioned.
    pub const BEHIND: f32 = 2.5;
    /// The frames of a dense search: so many a second, within these limits.
    pub const DENSE_RATE: f64 = 4.0;
    pub const DENSE_SAMPLES: std::ops::RangeInclusive<usize> = 8..=120;
}

pub mod identify {
    /// With more windows in the span, one object is first looked for in those that match best.
    pub const MOST_WINDOWS: usize = 8;
}

pub mod sound_sources {
    /// The weight of a source out of sight, against 1 for a visible thing of the right kind.
    pub const UNSEEN: f32 = 0.1;
    /// Anything may make a sound that has no name, though with less than the usual weight of its likely makers.
    pub const ANYTHING: f32 = 0.05;
    /// In log-odds, a sound wholly on one side for an object at that edge.
    pub const SIDE: f32 = 4.0;
    /// The same for an object that is out of sight while the sound lasts.
    pub const HIDDEN: f32 = -2.5;
    /// So many kinds of maker are looked for besides the subject.
    pub const MOST_KINDS: usize = 3;
    /// A maker that no sound names is looked for if it is this likely what a whole frame shows, in log-odds.
    pub const GLIMPSED: f32 = -4.0;
}

pub mod mask_jobs {
    /// Of more windows, the candidates are looked for only in so many, which match the description best.
    pub const MOST_WINDOWS: usize = 16;
}

pub mod mask_check {
    /// Masks that cover this share of the picture have run over.
    pub const FLOOD: f32 = 0.9;
}

pub mod agent_task {
    /// A result with less confidence is a close call.
    pub const CLOSE_CALL: f32 = 0.7;
}
