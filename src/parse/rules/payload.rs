//! A result goes in; the payload within its wrappers comes out.

use serde_json::Value;

use crate::parse::syntax::value::unpacked;

/// The members in which an envelope holds its payload.
pub const WRAPPERS: [&str; 7] = ["result", "data", "output", "response", "text", "value", "content"];

pub fn innermost(content: &Value) -> Value {
    let mut content = unpacked(content);
    while let Some(inner) = unwrapped(&content) {
        content = unpacked(&inner);
    }
    content
}

/// The payload inside an MCP result, a content block or a one-member wrapper.
pub fn unwrapped(content: &Value) -> Option<Value> {
    let present = |name: &str| content.get(name).filter(|inner| !inner.is_null());
    let is_block = |block: &Value| {
        let is_typed = block["type"] == "text" || block["block_type"] == "text";
        let is_sole = block.as_object().is_some_and(|members| members.len() == 1);
        // Java prints a string without quotes, so JSON in one has been read already.
        (block["text"].is_string() && (is_typed || is_sole))
            || (is_typed && (block["text"].is_object() || block["text"].is_array()))
    };
    if let Some(blocks) = content.as_array().filter(|blocks| !blocks.is_empty()) {
        let texts: Vec<Value> =
            blocks.iter().filter(|block| is_block(block)).map(|block| unpacked(&block["text"])).collect();
        return match (texts.as_slice(), blocks.as_slice()) {
            ([only], _) => Some(only.clone()),
            ([], [only]) => ["raw", "json"].iter().find_map(|name| only.get(name)).cloned(),
            ([], _) => None,
            // A list comes as a block for each item, and a message as one for each sentence.
            _ => match texts.iter().map(|it| it.as_str().filter(|it| it.contains(' '))).collect::<Option<Vec<_>>>() {
                Some(sentences) => Some(sentences.join("\n").into()),
                None => Some(Value::Array(texts)),
            },
        };
    }
    // Spring keeps a page's records in `content` too, beside its counts.
    let is_a_page = || {
        let has_blocks = content["content"].as_array().is_some_and(|blocks| blocks.iter().any(is_block));
        !has_blocks && content.as_object().is_some_and(|members| members.values().any(Value::is_number))
    };
    let is_mcp =
        (content["content"].is_array() && !is_a_page()) || present("isError").or(present("is_error")).is_some();
    let sole = content.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
    let wrapper = sole.filter(|(name, _)| WRAPPERS.contains(&name.as_str()));
    let structured = present("structuredContent").or(present("structured_content"));
    // A Lambda function's answer, as a gateway passes it on.
    let relayed =
        present("body").filter(|body| body.is_string() && matches!(content["statusCode"].as_u64(), Some(200 | 201)));
    structured
        .or(relayed)
        .or(present("content").or(present("blocks")).filter(|_| is_mcp))
        .or(wrapper.map(|(_, inner)| inner))
        .cloned()
}
