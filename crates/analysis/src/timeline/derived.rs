//! XLA's derived lines: the module, name scopes, op, instruction and source line of the work on a track.
//!
//! They take no memory. Each is the track's own row under other names, with equal neighbours joined as it is drawn.

use steplens_model::{Catalog, Kind, KindSet, LabelId, Layout, Ps, Track};

use super::row::{Piece, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Module,
    Scope,
    Op,
    Instruction,
    Source,
}

impl Line {
    pub fn name(self) -> &'static str {
        match self {
            Self::Module => "XLA modules",
            Self::Scope => "name scopes",
            Self::Op => "framework ops",
            Self::Instruction => "XLA ops",
            Self::Source => "source lines",
        }
    }

    /// What neighbours must share to be joined in a row of this line, and the end of it that is shown.
    pub fn text(self, row: usize, label: LabelId, catalog: &Catalog) -> Option<(&str, &str)> {
        let label = &catalog[label];
        let hlo = label.hlo.map(|hlo| &catalog[hlo]);
        let path = || catalog.optional(label.op).map(op_path);
        let text = match self {
            Self::Module => catalog.optional(hlo?.module)?,
            Self::Scope => &path()?[..path()?.match_indices('/').nth(row)?.0],
            Self::Op => path()?,
            Self::Instruction => &catalog[hlo?.name],
            Self::Source => catalog.optional(hlo?.source)?,
        };
        Some((text, text.rsplit('/').next()?)).filter(|(_, shown)| !shown.is_empty())
    }
}

/// A framework op is `<path>:<type>`, and the elements of the path before the last are its name scopes.
pub fn op_path(op: &str) -> &str {
    op.split(':').next().unwrap_or(op)
}

/// The lines that have something to show for a track, each with its number of rows.
pub fn lines(track: &Track, catalog: &Catalog, has_module_line: bool) -> Vec<(Line, usize)> {
    if track.layout == Layout::Async || !track.kinds.intersects(KindSet::DEVICE_WORK) {
        return Vec::new();
    }
    let mut occurs = vec![false; catalog.labels().len()];
    track.spans.label.iter().for_each(|&label| occurs[label as usize] = true);
    let labels: Vec<LabelId> = (0..).zip(occurs).filter_map(|(label, occurs)| occurs.then_some(label)).collect();
    let rows = |line: Line| {
        let most = if line == Line::Scope { 32 } else { 1 };
        (0..most).take_while(|&row| labels.iter().any(|&label| line.text(row, label, catalog).is_some())).count()
    };
    let is_new = |line: &Line| match line {
        Line::Module => !has_module_line,
        Line::Instruction => !track.kinds.contains(Kind::HloOp),
        _ => true,
    };
    let all = [Line::Module, Line::Scope, Line::Op, Line::Instruction, Line::Source];
    all.into_iter().filter(is_new).map(|line| (line, rows(line))).filter(|&(_, rows)| rows > 0).collect()
}

/// The instructions of a nested track that have none inside them: what runs in a loop says more than the loop.
pub fn innermost(track: &Track, catalog: &Catalog) -> Row {
    let mut ops = track.spans.sound().filter(|&(_, label, _)| catalog[label].kind == Kind::HloOp).peekable();
    let mut members = Vec::new();
    while let Some((index, _, time)) = ops.next() {
        members.extend(ops.peek().is_none_or(|(_, _, next)| next.start >= time.end).then_some(index as u32));
    }
    Row::new(members, &track.spans)
}

/// Joins the pieces of a row that have the same text.
pub struct Joiner<'a> {
    pub line: Line,
    pub row: usize,
    pub catalog: &'a Catalog,
    pub grain: Ps,
    pub open: Option<(Piece, &'a str)>,
}

impl Joiner<'_> {
    /// Takes the next piece, and gives the one before if that is now complete.
    pub fn add(&mut self, mut piece: Piece) -> Option<Piece> {
        let Some((text, _)) = self.line.text(self.row, piece.label, self.catalog) else { return self.finish() };
        // Neighbours mostly share a module or a scope, so one label can speak for a whole piece. Ops change too fast.
        piece.is_single |= matches!(self.line, Line::Module | Line::Scope);
        if let Some((open, open_text)) = &mut self.open
            && open.is_single
            && piece.is_single
            && *open_text == text
            && piece.time.start - open.time.end
                <= self.grain.max(open.time.duration().saturating_add(piece.time.duration()))
        {
            open.time = open.time.hull(piece.time);
            open.covered = open.time.duration();
            return None;
        }
        self.open.replace((piece, text)).map(|(piece, _)| piece)
    }

    pub fn finish(&mut self) -> Option<Piece> {
        self.open.take().map(|(piece, _)| piece)
    }
}
