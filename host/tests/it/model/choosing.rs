use opkit_host::model::{ModelConfig, Models, Reason, Request, Unconfigured};
use serde_json::json;

use super::server::{Format, text};
use super::{KEY, WAYS, config};

#[tokio::test]
async fn with_no_model_dev_gets_a_labelled_placeholder_and_serve_is_told_how_to_set_one() {
    let error =
        Models::new(config(&[]), Unconfigured::Fail).complete(Request::prompt("Hi")).await.unwrap_err();
    assert_eq!((error.reason, error.retryable), (Reason::NotConfigured, false));
    assert!(error.message.contains("set OPKIT_MODEL to provider/name"), "{error}");

    let models = Models::new(config(&[]), Unconfigured::Placeholder);
    let response_format = Some(json!({"type": "object", "properties": {"title": {"type": "string"}}}));
    let request = Request { response_format, model: Some("openai/gpt-5".into()), ..Request::prompt("Hi") };
    let title = models.complete(request).await.unwrap().value.unwrap()["title"].clone();
    let text = models.complete(Request::prompt("Hi")).await.unwrap().text;
    assert!(title == text && text.starts_with("[Placeholder reply: no model is configured."), "{title}");
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_named_even_in_dev() {
    for (variables, words) in [
        (&[("OPKIT_MODEL", "openai/gpt-5")][..], "set OPENAI_API_KEY"),
        (&[("OPKIT_MODEL", "claude-test"), ("OPENAI_API_KEY", KEY)], "set ANTHROPIC_API_KEY"),
        (&[("OPKIT_MODEL", "acme/large")], "needs its server's address in OPKIT_MODEL_URL"),
        (&[("OPKIT_MODEL", "openai/gpt-5"), ("OPKIT_MODEL_URL", "localhost:8080")], "must be a URL"),
    ] {
        let models = Models::new(config(variables), Unconfigured::Placeholder);
        let error = models.complete(Request::prompt("Hi")).await.unwrap_err();
        assert!(error.reason == Reason::NotConfigured && error.message.contains(words), "{error}");
    }
}

#[tokio::test]
async fn with_a_url_every_model_leads_there() {
    let way = WAYS.into_iter().find(|way| way.format == Format::OpenAi).unwrap();
    for (requested, sent) in
        [("small", "small"), ("openai/small", "small"), ("anthropic/large", "anthropic/large")]
    {
        let request =
            Request { model: Some(requested.into()), effort: Some("high".into()), ..Request::prompt("Hi") };
        let called = way.call_with(|config| config.max_tokens = Some(50), request, vec![text("Yes")]).await;
        let body = &called.server.seen()[0].body;
        assert_eq!(
            json!([body["model"], body["reasoning_effort"], body["max_tokens"]]),
            json!([sent, "high", 50])
        );
    }
}

#[test]
fn the_files_server_and_key_stay_with_the_files_provider() {
    let file = format!("name = 'acme/large'\nurl = 'http://127.0.0.1/v1'\nkey = '{KEY}'");
    let file: ModelConfig = toml::from_str(&file).unwrap();
    assert!(!format!("{file:?}").contains(KEY));
    let with = |name: &str| file.clone().with_variables([("OPKIT_MODEL".into(), name.into())]);
    assert!(with("acme/small").key.is_some() && with("acme/small").url.is_some());
    assert!(with("openai/gpt-5").key.is_none() && with("openai/gpt-5").url.is_none());
}
