//! The tools of the agent, one a file, and the workspace that they share.

mod coarse_search;
mod exhibit;
mod fine_search;
mod finish;
mod identify;
mod masks;
mod segment;
mod workspace;

pub use identify::{Judged, Verdict};
pub use masks::{MOST_OBJECTS, Masks};
pub use segment::{Segmented, make_masks};
pub use workspace::{Context, Eyes, Workspace};

use crate::agent::{Tool, Toolbox};
use crate::prompts::Prompts;
use crate::{Error, Result};

/// The tools that the agent can do without.
const OPTIONAL: [&str; 2] = [
    <coarse_search::CoarseSearch as Tool<Workspace>>::NAME,
    <fine_search::FineSearch as Tool<Workspace>>::NAME,
];

pub fn toolbox<'a>(prompts: &Prompts, without: &[String]) -> Result<Toolbox<Workspace<'a>>> {
    if let Some(name) = without.iter().find(|name| !OPTIONAL.contains(&name.as_str())) {
        return Err(Error::input(format!(
            "cannot do without {name}: the optional tools are {}",
            OPTIONAL.join(" and ")
        )));
    }
    let mut toolbox = Toolbox::default();
    toolbox.add(coarse_search::CoarseSearch, prompts, without)?;
    toolbox.add(fine_search::FineSearch, prompts, without)?;
    toolbox.add(identify::Identify, prompts, without)?;
    toolbox.add(segment::Segment, prompts, without)?;
    toolbox.add(finish::Finish, prompts, without)?;
    Ok(toolbox)
}
