//! The words that speak of one target, with each quotation reduced to its role.

use super::linear::{Feature, feature};
use super::roles::Role;
use crate::selectors::words::stem;

/// An unquoted word, or a whole quotation.
pub struct Piece {
    pub role: Role,
    pub words: String,
}

pub struct Clause(pub Vec<Piece>);

/// One clause for each subject. They part at the last "and" between two subjects, or else at the second.
pub fn clauses(sentence: &[String], roles: &[Role]) -> Vec<Clause> {
    let mut pieces: Vec<Piece> = Vec::new();
    for (word, &role) in sentence.iter().zip(roles) {
        match pieces.last_mut().filter(|last| last.role == role && role != Role::Unquoted) {
            Some(last) => last.words = format!("{} {word}", last.words),
            None => pieces.push(Piece { role, words: word.clone() }),
        }
    }
    let subjects: Vec<usize> = (0..pieces.len()).filter(|&at| pieces[at].role == Role::Subject).collect();
    let mut clauses = Vec::new();
    for pair in subjects.windows(2).rev() {
        let joint = (pair[0] + 1..pair[1])
            .rfind(|&at| ["and", "plus", "with", "as"].contains(&pieces[at].words.as_str()));
        clauses.push(Clause(pieces.split_off(joint.unwrap_or(pair[0] + 1))));
    }
    clauses.push(Clause(pieces));
    clauses.reverse();
    clauses
}

impl Clause {
    pub fn subject(&self) -> usize {
        self.0.iter().position(|piece| piece.role == Role::Subject).unwrap_or(0)
    }

    /// The piece `offset` places from `at` as the models see it.
    fn token(&self, at: usize, offset: isize) -> (Option<Role>, &str) {
        let piece = at.checked_add_signed(offset).and_then(|at| self.0.get(at));
        (
            piece.map(|piece| piece.role),
            piece.filter(|piece| piece.role == Role::Unquoted).map_or("", |piece| stem(&piece.words)),
        )
    }

    /// The features that arise at one piece.
    pub fn local(&self, at: usize) -> Vec<Feature> {
        let (token, piece) = (|offset| self.token(at, offset), &self.0[at]);
        let is_after = at > self.subject();
        let mut all = vec![
            feature((0, token(0), is_after)),
            feature((1, token(-1), token(0))),
            feature((2, token(-2), token(-1), token(0))),
        ];
        all.extend([
            feature((3, token(0), token(1))),
            feature((4, token(-2), token(0))),
            feature((5, token(-3), token(0))),
        ]);
        if piece.role == Role::Unquoted {
            all.extend([feature((6, &piece.words)), feature((7, piece.words.get(..4)))]);
            all.extend(piece.words.split('-').map(|part| feature((8, stem(part)))));
        }
        all
    }

    pub fn global(&self) -> Vec<Feature> {
        (0..self.0.len()).flat_map(|at| self.local(at)).chain([feature(9)]).collect()
    }

    /// What bears on how many are wanted.
    pub fn number(&self) -> Vec<Feature> {
        let (at, subject) = (self.subject(), &self.0[self.subject()].words);
        let is_plural =
            subject.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| subject.ends_with(ending));
        let is_partitive = self.0[..at].iter().any(|piece| piece.words == "of");
        let mut all = vec![
            feature((0, is_plural, is_partitive)),
            feature((1, is_plural)),
            feature((2, subject.rsplit(' ').next())),
        ];
        all.extend([
            feature((3, subject.ends_with("men"))),
            feature((4, self.0.get(at + 1).map(|next| &next.words))),
        ]);
        for (place, piece) in self.0.iter().enumerate().filter(|(_, piece)| piece.role == Role::Unquoted) {
            all.extend([
                feature((5, &piece.words, place < at)),
                feature((6, &piece.words, place < at, is_plural, is_partitive)),
            ]);
            all.extend([
                feature((7, self.token(place, -1), &piece.words, place < at)),
                feature((8, &piece.words, self.token(place, 1), place < at)),
            ]);
        }
        all
    }

    /// What bears on the cue of some `kind` that arises at a piece.
    pub fn around(&self, at: usize, kind: (Role, &str)) -> Vec<Feature> {
        let token = |offset| self.token(at, offset);
        let mut all = vec![
            feature((0, kind)),
            feature((1, token(-2), token(-1), kind.0)),
            feature((2, token(-3), token(-2), token(-1))),
        ];
        all.extend((-3..=2).map(|offset| feature((3, offset, token(offset)))));
        for offset in (-(at as isize)..(self.0.len() - at) as isize).filter(|offset| offset.abs() < 12) {
            let between = (offset.min(0) + 1..offset.max(0)).map(token);
            let is_parted =
                between.into_iter().any(|(_, word)| ["and", "then", "but", "whil", "when"].contains(&word));
            let side = (offset.signum(), is_parted);
            all.extend([
                feature((4, token(offset), is_parted)),
                feature((5, token(offset), side)),
                feature((6, token(offset), kind)),
            ]);
            all.extend([
                feature((7, token(offset), token(offset + 1), side)),
                feature((8, token(offset), side, offset.abs() <= 3)),
            ]);
        }
        all
    }
}
