-- Each trace with a span in error, and whether the server's span is there too.
-- On lines this long, read_ndjson is many times slower than parsing them as text.
SELECT span.traceId, bool_or(span.kind = 2) AS served
FROM (
  SELECT unnest(from_json(line, '{"resourceSpans": [{"scopeSpans": [{"spans": [
    {"traceId": "TEXT", "kind": "INT", "status": {"code": "INT"}}]}]}]}').resourceSpans[1].scopeSpans[1].spans) AS span
  FROM read_csv('spans.jsonl', columns = {line: 'TEXT'}, delim = '\t', quote = '', header = false, auto_detect = false))
GROUP BY ALL HAVING max(span.status.code) = 2;
