//! A mistake in a source, before it is given its line and column.

use opkit_sdk_schema::Diagnostic;

use crate::syntax::Span;

pub(crate) type Result<T, E = Box<Problem>> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Code {
    SourceLimit,
    NestingLimit,
    InvalidEscape,
    UnterminatedString,
    InvalidCharacter,
    UnexpectedClose,
    UnclosedList,
    EmptyInput,
    MultipleTopLevelForms,
    InvalidPackage,
    InvalidForm,
    UnknownOperator,
    UnknownName,
    DuplicateName,
    InvalidType,
    TypeMismatch,
    EffectEscape,
    RecursiveType,
    RecursiveFunction,
    ResourceLimit,
    NeedsMorphz,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::SourceLimit => "hns/source-limit",
            Self::NestingLimit => "hns/nesting-limit",
            Self::InvalidEscape => "hns/invalid-escape",
            Self::UnterminatedString => "hns/unterminated-string",
            Self::InvalidCharacter => "hns/invalid-character",
            Self::UnexpectedClose => "hns/unexpected-close",
            Self::UnclosedList => "hns/unclosed-list",
            Self::EmptyInput => "hns/empty-input",
            Self::MultipleTopLevelForms => "hns/multiple-top-level-forms",
            Self::InvalidPackage => "hns/invalid-package",
            Self::InvalidForm => "hns/invalid-form",
            Self::UnknownOperator => "hns/unknown-operator",
            Self::UnknownName => "hns/unknown-name",
            Self::DuplicateName => "hns/duplicate-name",
            Self::InvalidType => "hns/invalid-type",
            Self::TypeMismatch => "hns/type-mismatch",
            Self::EffectEscape => "hns/effect-escape",
            Self::RecursiveType => "hns/recursive-type",
            Self::RecursiveFunction => "hns/recursive-function",
            Self::ResourceLimit => "hns/resource-limit",
            Self::NeedsMorphz => "hns/needs-morphz",
        }
    }

    pub fn at(self, span: Span, message: impl Into<String>) -> Box<Problem> {
        Box::new(Problem { code: self, span, message: message.into(), hint: None })
    }
}

#[derive(Debug)]
pub(crate) struct Problem {
    pub code: Code,
    pub span: Span,
    pub message: String,
    pub hint: Option<String>,
}

impl Problem {
    pub fn hint(mut self: Box<Self>, hint: impl Into<String>) -> Box<Self> {
        self.hint = Some(hint.into());
        self
    }

    /// `text` is that of `file`, in which the span lies.
    pub fn diagnostic(self, file: &str, text: &str) -> Diagnostic {
        let message = opkit_sdk_schema::words::shorten(&self.message, 600);
        let diagnostic = Diagnostic { hint: self.hint, ..Diagnostic::error(self.code.name(), message) };
        diagnostic.span(file, text, self.span.bytes())
    }
}

/// `what` begins the sentence.
pub(crate) fn needs_morphz(span: Span, what: impl std::fmt::Display) -> Box<Problem> {
    Code::NeedsMorphz.at(span, format!("{what} needs Morphz's own runtime")).hint(
        "opkit runs methods that need only tools and a model. It has no objectives, evidence, outcomes \
         or context transactions.",
    )
}

pub(crate) fn over_limit(span: Span, limit: usize, what: &str) -> Box<Problem> {
    Code::ResourceLimit.at(span, format!("this is past the limit of {limit} {what}"))
}
