-- The tool and reference of each call whose result is an error.
CREATE TEMP TABLE blocks AS
SELECT unnest(message.content, recursive := true)
FROM read_ndjson('*.jsonl', columns = {message:
  'STRUCT(content STRUCT(id TEXT, name TEXT, input STRUCT(external_id TEXT), tool_use_id TEXT, is_error BOOL)[])'});

SELECT name, external_id FROM blocks WHERE id IN (SELECT tool_use_id FROM blocks WHERE is_error);
