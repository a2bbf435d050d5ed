//! From a model's name to the server, wire format and key to use.

use url::Url;

use super::{ModelConfig, ModelError, Reason};
use crate::outbound;

/// Providers that need no `url`. All but Anthropic speak OpenAI's format.
const PROVIDERS: [(&str, &str); 8] = [
    ("openai", "https://api.openai.com/v1"),
    ("anthropic", "https://api.anthropic.com/v1"),
    ("deepseek", "https://api.deepseek.com/v1"),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("mistral", "https://api.mistral.ai/v1"),
    ("ollama", "http://127.0.0.1:11434/v1"),
    ("openrouter", "https://openrouter.ai/api/v1"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    OpenAi,
    Anthropic,
}

pub(super) struct Route {
    pub format: Format,
    /// Ends with a slash.
    pub base: Url,
    /// The model as the server knows it.
    pub name: String,
    /// `provider/name`.
    pub label: String,
    pub key: Option<String>,
    pub key_variable: String,
}

impl ModelConfig {
    /// The default model as `provider/name`, or what keeps it from being called.
    pub fn default_label(&self) -> Result<String, ModelError> {
        Route::choose(self, None).map(|route| route.label)
    }
}

impl Route {
    pub fn choose(config: &ModelConfig, requested: Option<&str>) -> Result<Self, ModelError> {
        let default = config.name.as_deref().map(|name| name.split_once('/').unwrap_or((guess(name), name)));
        let own_provider = default.map(|(provider, _)| provider);
        let (provider, name) = match requested {
            None => default.ok_or_else(|| unconfigured("no model is configured"))?,
            Some(requested) => match (requested.split_once('/'), own_provider) {
                (Some(named @ (provider, _)), Some(own)) if provider == own => named,
                // A person who chose a server or a router wants every prompt to go there.
                (_, Some(own)) if config.url.is_some() || own == "openrouter" => (own, requested),
                (Some(named @ (provider, _)), _) if known_url(provider).is_some() => named,
                _ => (own_provider.unwrap_or(guess(requested)), requested),
            },
        };
        let label = format!("{provider}/{name}");
        let url = config.url.as_deref().or(known_url(provider)).ok_or_else(|| {
            let known = PROVIDERS.map(|(provider, _)| provider).join(", ");
            let message = format!(
                "{label} needs its server's address in OPKIT_MODEL_URL; only these need none: {known}"
            );
            ModelError::new(Reason::NotConfigured, message)
        })?;
        let key_variable = format!("{}_API_KEY", provider.to_uppercase().replace(['-', '.'], "_"));
        let file_key = config.key.as_ref().filter(|_| own_provider == Some(provider));
        let key = config.environment_keys.get(&key_variable).or(file_key).map(|key| key.0.clone());
        let format = if provider == "anthropic" { Format::Anthropic } else { Format::OpenAi };
        let route = Self { format, base: base_url(url)?, name: name.into(), label, key, key_variable };
        if route.key.is_none() && config.url.is_none() && !outbound::is_loopback(&route.base) {
            let message =
                format!("{} needs a key: set {} and start opkit again", route.label, route.key_variable);
            return Err(ModelError::new(Reason::NotConfigured, message));
        }
        Ok(route)
    }

    /// Servers quote a key that they reject, and errors go to the app.
    pub fn without_key(&self, error: ModelError) -> ModelError {
        match self.key.as_ref().filter(|key| key.len() >= 6) {
            Some(key) => ModelError { message: error.message.replace(key, "[key]"), ..error },
            None => error,
        }
    }
}

fn known_url(provider: &str) -> Option<&'static str> {
    PROVIDERS.iter().find(|(name, _)| *name == provider).map(|(_, url)| *url)
}

fn guess(name: &str) -> &'static str {
    if name.starts_with("claude") { "anthropic" } else { "openai" }
}

fn base_url(text: &str) -> Result<Url, ModelError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        ModelError::new(
            Reason::NotConfigured,
            "OPKIT_MODEL_URL must be a URL such as http://127.0.0.1:8080/v1",
        )
    })?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

fn unconfigured(problem: &str) -> ModelError {
    let remedy = "set OPKIT_MODEL to provider/name (such as openai/gpt-5) with the provider's key (such as \
        OPENAI_API_KEY), or set name under [model] in config.toml, and start opkit again; for a local server, \
        also set OPKIT_MODEL_URL";
    ModelError::new(Reason::NotConfigured, format!("{problem}: {remedy}"))
}
