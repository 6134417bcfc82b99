//! The numbers that decide results, under the name of the file that uses them. A run's hashes cover this file.

pub mod shots {
    /// How far a block may have moved, in thumbnail pixels.
    pub const SEARCH: usize = 6;
    /// Changes are mean differences in 8-bit levels. Below this one, two frames show the same scene.
    pub const LEAST_CUT: f32 = 12.0;
    /// Below this change a frame repeats the one before, and says nothing about the shot's pace.
    pub const REPEAT: f32 = 0.5;
    /// How many times the usual change around it a cut must be.
    pub const CONTRAST: f32 = 2.5;
    /// The share of a change that must remain between any frame before it and any frame after.
    pub const LASTING: f32 = 0.5;
    /// How far to look on either side of a change; it bounds the length of a flash.
    pub const REACH_S: f64 = 0.4;
    /// How many frames on either side are searched for a burst of changes.
    pub const BURST_REACH: usize = 3;
    /// How many times such a burst a cut must be; less than [`CONTRAST`], since editors do cut on action.
    pub const BURST_CONTRAST: f32 = 1.75;
}

pub mod dissolves {
    /// The frames on either side of a dissolve's middle that are tried as its ends.
    pub const REACHES: [usize; 7] = [2, 3, 4, 6, 10, 16, 24];
    pub const LONGEST_REACH_S: f64 = 1.0;
    /// The structure of the ends differs by this many levels on average, and correlates less than this. Light that
    /// merely changes leaves it alone.
    pub const LEAST_DIFFERENCE: f32 = 22.0;
    pub const MOST_CORRELATION: f32 = 0.5;
    /// What a blend of the ends leaves unexplained, as a share of their difference. Movement leaves half or more.
    pub const MOST_UNEXPLAINED: f32 = 0.36;
}

pub mod detr {
    /// A less confident box is no detection.
    pub const LEAST_CONFIDENCE: f32 = 0.25;
}

pub mod dino {
    /// The cosine at which two crops are as likely of one object as of two, and the log-odds for each unit above it.
    pub const EVEN: f32 = 0.62;
    pub const SLOPE: f32 = 6.0;
}

pub mod points {
    /// The whole frame is searched for a hidden point once in this many frames.
    pub const SEARCH_EVERY: usize = 3;
    /// A hidden point is looked for within at most so many pixels of where it is expected.
    pub const MOST_DOUBT: f32 = 10.0;
    /// The worth below which a visible point is lost, and that which a hidden one needs to return.
    pub const KEPT: f32 = -0.32;
    pub const RETURNED: f32 = -0.25;
}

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

pub mod window {
    /// Larger frames are reduced to this many pixels.
    pub const WORKING_PIXELS: usize = 1280 * 720;
    /// How many samples a window may have.
    pub const SAMPLES: std::ops::Range<usize> = 12..48;
    /// Where nothing changes, and where much does.
    pub const SAMPLES_A_SECOND: [f32; 2] = [0.7, 6.0];
    /// A picture changes much at this many levels a second, as a mean over its thumbnail.
    pub const MUCH_CHANGE: f32 = 4.0;
    /// Objects are detected on every so many samples, and on at least so many.
    pub const KEY_STRIDE: usize = 3;
    pub const LEAST_KEYS: usize = 5;
    /// The camera's movement at an object is that of this many background points nearest its feet.
    pub const NEARBY_POINTS: usize = 48;
    /// With fewer, as before a blank wall, the camera is taken to be still.
    pub const LEAST_POINTS: usize = 8;
}

pub mod proposals {
    /// The side of a tile, as a share of the picture's.
    pub const TILE: f32 = 0.6;
    /// Of a tile's detections, only those shorter than this share of it are its business.
    pub const SMALL: f32 = 0.4;
    /// Proposals whose masks agree this well are one.
    pub const SAME: f64 = 0.7;
    /// A proposal with this share of itself in others is a part of one, or a lump of several.
    pub const COVERED: f32 = 0.65;
    /// The things in a lump are at least this confident, and each at least this share of it.
    pub const LEAST_MEMBER: (f32, f32) = (0.6, 0.12);
    /// A region is no clearer than this.
    pub const LEAST_CLARITY: f32 = 0.3;
    /// Boxes of one class that agree this well are one.
    pub const SAME_BOX: f32 = 0.85;
    /// A detection this confident keeps its pixels from a thing of another class.
    pub const PLAIN: f32 = 0.9;
    /// Two boxes that agree this well show one object if one's mask has
    pub const LIKE_BOX: f32 = 0.55;
    /// this share of itself in the other's.
    pub const LESS_OF_IT: f32 = 0.8;
}

pub mod moving {
    /// Frames are compared at this size.
    pub const WORKING_PIXELS: usize = 320 * 180;
    /// A pixel has changed when it differs by this many levels more than most do, from all pixels next to its old place.
    pub const CHANGED: f32 = 28.0;
    /// The sizes of a moving thing, as shares of the picture.
    pub const SHARES: std::ops::Range<f32> = 0.0002..0.3;
    /// With more changed than this, the camera's movement has not been taken out.
    pub const MOST_CHANGED: f32 = 0.1;
    /// So many of a sample's moving regions are outlined.
    pub const MOST_BLOBS: usize = 4;
    /// A moving thing's outline is this clear, and holds this share of what changed.
    pub const CLEAR: f32 = 0.7;
    /// This share of it has changed.
    pub const LEAST_CHANGED: f32 = 0.25;
}

pub mod discovery {
    /// The close views of one sample.
    pub const MOST_VIEWS: usize = 3;
    /// A proposal is some track's if it fits this well, or has this share of itself in tracks.
    pub const EXPLAINED: f32 = 0.5;
    /// A less confident proposal starts a track only while there are few.
    pub const LIKELY: f32 = 0.7;
    pub const FEW: usize = 4;
    /// Its track is given up unless a detection confirms it within so many key samples.
    pub const KEYS_TO_CONFIRM: usize = 2;
    /// One that is less confident than this starts none beside a clear one.
    pub const FAINT: f32 = 0.5;
    /// Two proposals this confident split a track that holds both. Detectors merge far more often than they split.
    pub const SPLITS: f32 = 0.4;
    /// A proposal this confident, and not cut by the picture's edge, starts a track as soon as it is met.
    pub const CLEAR: f32 = 0.9;
    /// A hidden object is looked for on so many samples, and one that was leaving. After that a detection must find it.
    pub const PATIENCE: (usize, usize) = (8, 2);
    /// What an object counts for, in choosing where to start, if the picture's edge cuts it.
    pub const CLIPPED: f32 = 0.6;
    /// The IoU with its proposal that a closer outline needs, with a detector's box and without.
    pub const AGREES: (f64, f64) = (0.6, 0.85);
    /// A proposal is inside a track with this share of itself.
    pub const INSIDE: f32 = 0.6;
    /// The share of a track that a likely proposal, and another, must hold to split it.
    pub const LEAST_PIECE: (f32, f32) = (0.1, 0.25);
    /// One box splits a track if it holds such a share of it,
    pub const A_SHARE: std::ops::Range<f32> = 0.25..0.7;
    /// fits its own mask this well,
    pub const FITS_ITS_MASK: f32 = 0.7;
    /// and fits the track less well than this.
    pub const FITS_THE_TRACK: f32 = 0.6;
    /// A detection completes a track that has this share of itself in it, and holds less than this of it.
    pub const COMPLETES: f32 = 0.7;
    /// Other tracks may hold this share of such a detection.
    pub const OTHERS_HOLD: f32 = 0.1;
}

pub mod halves {
    /// A box fits a track at this IoU, and tells it from another if it is this confident.
    pub const FITS: f32 = 0.75;
    pub const BOXED: f32 = 0.8;
    /// Of both together, as a share of the picture's length.
    pub const LEAST_LENGTH: f32 = 0.25;
    /// The share of key samples on which a box must fit both together.
    pub const MOSTLY: f32 = 0.5;
}

pub mod review {
    /// A detection that fits a track this well confirms it.
    pub const CONFIRMS: f32 = 0.5;
    /// Below this estimate of its IoU, a mask says little about where its object is.
    pub const RELIABLE: f32 = 0.5;
    /// A detection that fits one or two tracks this well is of just those.
    pub const FITS: f32 = 0.7;
    /// A piece has this share of itself in its whole.
    pub const INSIDE: f32 = 0.6;
    /// Pieces are seen as one this many times as often as they are seen as two, or apart.
    pub const MOSTLY: usize = 5;
    /// A track from a detection this confident is kept although no other confirms it.
    pub const NEEDS_NO_SECOND: f32 = 0.9;
    /// A reliable mask's area is within this logarithm of its neighbours'.
    pub const STEADY_AREA: f32 = 0.5;
}

pub mod linking {
    /// A track is described by so many crops.
    pub const APPEARANCES: usize = 4;
    /// Masks on one frame that agree this well are of one object.
    pub const SAME_MASK: f64 = 0.4;
    /// The likeness that is enough for something that appears where an object was lost, within so many samples.
    pub const JUST_LOST: f32 = -1.0;
    pub const A_MOMENT: usize = 3;
}

pub mod appearance {
    /// The levels of a colour difference in one bin.
    pub const HUE_STEP: f32 = 12.0;
    /// The weight of colours, and the agreement at which they speak neither for one object nor against.
    pub const COLOUR: (f32, f32) = (1.5, 0.91);
    /// The likeness that is enough after a cut, since an edit mostly shows the same things again; and after an exit.
    pub const AFTER_A_CUT: f32 = 0.8;
    pub const RETURN: std::ops::Range<f32> = 2.0..4.2;
}

pub mod views {
    /// The sides that a view may have, as shares of the frame's longer one.
    pub const SIDES: [f32; 4] = [0.2, 0.3, 0.45, 0.67];
    /// The room wanted around an object on each side, in its own lengths.
    pub const ROOM: f32 = 0.7;
    /// The view moves once less than this room is left.
    pub const LEAST_ROOM: f32 = 0.3;
    /// A view that would hold more than this share of the frame is not worth its risk.
    pub const WIDEST: f32 = 0.7;
    /// Objects share a view unless it is wider than they need by this much, as a sum of logarithms.
    pub const WORTH_A_VIEW: f32 = 0.25;
}

pub mod target {
    /// An object that is gone for longer, in seconds or in frames looked at, may have been replaced by another.
    pub const BRIEF: (f32, usize) = (1.5, 10);
    /// The side of the widest view that shows an object well, in its own lengths: as a rule, and while it is in doubt.
    pub const WIDEST: (f32, f32) = (8.0, 5.0);
    /// With each look that misses it, the search reaches further by so many of its lengths.
    pub const SPREAD: f32 = 0.3;
}

pub mod propagation {
    /// Below this estimate of its IoU, a mask is in doubt.
    pub const DOUBTFUL: f32 = 0.7;
    /// So many targets cost little beside the encoder, and may touch look-alikes that nothing tracks.
    pub const FEW: usize = 2;
    /// A target that has been missed more often than this is taken to be hidden by what it settles on.
    pub const SECOND_LOOKS: usize = 4;
    /// A loose piece of a mask stays only if some logit in it is above this.
    pub const FIRM: f32 = 2.0;
}

pub mod ownership {
    /// The logit of a mask that was settled earlier.
    pub const SETTLED: f32 = 5.0;
    /// The logits that a claim gains where its object was expected, and if it has stayed there and would lose all.
    pub const EXPECTED: f32 = 4.0;
    pub const AT_STAKE: f32 = 8.0;
    /// A dispute over more than this share of the smaller mask is about an object, not a border, and has one winner.
    pub const WHOLESALE: f32 = 0.3;
    /// A mask that keeps less of itself than this was on another object, and its own is hidden.
    pub const LEAST_KEPT: f32 = 0.15;
}

pub mod continuity {
    /// Palettes that agree less than this are of different things.
    pub const ALIKE: f32 = 0.45;
    /// A mask has moved on when less than this share of it lies where the object last was.
    pub const STAYED: f32 = 0.3;
    /// No object that is wholly in view gains this many times its area from one look to the next.
    pub const SWELLING: usize = 6;
    /// The likeness that is enough for what is found far from where an object was hidden.
    pub const PLAUSIBLE: f32 = -2.0;
}

pub mod follow {
    /// The close views of one frame.
    pub const MOST_VIEWS: usize = 4;
}

pub mod pass {
    /// Below this rate, frames are skipped only while the objects are steady.
    pub const SKIPPING_RATE: f64 = 20.0;
    /// Except between anchors, the network sees about this many frames a second: as a rule, and of steady objects.
    pub const LEAST_NETWORK_RATES: [f64; 2] = [6.0, 2.5];
    /// A steady object's outline agrees this well from one look to the next.
    pub const STEADY: f64 = 0.85;
    /// An object that is followed up to an anchor was on its way there if their outlines agree this well.
    pub const SAME_OUTLINE: f64 = 0.6;
    /// Carried masks stand only if the frames on both sides agree on them this well.
    pub const LEAST_AGREEMENT: f32 = 0.75;
    /// With this much agreement, the next gap is longer.
    pub const GOOD_AGREEMENT: f32 = 0.85;
}

pub mod carry {
    /// Confident logits would let the nearer side decide every pixel, so they are capped before they are mixed.
    pub const SUREST: f32 = 6.0;
}

pub mod correct {
    /// A removed region takes its doubtful rim along, so that no sliver of it stays.
    pub const RIM_LOGIT: f32 = -2.0;
    /// A mask that keeps less of itself than this is gone.
    pub const LEAST_KEPT: f32 = 0.1;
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

pub mod clip {
    /// A longer shot is looked at in parts.
    pub const LONGEST_WINDOW_S: f64 = 30.0;
    /// The index has a key frame for so many seconds, and at least so many in each part.
    pub const SECONDS_A_KEY: f64 = 7.0;
    pub const LEAST_KEYS: usize = 8;
    /// In levels of a thumbnail.
    pub const NOISE: u8 = 2;
}

pub mod search {
    /// So many detections of each of DETR's classes are looked at, and the whole class is tracked if one of them has
    /// these log-odds for the kind. DETR puts a kind that it has no name for into a few wrong classes, consistently.
    pub const LOOKS_A_CLASS: usize = 2;
    pub const PLAUSIBLE: f32 = -1.5;
    /// Tiles are searched unless something of the kind spans this share of the picture.
    pub const LARGE: f32 = 0.2;
    /// On how many key samples tiles are searched, and a kind that DETR misses is looked for patch by patch.
    pub const MOST_TILED: usize = 3;
    pub const MOST_MAPPED: usize = 3;
    /// Without a kind, a thing is prominent if it is among so many of a frame, and not far behind the first.
    pub const MOST_PROMINENT: usize = 6;
    /// Beside an object with this many times its area, a thing is too far away to be meant.
    pub const DWARFED: usize = 200;
    /// The log-odds that DETR adds by naming the kind.
    pub const VOUCHED: f32 = 3.0;
    /// A class this probable settles what a thing is not.
    pub const RULES_OUT: f32 = 0.9;
    /// As a share of the most prominent thing's.
    pub const LEAST_PROMINENCE: f32 = 0.15;
    /// Of an undetected region, as a share of the likeliest one's.
    pub const LEAST_LIKELIHOOD: f32 = 0.3;
}

pub mod similarity_map {
    /// The closer views of a picture that are mapped, and the narrower kinds of a broad one.
    pub const MOST_TILES: usize = 3;
    pub const MOST_MEMBERS: usize = 4;
    /// A patch's log-odds are noisier than a whole picture's.
    pub const TRUST: f32 = 0.5;
    /// In cells.
    pub const BLUR: f32 = 0.9;
    /// A cell this likely to show the kind is worth a closer look.
    pub const PROMISING: f32 = 0.4;
    /// A peak reaches as far as the similarity stays above this share of its peak.
    pub const EDGE: f32 = 0.55;
    /// The clicks in a peak, the peaks of a map, and the regions that are kept of them.
    pub const CLICKS: usize = 3;
    pub const MOST_PEAKS: usize = 5;
    pub const MOST_REGIONS: usize = 8;
    /// A region is at least this similar on average, as a share of the peak. A bare wall takes on some of a picture's theme.
    pub const LEAST_SIMILARITY: f32 = 0.52;
    /// The logits that a mask gains for each unit of similarity under it.
    pub const LOGITS_A_UNIT: f32 = 10.0;
}

pub mod groups {
    /// Clicks along each side of the picture, wherever the kind may be.
    pub const CLICKS: usize = 14;
    /// SAM is this clear about one whole thing, and seldom about two that touch.
    pub const CLEAR: f32 = 0.7;
    /// As shares of the picture.
    pub const SIZES: std::ops::Range<f32> = 0.002..0.5;
    /// So many of a frame's regions are shown to SigLIP.
    pub const MOST_LOOKED_AT: usize = 10;
    /// The log-odds for the kind that a region needs, and how far it may be behind the best of its frame.
    pub const PLAUSIBLE: (f32, f32) = (-3.0, 5.0);
    /// The logits by which one thing suits its noun better than it suits a group of them.
    pub const SINGLE: f32 = 2.4;
}

pub mod parts {
    /// On so many samples of each whole its parts are looked for.
    pub const SAMPLES: usize = 2;
    /// So many of the patches that look most like the part are clicked, and so many of the regions are looked at.
    pub const CLICKS: usize = 12;
    pub const MOST_LOOKED_AT: usize = 6;
    /// As a share of the whole.
    pub const SMALLEST: f32 = 0.005;
    /// A whole with a shorter side, in pixels, shows no parts.
    pub const SMALLEST_WHOLE: f32 = 32.0;
    /// A part has this share of itself in its whole.
    pub const INSIDE: f32 = 0.7;
    /// A region with this share of itself in a likelier one is a piece of that.
    pub const PIECE: f32 = 0.8;
    /// How far a part's log-odds may be behind the best region's, and below 0.
    pub const PLAUSIBLE: (f32, f32) = (3.0, 0.5);
}

pub mod candidates {
    /// Two instances whose masks agree this well on average are one.
    pub const SAME: f32 = 0.6;
}

pub mod choose {
    /// A pick is at least this likely to be of the kind, as a share of the best one's likelihood.
    pub const LEAST_KIND: f32 = 0.05;
    /// One of several is surely a woman, say, if it is this likely one, as a share of the likeliest's probability.
    pub const OF_THE_SORT: f32 = 0.4;
    /// The most certainty that there can be in fewer picks than were asked for.
    pub const TOO_FEW: f32 = 0.4;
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

pub mod terms {
    /// The penalty for each place that an object is from the one asked for in a ranking.
    pub const A_PLACE: f32 = 3.0;
    /// An object belongs with the best if its fit is this close, and it is this likely of the kind, as a share.
    pub const MARGIN: f32 = 1.6;
    pub const LEAST_KIND: f32 = 0.33;
    /// The log-odds for belonging that each logit beyond those limits gives.
    pub const SHARPNESS: f32 = 3.0;
    /// An object this much smaller in area than another is background to it.
    pub const BACKGROUND: f32 = 0.03;
    /// The chance that a contrast, such as a colour's, is mistaken.
    pub const DOUBT: f32 = 0.03;
    /// The largest penalty for words or a relation that suit another better.
    pub const MOST_LAG: f32 = 6.0;
    /// So many steps of a relation's measure are a logit.
    pub const RELATION_STEPS: f32 = 7.0;
    /// What prominence and the whole sentence count for, once a cue ranks the candidates.
    pub const BESIDE_A_RANKING: f32 = 0.5;
}

/// What each sort of term counts for. `tools/bench/fit.py --write` replaces these with fitted values.
pub mod weights {
    /// Being of the kind.
    pub const KIND: f32 = 1.0;
    /// Being a woman, say, rather than a man or a child.
    pub const SORT: f32 = 0.7;
    /// What the words for its looks add to the bare noun.
    pub const LOOKS: f32 = 0.5;
    /// A colour against the other colours.
    pub const CONTRAST: f32 = 0.7;
    /// What the words for an action add.
    pub const DOING: f32 = 0.4;
    /// Moving, for an action; resting, for a pose.
    pub const ACTIVITY: f32 = 0.5;
    /// What the words for a place add.
    pub const WHERE: f32 = 0.2;
    /// A movement happens.
    pub const HAPPENS: f32 = 1.0;
    /// It is clearer than for the others.
    pub const MOST: f32 = 0.8;
    /// Being on a side of the picture.
    pub const SIDE: f32 = 1.0;
    /// Its rank by place.
    pub const PLACE: f32 = 1.0;
    /// Its rank by size.
    pub const SIZE: f32 = 0.7;
    /// Its rank by speed, distance or place in a line.
    pub const PACE: f32 = 0.8;
    /// Its rank by a relation to another thing.
    pub const RELATION: f32 = 0.8;
    /// Its rank by when a movement begins.
    pub const ORDER: f32 = 1.0;
    /// Its rank by when an action is first seen.
    pub const SEEN_ORDER: f32 = 0.4;
    /// Being large, central and long in view.
    pub const PROMINENCE: f32 = 1.0;
    /// Suiting the whole sentence.
    pub const GIST: f32 = 0.15;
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
    /// A thing that a question is about is at least this likely to be of its kind.
    pub const LEAST_LIKELIHOOD: f32 = 0.5;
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

pub mod failures {
    /// A thing plainly stays if it moves this many times less than counts as moving, and plainly moves if this many times more.
    pub const STAYS: f32 = 2.0;
    pub const MOVES: f32 = 5.0;
    /// A track must be reliable for this share of its time to contradict a movement.
    pub const LEAST_COVERAGE: f32 = 0.6;
    /// The log-odds for each unit of the logarithm of a contradiction.
    pub const SHARPNESS: f32 = 4.0;
}

pub mod looks {
    /// Colours and clothes are judged on so many views.
    pub const ISOLATED_VIEWS: usize = 3;
    /// What SigLIP's logits count for in a contrast, and the credit for a colour that light could turn into the meant one.
    pub const CONTRAST_TRUST: f32 = 0.7;
    pub const ALIKE: f32 = 0.2;
    /// Someone is upright if their box is at least this many times as high as it is wide.
    pub const UPRIGHT: f32 = 1.3;
}

pub mod measured {
    /// The crops of each candidate: usually, for an action, and when it matters when something is seen.
    pub const CROPS: usize = 3;
    pub const ACTION_CROPS: usize = 5;
    pub const TIMED_CROPS: usize = 8;
    /// A candidate gets isolated views if it is this likely of the kind, as a share of the likeliest one's likelihood.
    pub const WORTH_A_LOOK: f32 = 0.03;
    /// A thing that a relation names must be at least this likely to be what it is called.
    pub const LANDMARK: f32 = 0.2;
    /// The likeliest candidate is the thing that is excepted if it is at least this likely.
    pub const GRANTED: f32 = 0.25;
    /// Relations are followed this far: "the cup near the man behind the sofa" has two.
    pub const MOST_DEPTH: usize = 2;
}

pub mod presence {
    /// What DETR's label and confidence count for beside SigLIP's log-odds for the kind, and the log-odds beforehand.
    pub const DETECTED: f32 = 1.5;
    pub const PRIOR: f32 = 2.2;
    /// Words that add so many logits to the bare noun suit a candidate, and the language model is not asked.
    pub const WORDS_SUIT: f32 = 1.5;
    /// What those logits count for beside the language model's, and the log-odds beforehand.
    pub const WORDS_TRUST: f32 = 0.5;
    pub const WORDS_PRIOR: f32 = 1.0;
    /// The log-odds beforehand that it lacks what the sentence denies.
    pub const LACK_PRIOR: f32 = 1.0;
    /// Even true words may lower SigLIP's match, so a fall counts for no more than this many logits.
    pub const WORDS_COST: f32 = 1.0;
    /// A colour fails if both models prefer a contrary one by this many logits.
    pub const DOUBTED: f32 = 1.0;
    /// A runner-up that is this likely is checked too, before the target is denied.
    pub const CLOSE_RIVAL: f32 = 0.15;
    /// The log-odds of presence for each logit of a check.
    pub const SHARPNESS: f32 = 1.5;
    /// A target that makes its sound with this probability is as likely present as absent.
    pub const AUDIBLE: f32 = 0.15;
}

/// The log-odds that a result is right. `tools/bench/fit.py --write` replaces these with fitted values.
pub mod confidence {
    /// Beforehand.
    pub const PRIOR: f32 = -0.5;
    /// For each logit of the picks' lead over their rivals.
    pub const CHOICE: f32 = 0.6;
    /// For each logit of their being there at all.
    pub const PRESENCE: f32 = 0.25;
    /// For the logarithm of how much of the best one's track is reliable.
    pub const TRACK: f32 = 1.0;
    /// Against, for each cue that nothing could check.
    pub const UNCHECKED: f32 = 0.3;
}

pub mod reader {
    /// Besides the likeliest reading, up to so many are weighed, of those that are this probable.
    pub const OTHER_READINGS: usize = 2;
    pub const LIKELY: f32 = 0.12;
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

pub mod by_selector {
    /// No sign counts for more log-odds than this.
    pub const SUREST: f32 = 4.0;
    /// An object may have been missed, so "absent" is never surer than this.
    pub const SUREST_ABSENCE: f32 = 0.9;
    /// A reading keeps this much support however badly it fits, and this share of it for each cue that goes unchecked.
    pub const LEAST_SUPPORT: f32 = 0.1;
    pub const UNCHECKED: f32 = 0.5;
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

pub mod networks {
    /// How far the surroundings are dimmed in the crop of a sure object, and of a doubtful one.
    pub const DIMMED: (f32, f32) = (0.4, 0.9);
    /// The same for a view by which colours and clothes are judged.
    pub const ISOLATED: f32 = 0.9;
}

pub mod nouns {
    /// The log-odds that a noun gains if it is not listed.
    pub const UNLISTED: f32 = 1.5;
}

pub mod agent_task {
    /// A result with less confidence is a close call.
    pub const CLOSE_CALL: f32 = 0.7;
}
