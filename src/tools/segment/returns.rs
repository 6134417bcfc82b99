//! Finds picked objects again after a cut, where tracking cannot follow them.

use std::ops::Range;

use crate::Result;
use crate::geometry::highest;
use crate::perception::tracker::Seed;
use crate::perception::{Scene, spread};
use crate::tools::Workspace;
use crate::tools::coarse_search::rank;

/// The least cosine between two pictures of one object. A wrong mask costs more than a missing one, so it is high.
const SAME_OBJECT: f32 = 0.88;
const LOOKS: usize = 3;
const MOST_COMPARED: usize = 5;
const MOST_SHOTS: usize = 16;

/// The shots worth searching: all of a few, and of many those that best match the description.
pub fn likely_shots(work: &Workspace) -> Result<Vec<Range<usize>>> {
    let (context, shots) = (work.context, work.context.shots.clone());
    if shots.len() <= MOST_SHOTS {
        return Ok(shots);
    }
    let ranked = rank(context, shots, &context.perception.describe(&work.portrayal())?)?;
    Ok(ranked.into_iter().take(MOST_SHOTS).map(|(shot, _)| shot).collect())
}

/// For each of `candidates` that was picked in another shot and is in this one too: its position, and a seed.
pub fn find(work: &Workspace, shot: &Range<usize>, candidates: &[usize]) -> Result<Vec<(usize, Seed)>> {
    let (context, survey) = (work.context, &work.survey);
    let mut frames = spread(shot.clone(), 5);
    if frames.len() == 5 {
        frames = vec![frames[1], frames[3]];
    }
    let (scene, mut matches) =
        (Scene::new(context.perception, context.video, shot.clone(), frames), Vec::new());
    for (object, &candidate) in candidates.iter().enumerate() {
        let picked = &survey.candidates[candidate];
        if survey.scenes[picked.scene].shot == *shot {
            continue;
        }
        let looks = survey.looks(candidate, LOOKS)?;
        for moment in 0..scene.frames.len() {
            let mut proposals = scene.detections(moment)?;
            proposals.retain(|proposal| proposal.confidence > 0.7 && picked.may_be(proposal.class));
            proposals.sort_by_key(|proposal| std::cmp::Reverse(proposal.mask.area()));
            for proposal in proposals.into_iter().take(MOST_COMPARED) {
                let look = scene.look(moment, &proposal.mask, true)?;
                let likeness = highest(looks.iter().map(|(_, own)| own.cosine(&look)));
                tracing::debug!(likeness, frame = scene.frames[moment], "compared after a cut");
                matches.push((likeness, object, scene.seed(&Seed::boxed(moment, proposal.rect))));
            }
        }
    }
    matches.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut found: Vec<(usize, Seed)> = Vec::new();
    for (_, object, seed) in matches.into_iter().take_while(|(likeness, ..)| *likeness >= SAME_OBJECT) {
        if found.iter().all(|(other, taken)| *other != object && *taken != seed) {
            found.push((object, seed));
        }
    }
    Ok(found)
}
