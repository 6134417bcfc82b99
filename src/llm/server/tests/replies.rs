//! What is made of a successful reply.

use super::*;

#[tokio::test]
async fn the_answer_is_told_from_the_reasoning() {
    let parts = json!([{ "type": "thinking", "thinking": "hm" }, { "text": "Y" }, { "text": "es" }]);
    for (message, finish, text, reasoning) in [
        (json!({ "content": "<think>hm</think>\n```json\n{}\n```" }), "stop", "{}", Some("hm")),
        (json!({ "content": "Yes", "reasoning": "hm" }), "stop", "Yes", Some("hm")),
        (json!({ "content": null, "reasoning_content": "hm" }), "length", "", Some("hm")),
        (json!({ "content": parts }), "stop", "Yes", Some("hm")),
        (json!({ "content": "{\"pick\": [" }), "length", "{\"pick\": [", None),
        (json!({ "content": null, "refusal": "I cannot." }), "stop", "I cannot.", None),
        (Value::Null, "length", "", None),
    ] {
        let body = json!({ "error": null, "choices": [{ "message": message, "finish_reason": finish }] });
        // With no limit, a cut-off reply would be asked for again.
        let fixture =
            Fixture::with(|settings| settings.max_output_tokens = Some(9), once(http(200, body))).await;
        let reply = fixture.server.reply_async(&json_question()).await.unwrap();
        assert_eq!(
            (&*reply.text, reply.reasoning.as_deref(), reply.truncated),
            (text, reasoning, finish == "length")
        );
    }
}

#[tokio::test]
async fn usage_is_counted_or_unknown() {
    let prices = Some(Prices { prompt: 1000.0, completion: 10000.0 });
    for (usage, prices, (prompt_tokens, completion_tokens, cost_usd)) in [
        (Value::Null, prices, (None, None, None)),
        (
            json!({ "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 }),
            prices,
            (None, None, None),
        ),
        (json!({ "prompt_tokens": 500 }), prices, (Some(500), None, None)),
        (json!({ "prompt_tokens": 500, "completion_tokens": 5 }), None, (Some(500), Some(5), None)),
        (
            json!({ "prompt_tokens": 500, "completion_tokens": 5, "total_tokens": 600 }),
            prices,
            (Some(500), Some(100), Some(1.5)),
        ),
        (
            json!({ "prompt_tokens": 500, "completion_tokens": 5, "cost": 0.25 }),
            prices,
            (Some(500), Some(5), Some(0.25)),
        ),
    ] {
        let mut body = completion("Yes");
        body["usage"] = usage;
        let fixture = Fixture::with(|settings| settings.prices = prices, once(http(200, body))).await;
        let reply = fixture.server.reply_async(&question()).await.unwrap();
        assert_eq!(
            (reply.prompt_tokens, reply.completion_tokens, reply.cost_usd),
            (prompt_tokens, completion_tokens, cost_usd)
        );
    }
}

#[tokio::test]
async fn ollamas_silent_truncation_is_said_once() {
    for (prompt_tokens, warnings) in [(100, 1), (300, 0)] {
        let mut body = completion("Yes");
        body["system_fingerprint"] = "fp_ollama".into();
        body["usage"] = json!({ "prompt_tokens": prompt_tokens });
        let fixture = Fixture::new(move |_| http(200, body.clone())).await;
        for _ in 0..2 {
            fixture.server.reply_async(&frames(4, 256, 256)).await.unwrap();
        }
        assert_eq!(fixture.said().matches("OLLAMA_CONTEXT_LENGTH").count(), warnings);
    }
}
