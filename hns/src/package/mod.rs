//! A package's forms, in either layout, and their hash.

mod manifest;
mod sources;

use std::collections::BTreeMap;
use std::path::Path;

use opkit_sdk_schema::Diagnostic;
use sha2::{Digest, Sha256};

pub use self::manifest::Manifest;
use self::sources::Part;
pub use self::sources::Sources;
use crate::limits;
use crate::problem::{Code, Result, over_limit};
use crate::syntax::{Form, Span, read_all, read_one};

/// Finding each one's line costs a pass over the file.
const WARNINGS: usize = 20;

/// Well-formed, but not yet checked.
#[derive(Debug, Clone)]
pub struct Package {
    pub manifest: Manifest,
    pub contract: Form,
    pub mind: Option<Form>,
    /// `sha256:` and 64 hex digits.
    pub hash: String,
    pub warnings: Vec<Diagnostic>,
    pub(crate) functions: BTreeMap<String, Form>,
    pub(crate) entry: Form,
    pub(crate) sources: Sources,
}

impl Part {
    fn of(form: &Form) -> Option<Self> {
        Some(match form.head()? {
            "manifest" => Self::Manifest,
            "contract" => Self::Contract,
            "mind" => Self::Mind,
            "fn" => Self::Function,
            "eval" | "infer" => Self::Entry,
            _ => return None,
        })
    }

    fn shape(self) -> &'static str {
        match self {
            Self::Manifest => "`(manifest …)`",
            Self::Contract => "`(contract …)`",
            Self::Mind => "`(mind …)`",
            Self::Function => "`(fn NAME …)`",
            Self::Entry => "`(eval …)` or `(infer …)`",
        }
    }

    fn check(self, form: &Form) -> Result<()> {
        if Self::of(form) == Some(self) {
            return Ok(());
        }
        Err(Code::InvalidPackage.at(form.span, format!("this file must hold {}", self.shape())))
    }
}

#[derive(Default)]
struct Parts {
    manifest: Option<Form>,
    contract: Option<Form>,
    mind: Option<Form>,
    entry: Option<Form>,
    functions: BTreeMap<String, Form>,
    program_bytes: usize,
}

impl Parts {
    fn add(&mut self, form: Form) -> Result<()> {
        let part = Part::of(&form).ok_or_else(|| {
            Code::InvalidPackage
                .at(form.span, "this is not a part of a package")
                .hint("A package has `manifest`, `contract`, `mind`, `fn`, and `eval` or `infer`.")
        })?;
        if matches!(part, Part::Function | Part::Entry) {
            self.program_bytes += form.span.bytes().len();
        }
        if self.program_bytes > limits::SOURCE_BYTES {
            let limit = limits::SOURCE_BYTES / 1024;
            let message = format!("the entry and the functions are larger than the limit of {limit} KiB");
            return Err(Code::SourceLimit.at(form.span, message));
        }
        let place = match part {
            Part::Manifest => &mut self.manifest,
            Part::Contract => &mut self.contract,
            Part::Mind => &mut self.mind,
            Part::Entry => &mut self.entry,
            Part::Function => return self.add_function(form),
        };
        if place.is_some() {
            return Err(
                Code::InvalidPackage.at(form.span, format!("a package has only one {}", part.shape()))
            );
        }
        *place = Some(form);
        Ok(())
    }

    fn add_function(&mut self, form: Form) -> Result<()> {
        let name_form = form.rest().first().ok_or_else(|| form.misshapen("(fn NAME …)"))?;
        let name = name_form.identifier()?;
        if self.functions.contains_key(name) {
            return Err(name_form.repeated(name));
        }
        if self.functions.len() == limits::FUNCTIONS {
            return Err(over_limit(form.span, limits::FUNCTIONS, "functions"));
        }
        self.functions.insert(name.into(), form);
        Ok(())
    }
}

impl Package {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::load(Sources::read(path)?)
    }

    pub fn load(sources: Sources) -> Result<Self, Diagnostic> {
        Self::assemble(&sources).map_err(|problem| sources.diagnostic(*problem))
    }

    /// The contract's first `(purpose …)` or the like, by which people and agents choose a method.
    pub fn purpose(&self) -> Option<&str> {
        let is_purpose =
            |form: &&Form| matches!(form.head(), Some("purpose" | "description" | "summary" | "goal"));
        self.contract.rest().iter().filter(is_purpose).find_map(|form| form.rest().first()?.atom())
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    fn assemble(sources: &Sources) -> Result<Self> {
        let (mut parts, mut entry_stem) = (Parts::default(), None);
        for (number, file) in (0..).zip(&sources.files) {
            let Some(holds) = file.holds else {
                read_all(number, &file.text)?.into_iter().try_for_each(|form| parts.add(form))?;
                continue;
            };
            let form = read_one(number, &file.text)?;
            holds.check(&form)?;
            parts.add(form)?;
            if holds == Part::Entry {
                entry_stem = Path::new(&file.path).file_stem().and_then(|stem| stem.to_str());
            }
        }
        let required = |form: Option<Form>, part: Part| {
            form.ok_or_else(|| {
                Code::InvalidPackage.at(Span::default(), format!("the package has no {}", part.shape()))
            })
        };
        let (manifest_form, mut skipped) = (required(parts.manifest, Part::Manifest)?, Vec::new());
        let mut package = Self {
            manifest: Manifest::read(&manifest_form, &mut skipped)?,
            contract: required(parts.contract, Part::Contract)?,
            mind: parts.mind,
            hash: String::new(),
            warnings: Vec::new(),
            functions: parts.functions,
            entry: required(parts.entry, Part::Entry)?,
            sources: sources.clone(),
        };
        package.hash = package.hash_with(entry_stem.or(package.manifest.entry.as_deref()).unwrap_or("main"));
        for form in skipped {
            package.warn(
                "hns/unknown-field",
                form.span,
                "the format has no such field, so it is skipped".into(),
            );
        }
        if let Some(version) = package.contract.rest().iter().find(|form| form.head() == Some("version")) {
            package.warn(
                "hns/contract-version",
                version.span,
                "a version belongs in the manifest alone".into(),
            );
        }
        Ok(package)
    }

    pub(crate) fn warn(&mut self, code: &str, span: Span, message: String) {
        if self.warnings.len() < WARNINGS {
            let (path, text) = self.sources.file_of(span);
            self.warnings.push(Diagnostic::warning(code, message).span(path, text, span.bytes()));
        }
    }

    fn hash_with(&self, entry_id: &str) -> String {
        let mut parts = vec![self.manifest.rebuilt(entry_id), self.contract.loose()];
        parts.extend(self.mind.iter().map(Form::loose));
        parts.extend(self.functions.values().chain([&self.entry]).map(Form::to_string));
        hash(&parts.join("\n"))
    }
}

pub(crate) fn hash(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text)))
}
