//! Decides by name which work is communication, from a table that users can put their own rules in front of.

use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::{Deserialize, Serialize};
use steplens_model::{Catalog, Kind, Label};
use thiserror::Error;

use crate::cost::peaks::{OwnPeaks, Product};
use crate::demangle;

const BUILT_IN: &str = include_str!("rules.toml");

/// What a piece of work spends its time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Compute,
    Communication,
    Copy,
    /// Not work at all.
    Wait,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Communication => "communication",
            Self::Copy => "copy",
            Self::Wait => "wait",
        }
    }
}

/// What is wrong with a file of rules.
#[derive(Debug, Error)]
pub enum RulesError {
    /// It is not the TOML that is expected.
    #[error("{0}")]
    Syntax(#[from] toml::de::Error),
    /// A pattern is no regular expression.
    #[error("{0}")]
    Pattern(#[from] regex::Error),
    /// A rule, counted from 1, has no pattern.
    #[error("rule {0} needs one of `kernel`, `hlo` and `host`")]
    NoPattern(usize),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    #[serde(default)]
    rule: Vec<Rule>,
    #[serde(default)]
    device: Vec<Product>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    class: Class,
    kernel: Option<String>,
    hlo: Option<String>,
    host: Option<String>,
}

/// The patterns on one subject.
#[derive(Debug)]
struct Patterns {
    set: RegexSet,
    /// The position of each pattern's rule.
    rules: Vec<usize>,
}

impl Patterns {
    fn new(rules: &[Rule], subject: fn(&Rule) -> &Option<String>) -> Result<Self, regex::Error> {
        let (rules, patterns): (_, Vec<_>) =
            rules.iter().enumerate().filter_map(|(i, rule)| Some((i, subject(rule).as_ref()?))).unzip();
        Ok(Self { set: RegexSetBuilder::new(patterns).case_insensitive(true).unicode(false).build()?, rules })
    }

    fn first_match(&self, text: &str) -> Option<usize> {
        self.set.matches(text.as_bytes()).iter().next().map(|pattern| self.rules[pattern])
    }
}

/// Rules in order of precedence.
#[derive(Debug)]
pub struct Rules {
    classes: Vec<Class>,
    kernel: Patterns,
    hlo: Patterns,
    host: Patterns,
    pub(crate) peaks: OwnPeaks,
}

impl Rules {
    /// The rules in `own`, which is TOML and may be empty, and after them the built-in ones.
    pub fn new(own: &str) -> Result<Self, RulesError> {
        let RuleFile { rule: mut rules, device: products } = toml::from_str(own)?;
        RegexSetBuilder::new(products.iter().map(|product| &product.model)).unicode(false).build()?;
        if let Some(position) = rules.iter().position(|rule| [&rule.kernel, &rule.hlo, &rule.host] == [&None; 3]) {
            return Err(RulesError::NoPattern(position + 1));
        }
        rules.extend(toml::from_str::<RuleFile>(BUILT_IN)?.rule);
        Ok(Self {
            classes: rules.iter().map(|rule| rule.class).collect(),
            kernel: Patterns::new(&rules, |rule| &rule.kernel)?,
            hlo: Patterns::new(&rules, |rule| &rule.hlo)?,
            host: Patterns::new(&rules, |rule| &rule.host)?,
            peaks: OwnPeaks { products, ..OwnPeaks::default() },
        })
    }

    /// The same rules, with one flop rate for every precision or with another bandwidth, for whatever device.
    pub fn with_peaks(self, tflops: Option<f64>, gbps: Option<f64>) -> Self {
        Self { peaks: OwnPeaks { tflops, gbps, ..self.peaks }, ..self }
    }

    /// The class of a span, or none if it is no work.
    pub(crate) fn classify(&self, label: &Label, catalog: &Catalog) -> Option<Class> {
        let name = &catalog[label.name];
        let (by_name, recorded) = match label.kind {
            Kind::Kernel => (self.kernel.first_match(&demangle(name)), Some(Class::Compute)),
            Kind::Copy | Kind::Fill => (self.kernel.first_match(name), Some(Class::Copy)),
            Kind::HloOp => (None, Some(Class::Compute)),
            Kind::Op => (self.host.first_match(name), Some(Class::Compute)),
            Kind::Annotation => (self.host.first_match(name), None),
            _ => return None,
        };
        let hlo_texts =
            label.hlo.into_iter().flat_map(|hlo| catalog[hlo].category.into_iter().chain([catalog[hlo].name]));
        let matches = hlo_texts.filter_map(|text| self.hlo.first_match(&catalog[text])).chain(by_name);
        matches.min().map(|rule| self.classes[rule]).or(recorded)
    }
}
