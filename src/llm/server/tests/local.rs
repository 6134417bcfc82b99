//! What is particular to a `llama-server` of our own. A mock stands in for it, so none is started.

use super::*;

async fn served(effort: Option<&str>, limit: Option<u32>, reply: ResponseTemplate) -> Fixture {
    let adjust = |settings: &mut ServerSettings| {
        settings.local = Some(Arc::new(LocalServer::reserve("some/model", None).unwrap()));
        settings.reasoning_effort = effort.map(str::to_owned);
        settings.max_output_tokens = limit;
    };
    Fixture::with(adjust, once(reply)).await
}

fn streamed(events: &[Value]) -> ResponseTemplate {
    let lines: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    ResponseTemplate::new(200).set_body_raw(lines + "data: [DONE]\n\n", "text/event-stream")
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": null }] })
}

#[tokio::test]
async fn thinking_is_off_unless_asked_for_and_always_leaves_room_to_answer() {
    for (effort, limit, thinking, room) in [
        (None, None, 0, 100),
        (None, Some(5000), 0, 100),
        (Some("low"), None, 512, 612),
        (Some("high"), Some(400), 300, 400),
        (Some("high"), Some(60), 30, 60),
    ] {
        let fixture = served(effort, limit, yes()).await;
        fixture.server.call(&question()).await.unwrap();
        let body = &fixture.bodies().await[0];
        assert_eq!(json!([body["thinking_budget_tokens"], body["max_tokens"]]), json!([thinking, room]));
        assert_eq!(body["chat_template_kwargs"]["enable_thinking"], thinking > 0);
    }
}

#[tokio::test]
async fn frames_are_made_small_and_close_views_are_left_alone() {
    for (given, sent) in [((896, 504), (512, 288)), ((672, 672), (384, 384)), ((320, 200), (320, 200))] {
        let fixture = served(None, None, yes()).await;
        fixture.server.call(&frames(1, given.0, given.1)).await.unwrap();
        assert_eq!(images_in(&fixture.bodies().await[0])[0].1, sent);
    }
}

#[tokio::test]
async fn a_streamed_reply_is_put_together_and_its_reading_is_shown() {
    let reply = streamed(&[
        json!({ "prompt_progress": { "total": 900, "processed": 300 } }),
        json!({ "prompt_progress": { "total": 900, "processed": 900 } }),
        delta(json!({ "reasoning_content": "Hm." })),
        delta(json!({ "content": "The " })),
        delta(json!({ "content": "left one." })),
        json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] }),
        json!({ "choices": [], "usage": { "prompt_tokens": 900, "completion_tokens": 3 } }),
    ]);
    let fixture = served(None, None, reply).await;
    let reply = fixture.server.call(&question()).await.unwrap();
    assert_eq!((&*reply.text, reply.reasoning.as_deref()), ("The left one.", Some("Hm.")));
    assert_eq!((reply.prompt_tokens, reply.completion_tokens), (Some(900), Some(3)));
    assert!(fixture.said().contains("the model reads: 300 of 900"), "{}", fixture.said());
}

#[tokio::test]
async fn a_stream_that_breaks_off_or_reports_an_error_is_no_reply() {
    let begun = delta(json!({ "content": "No" }));
    for events in
        [vec![begun.clone()], vec![begun, json!({ "error": { "code": 500, "message": "no memory" } })]]
    {
        let fixture = served(None, None, streamed(&events)).await;
        assert_eq!(fixture.server.call(&question()).await.unwrap().text, "Yes");
    }
}
