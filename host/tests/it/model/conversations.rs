use opkit_host::model::{Message, Part, Reason, Request, Tool, ToolCall};
use serde_json::json;

use super::server::{Format, Scripted, text};
use super::{KEY, WAYS};

#[tokio::test]
async fn a_prompt_goes_out_in_each_servers_form_and_its_text_comes_back() {
    for way in WAYS {
        let image = Part::Image { media_type: "image/png".into(), base64: "AAAA".into() };
        let parts = vec![Part::Text { text: "Hi".into() }, image];
        let request = Request {
            system: Some("Be brief".into()),
            messages: vec![Message::User { parts }],
            ..Request::default()
        };
        let called = way.call(request, vec![text("Ça va 漢字 😀")]).await;
        let reply = called.result.unwrap();
        assert_eq!(
            (reply.text.as_str(), reply.input_tokens, reply.output_tokens),
            ("Ça va 漢字 😀", Some(3), Some(5))
        );
        assert_eq!(called.pieces, if way.streamed { vec!["Ça ", "va ", "漢字 ", "😀"] } else { vec![] });

        let seen = &called.server.seen()[0];
        if way.format == Format::OpenAi {
            assert_eq!(seen.path, "/v1/chat/completions");
            assert_eq!(seen.headers["authorization"], format!("Bearer {KEY}"));
            assert_eq!((&seen.body["model"], seen.body.get("reasoning_effort")), (&json!("qwen-max"), None));
            assert_eq!(seen.body["messages"][0], json!({"role": "system", "content": "Be brief"}));
            assert_eq!(
                seen.body["messages"][1]["content"][1]["image_url"]["url"],
                "data:image/png;base64,AAAA"
            );
        } else {
            assert_eq!(seen.path, "/v1/messages");
            assert_eq!([&seen.headers["x-api-key"], &seen.headers["anthropic-version"]], [KEY, "2023-06-01"]);
            assert_eq!((&seen.body["system"], seen.body["max_tokens"].is_u64()), (&json!("Be brief"), true));
            assert_eq!(seen.body["messages"][0]["content"][1]["source"]["data"], "AAAA");
        }
    }
}

#[tokio::test]
async fn a_structured_reply_is_checked_against_its_schema() {
    let schema = json!({"type": "object", "properties": {"score": {"type": "number", "maximum": 0.9}}});
    let request = Request { response_format: Some(schema.clone()), ..Request::prompt("Rate it") };
    for way in WAYS {
        for reply in [r#"{"score": 0.5}"#, "```json\n{\"score\": 0.5}\n```"] {
            let called = way.call(request.clone(), vec![text(reply)]).await;
            let reply = called.result.unwrap();
            assert_eq!((reply.text.as_str(), reply.value), (r#"{"score":0.5}"#, Some(json!({"score": 0.5}))));
            let body = &called.server.seen()[0].body;
            match way.format {
                Format::OpenAi => assert_eq!(body["response_format"]["json_schema"]["schema"], schema),
                Format::Anthropic => assert_eq!(body["output_config"]["format"]["schema"]["type"], "object"),
            }
        }
        for (scripted, reason) in [
            (text("It is good."), Reason::Malformed),
            (text(r#"{"score": 2}"#), Reason::Malformed),
            (Scripted::Stop("{}", ["length", "max_tokens"]), Reason::CutOff),
        ] {
            assert_eq!(way.call(request.clone(), vec![scripted]).await.result.unwrap_err().reason, reason);
        }

        let unsupported =
            Scripted::Status(400, &[], json!({"error": {"message": "Unsupported schema"}}).to_string());
        let called = way.call(request.clone(), vec![unsupported, text("{}")]).await;
        assert_eq!(called.result.unwrap().value, Some(json!({})));
        let second = &called.server.seen()[1].body;
        assert!(second.get("response_format").or(second.get("output_config")).is_none());
        assert!(second.to_string().contains("must satisfy this JSON Schema"));
    }
}

#[tokio::test]
async fn tool_calls_and_their_results_go_round() {
    let name = "calendar.list_events";
    let tool =
        Tool { name: name.into(), description: "Lists events".into(), input: json!({"type": "object"}) };
    let arguments = [json!({"hours": 1.5}), json!({})];
    for way in WAYS {
        let mut request = Request { tools: vec![tool.clone()], ..Request::prompt("Am I free?") };
        let reply =
            way.call(request.clone(), vec![Scripted::Tools(arguments.to_vec())]).await.result.unwrap();
        let call = |nth: usize| ToolCall {
            id: format!("id{nth}"),
            name: name.into(),
            arguments: arguments[nth].clone(),
        };
        assert_eq!(reply.tool_calls, [call(0), call(1)], "{way:?}");

        // A history is stored between turns.
        request.messages.push(serde_json::from_value(json!(reply.to_message())).unwrap());
        let results = reply
            .tool_calls
            .iter()
            .map(|call| Message::Tool { call_id: call.id.clone(), content: "[]".into() });
        request.messages.extend(results);
        let called = way.call(request, vec![text("Yes")]).await;
        assert_eq!(called.result.unwrap().text, "Yes");

        let body = &called.server.seen()[0].body;
        let messages = &body["messages"];
        let (offered, repeated) = if way.format == Format::OpenAi {
            assert_eq!(messages[3], json!({"role": "tool", "content": "[]", "tool_call_id": "id1"}));
            (&body["tools"][0]["function"]["name"], &messages[1]["tool_calls"][0]["function"]["name"])
        } else {
            assert_eq!(
                messages[1]["content"][0],
                json!({"type": "thinking", "thinking": "Hmm.", "signature": "signed"})
            );
            assert_eq!(
                messages[2]["content"][1],
                json!({"type": "tool_result", "content": "[]", "tool_use_id": "id1"})
            );
            (&body["tools"][0]["name"], &messages[1]["content"][1]["name"])
        };
        assert_eq!(offered, repeated);
        assert!(offered.as_str().unwrap().starts_with("calendar_list_events"));
    }
}
