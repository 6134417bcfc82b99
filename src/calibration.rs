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

pub mod reading {
    /// So many readings are kept at each step, of those within so many logits of the best.
    pub const WIDTH: usize = 16;
    pub const REACH: f32 = 6.0;
}

pub mod measure {
    /// With no common heading, the head of a line is the end nearest the camera: as if it came this much closer.
    pub const STANDING_LINE: f32 = 0.05;
    /// A movement of this many lengths has half a direction.
    pub const SLIGHT: f32 = 0.15;
}

pub mod changes {
    /// The strength of what is beyond doubt, of an arrival or departure in mid-picture, and of the faintest that is kept.
    pub const PLAIN: f32 = 4.0;
    pub const MID_PICTURE: f32 = 1.2;
    pub const FAINTEST: f32 = 0.3;
    /// Of episodes that overlap, the briefest with this share of the strongest one's strength gives the times.
    pub const AS_STRONG: f32 = 0.85;
    /// In seconds: the longest that it takes to come in, to sit or rise, to fall, and to reach the top of a jump.
    pub const CROSSING_S: f32 = 2.0;
    pub const POSTURE_S: f32 = 2.5;
    pub const FALL_S: f32 = 1.2;
    pub const JUMP_S: f32 = 1.0;
    /// A jump or a turn reaches so far to either side of its middle.
    pub const AROUND_S: f32 = 0.8;
    /// A thing rests if it keeps within this share of its size, for so many seconds or that share of its stay.
    pub const AT_REST: f32 = 0.1;
    pub const REST_S: f32 = 1.0;
    pub const REST_SHARE: f32 = 0.25;
    /// It waits if it goes nowhere for so many seconds.
    pub const WAIT_S: f32 = 2.0;
    /// It stops only if it moved within so many seconds before.
    pub const APPROACH_S: f32 = 2.5;
    /// The shares of its height that it loses in sitting or bending, and in falling over.
    pub const A_BEND: f32 = 0.22;
    pub const A_FALL: f32 = 0.45;
    /// With less than this share of its usual area it is partly hidden, and its posture cannot be told.
    pub const WHOLE: f32 = 0.45;
    /// What such a loss counts for where its feet are out of the picture.
    pub const CUT_OFF: f32 = 0.7;
    /// A thing drops if it goes straight down by so many times its size.
    pub const A_DROP: f32 = 1.0;
}

pub mod episodes {
    /// The log-odds for each unit of the logarithm of an episode's strength.
    pub const SHARPNESS: f32 = 3.0;
    /// The strength of an event that was not seen, on a track that is nowhere reliable.
    pub const UNSEEN: f32 = 0.9;
}

pub mod spans {
    /// With this score, whole frames show a sign of a thing.
    pub const A_SIGN: f32 = 0.1;
    /// What spans are worth if they were to meet a condition that nothing checked.
    pub const UNCHECKED: f32 = 0.5;
    /// Between these scores whole frames leave doubt, and tracks are asked whether the subject is there at all.
    pub const DOUBTFUL: std::ops::Range<f32> = 0.3..0.7;
}

pub mod sought {
    /// The log-odds of an action for each logit by which it beats doing nothing special.
    pub const ACTION_TRUST: f32 = 1.0;
    /// Where they are level: for a person, and for other things, whose pictures mostly show them at what they do.
    pub const PERSON_PRIOR: f32 = -0.5;
    pub const THING_PRIOR: f32 = 1.5;
    /// The probability that single frames are right about a thing, an action and a change of state, where they seem sure.
    pub const THING_RELIANCE: f32 = 0.9;
    pub const ACTION_RELIANCE: f32 = 0.75;
    pub const SWITCH_RELIANCE: f32 = 0.6;
}

pub mod switches {
    /// States are compared over so many samples on either side of a step.
    pub const SIDE: usize = 2;
    /// In seconds: between samples, and around a span that shows the thing.
    pub const STEP_S: f64 = 0.5;
    pub const MARGIN_S: f64 = 2.0;
    pub const SAMPLES: std::ops::RangeInclusive<usize> = 8..=96;
    /// In logits: a rise that is as likely a switch as not, and one that is not worth a span.
    pub const A_SWITCH: f32 = 1.5;
    pub const FAINT: f32 = 0.75;
    /// The logits for each unit of the logarithm of a picture's brightness, where light is what changes.
    pub const LIGHT: f32 = 6.0;
    /// The log-odds for each logit beyond.
    pub const SHARPNESS: f32 = 2.0;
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

pub mod sightings {
    /// In seconds: the first step between frames, the longest, and how closely an edge is found.
    pub const STEP_S: f64 = 0.5;
    pub const LONGEST_STEP_S: f64 = 8.0;
    pub const EDGE_S: f64 = 0.1;
    /// A span reaches as far as the match stays within this many logits of its peak.
    pub const FALL: f32 = 3.0;
    /// Weaker peaks are not followed up, unless there is no better.
    pub const FAINT: f32 = -1.5;
    /// For each description.
    pub const MOST_SPANS: usize = 24;
    /// In a long video, the runs looked into for each description: always the best few, and more while they match.
    pub const RUNS: std::ops::Range<usize> = 4..48;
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

pub mod answers {
    /// A measure settles a question when its best option leads by this many logits.
    pub const CLEAR: f32 = 0.5;
    /// No answer is surer, and no guess.
    pub const SUREST: f32 = 0.96;
    pub const GUESS: f32 = 0.5;
    /// In logits: for an option that denies a false premise, and against one for each unit by which its number is off.
    pub const DENIED: f32 = 4.0;
    pub const A_MISS: f32 = 2.5;
    /// What a claim's agreement with a track counts for.
    pub const CLAIM_TRUST: f32 = 1.5;
}

pub mod count {
    /// The probability that no instance was missed, and for each one that it is neither two nor half of one.
    pub const SUREST: f32 = 0.95;
    pub const EACH: f32 = 0.97;
    /// The former, for a kind that the detector does not box.
    pub const UNBOXED: f32 = 0.5;
    /// Stays must overlap for longer to be at the same time.
    pub const INSTANT_S: f64 = 0.01;
}

pub mod timing {
    /// If the best span is too poor to answer with, but has this score, "never" cannot be said either.
    pub const UNCLEAR: f32 = 0.35;
}

pub mod hidden {
    /// A container hides an object if it covers this share of the object's last box, within so many samples.
    pub const LEAST_COVER: f32 = 0.3;
    pub const SAMPLES: usize = 3;
    /// The log-odds between neighbouring places in a row of three.
    pub const A_PLACE: f32 = 2.5;
}

pub mod colour {
    /// What SigLIP's logits count for: on the pixels of the thing asked about, and on those of its whole.
    pub const TRUST: f32 = 0.8;
    pub const PART_TRUST: f32 = 0.3;
    /// The logits for a colour that the language model names.
    pub const SAID: f32 = 2.0;
}

pub mod poll {
    /// The probability of a free answer that none, one or both halves of the pictures give too.
    pub const AGREED: [f32; 3] = [0.3, 0.55, 0.8];
    /// What the model's log-odds of yes count for, and the log-odds beforehand: it leans to yes.
    pub const YES_TRUST: f32 = 0.8;
    pub const YES_PRIOR: f32 = -0.4;
}

pub mod compare {
    /// What it counts for when a claim, taken as a selector, picks the same object.
    pub const SAME_PICK: f32 = 3.0;
    /// The crops of an object that a claim about its looks is compared with, and what their logits count for.
    pub const CROPS: usize = 3;
    pub const LOOKS_TRUST: f32 = 0.7;
    /// A claim that could not be measured beats one that was measured to be false.
    pub const UNMEASURED: f32 = -0.2;
    /// An episode's direction and place are measured from so many seconds before it to as many after.
    pub const MARGIN_S: f32 = 0.3;
    /// What an answer is worth if the episode that it is about was not found.
    pub const UNSEEN_CHANGE: f32 = 0.6;
}

pub mod order {
    /// The penalty for each thing that should have come later or sooner, and did not.
    pub const A_PLACE: f32 = 2.0;
    /// A span with this share of the best one's score is about as good.
    pub const AS_GOOD: f32 = 0.7;
    /// A span with a lower score is neither counted nor cited.
    pub const LEAST_SCORE: f32 = 0.3;
    /// What comes before or after something in the same shot is looked for within so many seconds.
    pub const NEXT_S: f64 = 4.0;
}

pub mod inspect {
    /// The frames that the embedded model is shown.
    pub const SMALL_FRAMES: std::ops::RangeInclusive<usize> = 3..=6;
    /// What SigLIP's match of an option with the frames counts for, beside the language model's choice.
    pub const MATCH_TRUST: f32 = 0.35;
    /// The probability that so few are the right ones, of a video with cuts or of some length.
    pub const FEW_FRAMES: f32 = 0.72;
    /// The views that it is shown of one thing.
    pub const SMALL_VIEWS: usize = 2;
}

pub mod question_plan {
    /// An option less like any example than this claims nothing that a track can show.
    pub const LEAST_LIKENESS: f32 = 0.15;
    /// So many examples are shown, and their votes count this many times beside the model's logits.
    pub const EXAMPLES: usize = 6;
    pub const EXAMPLES_TRUST: f32 = 2.5;
    /// With this many times the votes of the next, an approach is taken without asking the model.
    pub const DECISIVE: f32 = 3.0;
}

pub mod embedded_planner {
    /// A cue that the readings give less probability than this is reported as a guess.
    pub const GUESSED: f32 = 0.6;
}

pub mod locate {
    /// Of a name that is found at all, spans down to this share of the threshold are given, since scores rank them.
    pub const ALSO: f32 = 0.5;
}

pub mod agent_task {
    /// A result with less confidence is a close call.
    pub const CLOSE_CALL: f32 = 0.7;
}
