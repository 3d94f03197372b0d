//! The parts of a framework op's name: `scope/scope/op:Type` in TensorFlow, `scope/primitive` in JAX.

/// The name of an op without its type, and the type. A name such as `aten::mm` is its own type.
pub fn split(op: &str) -> (&str, &str) {
    if op.starts_with("Iterator::") {
        return (op, "Dataset");
    }
    let (path, kind) = match op.rsplit_once(':') {
        Some((path, kind)) if !path.ends_with(':') && !kind.contains([' ', ']', ')', '/']) => (path, kind),
        _ => (op, ""),
    };
    if !kind.is_empty() || path.contains("::") && !path.contains('/') {
        return (path, if kind.is_empty() { path } else { kind });
    }
    let last = parts(path).last().unwrap_or(path).split('[').next().unwrap_or_default();
    let numbered = last.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
    (path, numbered.map_or(last, |(kind, _)| kind))
}

/// The type of an op that states one.
pub fn tensorflow_type(op: &str) -> Option<&str> {
    Some(split(op)).filter(|&(path, _)| path != op).map(|(_, kind)| kind)
}

/// The name of an op within its scopes.
pub fn last_part(op: &str) -> &str {
    parts(split(op).0).last().unwrap_or(op)
}

/// Splits at the slashes that are in no brackets.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    let mut open = 0_usize;
    path.split(move |c| {
        open = if "([".contains(c) { open + 1 } else { open.saturating_sub(")]".contains(c).into()) };
        c == '/' && open == 0
    })
}

/// The name scopes of an op, outermost first, as they are in the forward pass, and whether it is of the backward pass.
pub fn scopes(op: &str) -> (Vec<String>, bool) {
    let (mut all, mut is_backward) = (parts(split(op).0).collect::<Vec<_>>(), false);
    all.pop();
    let mut scopes = Vec::new();
    for mut scope in all {
        while let Some((transform @ ("transpose" | "jvp"), inside)) =
            scope.strip_suffix(')').and_then(|it| it.split_once('('))
        {
            (scope, is_backward) = (inside, is_backward || transform == "transpose");
        }
        if matches!(scope, "gradient_tape" | "gradients") {
            is_backward = true;
        } else {
            scopes.extend(parts(scope).filter(|scope| !scope.is_empty()).map(str::to_owned));
        }
    }
    (scopes, is_backward)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_path_and_type() {
        assert_eq!(split("dense_1/MatMul_2:MatMul"), ("dense_1/MatMul_2", "MatMul"));
        assert_eq!(split("jit(f)/add:"), ("jit(f)/add", "add"));
        assert_eq!(split("jit(f)/slice[limits=(1:2, 3/4)]").1, "slice");
        assert_eq!(split("a/Mul_3").1, "Mul");
        assert_eq!(split("aten::mm"), ("aten::mm", "aten::mm"));
        assert_eq!(split("autograd::engine::evaluate_function: MmBackward0").0.len(), 48);
    }

    #[test]
    fn backward_ops_have_the_scopes_of_their_forward_ops() {
        let forward = ["jit(f)", "net", "layer"].map(String::from).to_vec();
        assert_eq!(scopes("jit(f)/jvp(net)/layer/mul"), (forward.clone(), false));
        assert_eq!(scopes("jit(f)/transpose(jvp(net/layer))/mul"), (forward, true));
        assert_eq!(scopes("gradient_tape/net/MatMul:MatMul"), (vec!["net".to_owned()], true));
    }
}
