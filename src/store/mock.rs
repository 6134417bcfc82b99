//! For tests: a loopback server that can misbehave midway through a body, and a record of progress.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::progress::{Progress, Watcher};

pub enum MockReply {
    /// The body, from the byte asked for.
    File(Vec<u8>),
    /// The whole body, whatever range was asked for.
    Whole(Vec<u8>),
    /// As `File`, hanging up after so many bytes.
    Cut(Vec<u8>, usize),
    /// As `File`, falling silent after so many bytes.
    Stall(Vec<u8>, usize),
    Status(u16),
    Redirect(String),
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` is given each request's number, from 0, and its head.
    pub fn start(answer: impl Fn(usize, &str) -> MockReply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().map_while(Result::ok).enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                requests.lock().unwrap().push(head.clone());
                let answer = answer(number, &head);
                std::thread::spawn(move || send(stream, &head, &answer));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn send(mut stream: TcpStream, head: &str, answer: &MockReply) -> std::io::Result<()> {
    let range =
        head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    let (status, from) = range.map_or((200, 0), |from: usize| (206, from));
    let (status, location, body, limit) = match answer {
        MockReply::File(body) => (status, "", &body[from..], usize::MAX),
        MockReply::Whole(body) => (200, "", &body[..], usize::MAX),
        MockReply::Cut(body, limit) | MockReply::Stall(body, limit) => (status, "", &body[from..], *limit),
        MockReply::Status(status) => (*status, "", &[][..], 0),
        MockReply::Redirect(to) => (302, to.as_str(), &[][..], 0),
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n")?;
    write!(stream, "location: {location}\r\ncontent-length: {length}\r\n\r\n")?;
    stream.write_all(&body[..limit.min(length)])?;
    if matches!(answer, MockReply::Stall(..)) {
        stream.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}

/// The lines said and the labels of the stages that ended.
#[derive(Default)]
pub struct Transcript(Mutex<Vec<String>>);

impl Transcript {
    pub fn start() -> (Arc<Self>, Progress) {
        let transcript = Arc::new(Self::default());
        (transcript.clone(), Progress::new(transcript))
    }

    pub fn count(&self, start: &str) -> usize {
        self.0.lock().unwrap().iter().filter(|line| line.starts_with(start)).count()
    }
}

impl Watcher for Transcript {
    fn ended(&self, label: &str) {
        self.said(label);
    }

    fn said(&self, line: &str) {
        self.0.lock().unwrap().push(line.into());
    }
}
