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
        let rig = Rig::with(with_secrets, once(first)).await;
        let result = rig.server.reply(&question()).await;
        let shown = format!("{result:?} {}", rig.said());
        assert!(shown.contains("[hidden]") && !shown.contains("hunter2"), "{shown}");
        assert!(!format!("{:?} {}", rig.server.settings, rig.server.origin()).contains("hunter2"));
        let received = &rig.mock.received_requests().await.unwrap()[0];
        assert_eq!(received.headers["authorization"], format!("Bearer {KEY}"));
    }
}

#[tokio::test]
async fn a_placeholder_key_leaves_replies_alone() {
    let rig =
        Rig::with(|settings| settings.api_key = Some(ApiKey::new("none")), |_| http(200, completion("none")))
            .await;
    assert_eq!(rig.server.reply(&question()).await.unwrap().text, "none");
}

#[tokio::test]
async fn redirects_are_followed_only_within_the_server() {
    let redirect = |to: &str| ResponseTemplate::new(307).insert_header("location", to);
    let rig = Rig::with(with_secrets, once(redirect("/v1/chat/completions"))).await;
    assert_eq!(rig.server.reply(&question()).await.unwrap().text, "Yes");

    let elsewhere = Rig::new(|_| yes()).await;
    let rig =
        Rig::with(with_secrets, once(redirect(&format!("{}/v1/chat/completions", elsewhere.mock.uri()))))
            .await;
    assert!(failure(&rig.server, &question()).await.contains("redirects"));
    assert!(elsewhere.bodies().await.is_empty());
}
