use std::collections::BTreeMap;
use std::{env, fmt};

use serde::Deserialize;

/// The `[model]` table of `config.toml`.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    /// The default model, as `provider/name`.
    pub name: Option<String>,
    /// A base URL ending `/v1`. With one, every call goes there, whichever model it names.
    pub url: Option<String>,
    /// The default provider's key, if its usual variable is not set.
    pub key: Option<Key>,
    pub max_tokens: Option<u32>,
    /// For a whole call, retries included.
    pub timeout_s: f64,
    pub connect_timeout_s: f64,
    /// How long a stream may stay silent.
    pub idle_timeout_s: f64,
    pub retries: u32,
    /// The wait before the first retry. It doubles each time, up to 16 times this.
    pub retry_delay_s: f64,
    /// By variable, such as `OPENAI_API_KEY`.
    #[serde(skip)]
    pub(super) environment_keys: BTreeMap<String, Key>,
}

/// An API key. It is left out of `Debug` output.
#[derive(Clone, Deserialize)]
pub struct Key(pub(super) String);

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Key(..)")
    }
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            name: None,
            url: None,
            key: None,
            max_tokens: None,
            timeout_s: 600.0,
            connect_timeout_s: 15.0,
            idle_timeout_s: 120.0,
            retries: 2,
            retry_delay_s: 0.5,
            environment_keys: BTreeMap::new(),
        }
    }
}

impl ModelConfig {
    /// Lets the process's environment override the file.
    pub fn with_env(self) -> Self {
        self.with_variables(
            env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))),
        )
    }

    pub fn with_variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let trimmed = variables.into_iter().map(|(name, value)| (name, value.trim().to_owned()));
        let mut variables: BTreeMap<_, _> = trimmed.filter(|(_, value)| !value.is_empty()).collect();
        if let Some(name) = variables.remove("OPKIT_MODEL") {
            // The file's server and key are those of the file's provider.
            let provider = |name: &str| name.split_once('/').map(|(provider, _)| provider.to_owned());
            if self.name.as_deref().is_some_and(|own| provider(own) != provider(&name)) {
                (self.url, self.key) = (None, None);
            }
            self.name = Some(name);
        }
        self.url = variables.remove("OPKIT_MODEL_URL").or(self.url);
        for (name, setting) in [
            ("OPKIT_MODEL_TIMEOUT_S", &mut self.timeout_s),
            ("OPKIT_MODEL_CONNECT_TIMEOUT_S", &mut self.connect_timeout_s),
            ("OPKIT_MODEL_IDLE_TIMEOUT_S", &mut self.idle_timeout_s),
            ("OPKIT_MODEL_RETRY_DELAY_S", &mut self.retry_delay_s),
        ] {
            *setting = variables.get(name).and_then(|value| value.parse().ok()).unwrap_or(*setting);
        }
        let keys = variables.into_iter().filter(|(name, _)| name.ends_with("_API_KEY"));
        self.environment_keys = keys.map(|(name, key)| (name, Key(key))).collect();
        self
    }
}
