//! The tags of an HTML file with their places, and edits that leave the rest of it as written.

use std::cell::RefCell;
use std::ops::Range;

use lol_html::html_content::Element;
use lol_html::{RewriteStrSettings, element, rewrite_str, text};

pub(crate) struct Tag {
    pub name: String,
    pub attributes: Vec<Attribute>,
    /// The start tag; for `script` and `style`, the whole element.
    pub range: Range<usize>,
    /// The text inside `script` or `style`.
    pub content: Range<usize>,
}

pub(crate) struct Attribute {
    pub name: String,
    /// With character references decoded.
    pub value: String,
    /// The value as written, or the name if there is none.
    pub range: Range<usize>,
}

impl Tag {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// An attribute's value in lower case; empty if it is absent.
    pub fn keyword(&self, name: &str) -> String {
        self.attribute(name).map(|attribute| attribute.value.trim().to_ascii_lowercase()).unwrap_or_default()
    }

    /// The attributes as they go into a start tag, except the named ones.
    pub fn attributes_without(&self, omitted: &[&str]) -> String {
        let kept = self.attributes.iter().filter(|attribute| !omitted.contains(&attribute.name.as_str()));
        kept.map(|Attribute { name, value, .. }| format!(" {name}=\"{}\"", escape(value))).collect()
    }
}

pub(crate) fn escape(value: &str) -> std::borrow::Cow<'_, str> {
    html_escape::encode_quoted_attribute(value)
}

pub(crate) fn tags(html: &str) -> Vec<Tag> {
    let tags = RefCell::new(Vec::new());
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(element!("*", |element| {
            tags.borrow_mut().push(tag(element));
            Ok(())
        }))
        .append_element_content_handler(text!("script, style", |chunk| {
            if let Some(tag) = tags.borrow_mut().last_mut().filter(|_| !chunk.as_str().is_empty()) {
                tag.content.end = chunk.source_location().bytes().end;
            }
            Ok(())
        }));
    // Outside strict mode, and with handlers that never fail, there is no way for this to.
    let _ = rewrite_str(html, settings);
    let mut tags = tags.into_inner();
    for tag in tags.iter_mut().filter(|tag| matches!(tag.name.as_str(), "script" | "style")) {
        let rest = &html[tag.content.end..];
        tag.range.end =
            tag.content.end + rest.find('>').filter(|_| rest.starts_with("</")).map_or(0, |end| end + 1);
    }
    tags
}

fn tag(element: &Element) -> Tag {
    let range = element.source_location().bytes();
    let attributes = element.attributes().iter().map(|attribute| Attribute {
        name: attribute.name(),
        value: html_escape::decode_html_entities(&attribute.value()).into_owned(),
        range: attribute
            .value_source_location()
            .filter(|value| !value.bytes().is_empty())
            .or_else(|| attribute.name_source_location())
            .map_or(range.clone(), |place| place.bytes()),
    });
    Tag {
        name: element.tag_name(),
        attributes: attributes.collect(),
        content: range.end..range.end,
        range: range.clone(),
    }
}

/// Replacements of byte ranges. An empty range inserts; a range inside a replaced one is dropped.
#[derive(Default)]
pub(crate) struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
        for (range, replacement) in self.0 {
            if range.start >= done {
                edited.extend([&text[done..range.start], &replacement]);
                done = range.end;
            }
        }
        edited + &text[done..]
    }
}
