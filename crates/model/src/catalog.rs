//! What spans have in common.
//!
//! A trace repeats a few thousand distinct events millions of times. All that such an event's occurrences share
//! is one [`Label`], so a span carries four bytes for it, and an analysis decides once per label.

use std::ops::Index;

use foldhash::HashMap;

use crate::{Kind, StrId, Strings, heap};

/// A handle on a [`Label`]: a plain index, so that a column of them starts out as untouched zero pages.
pub type LabelId = u32;

/// A handle on an [`HloOp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HloOpId(u32);

/// The description that equal events share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The name as recorded, so possibly mangled.
    pub name: StrId,
    /// What the span is.
    pub kind: Kind,
    /// The producer's own category.
    pub category: Option<StrId>,
    /// The framework op that the work belongs to.
    pub op: Option<StrId>,
    /// The XLA instruction that the work belongs to.
    pub hlo: Option<HloOpId>,
    /// For the marker of a step, what the producer calls the step, if that is not `name`.
    pub title: Option<StrId>,
    /// The Python frames around it, innermost first with `;` between, where the event itself records them.
    pub stack: Option<StrId>,
    /// For a collective, the name of its process group, and after a space the group's ranks if they are recorded.
    pub group: Option<StrId>,
}

impl Label {
    /// A label with nothing but a name and a kind.
    pub fn new(name: StrId, kind: Kind) -> Self {
        Self { name, kind, category: None, op: None, hlo: None, title: None, stack: None, group: None }
    }

    /// Whether it is an op that has its scopes in its own name, as in TensorFlow, whose events have no category.
    pub fn is_scoped_op(&self) -> bool {
        self.kind == Kind::Op && self.category.is_none()
    }

    /// Whether only its launch tells which op some device work is of, as in PyTorch. XLA names the op on the work.
    pub fn has_op_at_launch(&self) -> bool {
        self.op.is_none() && self.category.is_some()
    }
}

/// An XLA instruction as events refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HloOp {
    /// Its program. Instruction names are unique only within one.
    pub program_id: Option<u64>,
    /// The name of the program's module.
    pub module: Option<StrId>,
    /// The instruction's name.
    pub name: StrId,
    /// XLA's category, such as `loop fusion` or `all-reduce`.
    pub category: Option<StrId>,
    /// `file:line` of the code that it came from.
    pub source: Option<StrId>,
    /// Floating-point operations in one execution.
    pub flops: Option<u64>,
    /// Bytes read and written in one execution.
    pub bytes: Option<u64>,
}

/// The texts, labels and instructions of one file, each stored once. Index it with any of their handles.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    strings: Strings,
    labels: Vec<Label>,
    /// By text, the first label of that name. Most names have only one, which so needs no hashing.
    first_named: Vec<Option<LabelId>>,
    other_label_ids: HashMap<Label, LabelId>,
    hlo_ops: Vec<HloOp>,
    hlo_op_ids: HashMap<HloOp, HloOpId>,
}

impl Catalog {
    /// The handle on `text`.
    pub fn text(&mut self, text: &str) -> StrId {
        self.strings.intern(text)
    }

    /// The handle on `label`.
    pub fn label(&mut self, label: Label) -> LabelId {
        let (name, new) = (label.name.position(), self.labels.len() as LabelId);
        self.first_named.resize(self.first_named.len().max(name + 1), None);
        let first = *self.first_named[name].get_or_insert(new);
        let is_first = self.labels.get(first as usize).is_none_or(|known| *known == label);
        let id = if is_first { first } else { *self.other_label_ids.entry(label).or_insert(new) };
        self.labels.extend((id == new).then_some(label));
        id
    }

    /// The handle on `op`.
    pub fn hlo_op(&mut self, op: HloOp) -> HloOpId {
        *self.hlo_op_ids.entry(op).or_insert_with(|| {
            self.hlo_ops.push(op);
            HloOpId((self.hlo_ops.len() - 1) as u32)
        })
    }

    /// Every label, in the order of their handles. Some may have no span.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// The name of a label.
    pub fn name(&self, label: LabelId) -> &str {
        &self[self[label].name]
    }

    /// The text behind a handle that may be absent.
    pub fn optional(&self, id: Option<StrId>) -> Option<&str> {
        id.map(|id| &self[id])
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        let labels =
            heap::of_list(&self.labels) + heap::of_list(&self.first_named) + heap::of_map(&self.other_label_ids);
        self.strings.heap_bytes() + labels + heap::of_list(&self.hlo_ops) + heap::of_map(&self.hlo_op_ids)
    }
}

impl Index<StrId> for Catalog {
    type Output = str;

    fn index(&self, id: StrId) -> &str {
        &self.strings[id]
    }
}

impl Index<LabelId> for Catalog {
    type Output = Label;

    #[inline]
    fn index(&self, id: LabelId) -> &Label {
        &self.labels[id as usize]
    }
}

impl Index<HloOpId> for Catalog {
    type Output = HloOp;

    fn index(&self, HloOpId(id): HloOpId) -> &HloOp {
        &self.hlo_ops[id as usize]
    }
}
