//! Agent logs for the tests of the review and the audit.

use serde_json::{Value, json};

use crate::support::{Folder, repo};

pub const TIMED_OUT: &str = "MCP error -32001: Request timed out";

/// The example: one refund intended, two made.
pub fn double_refund() -> Folder {
    ["agent.log", "server.log", "supplier.csv"].into_iter().fold(Folder::new(), |folder, name| {
        folder.with(name, std::fs::read(repo("examples/double-refund").join(name)).unwrap())
    })
}

/// An agent's log, in which each line comes a second after the last.
#[derive(Default)]
pub struct Agent(Vec<String>);

impl Agent {
    pub fn succeeds(self, tool: &str, arguments: Value, result: Value) -> Self {
        self.call(tool, arguments, json!({"level": "info", "msg": "tool call succeeded", "result": result}))
    }

    pub fn fails(self, tool: &str, arguments: Value, error: &str) -> Self {
        self.call(tool, arguments, json!({"level": "error", "msg": "tool call failed", "error": error}))
    }

    /// The same call succeeds twice, with two receipts.
    pub fn duplicates(self, tool: &str, arguments: Value) -> Self {
        let [first, second] = [0, 1].map(|extra| json!({"id": format!("TX-{}", 500 + self.0.len() + extra)}));
        self.succeeds(tool, arguments.clone(), first).succeeds(tool, arguments, second)
    }

    pub fn folder(self) -> Folder {
        Folder::new().with("agent.log", self.0.join("\n") + "\n")
    }

    fn call(mut self, tool: &str, arguments: Value, outcome: Value) -> Self {
        let id = format!("c{}", self.0.len() / 2 + 1);
        for fields in [json!({"level": "info", "msg": "calling tool", "arguments": arguments}), outcome] {
            let time = format!("2026-03-17T10:{:02}:{:02}.000Z", self.0.len() / 60, self.0.len() % 60);
            let mut line = json!({"ts": time, "logger": "mcp.client", "tool": tool, "request_id": id});
            line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            self.0.push(line.to_string());
        }
        self
    }
}

/// Markup, script and control sequences for every format, each marked by `EVIL`.
pub const HOSTILE: &str = "EVIL</pre></svg><script>alert(1)</script><img src=x onerror=alert(1)> \"'&lt; ``` `x` \
    [EVIL](https://evil.example) ![EVIL](x) www.evil.example @EVIL **EVIL** _EVIL_ ~~EVIL~~ $EVIL$ a|b\\|c \
    ;end;%%{init:{}}%% #60; \u{1b}[2J\u{1b}]0;EVIL\u{7}\u{202e}\n```\n# EVIL\n- [ ] EVIL\n<h1>EVIL</h1>";

/// `HOSTILE` as an argument's name and value, a reference, a key, a receipt and an error.
pub fn hostile() -> Folder {
    let arguments = json!({"our_ref": HOSTILE, "idempotency_key": HOSTILE, "note": HOSTILE, HOSTILE: 1});
    Agent::default()
        .fails("post_note", arguments.clone(), &format!("{TIMED_OUT} {HOSTILE}"))
        .succeeds("post_note", arguments, json!({"id": "<i>;`EVIL`|#1"}))
        .fails("get_note", json!({"id": "n1"}), &format!("503 Service Unavailable {HOSTILE}"))
        .folder()
}

/// Asserts that a Markdown parser finds `EVIL` only as plain text or code, and no HTML, link or image at all.
#[track_caller]
pub fn assert_inert_markdown(markdown: &str) {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    assert!(markdown.contains("EVIL"), "the hostile text was dropped:\n{markdown}");
    assert_no_control_character(markdown);
    let mut open = Vec::new();
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::InlineMath(_) | Event::DisplayMath(_) => panic!("{event:?}"),
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Strikethrough) => {
                panic!("{event:?}")
            }
            Event::Start(tag) => open.push(tag),
            Event::End(_) => drop(open.pop()),
            Event::Text(text) => match open.last() {
                Some(Tag::CodeBlock(_)) => {}
                Some(Tag::Heading { .. } | Tag::Strong) => assert!(!text.contains("EVIL"), "{text}"),
                // Hosts make links of these, outside code.
                _ => assert!(!["://", "www.", "@EVIL"].iter().any(|link| text.contains(link)), "{text}"),
            },
            _ => {}
        }
    }
}

#[track_caller]
pub fn assert_no_control_character(text: &str) {
    assert_eq!(text.chars().find(|&letter| (letter.is_control() && letter != '\n') || letter == '\u{202e}'), None);
}
