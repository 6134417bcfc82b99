//! Models that reason at length, and replies that hold no answer.

use super::*;

/// A model that needs `tokens` to think, on a server that stops it at `context` whatever it was allowed.
fn thinker(tokens: u64, context: u64) -> impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static {
    move |body| {
        let room = body["max_tokens"].as_u64().unwrap().min(context);
        let (content, finish) = if room > tokens { (json!("Yes"), "stop") } else { (Value::Null, "length") };
        let choice = json!({ "message": { "content": content }, "finish_reason": finish });
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": room.min(tokens) });
        http(200, json!({ "choices": [choice], "usage": usage }))
    }
}

async fn rooms(fixture: &Fixture) -> Vec<u64> {
    fixture.bodies().await.iter().map(|body| body["max_tokens"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn the_room_grows_after_an_empty_reply_and_stays_grown() {
    let fixture = Fixture::new(thinker(40_000, u64::MAX)).await;
    for (read, written) in [(20, 65_100), (10, 40_000)] {
        let reply = fixture.server.reply_async(&question()).await.unwrap();
        assert_eq!(
            (&*reply.text, reply.prompt_tokens, reply.completion_tokens),
            ("Yes", Some(read), Some(written))
        );
    }
    assert_eq!(rooms(&fixture).await, [25_100, 50_100, 50_100]);
}

#[tokio::test]
async fn a_room_that_cannot_grow_is_named_as_the_cause() {
    for (limit, context, tried, cause) in [
        (Some(3000), u64::MAX, &[3000][..], "all 3000 tokens on reasoning; raise --max-output-tokens"),
        (None, 8000, &[25_100], "after 8000 tokens; give the server a larger context"),
        (
            None,
            u64::MAX,
            &[25_100, 50_100, 100_100],
            "all 100100 tokens on reasoning; lower --reasoning-effort",
        ),
    ] {
        let fixture =
            Fixture::with(|settings| settings.max_output_tokens = limit, thinker(900_000, context)).await;
        let failure = fixture.server.reply_async(&question()).await.unwrap().failure.unwrap();
        assert!(failure.contains(cause), "{failure}");
        assert_eq!(rooms(&fixture).await, tried);
    }
}

#[tokio::test]
async fn a_room_that_the_server_refused_is_not_tried_again() {
    let think = thinker(900_000, u64::MAX);
    let fixture = Fixture::new(move |body| match body["max_tokens"].as_u64() > Some(30_000) {
        true => refuse(400, "max_tokens is too large"),
        false => think(body),
    })
    .await;
    assert!(fixture.server.reply_async(&question()).await.unwrap().failure.is_some());
    assert_eq!(rooms(&fixture).await, [25_100, 50_100, 25_100]);
}

#[tokio::test]
async fn refusals_and_filters_are_told_apart() {
    for (choice, cause) in [
        (json!({ "message": { "refusal": "I cannot." }, "finish_reason": "stop" }), "it refused (I cannot.)"),
        (json!({ "finish_reason": "content_filter" }), "the server's content filter blocked the reply"),
    ] {
        let fixture = Fixture::new(once(http(200, json!({ "choices": [choice] })))).await;
        assert_eq!(fixture.server.reply_async(&question()).await.unwrap().failure.as_deref(), Some(cause));
    }
}

#[tokio::test]
async fn the_effort_is_sent_unless_it_is_refused() {
    for refusal in [
        refuse(400, "Unsupported parameter: 'reasoning_effort'"),
        refuse(
            500,
            "Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low.",
        ),
    ] {
        let fixture =
            Fixture::with(|settings| settings.reasoning_effort = Some("high".into()), once(refusal)).await;
        fixture.server.reply_async(&json_question()).await.unwrap();
        let bodies = fixture.bodies().await;
        assert!(bodies[0]["reasoning_effort"] == "high" && bodies[1]["reasoning_effort"].is_null());
        assert!(
            bodies[1]["response_format"]["type"] == "json_schema"
                && fixture.said().contains("--reasoning-effort")
        );
    }
}

#[tokio::test]
async fn the_room_shrinks_to_what_the_credit_covers_if_an_answer_fits_in_that() {
    let short = |tokens: u32| {
        once(refuse(
            402,
            &format!(
                "This request requires more credits, or fewer max_tokens. You requested up to 25100 tokens, but can only afford {tokens}."
            ),
        ))
    };
    let fixture = Fixture::new(short(3919)).await;
    fixture.server.reply_async(&question()).await.unwrap();
    assert_eq!(rooms(&fixture).await, [25_100, 3919]);
    assert!(failure(&Fixture::new(short(40)).await.server, &question()).await.contains("add credit"));
}
