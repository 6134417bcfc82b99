//! What is retried, what stops at once, and how waiting ends.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

fn gemini_limit(quota: &str, delay: &str) -> ResponseTemplate {
    let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": delay }]);
    let message = "You exceeded your current quota, please check your plan and billing details.";
    http(429, json!([{ "error": { "code": 429, "message": message, "details": details } }]))
}

#[tokio::test]
async fn passing_failures_are_retried_unchanged() {
    let statuses = [408, 409, 429, 500, 502, 503, 529].map(|status| refuse(status, "busy"));
    let others = [
        refuse(429, "busy").insert_header("retry-after", "-1"),
        refuse(429, "busy").insert_header("retry-after", "Thu, 01 Jan 2015 00:00:00 GMT"),
        gemini_limit("RequestsPerMinute", "0.01s"),
        http(200, json!({ "error": { "code": 502, "message": "upstream" } })),
        http(200, json!({ "choices": [{ "message": { "content": "N" }, "finish_reason": "error" }] })),
        http(200, json!({ "choices": [] })),
        ResponseTemplate::new(200),
        ResponseTemplate::new(200).set_body_string(r#"{"choices": [{"mess"#),
        ResponseTemplate::new(200).set_body_bytes([0xff, 0xfe]),
    ];
    for first in statuses.into_iter().chain(others) {
        let fixture = Fixture::new(once(first)).await;
        assert_eq!(fixture.server.reply_async(&json_question()).await.unwrap().text, "Yes");
        let bodies = fixture.bodies().await;
        assert_eq!(bodies[0], bodies[1]);
    }
}

#[tokio::test]
async fn a_wait_is_taken_from_each_form_of_asking() {
    let busy = || refuse(429, "busy");
    let fixture = Fixture::new(once(busy().insert_header("retry-after", "0.2"))).await;
    fixture.server.reply_async(&question()).await.unwrap();
    assert!(fixture.said().ends_with("trying again in 0.2 s"));
    for (first, wait) in [
        (busy().insert_header("retry-after", "120"), "120.0 s"),
        (busy().insert_header("retry-after", "1").insert_header("retry-after-ms", "90500"), "90.5 s"),
        (busy().insert_header("retry-after", httpdate::fmt_http_date(SystemTime::now() + HOUR)), ""),
        (gemini_limit("RequestsPerMinute", "45.8s"), "45.8 s"),
    ] {
        // Each is longer than the deadline, so there is no point in waiting.
        let line = failure(&Fixture::new(once(first)).await.server, &question()).await;
        assert!(line.contains(&format!("asks for a wait of {wait}")), "{line}");
    }
}

#[tokio::test]
async fn hopeless_errors_stop_at_once_with_advice() {
    for (first, advice) in [
        (refuse(401, "no"), "REFERENT_API_KEY"),
        (refuse(403, "no"), "REFERENT_API_KEY"),
        (http(400, json!([{ "error": { "message": "API key not valid." } }])), "REFERENT_API_KEY"),
        (http(200, json!({ "error": { "code": 402, "message": "no" } })), "add credit"),
        (http(429, json!({ "error": { "code": "insufficient_quota" } })), "add credit"),
        (refuse(400, "Your credit balance is too low"), "add credit"),
        (gemini_limit("GenerateRequestsPerDayPerProject", "1s"), "daily quota"),
        (http(404, json!({ "error": "model\n\u{1b}not found" })), "(model not found); check --model"),
        (ResponseTemplate::new(400).set_body_bytes(vec![b' '; 9 << 20]), "more than 8 MiB"),
        (http(200, completion(&"word ".repeat(1_500_000))), "more than 1 MiB"),
        (http(200, completion(&"[0],".repeat(30_000))), "more than 50000 JSON values"),
        (http(400, json!({ "error": vec![[0]; 1_000_000] })), "more than 50000 JSON values"),
    ] {
        let line = failure(&Fixture::new(once(first)).await.server, &json_question()).await;
        assert!(line.contains(advice), "{line}");
    }
}

#[tokio::test]
async fn lasting_failures_end_at_the_deadline() {
    for (response, cause) in [
        (refuse(503, "Loading model"), "HTTP 503 (Loading model)"),
        (ResponseTemplate::new(200).set_body_string("<html>"), "not a chat completion"),
        (yes().set_delay(HOUR), "did not answer in time"),
    ] {
        let fixture =
            Fixture::with(|settings| settings.deadline = Duration::from_secs(1), move |_| response.clone())
                .await;
        fixture.server.has_completed.store(true, Ordering::Relaxed);
        let line = failure(&fixture.server, &question()).await;
        assert!(line.contains(cause) && line.contains("gave up"), "{line}");
    }
}

#[tokio::test]
async fn cut_and_stalled_bodies_are_retried() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut settings = quick_settings(&listener.local_addr().unwrap().to_string());
    settings.timeout = Duration::from_secs(1);
    let body = completion("Yes").to_string();
    let whole = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    tokio::spawn(async move {
        let half = &whole[..whole.len() - 10];
        let mut open = Vec::new();
        for (response, is_cut) in [("", true), (half, true), (half, false), (&whole, false)] {
            let (mut socket, _) = listener.accept().await.unwrap();
            let mut request = Vec::new();
            while !request.ends_with(b"}") && socket.read_buf(&mut request).await.unwrap() > 0 {}
            socket.write_all(response.as_bytes()).await.unwrap();
            open.extend((!is_cut).then_some(socket));
        }
    });
    let lines = Arc::new(Lines::default());
    let server = Server::new(settings, Progress::new(lines.clone())).unwrap();
    server.has_completed.store(true, Ordering::Relaxed);
    assert_eq!(server.reply_async(&question()).await.unwrap().text, "Yes");
    let said = lines.0.lock().unwrap().join("\n");
    assert_eq!(
        (said.matches("broke the connection").count(), said.matches("in time").count()),
        (2, 1),
        "{said}"
    );
}

#[tokio::test]
async fn a_server_that_is_not_running_is_soon_reported() {
    // Bound but not listening: the port is this test's own, and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let base_url = format!("{}/v1?key=hunter2", socket.local_addr().unwrap());
    let line =
        failure(&Server::new(quick_settings(&base_url), Progress::default()).unwrap(), &question()).await;
    assert!(line.ends_with("start it, or check --base-url") && !line.contains("hunter2"), "{line}");
}

#[tokio::test]
async fn an_address_that_never_gave_a_completion_gets_three_tries_and_a_proven_one_more() {
    let page =
        |status: u16| ResponseTemplate::new(status).set_body_string("<html>Loading, we are busy</html>");
    for (fault, is_model_server) in [
        (page(200), false),
        (page(429), false),
        (page(502), false),
        (http(200, json!({ "status": "ok" })), false),
        (refuse(500, "internal"), false),
        (refuse(503, "Loading model"), true),
        (refuse(429, "slow down"), true),
    ] {
        for has_completed in [false, true] {
            let (fault, calls, start) = (fault.clone(), AtomicUsize::new(0), usize::from(has_completed));
            let is_faulty = move || (start..start + 5).contains(&calls.fetch_add(1, Ordering::Relaxed));
            let fixture = Fixture::new(move |_| if is_faulty() { fault.clone() } else { yes() }).await;
            if has_completed {
                fixture.server.reply_async(&question()).await.unwrap();
            }
            if has_completed || is_model_server {
                assert_eq!(fixture.server.reply_async(&question()).await.unwrap().text, "Yes");
            } else {
                assert!(failure(&fixture.server, &question()).await.ends_with("check --base-url"));
                assert_eq!(fixture.bodies().await.len(), 3);
            }
        }
    }
    let fixture = Fixture::new(once(page(503).insert_header("retry-after", "20"))).await;
    assert!(failure(&fixture.server, &question()).await.ends_with("check --base-url"));
}

#[tokio::test]
async fn waiting_can_be_cancelled() {
    for first in [yes().set_delay(HOUR), refuse(429, "busy").insert_header("retry-after", "20")] {
        let fixture = Fixture::new(once(first)).await;
        let cancel = async {
            while fixture.bodies().await.is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            fixture.server.progress.cancel();
        };
        let request = question();
        let (result, ()) = tokio::join!(fixture.server.reply_async(&request), cancel);
        assert!(matches!(result, Err(Error::Interrupted)));
        assert_eq!(fixture.bodies().await.len(), 1);
    }
}
