//! What is sent, and how it changes when a server objects.

use super::*;

#[tokio::test]
async fn a_request_is_portable() {
    let fixture =
        Fixture::with(|settings| (settings.temperature, settings.seed) = (Some(0.2), Some(7)), |_| yes())
            .await;
    assert!(fixture.bodies().await.is_empty());
    let mut request = question();
    request.turns.insert(0, Turn::text(Role::System, "A"));
    request.turns.push(Turn::text(Role::System, "B"));
    let expected = json!({
        "model": "some-model",
        "messages": [{ "role": "system", "content": "A\n\nB" }, { "role": "user", "content": "Which?" }],
        "max_tokens": 25100, "temperature": 0.2, "seed": 7,
    });
    for form in [Form::YesNo, Form::OneOf(vec![("a".into(), 0.0)])] {
        fixture.server.reply_async(&Prompt { form, ..request.clone() }).await.unwrap();
        assert_eq!(fixture.bodies().await.last(), Some(&expected));
    }
}

#[tokio::test]
async fn images_follow_their_labels_within_the_limits() {
    let fixture =
        Fixture::with(|settings| (settings.max_images, settings.max_image_side) = (3, 32), |_| yes()).await;
    fixture.server.reply_async(&frames(5, 64, 48)).await.unwrap();
    let body = &fixture.bodies().await[0];
    assert_eq!(images_in(body), ["Frame 0", "Frame 2", "Frame 4"].map(|label| (label, (32, 24))));
    assert_eq!(body["messages"][0]["content"][6]["text"], "Which?");
    assert!(fixture.said().contains("at most 3 of a request's images"));
}

#[tokio::test]
async fn json_steps_down_and_stays_down() {
    for (status, message) in [(400, "response_format is unavailable"), (422, "invalid"), (500, "bad grammar")]
    {
        let fixture = Fixture::with(
            |settings| settings.reply_form = "Fit {{ schema }}".into(),
            move |body| if body["response_format"].is_null() { yes() } else { refuse(status, message) },
        )
        .await;
        for _ in 0..2 {
            fixture.server.reply_async(&json_question()).await.unwrap();
        }
        let bodies = fixture.bodies().await;
        let modes: Vec<_> = bodies.iter().map(|body| body["response_format"]["type"].as_str()).collect();
        assert_eq!(modes, [Some("json_schema"), Some("json_object"), None, None]);
        assert!(
            bodies.iter().all(|body| body["messages"][0]["content"] == "Which?\n\nFit {\"type\":\"object\"}")
        );
    }
}

#[tokio::test]
async fn a_server_that_refuses_bounds_still_gets_a_schema() {
    let list = json!({ "type": "array", "minItems": 2, "items": { "type": "integer", "minimum": 0 } });
    let request = Prompt { schema: Some(json!({ "properties": { "maximum": list } })), ..question() };
    for (model, requests) in [("some-model", 2), ("anthropic/Claude-x", 1)] {
        let fixture = Fixture::with(
            |settings| settings.model = model.into(),
            |body| match body["response_format"].to_string().contains("\"min") {
                true => refuse(400, "schema: For 'array' type, property 'minItems' is not supported"),
                false => yes(),
            },
        )
        .await;
        fixture.server.reply_async(&request).await.unwrap();
        let bodies = fixture.bodies().await;
        assert_eq!(bodies.len(), requests);
        assert_eq!(
            bodies[requests - 1]["response_format"]["json_schema"]["schema"]["properties"]["maximum"],
            json!({ "type": "array", "items": { "type": "integer" } })
        );
    }
}

#[tokio::test]
async fn simultaneous_refusals_step_down_only_once() {
    let is_schema = |body: &Value| body["response_format"]["type"] == "json_schema";
    let fixture = Arc::new(
        Fixture::new(move |body| if is_schema(body) { refuse(400, "no json_schema") } else { yes() }).await,
    );
    let mut calls = tokio::task::JoinSet::new();
    for fixture in std::iter::repeat_n(fixture.clone(), 8) {
        calls.spawn(async move { fixture.server.reply_async(&json_question()).await.unwrap() });
    }
    calls.join_all().await;
    fixture.server.reply_async(&json_question()).await.unwrap();
    assert_eq!(fixture.bodies().await.last().unwrap()["response_format"]["type"], "json_object");
}

#[tokio::test]
async fn refused_fields_are_renamed_or_dropped() {
    let fixture = Fixture::with(
        |settings| (settings.temperature, settings.seed) = (Some(0.0), Some(7)),
        |body| match ["max_tokens", "temperature", "seed"].into_iter().find(|name| body.get(name).is_some()) {
            Some("seed") => {
                http(422, json!({ "detail": [{ "loc": ["body", "seed"], "input": "context length" }] }))
            }
            Some(name) => refuse(400, &format!("Unsupported parameter: '{name}'")),
            None => yes(),
        },
    )
    .await;
    for _ in 0..2 {
        fixture.server.reply_async(&json_question()).await.unwrap();
    }
    let bodies = fixture.bodies().await;
    assert_eq!(bodies.len(), 5);
    assert_eq!(bodies[4]["max_completion_tokens"], 25100);
    assert_eq!(bodies[4]["response_format"]["type"], "json_schema");
    assert_eq!(fixture.said().matches("refuses the").count(), 2);
}

#[test]
fn openai_gets_its_own_name_for_the_limit_first() {
    let (bytes, _) =
        body::write(&question(), &quick_settings(""), &Dialect::hoped_for(&quick_settings("")), true)
            .unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&bytes).unwrap()["max_completion_tokens"], 25100);
}

#[tokio::test]
async fn room_for_reasoning_gives_way_to_a_limit() {
    for message in [
        "max_tokens is too large: 25100",
        "This model's maximum context length is 3000 tokens. You requested 25110 (25100 in the completion)",
    ] {
        let fixture = Fixture::new(once(refuse(400, message))).await;
        fixture.server.reply_async(&frames(2, 8, 8)).await.unwrap();
        let body = &fixture.bodies().await[1];
        assert_eq!((body["max_tokens"].as_u64(), images_in(body).len()), (Some(12600), 2));
    }
}

#[tokio::test]
async fn size_errors_bring_smaller_and_then_fewer_images() {
    for refusal in [
        http(
            400,
            json!({ "error": { "type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 4096 } }),
        ),
        ResponseTemplate::new(413).set_body_string("<html>"),
        refuse(400, "At least one of the image dimensions exceed max allowed size for many-image requests"),
        refuse(400, "Prompt payload size exceeds the limit"),
        refuse(400, "prompt is too long: 9000 tokens"),
    ] {
        let fixture =
            Fixture::new(move |body| if images_in(body).len() > 2 { refusal.clone() } else { yes() }).await;
        for _ in 0..2 {
            fixture.server.reply_async(&frames(3, 640, 16)).await.unwrap();
        }
        let bodies = fixture.bodies().await;
        let tried: Vec<_> =
            bodies.iter().map(images_in).map(|images| (images.len(), images[0].1.0)).collect();
        assert_eq!(tried, [(3, 640), (3, 480), (3, 448), (2, 448), (2, 448)]);
        assert!(fixture.said().contains("448 px"));
    }
}

#[tokio::test]
async fn count_errors_bring_fewer_images() {
    for (message, labels) in [
        ("At most 1 image(s) may be provided in one request.", &["Frame 1"][..]),
        ("Too many images in request", &["Frame 0", "Frame 2"]),
    ] {
        let fixture = Fixture::new(once(http(400, json!({ "object": "error", "message": message })))).await;
        fixture.server.reply_async(&frames(3, 8, 8)).await.unwrap();
        assert_eq!(
            images_in(&fixture.bodies().await[1]).iter().map(|image| image.0).collect::<Vec<_>>(),
            labels
        );
    }
}

#[tokio::test]
async fn a_request_that_never_fits_leaves_later_ones_whole() {
    let fixture =
        Fixture::new(
            |body| if body["max_tokens"] == 25100 { refuse(400, "over the context size") } else { yes() },
        )
        .await;
    assert!(failure(&fixture.server, &frames(3, 8, 8)).await.contains("cannot be made smaller"));
    fixture.server.reply_async(&Prompt { max_tokens: 1, ..frames(3, 8, 8) }).await.unwrap();
    assert_eq!(images_in(fixture.bodies().await.last().unwrap()).len(), 3);
}

#[tokio::test]
async fn a_text_only_server_is_named_as_such() {
    for (status, message) in [
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (500, "this model is missing data required for image input"),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "some-model is not a multimodal model"),
        (400, "At most 0 image(s) may be provided"),
        (404, "No endpoints found that support image input"),
    ] {
        let fixture = Fixture::new(once(refuse(status, message))).await;
        assert!(
            failure(&fixture.server, &frames(2, 8, 8)).await.contains("--vision-model embedded"),
            "{message}"
        );
    }
}

#[test]
fn bad_settings_are_input_errors() {
    type Spoil = fn(&mut ServerSettings);
    let faults: [(Spoil, &str); 7] = [
        (|settings| settings.model = " ".into(), "name"),
        (|settings| settings.temperature = Some(f32::NAN), "temperature"),
        (|settings| settings.max_images = 0, "images"),
        (|settings| settings.timeout = Duration::ZERO, "timeout"),
        (|settings| settings.prices = Some(Prices { prompt: -1.0, completion: 1.0 }), "prices"),
        (|settings| settings.reply_form = "{{ shema }}".into(), "reply_form.txt"),
        (|settings| settings.api_key = Some(ApiKey::new("a\nb")), "API key"),
    ];
    for (spoil, word) in faults {
        let mut settings = quick_settings("localhost");
        spoil(&mut settings);
        let result = Server::new(settings, Progress::default());
        assert!(matches!(result, Err(Error::Input(message)) if message.contains(word)), "{word}");
    }
}

#[tokio::test]
async fn claude_is_held_to_every_schema_but_one_with_too_many_unions() {
    let fixture = Fixture::with(|settings| settings.model = "claude-any".into(), |_| yes()).await;
    for count in [17, 16] {
        let field = |at| (format!("field{at}"), json!({ "type": ["number", "null"] }));
        let schema = json!({ "type": "object", "properties": Value::from_iter((0..count).map(field)) });
        fixture.server.reply_async(&Prompt { schema: Some(schema), ..question() }).await.unwrap();
    }
    let bodies = fixture.bodies().await;
    assert!(bodies[0]["response_format"].is_null() && bodies[1]["response_format"]["type"] == "json_schema");
}
