//! `(manifest …)`: a package's identity and what it asks for.

use indexmap::{IndexMap, IndexSet};

use crate::problem::{Code, Result};
use crate::syntax::{Form, Span, loose_atom};

const FIELDS: [&str; 5] = ["id", "version", "title", "entry", "capabilities"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Manifest {
    pub id: String,
    pub version: String,
    pub title: String,
    /// As written: in a directory package, the entry's path.
    pub entry: Option<String>,
    pub tools: IndexSet<String>,
    pub skills: IndexSet<String>,
    pub(crate) entry_span: Span,
}

impl Manifest {
    /// What the format does not know is added to `skipped`.
    pub(super) fn read<'f>(form: &'f Form, skipped: &mut Vec<&'f Form>) -> Result<Self> {
        let mut fields = IndexMap::new();
        for field in form.rest() {
            match field.head().filter(|name| FIELDS.contains(name)) {
                Some(name) if fields.insert(name, field).is_some() => return Err(field.repeated(name)),
                Some(_) => {}
                None => skipped.push(field),
            }
        }
        let scalar = |name: &str| {
            let text = |field: &&Form| match field.rest() {
                [value] if value.atom().is_some() => value.key().map(str::to_owned),
                _ => Err(field.misshapen(&format!("({name} \"TEXT\")"))),
            };
            fields.get(name).map(text).transpose()
        };
        let required = |name: &str| match scalar(name)? {
            Some(text) if text.is_empty() && name != "title" => {
                Err(Code::InvalidPackage.at(fields[name].span, format!("the {name} is empty")))
            }
            Some(text) => Ok(text),
            None => Err(Code::InvalidPackage
                .at(form.span, format!("the manifest has no {name}"))
                .hint(format!("Add `({name} \"…\")`."))),
        };
        let mut manifest = Self {
            id: required("id")?,
            version: required("version")?,
            title: required("title")?,
            entry: scalar("entry")?,
            tools: IndexSet::new(),
            skills: IndexSet::new(),
            entry_span: fields.get("entry").unwrap_or(&form).span,
        };
        for capability in fields.get("capabilities").map_or(&[][..], |field| field.rest()) {
            let names = match capability.head() {
                Some("tools") => &mut manifest.tools,
                Some("skills") => &mut manifest.skills,
                Some(_) => {
                    skipped.push(capability);
                    continue;
                }
                None => return Err(capability.misshapen("(tools NAME…)")),
            };
            for name in capability.rest() {
                names.insert(name.key()?.into());
            }
        }
        Ok(manifest)
    }

    /// `ID@VERSION`.
    pub fn reference(&self) -> String {
        format!("{}@{}", self.id, self.version)
    }

    /// As the hash has it.
    pub(super) fn rebuilt(&self, entry_id: &str) -> String {
        let [id, version, title, entry] = [&self.id, &self.version, &self.title, entry_id].map(loose_atom);
        let mut capabilities = String::new();
        for (kind, names) in [("tools", &self.tools), ("skills", &self.skills)] {
            if !names.is_empty() {
                let names: Vec<_> = names.iter().map(|name| loose_atom(name)).collect();
                capabilities += &format!(" ({kind} {})", names.join(" "));
            }
        }
        if !capabilities.is_empty() {
            capabilities = format!(" (capabilities{capabilities})");
        }
        format!("(manifest (id {id}) (version {version}) (title {title}) (entry {entry}){capabilities})")
    }
}
