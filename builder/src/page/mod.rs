//! What an HTML file loads, runs and styles itself with.

mod document;

use std::ops::Range;

pub(crate) use document::{Edits, Tag, escape};

use crate::position::{Lines, Position, in_place};
use crate::script::Goal;
use crate::text::{decode, extension, lost_character};
use crate::unit::{Finding, Import, ImportKind, Kind, Unit};
use crate::url::Url;

pub(crate) struct Page {
    pub html: String,
    pub tags: Vec<Tag>,
    /// In the order of the document.
    pub parts: Vec<Part>,
    pub findings: Vec<Finding>,
    /// The `imports` of its import map.
    pub import_map: Vec<(String, String)>,
}

pub(crate) struct Part {
    /// An index into the page's tags.
    pub tag: usize,
    /// Where its URL or its own text stands.
    pub range: Range<usize>,
    pub at: Position,
    pub content: Content,
}

pub(crate) enum Content {
    /// A file that the page names.
    File(Import),
    Script(Goal, String),
    /// The text of a `<style>` element.
    Style(String),
}

impl Part {
    /// An inline script or style, padded so that positions in it are those of the page. A page may have
    /// thousands of handlers, so theirs are moved afterwards: see [`Self::place`].
    pub fn text_in_place(&self) -> String {
        match &self.content {
            Content::Script(Goal::Handler, text) => text.clone(),
            Content::Script(_, text) | Content::Style(text) => in_place(text, self.at),
            Content::File(_) => String::new(),
        }
    }

    /// Gives what was compiled from [`Self::text_in_place`] the positions of the page.
    pub fn place(&self, mut unit: Unit) -> Unit {
        if matches!(self.content, Content::Script(Goal::Handler, _)) {
            let findings = unit.findings.iter_mut().map(|finding| &mut finding.at);
            for at in findings.chain(unit.imports.iter_mut().map(|import| &mut import.at)) {
                *at = at.counted_from(self.at);
            }
        }
        unit
    }
}

impl Page {
    pub fn parse(bytes: &[u8]) -> Self {
        let html = &*decode(bytes);
        let tags = document::tags(html);
        let mut reader = Reader {
            html,
            lines: Lines::new(html),
            tag: 0,
            parts: Vec::new(),
            findings: Vec::from_iter(lost_character(bytes)),
            import_map: Vec::new(),
        };
        for (index, tag) in tags.iter().enumerate() {
            reader.tag = index;
            reader.element(tag);
            reader.attributes(tag);
        }
        Self {
            html: html.to_owned(),
            tags,
            parts: reader.parts,
            findings: reader.findings,
            import_map: reader.import_map,
        }
    }

    /// What the import map makes of a specifier: a URL relative to the page.
    pub fn mapped(&self, specifier: &str) -> Option<String> {
        let applies = |name: &str| name == specifier || name.ends_with('/') && specifier.starts_with(name);
        let (name, target) =
            self.import_map.iter().filter(|(name, _)| applies(name)).max_by_key(|(name, _)| name.len())?;
        Some(format!("{target}{}", &specifier[name.len()..]))
    }

    /// Where an element can go that must precede everything that runs or styles.
    pub fn start_of_head(&self) -> usize {
        let is_preamble =
            |tag: &&Tag| matches!(tag.name.as_str(), "html" | "head" | "meta" | "title" | "base");
        self.tags
            .iter()
            .find(|tag| !is_preamble(tag))
            .map_or(self.html.len(), |tag| tag.range.start)
            .min(self.end_of_head())
    }

    /// Where an element can go that belongs last in the head.
    pub fn end_of_head(&self) -> usize {
        let in_head = ["html", "head", "meta", "title", "base", "link", "style", "script"];
        let first_of_body = self.tags.iter().position(|tag| !in_head.contains(&tag.name.as_str()));
        let head = &self.tags[..first_of_body.unwrap_or(self.tags.len())];
        let end = first_of_body.map_or(self.html.len(), |index| self.tags[index].range.start);
        let start = head.last().map_or(end, |tag| tag.range.end.min(end));
        let between = &self.html[start..end];
        between.find("</head").filter(|_| !between.contains("<!--")).map_or(end, |at| start + at)
    }
}

struct Reader<'a> {
    html: &'a str,
    lines: Lines<'a>,
    tag: usize,
    parts: Vec<Part>,
    findings: Vec<Finding>,
    import_map: Vec<(String, String)>,
}

impl Reader<'_> {
    fn add(&mut self, range: Range<usize>, content: Content) {
        self.parts.push(Part { tag: self.tag, at: self.lines.position(range.start), range, content });
    }

    fn file(&mut self, url: &str, range: Range<usize>, kind: ImportKind) {
        // A script fills such a placeholder in before anything loads.
        if url.contains("{{") || url.contains("${") {
            return;
        }
        // Scripts and sheets may not come from `data:` URLs, so those are reported like any other.
        if kind != ImportKind::Url && url.contains(':') || Url::parse(url) != Url::Other {
            let import = Import::new(url.trim(), kind, self.lines.position(range.start));
            self.add(range, Content::File(import));
        }
    }

    fn named_file(&mut self, tag: &Tag, attribute: &str, kind: ImportKind) {
        if let Some(attribute) = tag.attribute(attribute) {
            self.file(&attribute.value, attribute.range.clone(), kind);
        }
    }

    fn note(&mut self, kind: Kind, offset: usize) {
        self.findings.push(Finding::new(kind, self.lines.position(offset)));
    }

    fn element(&mut self, tag: &Tag) {
        let text = || self.html[tag.content.clone()].to_owned();
        match tag.name.as_str() {
            "script" => {
                let is_typescript =
                    matches!(extension(&tag.keyword("src")).as_str(), "ts" | "tsx" | "jsx" | "mts");
                let (goal, kind) = match tag.keyword("type").as_str() {
                    "importmap" => return self.import_map(tag),
                    "module" => (Goal::Module, ImportKind::ModuleScript),
                    "" if is_typescript => (Goal::Module, ImportKind::ModuleScript),
                    _ if tag.attribute("nomodule").is_some() => return,
                    "" | "text/javascript" | "application/javascript" => {
                        (Goal::Classic, ImportKind::ClassicScript)
                    }
                    _ => return,
                };
                match tag.attribute("src") {
                    Some(_) => self.named_file(tag, "src", kind),
                    None => self.add(tag.content.clone(), Content::Script(goal, text())),
                }
            }
            "style" if matches!(tag.keyword("type").as_str(), "" | "text/css") => {
                self.add(tag.content.clone(), Content::Style(text()));
            }
            "link" => {
                let relations = tag.keyword("rel");
                let has =
                    |wanted: &[&str]| relations.split_whitespace().any(|relation| wanted.contains(&relation));
                if has(&["stylesheet"]) {
                    self.named_file(tag, "href", ImportKind::Sheet(Vec::new()));
                } else if has(&[
                    "icon",
                    "apple-touch-icon",
                    "manifest",
                    "preload",
                    "modulepreload",
                    "prefetch",
                ]) {
                    self.named_file(tag, "href", ImportKind::Url);
                }
            }
            "img" | "source" | "video" | "audio" | "track" | "input" => {
                self.named_file(tag, "src", ImportKind::Url);
                self.named_file(tag, "poster", ImportKind::Url);
                self.source_set(tag);
            }
            "image" | "use" => {
                self.named_file(tag, "href", ImportKind::Url);
                self.named_file(tag, "xlink:href", ImportKind::Url);
            }
            "iframe" | "object" | "embed" if tag.attribute("srcdoc").is_none() => {
                self.note(Kind::Frame(tag.name.clone()), tag.range.start);
            }
            "a" if tag.attribute("download").is_some() => self.note(Kind::Download, tag.range.start),
            "a" if tag.keyword("target") == "_blank" => self.note(Kind::Popup, tag.range.start),
            _ => {}
        }
    }

    fn import_map(&mut self, tag: &Tag) {
        let text = &self.html[tag.content.clone()];
        let Ok(map) = serde_json::from_str::<serde_json::Value>(text) else {
            return self.note(Kind::Syntax("the import map is not valid JSON".into()), tag.range.start);
        };
        for (name, target) in map["imports"].as_object().into_iter().flatten() {
            self.import_map.extend(target.as_str().map(|target| (name.clone(), target.to_owned())));
        }
    }

    fn attributes(&mut self, tag: &Tag) {
        for attribute in &tag.attributes {
            if attribute.name == "onsubmit" {
                self.note(Kind::FormSubmit, attribute.range.start);
            }
            if attribute.name == "style" {
                self.style_urls(attribute.range.clone());
            } else if attribute.name.starts_with("on")
                && !tag.name.contains('-')
                && !attribute.value.is_empty()
            {
                self.add(attribute.range.clone(), Content::Script(Goal::Handler, attribute.value.clone()));
            }
        }
    }

    /// `srcset="a.png 1x, b.png 2x"`.
    fn source_set(&mut self, tag: &Tag) {
        let Some(set) = tag.attribute("srcset").filter(|set| !set.value.contains("data:")) else { return };
        let html = self.html;
        let mut start = set.range.start;
        for candidate in html[set.range.clone()].split(',').filter(|_| !set.value.is_empty()) {
            if let Some(url) = candidate.split_whitespace().next() {
                let at = start + candidate.len() - candidate.trim_start().len();
                self.file(url, at..at + url.len(), ImportKind::Url);
            }
            start += candidate.len() + 1;
        }
    }

    /// `style="background: url(a.png)"`.
    fn style_urls(&mut self, range: Range<usize>) {
        let html = self.html;
        for (opening, _) in html[range.clone()].match_indices("url(") {
            let start = range.start + opening + "url(".len();
            let Some((inside, _)) = html[start..range.end].split_once(')') else { continue };
            let padding = |c: char| c.is_whitespace() || c == '"' || c == '\'';
            let at = start + inside.len() - inside.trim_start_matches(padding).len();
            let url = inside.trim_matches(padding);
            if !url.starts_with('&') {
                self.file(url, at..at + url.len(), ImportKind::Url);
            }
        }
    }
}
