//! A supplier's API on loopback, with or without TLS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: String,
    body: String,
    /// The pause before each byte of the body.
    drip: Duration,
}

impl Response {
    pub fn new(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: String::new(), body: body.into(), drip: Duration::ZERO }
    }

    pub fn json(body: Value) -> Self {
        Self::new(200, body.to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn dripping(self, drip: Duration) -> Self {
        Self { drip, ..self }
    }
}

pub struct Supplier {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Supplier {
    /// `answer` gets the request's number, from 0.
    pub fn start(answer: impl Fn(usize) -> Response + Send + Sync + 'static) -> Self {
        Self::listen(None, move |number, _| answer(number))
    }

    /// `answer` gets the request's path and query.
    pub fn by_target(answer: impl Fn(&str) -> Response + Send + Sync + 'static) -> Self {
        Self::listen(None, move |_, head| answer(head.split(' ').nth(1).unwrap()))
    }

    /// Gives these responses in turn, and then the last one for ever.
    pub fn answering(responses: Vec<Response>) -> Self {
        Self::start(move |number| responses[number.min(responses.len() - 1)].clone())
    }

    /// Also returns the certificate of the private CA that vouches for it.
    pub fn with_tls(response: Response) -> (Self, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test CA");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        (Self::presenting(&leaf, &key, response), authority.pem())
    }

    /// With its own certificate for `host`, marked as a CA, as `openssl req -x509` makes it. Also returns that.
    pub fn self_signed(host: &str, until_year: i32, response: Response) -> (Self, String) {
        let (mut own, key) = (CertificateParams::new([host.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        (own.is_ca, own.not_after) =
            (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(until_year, 1, 1));
        let own = own.self_signed(&key).unwrap();
        (Self::presenting(&own, &key, response), own.pem())
    }

    fn presenting(leaf: &rcgen::Certificate, key: &KeyPair, response: Response) -> Self {
        let key = key.serialize_der().try_into().unwrap();
        #[allow(deprecated, reason = "it picks the one provider that the product is built with")]
        let tls = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![leaf.der().clone()], key);
        Self::listen(Some(Arc::new(tls.unwrap())), move |_, _| response.clone())
    }

    /// The head of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// The path and query of each request so far.
    pub fn targets(&self) -> Vec<String> {
        self.requests().iter().map(|head| head.split(' ').nth(1).unwrap().to_owned()).collect()
    }

    fn listen(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(usize, &str) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        let respond = Arc::new(move |head: String| {
            let mut log = log.lock().unwrap();
            log.push(head.clone());
            let number = log.len() - 1;
            drop(log);
            answer(number, &head)
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, respond) = (tls.clone(), Arc::clone(&respond));
                thread::spawn(move || match tls {
                    Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket), &*respond),
                    None => serve(socket, &*respond),
                });
            }
        });
        Self { url, requests }
    }
}

fn serve(mut stream: impl Read + Write, respond: &impl Fn(String) -> Response) -> std::io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let Response { status, headers, body, drip } = respond(lines.collect::<Result<Vec<_>, _>>()?.join("\n"));
    write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len())?;
    for piece in body.as_bytes().chunks(if drip.is_zero() { usize::MAX } else { 1 }) {
        thread::sleep(drip);
        stream.write_all(piece)?;
    }
    stream.flush()
}
