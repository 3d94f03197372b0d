//! The replies behind the call graph and the scope tree, which the server and the exported page share.

use serde_json::{Map, Value as Json, json};
use steplens_analysis::{CALL_GRAPH, CallEdge, CallGraph, CallNode, Error, Hierarchy, Measure, Query, display_name};
use steplens_output::value_json;

/// What a screen has room for.
const USUAL_NODES: usize = 30;
const LABEL_CHARS: usize = 30;

/// What the run's stacks can be weighted by, and the ways in which its names nest.
pub fn offers(query: &Query<'_>) -> Result<Json, Error> {
    let measures = Measure::all(query)?;
    let names = |measures: &[Measure]| measures.iter().map(|measure| measure.name.as_str()).collect::<Json>();
    let hierarchy = |it: Hierarchy| json!({"name": it.name(), "measures": names(&it.measures(&measures))});
    let hierarchies: Json = Hierarchy::all(query)?.into_iter().map(hierarchy).collect();
    Ok(json!({"measures": names(&measures), "hierarchies": hierarchies}))
}

/// Takes the options of the table `call-graph`, and passes any others to the measure.
pub fn call_graph(query: &Query<'_>, settings: Vec<(String, String)>) -> Result<Json, Error> {
    let is_own = |(key, _): &(String, String)| CALL_GRAPH.settings.iter().any(|setting| setting.name == key);
    let (mut own, others): (Vec<_>, Vec<_>) = settings.into_iter().partition(is_own);
    own.insert(0, ("nodes".to_owned(), USUAL_NODES.to_string()));
    let by = own.iter().find(|(key, _)| key == "by").map(|(_, name)| name.as_str());
    let Some(measure) = Measure::choose(&Measure::all(query)?, by)? else {
        return Ok(json!({"by": null, "unit": null, "whole": 0, "kept": 0, "functions": 0, "nodes": [], "edges": []}));
    };
    let measure = measure.under(others)?;
    let graph = CallGraph::new(query, &measure, &CALL_GRAPH.options(&own)?)?;
    let amount = |amount| value_json(&measure.value(amount));
    let node = |CallNode { function, own, total }: &CallNode| {
        json!({"name": function.name, "label": label(&function.name), "file": function.file,
               "line": function.line, "self": amount(*own), "total": amount(*total)})
    };
    let edge = |&CallEdge { caller, callee, total, is_indirect }: &CallEdge| json!({"caller": caller, "callee": callee, "total": amount(total), "indirect": is_indirect});
    Ok(json!({
        "by": measure.name,
        "unit": measure.unit.name(),
        "whole": amount(graph.whole),
        "kept": amount(graph.kept),
        "functions": graph.functions,
        "nodes": graph.nodes.iter().map(node).collect::<Json>(),
        "edges": graph.edges.iter().map(edge).collect::<Json>(),
    }))
}

/// Long names of ops often differ only at their ends, so they lose their middles.
fn label(name: &str) -> String {
    let chars: Vec<char> = name.chars().collect();
    if chars.len() <= LABEL_CHARS || name.contains(['<', '(', '/']) {
        return display_name(name, LABEL_CHARS);
    }
    chars[..LABEL_CHARS / 2 - 1].iter().chain(&['…']).chain(&chars[chars.len() - LABEL_CHARS / 2..]).collect()
}

/// For each measure, the graph that the page begins with.
pub fn usual_call_graphs(query: &Query<'_>) -> Result<Map<String, Json>, Error> {
    let usual = |Measure { name, .. }: Measure| {
        let settings = [("by", name.as_str()), ("fold", "true")].map(|(key, value)| (key.to_owned(), value.to_owned()));
        Ok((name, call_graph(query, settings.into())?))
    };
    Measure::all(query)?.into_iter().map(usual).collect()
}
