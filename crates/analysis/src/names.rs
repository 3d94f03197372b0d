//! C++ names: demangled for tables, and shortened for a narrow display.

use std::borrow::Cow;

use std::fmt;
use steplens_model::code::{Frame, file_name};

use cpp_demangle::{DemangleOptions, Symbol};

/// Back-references let a short mangled name stand for an enormous one.
const MAX_DEMANGLED: usize = 1 << 16;

/// The readable form of a mangled name; any other name as it is.
pub fn demangle(name: &str) -> Cow<'_, str> {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let demangled = || {
        // ROCm names a kernel by its descriptor, `<symbol>.kd`.
        let symbol = Symbol::new(name.strip_suffix(".kd").unwrap_or(name).as_bytes()).ok()?;
        let mut text = Bounded(String::new());
        symbol.structured_demangle(&mut text, &DemangleOptions::default()).ok()?;
        Some(text.0)
    };
    name.starts_with("_Z").then(demangled).flatten().map_or(Cow::Borrowed(name), Cow::Owned)
}

/// The name of a call without what differs from run to run: a frame's line, and the address in a built-in method.
pub fn of_call(name: &str) -> String {
    if let Some(frame) = Frame::parse(name) {
        return format!("{} in {}", frame.function, file_name(frame.file));
    }
    let built_in = ["<built-in method ", "<built-in function "].iter().find_map(|start| name.strip_prefix(start));
    match (built_in, name.strip_prefix('$')) {
        (Some(rest), _) => {
            format!("{}()", rest.split([' ', '>']).next().filter(|it| !it.is_empty()).unwrap_or("built-in"))
        }
        (_, Some(rest)) => format!("{}()", rest.trim_start_matches("<unknown> ").replace(' ', ".")),
        _ => demangle(name).into_owned(),
    }
}

/// The fullest form of a name that `fits`, else its shortest, which the caller must cut.
pub fn fullest_form(name: &str, fits: impl Fn(&str) -> bool) -> String {
    let mut fullest = String::new();
    for form in shorten(name) {
        fullest = form;
        if fits(&fullest) {
            break;
        }
    }
    fullest
}

/// The fullest form of a name that has at most `chars` characters, if need be with its end cut off.
pub fn display_name(name: &str, chars: usize) -> String {
    let fits = |form: &str| form.chars().count() <= chars;
    let shortest = fullest_form(&demangle(name), fits);
    if fits(&shortest) {
        return shortest;
    }
    // The end of a path says more than its start.
    let excess = shortest.chars().count() + 1 - chars;
    if shortest.contains('/') {
        "…".chars().chain(shortest.chars().skip(excess)).collect()
    } else {
        shortest.chars().take(chars - 1).chain(['…']).collect()
    }
}

/// Ever shorter forms of a name, for a display to take the first that fits. What goes first is what says least:
/// the return type and parameters, then namespaces, then all template arguments but those that tell what a generic
/// kernel does.
pub fn shorten(name: &str) -> impl Iterator<Item = String> {
    let looks_cpp = name.starts_with("void ") || (name.contains("::") && name.ends_with([')', '>']));
    let bare = (looks_cpp || is_plain_function(name)).then(|| without_signature(name)).flatten();
    let whole = bare.is_none().then(|| name.to_owned());
    let forms = bare.map(|bare| {
        let unqualified = without_namespaces(&bare);
        let (function, arguments) = unqualified.split_once('<').unwrap_or((&unqualified, ""));
        let gist = telling_words(arguments);
        let gists = (gist.len().min(1)..=gist.len()).rev().map(|count| match count {
            _ if arguments.is_empty() => function.to_owned(),
            0 => format!("{function}<…>"),
            _ => format!("{function}<{}…>", gist[..count].join(", ")),
        });
        let gists: Vec<_> = gists.collect();
        [bare, unqualified].into_iter().chain(gists)
    });
    whole.into_iter().chain(forms.into_iter().flatten())
}

/// `name(parameters)`, as opposed to `Memcpy HtoD (Pinned -> Device)` or `PjitFunction(step)`.
fn is_plain_function(name: &str) -> bool {
    name.strip_suffix(')').and_then(|name| name.split_once('(')).is_some_and(|(function, parameters)| {
        function.chars().all(is_word) && (parameters.contains(['*', ',', '<']) || function.starts_with("nccl"))
    })
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// None if `name` turns out to be prose, such as `Executor::Run (wait for completion)`.
fn without_signature(name: &str) -> Option<String> {
    let name = name.replace("(anonymous namespace)::", "");
    let mut depth = 0_i32;
    let (mut start, mut end) = (0, name.len());
    for (at, c) in name.char_indices() {
        match c {
            '(' if depth == 0 => {
                end = at;
                break;
            }
            ' ' if depth == 0 => start = at + 1,
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth -= 1,
            _ => {}
        }
    }
    let is_return_type = matches!(&name[..start], "" | "void ") || name[..start].contains("::");
    (start < end && is_return_type).then(|| name[start..end].replace(" >", ">"))
}

fn without_namespaces(name: &str) -> String {
    let mut short = String::new();
    for (position, part) in name.split("::").enumerate() {
        let kept = short.trim_end_matches(is_word).len();
        match position {
            0 => {}
            _ if kept < short.len() => short.truncate(kept),
            _ => short.push_str("::"),
        }
        short.push_str(part);
    }
    short
}

/// The first few template arguments that name an operation, rather than a type, a size or plumbing.
fn telling_words(arguments: &str) -> Vec<&str> {
    const PLUMBING: [&str; 19] = [
        "Tensor",
        "gpu_kernel",
        "lambda",
        "operator",
        "const",
        "unsigned",
        "float",
        "double",
        "false",
        "array",
        "Array",
        "Offset",
        "MakePointer",
        "GpuDevice",
        "BFloat16",
        "UnaryFunctor",
        "BinaryFunctor",
        "ReduceOp",
        "func_wrapper",
    ];
    let mut words: Vec<&str> = Vec::new();
    for word in arguments
        .split(|c| !is_word(c))
        .filter(|word| word.len() > 4 && !word.starts_with(|c: char| c.is_ascii_digit()))
    {
        let is_plumbing = PLUMBING.iter().any(|plumbing| word.contains(plumbing)) && !word.ends_with("ConversionOp");
        if !is_plumbing && !words.contains(&word) && words.len() < 3 {
            words.push(word);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(name: &str, width: usize) -> Option<String> {
        shorten(name).find(|form| form.chars().count() <= width)
    }

    #[test]
    fn a_generic_kernel_keeps_what_tells_it_apart() {
        let name = "void lib::(anonymous namespace)::each<4, lib::inner::AddFunctor<float>, std::array<char*, 3ul> >(int, char*)";
        assert_eq!(fitted(name, 99).unwrap(), "lib::each<4, lib::inner::AddFunctor<float>, std::array<char*, 3ul>>");
        assert_eq!(fitted(name, 50).unwrap(), "each<4, AddFunctor<float>, array<char*, 3ul>>");
        assert_eq!(fitted(name, 30).unwrap(), "each<AddFunctor…>");
        assert_eq!(display_name(name, 12), "each<AddFun…");
    }

    #[test]
    fn other_names_stay_whole() {
        for name in [
            "aten::mm",
            "Memcpy HtoD (Pinned -> Device)",
            "PjitFunction(step)",
            "a.py(3): f",
            "A::b (wait)",
            "in a::b(c)",
            "",
        ] {
            assert_eq!(shorten(name).collect::<Vec<_>>(), [name]);
        }
    }

    #[test]
    fn mangled_names_are_demangled_and_broken_ones_kept() {
        assert_eq!(demangle("_ZN3lib3addIfEEvPT_.kd"), "void lib::add<float>(float*)");
        assert_eq!(demangle("_Z9cut"), "_Z9cut");
    }
}
