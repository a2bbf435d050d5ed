//! The model client against a scripted loopback server, in both wire formats, whole and streamed.

mod choosing;
mod conversations;
mod examples;
mod failures;
mod server;

use opkit_host::model::{ModelConfig, ModelError, Models, Reply, Request, Unconfigured};

use self::server::{Format, Scripted, Server};

/// One way of calling: a wire format, whole or streamed.
#[derive(Debug, Clone, Copy)]
struct Way {
    format: Format,
    streamed: bool,
}

const WAYS: [Way; 4] = [
    Way { format: Format::OpenAi, streamed: false },
    Way { format: Format::OpenAi, streamed: true },
    Way { format: Format::Anthropic, streamed: false },
    Way { format: Format::Anthropic, streamed: true },
];

const KEY: &str = "sk-canary-key";

fn config(variables: &[(&str, &str)]) -> ModelConfig {
    ModelConfig::default().with_variables(variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

struct Called {
    result: Result<Reply, ModelError>,
    /// The pieces of text that were streamed.
    pieces: Vec<String>,
    server: Server,
}

impl Way {
    fn config(self, url: &str) -> ModelConfig {
        let (name, key) = match self.format {
            Format::OpenAi => ("openai/qwen-max", "OPENAI_API_KEY"),
            Format::Anthropic => ("anthropic/claude-test", "ANTHROPIC_API_KEY"),
        };
        config(&[
            ("OPKIT_MODEL", name),
            ("OPKIT_MODEL_URL", url),
            (key, KEY),
            ("OPKIT_MODEL_RETRY_DELAY_S", "0"),
        ])
    }

    async fn call(self, request: Request, script: Vec<Scripted>) -> Called {
        self.call_with(|_| (), request, script).await
    }

    async fn call_with(
        self,
        adjust: fn(&mut ModelConfig),
        request: Request,
        script: Vec<Scripted>,
    ) -> Called {
        let server = Server::start(self.format, script).await;
        let mut config = self.config(&server.url);
        adjust(&mut config);
        let models = Models::new(config, Unconfigured::Fail);
        let mut pieces = Vec::new();
        let result = match self.streamed {
            true => models.stream(request, |piece| pieces.push(piece.to_owned())).await,
            false => models.complete(request).await,
        };
        Called { result, pieces, server }
    }
}
