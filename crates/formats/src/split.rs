//! Moves some of a track's spans to a track of their own.

use steplens_model::{Link, Span, Spans};

/// Takes the spans that `is_taken`, by their positions and their links, out of `spans`. Links go with their spans.
pub fn take_spans(spans: &mut Spans, is_taken: impl Fn(usize, &[Link]) -> bool) -> Spans {
    let (all, mut taken) = (std::mem::take(spans), Spans::default());
    let mut rest = &all.links[..];
    for index in 0..all.len() {
        let links;
        (links, rest) = rest.split_at(rest.iter().take_while(|link| link.span as usize == index).count());
        let target = if is_taken(index, links) { &mut taken } else { &mut *spans };
        let (start, duration, mark) = (all.start[index], all.duration[index], all.mark[index]);
        let span = target.push(Span { start, duration, label: all.label[index], source: all.source.get(index), mark });
        target.links.extend(links.iter().map(|link| Link { span, ..*link }));
    }
    taken
}
