//! Any app's page as one HTML document, for hosts that serve no files beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use opkit_sdk_schema::manifest::join;
use opkit_sdk_schema::{Candidate, Diagnostic};
use parking_lot::Mutex;

use crate::link::linker::{self, Job, Loaded, Modules, Request, Resolved};
use crate::page::{Content, Edits, Page, Part, escape};
use crate::pipeline::on_compiler_thread;
use crate::script::{self, Goal};
use crate::style;
use crate::text::{decode, extension, inline_script, inline_style, quote};
use crate::unit::{ImportKind, Mode};
use crate::url::{self, Url};

const EMBED: &str = include_str!("../web/embedded.js");
const ENTRY: &str = "\0entry";
/// Followed by the index of a part of the page, the id of an inline module script.
const INLINE: &str = "\0inline-";

/// The candidate's page with its scripts, lazy chunks, sheets and assets inside it. It has no bridge.
pub fn single_file(candidate: &Candidate) -> Result<String, Diagnostic> {
    let entry = &candidate.manifest().ui.entry;
    let html =
        candidate.ui_file(entry).ok_or_else(|| failure(&format!("`{entry}` is not in the package")))?;
    let inliner = Inliner { candidate: candidate.clone(), page: Page::parse(html), seen: Mutex::default() };
    on_compiler_thread(|| Arc::new(inliner).document())
}

fn failure(reason: &str) -> Diagnostic {
    Diagnostic::error("build/single-file", format!("the page cannot be made into one file: {reason}"))
        .hint("Run `opkit check` on the app.")
}

struct Inliner {
    candidate: Candidate,
    page: Page,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The files that the page holds by now.
    inlined: BTreeSet<String>,
    /// The sheets that scripts name, and would load along with a lazy chunk.
    lazy_sheets: BTreeSet<String>,
    /// The beginnings of the paths that scripts may put together as they run.
    strings: BTreeSet<String>,
}

impl Inliner {
    fn entry(&self) -> &str {
        &self.candidate.manifest().ui.entry
    }

    fn document(self: Arc<Self>) -> Result<String, Diagnostic> {
        let (mut edits, mut bundle) = (Edits::default(), self.bundle()?);
        let mut deferred = String::new();
        for part in &self.page.parts {
            let tag = &self.page.tags[part.tag];
            let attributes =
                tag.attributes_without(&["src", "href", "rel", "integrity", "crossorigin", "defer", "async"]);
            let text = match &part.content {
                _ if is_module_script(part) => bundle
                    .take()
                    .map(|code| format!("<script type=\"module\">{code}</script>"))
                    .unwrap_or_default(),
                Content::Script(Goal::Handler, _) => continue,
                Content::Script(_, code) => {
                    format!("<script{attributes}>{}</script>", self.classic(self.entry(), code))
                }
                Content::Style(css) => {
                    format!("<style{attributes}>{}</style>", inline_style(&self.sheet(self.entry(), css)))
                }
                Content::File(import) => {
                    let Some((path, bytes)) = self.file(self.entry(), &import.specifier) else { continue };
                    match import.kind {
                        ImportKind::Url if tag.name == "link" => String::new(),
                        ImportKind::Url => {
                            edits.replace(
                                part.range.clone(),
                                escape(&self.data_url(&path, bytes, &import.specifier)),
                            );
                            continue;
                        }
                        ImportKind::Sheet(_) => {
                            format!(
                                "<style{attributes}>{}</style>",
                                inline_style(&self.sheet(&path, &decode(bytes)))
                            )
                        }
                        _ => {
                            let element = format!(
                                "<script{attributes}>{}</script>",
                                self.classic(&path, &decode(bytes))
                            );
                            // An inline script cannot be deferred, except by standing last.
                            if tag.attribute("defer").is_none() && tag.attribute("async").is_none() {
                                element
                            } else {
                                deferred += &element;
                                String::new()
                            }
                        }
                    }
                }
            };
            edits.replace(tag.range.clone(), text);
        }
        edits.insert(self.page.end_of_head(), self.lazy_sheets());
        edits.insert(self.page.start_of_head(), self.embedded_files());
        Ok(edits.apply(&self.page.html) + &deferred)
    }

    /// The page's module scripts and all that they import, as one.
    fn bundle(self: &Arc<Self>) -> Result<Option<String>, Diagnostic> {
        if !self.page.parts.iter().any(is_module_script) {
            return Ok(None);
        }
        let job = Job {
            entries: vec![("index".into(), ENTRY.into())],
            root: "/".into(),
            mode: Mode::Production,
            split: false,
            maps: false,
        };
        let chunks = linker::link(&job, self.clone())
            .map_err(|failures| failure(failures.first().map_or("", |first| &first.message)))?;
        Ok(Some(chunks.iter().map(|chunk| inline_script(&chunk.code)).collect()))
    }

    /// The page's file that a URL names, when it is written in the file at `from`.
    fn file(&self, from: &str, url: &str) -> Option<(String, &[u8])> {
        let Url::Relative(path) = Url::parse(url) else { return None };
        let path = url::join(from, &path)?;
        self.candidate.ui_file(&path).map(|bytes| (path, &**bytes))
    }

    fn data_url(&self, path: &str, bytes: &[u8], written: &str) -> String {
        self.seen.lock().inlined.insert(path.to_owned());
        let kind = mime_guess::from_path(path).first_or_octet_stream();
        format!("data:{kind};base64,{}{}", BASE64_STANDARD.encode(bytes), url::fragment(written))
    }

    /// `css` is the text of the file at `path`, or of a `<style>` element in it.
    fn sheet(&self, path: &str, css: &str) -> String {
        style::flatten(path.to_owned(), &|file| {
            self.seen.lock().inlined.insert(file.clone());
            let imported = self.candidate.ui_file(file).filter(|_| file != path).map(|bytes| decode(bytes));
            let unit = style::compile(imported.as_deref().unwrap_or(css), file, false).unit;
            let imports = unit.imports.iter().filter_map(|import| {
                Some((self.file(file, &import.specifier)?.0, import.kind.conditions()?.to_vec()))
            });
            let css = style::with_urls(&unit.css, |index| {
                let written = unit.imports.get(index).map_or("", |import| &import.specifier);
                self.file(file, written)
                    .map(|(path, bytes)| self.data_url(&path, bytes, written))
                    .unwrap_or_default()
            });
            style::Sheet { imports: imports.collect(), layers: unit.layers, css }
        })
    }

    fn classic(&self, path: &str, code: &str) -> String {
        inline_script(&self.script(path, code, Goal::Classic))
    }

    fn script(&self, path: &str, code: &str, goal: Goal) -> String {
        self.seen.lock().inlined.insert(path.to_owned());
        let mut inliner = |text: &str, is_beside_script: bool| {
            if text.len() > 1024 {
                return None;
            }
            let beside_script = self.file(path, text);
            if let Some((sheet, _)) = beside_script.as_ref().filter(|(file, _)| extension(file) == "css") {
                self.seen.lock().lazy_sheets.insert(sheet.clone());
            }
            let found = if is_beside_script { beside_script } else { self.file(self.entry(), text) };
            // A bare name such as "notes.txt" may be shown to the user as well as fetched, and stays as it is.
            match found.filter(|(file, _)| is_beside_script || is_media(file) && text.contains('/')) {
                Some((file, bytes)) => Some(self.data_url(&file, bytes, text)),
                None => {
                    self.seen.lock().strings.insert(text.to_owned());
                    None
                }
            }
        };
        script::with_files_inlined(code, goal, &mut inliner).unwrap_or_else(|| code.to_owned())
    }

    fn lazy_sheets(&self) -> String {
        let seen = self.seen.lock();
        let paths: Vec<String> = seen.lazy_sheets.difference(&seen.inlined).cloned().collect();
        drop(seen);
        let sheet = |path: &String| Some(self.sheet(path, &decode(self.candidate.ui_file(path)?)));
        paths.iter().filter_map(sheet).map(|css| format!("<style>{}</style>", inline_style(&css))).collect()
    }

    /// A script that answers for the files whose paths are only known once the page runs.
    fn embedded_files(&self) -> String {
        let prefix = join(&self.candidate.manifest().ui.root, "");
        let served = self.candidate.files().keys().filter_map(|file| file.strip_prefix(&prefix));
        let wanted: Vec<&str> = {
            let seen = self.seen.lock();
            let is_code = |path: &str| {
                seen.inlined.contains(path)
                    && matches!(extension(path).as_str(), "js" | "mjs" | "css" | "html")
            };
            let may_be_asked_for = |path: &str| {
                is_media(path) && !seen.inlined.contains(path) || self.is_named_by(&seen.strings, path)
            };
            served
                .filter(|path| !is_code(path) && extension(path) != "map" && may_be_asked_for(path))
                .collect()
        };
        let entry = |path: &str| {
            Some((
                url::encode(&url::relative(self.entry(), path)),
                self.data_url(path, self.candidate.ui_file(path)?, ""),
            ))
        };
        let files: BTreeMap<String, String> = wanted.into_iter().filter_map(entry).collect();
        format!(
            "<script>(()=>{{{EMBED}embed({},{})}})()</script>",
            serde_json::json!(files),
            quote(script::EMBEDDED_BASE)
        )
    }

    /// Whether one of the strings is the file's path, or begins it as `data/` and `page-` do.
    fn is_named_by(&self, strings: &BTreeSet<String>, path: &str) -> bool {
        let relative = url::relative(self.entry(), path);
        let relative = relative.trim_start_matches("./");
        strings.iter().any(|text| {
            let text = text.split('?').next().unwrap_or_default().trim_start_matches("./");
            text == relative || text.ends_with(['/', '-', '_', '.']) && relative.starts_with(text)
        })
    }
}

fn is_module_script(part: &Part) -> bool {
    match &part.content {
        Content::File(import) => import.kind == ImportKind::ModuleScript,
        Content::Script(goal, _) => *goal == Goal::Module,
        Content::Style(_) => false,
    }
}

fn is_media(path: &str) -> bool {
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    matches!(kind.type_().as_str(), "image" | "audio" | "video" | "font")
}

impl Modules for Inliner {
    fn resolve(&self, specifier: &str, importer: &str, request: Request) -> Result<Resolved, String> {
        if specifier.starts_with(INLINE) {
            return Ok(Resolved::Module(specifier.to_owned(), None));
        }
        let found = match self.page.mapped(specifier).filter(|_| importer != ENTRY) {
            Some(url) => self.file(self.entry(), &url),
            None => self.file(importer.strip_prefix('/').unwrap_or(self.entry()), specifier),
        };
        match found {
            Some((path, _)) => Ok(Resolved::Module(format!("/{path}"), None)),
            // It fails if it is ever reached, as it would have in the page.
            None if request != Request::Import => Ok(Resolved::External(specifier.to_owned())),
            None => Err(format!("`{specifier}` is not among its files")),
        }
    }

    fn load(&self, id: &str) -> Result<Loaded, String> {
        if id == ENTRY {
            let import = |(index, part): (usize, &Part)| match &part.content {
                Content::File(import) => format!("import {};", quote(&import.specifier)),
                _ => format!("import {};", quote(&format!("{INLINE}{index}"))),
            };
            return Ok(Loaded::Script(
                self.page
                    .parts
                    .iter()
                    .enumerate()
                    .filter(|(_, part)| is_module_script(part))
                    .map(import)
                    .collect(),
            ));
        }
        if let Some(part) =
            id.strip_prefix(INLINE).and_then(|index| self.page.parts.get(index.parse::<usize>().ok()?))
        {
            return Ok(Loaded::Script(self.script(self.entry(), &part.text_in_place(), Goal::Module)));
        }
        let path = &id[1..];
        let text = decode(self.candidate.ui_file(path).ok_or("a module is missing")?);
        Ok(match extension(path).as_str() {
            "json" => Loaded::Json(text.into_owned()),
            "css" => {
                let css = quote(&self.sheet(path, &text));
                Loaded::Script(format!(
                    "const sheet = new CSSStyleSheet(); sheet.replaceSync({css}); export default sheet;"
                ))
            }
            _ => Loaded::Script(self.script(path, &text, Goal::Module)),
        })
    }
}
