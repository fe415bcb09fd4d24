//! The whole messages with which libraries say that a request never left, or was turned down before any work.
//! Only these, a status and a parser file's rule prove such a cause. Like words in any other message are a guess.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::model::event::{Cause, RuleId};

struct Message {
    name: RuleId,
    cause: Cause,
    /// Letter case does not matter. The group `tool` is the tool that it names.
    pattern: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests hold each pattern to its sample"))]
    sample: &'static str,
}

const MESSAGES: &[Message] = &[
    Message {
        name: "connect_timeout",
        cause: Cause::ConnectTimedOut,
        pattern: r"connect ETIMEDOUT|UND_ERR_CONNECT_TIMEOUT|\b(\w+\.)*(Http)?Connect ?Timeout(Error|Exception| Error)?\b(: timed out)?|\b(\w+\.)*PoolTimeout\b|(HTTP )?connect timed out|TLS handshake timeout|dial tcp \S+: i/o timeout|request canceled while waiting for connection|upstream timed out \S+ .{0,24} while connecting to upstream|Net::OpenTimeout(: execution expired)?|Timed out connecting to server|Connection timeout to host|Timeout waiting for connection from pool|Connect timeout has expired|(The )?handshake (operation )?timed out|(The operation was canceled.\W+\S+ )?A connection could not be established within the configured ConnectTimeout|Timeout awaiting '(connect|lookup|secureConnect)'|\(28\) (Resolving|Connection) timed out|cURL error 28: (Resolving|Connection) timed out after \d+ milliseconds \(see \S+\)",
        sample: "Error: connect ETIMEDOUT 192.0.2.1:443",
    },
    Message {
        name: "connection_refused",
        cause: Cause::NotConnected,
        pattern: r"ECONNREFUSED|(<urlopen error \[Errno \d+\] )?connection ?refused(Error)?|No connection could be made because the target machine actively refused it|All connection attempts failed|Failed to establish a new connection|\bhttp(x|core)\.ConnectError|\bConnectException|Connect call failed|(Failed to connect to|Cannot connect to host) \S+( port |:)\d+|client error \(Connect\)|tcp connect error",
        sample: "dial tcp 192.0.2.1:443: connect: connection refused",
    },
    Message {
        name: "curl_not_connected",
        cause: Cause::NotConnected,
        pattern: r"cURL error [567]: [^()]*\(see \S+\)|\bcurl: \([567]\)",
        sample: "cURL error 7: Failed to connect (see https://curl.example/errors.html)",
    },
    Message {
        name: "no_route",
        cause: Cause::NotConnected,
        pattern: r"\bconnect:? (EHOSTUNREACH|ENETUNREACH|no route to host|network is unreachable)|NoRouteToHostException.*",
        sample: "dial tcp 192.0.2.1:443: connect: no route to host",
    },
    Message {
        name: "name_not_resolved",
        cause: Cause::NotConnected,
        pattern: r"ENOTFOUND|EAI_AGAIN|no such host( is known)?|Name or service not known|Temporary failure in name resolution|nodename nor servname provided, or not known|getaddrinfo failed|NameResolutionError|Failed to resolve '[\w-]+\.\S+'|Could not resolve host|UnknownHostException|dns error|failed to lookup address information|No address associated with hostname|Unable to resolve host|Failed host lookup|The remote name could not be resolved|Name resolution failed for target|A server with the specified hostname could not be found|non-existing domain|:nxdomain",
        sample: "getaddrinfo ENOTFOUND api.example",
    },
    Message {
        name: "tls_handshake",
        cause: Cause::NotConnected,
        pattern: r"certificate.verify.failed.*|CERT_HAS_EXPIRED|certificate has expired|self.signed certificate|unable to verify the first certificate|(failed to verify certificate: )?x509: .*|invalid peer certificate.*|SSLHandshakeException.*|SSL certificate problem: .*|The SSL connection could not be established.*|remote error: tls: handshake failure|authentication handshake failed.*|ERR_TLS_CERT_ALTNAME_INVALID.*|SSL validation failed for|Client network socket disconnected before secure TLS connection was established",
        sample: "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed",
    },
    Message {
        name: "proxy_not_connected",
        cause: Cause::NotConnected,
        pattern: r"while (connecting|SSL handshaking) to upstream|no live upstreams|REFUSED_STREAM",
        sample: "no live upstreams while connecting to upstream",
    },
    Message {
        name: "grpc_refusal",
        cause: Cause::Rejected,
        pattern: r"(code = |status: |StatusCode\.|\b\d\d? |StatusRuntimeException: )(Invalid_?Argument|Permission_?Denied|Unauthenticated|Failed_?Precondition|Out_?Of_?Range)\b.*",
        sample: "rpc error: code = PermissionDenied desc = no access",
    },
    Message {
        name: "status_sentence",
        cause: Cause::Rejected,
        pattern: r"Client error: `\w+ \S+` resulted in a `4|Client request\(\w+ \S+\) invalid: 4|Response status code does not indicate success: 4|The requested URL returned error: 4|Failed to open stream: HTTP request failed! HTTP/\S+ 4",
        sample: "Client error: `POST https://vans.example/bookings` resulted in a `403 Forbidden` response",
    },
    Message {
        name: "status_line",
        cause: Cause::RateLimited,
        pattern: r"\bToo Many Requests\W*$",
        sample: "Too Many Requests",
    },
    Message {
        name: "sdk_unknown_tool",
        cause: Cause::NotDispatched,
        pattern: r"(Unknown tool:?|No such tool available:?|-32601: Method not found:) \W?(?<tool>[\w.-]*\w)",
        sample: "MCP error -32602: Unknown tool: book_van",
    },
    Message {
        name: "sdk_tool_not_found",
        cause: Cause::NotDispatched,
        pattern: r"\bTool (\W?(?<tool>[\w.-]+)\W? )?(not found|disabled)|-32601: Method not found",
        sample: "MCP error -32602: Tool book_van not found",
    },
    Message {
        name: "sdk_invalid_input",
        cause: Cause::NotDispatched,
        pattern: r"(Input ?validation ?error:|Invalid arguments for tool (?<tool>[\w.-]+):|Invalid tools/call request:|invalid params: validating \W?arguments).*",
        sample: "Input validation error: 'bay' is a required property",
    },
    Message {
        name: "sdk_invalid_arguments",
        cause: Cause::NotDispatched,
        pattern: r"\d+ validation errors? for (call\[|\b)(?<tool>\w+)(Arguments\b|\]).*",
        sample: "Error executing tool book_van: 1 validation error for book_vanArguments\nday\n  Field required",
    },
    Message {
        name: "sdk_stale_session",
        cause: Cause::StaleSession,
        pattern: r"Session (not found|terminated)|(Bad Request: )?(Server not initialized|No valid session ID provided|Missing session ID)|(^|: )Not connected\W*$",
        sample: "McpError: Session terminated",
    },
];

/// One of the messages, within an error.
pub struct MessageMatch {
    pub rule: RuleId,
    pub cause: Cause,
    pub tool: Option<String>,
    /// Each place where it stands.
    pub ranges: Vec<Range<usize>>,
}

pub fn find(text: &str) -> impl Iterator<Item = MessageMatch> {
    // Compiled on first use, since most runs meet no refusal.
    static COMPILED: [OnceLock<Regex>; MESSAGES.len()] = [const { OnceLock::new() }; MESSAGES.len()];
    let compile = |pattern| {
        let mut builder = RegexBuilder::new(pattern);
        builder.unicode(false).case_insensitive(true).dot_matches_new_line(true).build().expect("a valid pattern")
    };
    std::iter::zip(MESSAGES, &COMPILED).filter_map(move |(message, regex)| {
        let regex = regex.get_or_init(|| compile(message.pattern));
        let tool = regex.captures(text.as_bytes())?.name("tool").and_then(|name| text.get(name.range()));
        let ranges = regex.find_iter(text.as_bytes()).map(|found| found.range()).collect();
        Some(MessageMatch { rule: message.name, cause: message.cause, tool: tool.map(str::to_owned), ranges })
    })
}

#[cfg(test)]
pub fn samples() -> impl Iterator<Item = (&'static str, Cause)> {
    MESSAGES.iter().map(|message| (message.sample, message.cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sample_is_its_own_message() {
        for message in MESSAGES {
            assert_eq!(find(message.sample).next().map(|found| found.rule), Some(message.name));
        }
    }

    #[test]
    fn like_words_from_an_open_connection_are_no_message() {
        for text in [
            "read tcp 192.0.2.7:51022->192.0.2.1:443: read: no route to host",
            "recv: [Errno 107] Transport endpoint is not connected",
            "ConnectError: [internal] not acknowledged",
            "APIConnectionTimeoutError: Request timed out.",
            "Failed to resolve incident: unexpected reply",
            "Invalid input: expected string, received undefined",
        ] {
            assert!(find(text).next().is_none(), "{text}");
        }
    }
}
