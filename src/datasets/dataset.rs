//! The benchmarks' names.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dataset {
    Mevis,
    RefYoutubeVos,
    RefDavis17,
    RefAvs,
    GroundedQa,
    McQa,
    ObjectTracking,
    PointTracking,
    ActionLocalisation,
    SoundLocalisation,
}

impl Dataset {
    pub const ALL: [Self; 10] = [
        Self::Mevis,
        Self::RefYoutubeVos,
        Self::RefDavis17,
        Self::RefAvs,
        Self::GroundedQa,
        Self::McQa,
        Self::ObjectTracking,
        Self::PointTracking,
        Self::ActionLocalisation,
        Self::SoundLocalisation,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mevis => "mevis",
            Self::RefYoutubeVos => "ref-youtube-vos",
            Self::RefDavis17 => "ref-davis17",
            Self::RefAvs => "ref-avs",
            Self::GroundedQa => "grounded-qa",
            Self::McQa => "mc-qa",
            Self::ObjectTracking => "object-tracking",
            Self::PointTracking => "point-tracking",
            Self::ActionLocalisation => "action-localisation",
            Self::SoundLocalisation => "sound-localisation",
        }
    }

    pub fn is_localisation(self) -> bool {
        matches!(self, Self::ActionLocalisation | Self::SoundLocalisation)
    }
}

/// One spelling for the ways in which a name is typed.
pub(super) fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', ' '], "").replace("liz", "lis")
}

impl fmt::Display for Dataset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Dataset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|dataset| plain(dataset.name()) == plain(text)).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::input(format!("no dataset is called {text:?}; choose from {names}"))
        })
    }
}
