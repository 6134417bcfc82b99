//! The key goes to the server named, and nowhere else.

use super::*;

const KEY: &str = "sk-hunter2/abcdefgh";

fn with_secrets(settings: &mut ServerSettings) {
    settings.api_key = Some(ApiKey::new(KEY));
    settings.base_url += "?token=hunter2%2Bquery";
}

#[tokio::test]
async fn echoed_secrets_are_scrubbed() {
    for first in [
        http(200, completion(&format!("<think>{KEY}</think>{KEY}"))),
        refuse(401, &format!("Bad key {KEY}, token hunter2+query, path ?token=hunter2%2Bquery")),
        refuse(401, &format!("{}{KEY}", "x".repeat(289))),
        refuse(503, KEY),
        ResponseTemplate::new(400).set_body_string(format!("{{\"cut\": \"{}", KEY.replace('/', "\\/"))),
    ] {
        let fixture = Fixture::with(with_secrets, once(first)).await;
        let result = fixture.server.reply_async(&question()).await;
        let shown = format!("{result:?} {}", fixture.said());
        assert!(shown.contains("[hidden]") && !shown.contains("hunter2"), "{shown}");
        assert!(!format!("{:?} {}", fixture.server.settings, fixture.server.origin()).contains("hunter2"));
        let received = &fixture.mock.received_requests().await.unwrap()[0];
        assert_eq!(received.headers["authorization"], format!("Bearer {KEY}"));
    }
}

#[tokio::test]
async fn a_placeholder_key_leaves_replies_alone() {
    let fixture = Fixture::with(
        |settings| settings.api_key = Some(ApiKey::new("none")),
        |_| http(200, completion("none")),
    )
    .await;
    assert_eq!(fixture.server.reply_async(&question()).await.unwrap().text, "none");
}

#[tokio::test]
async fn redirects_are_followed_only_within_the_server() {
    let redirect = |to: &str| ResponseTemplate::new(307).insert_header("location", to);
    let fixture = Fixture::with(with_secrets, once(redirect("/v1/chat/completions"))).await;
    assert_eq!(fixture.server.reply_async(&question()).await.unwrap().text, "Yes");

    let elsewhere = Fixture::new(|_| yes()).await;
    let fixture =
        Fixture::with(with_secrets, once(redirect(&format!("{}/v1/chat/completions", elsewhere.mock.uri()))))
            .await;
    assert!(failure(&fixture.server, &question()).await.contains("redirects"));
    assert!(elsewhere.bodies().await.is_empty());
}
