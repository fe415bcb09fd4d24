-- Each trace with a span in error, and whether the server's span is there too.
SELECT span.traceId, bool_or(span.kind = 2) AS served
FROM (
  SELECT unnest(spans) AS span
  FROM (
    SELECT unnest(scopeSpans, max_depth := 2)
    FROM (
      SELECT unnest(resourceSpans, max_depth := 2)
      FROM read_ndjson('spans.jsonl', columns = {resourceSpans:
        'STRUCT(scopeSpans STRUCT(spans STRUCT(traceId TEXT, kind INT, status STRUCT(code INT))[])[])[]'}))))
GROUP BY ALL HAVING max(span.status.code) = 2;
