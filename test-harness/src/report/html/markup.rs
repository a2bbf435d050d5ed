//! HTML that is built so that text can only ever be text.

use std::fmt::Write;

#[derive(Debug, Clone, Default)]
pub(super) struct Html(String);

impl Html {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&str> for Html {
    fn from(text: &str) -> Self {
        Self(html_escape::encode_text(text).into())
    }
}

impl From<&String> for Html {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Html {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<const N: usize> From<[Self; N]> for Html {
    fn from(parts: [Self; N]) -> Self {
        parts.into_iter().collect()
    }
}

impl From<Option<Self>> for Html {
    fn from(part: Option<Self>) -> Self {
        part.unwrap_or_default()
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// `selector` is a tag's name, and its class after a dot.
pub(super) fn tag(selector: &'static str, content: impl Into<Html>) -> Html {
    tag_with(selector, &[], content)
}

pub(super) fn tag_with(
    selector: &'static str,
    attributes: &[(&'static str, &str)],
    content: impl Into<Html>,
) -> Html {
    let (name, class) =
        selector.split_once('.').map_or((selector, None), |(name, class)| (name, Some(class)));
    let mut html = format!("<{name}");
    for (attribute, value) in class.map(|class| ("class", class)).iter().chain(attributes) {
        write!(html, " {attribute}=\"{}\"", html_escape::encode_double_quoted_attribute(value)).ok();
    }
    Html(if matches!(name, "img" | "input") {
        html + ">"
    } else {
        format!("{html}>{}</{name}>", content.into().0)
    })
}

/// An element around each of the parts.
pub(super) fn each<T>(parts: impl IntoIterator<Item = T>, draw: impl FnMut(T) -> Html) -> Html {
    parts.into_iter().map(draw).collect()
}

/// Prose in which backticks mark code.
pub(super) fn prose(text: &str) -> Html {
    let parts: Vec<_> = text.split('`').collect();
    if parts.len() % 2 == 0 {
        return text.into();
    }
    each(
        parts.into_iter().enumerate(),
        |(index, part)| if index % 2 == 0 { part.into() } else { tag("code", part) },
    )
}
