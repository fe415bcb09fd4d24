-- Each cancelled request, and whether it was answered before its id was used again.
CREATE TEMP TABLE frames AS
SELECT filename, line[:24] AS logged, unnest(from_json(line[strpos(line, '{'):],
  '{"id": "INT", "method": "TEXT", "params": {"requestId": "INT", "arguments": {"external_id": "TEXT"}}}'),
  recursive := true)
FROM read_csv('desk-*.log', columns = {line: 'TEXT'}, delim = '\t', quote = '', header = false, auto_detect = false,
  filename = true);

SELECT lag(external_id) OVER same_id AS external_id, lead(method, 1, 'none') OVER same_id IS NULL AS answered
FROM frames
WINDOW same_id AS (PARTITION BY filename, coalesce(id, requestId) ORDER BY logged)
QUALIFY method = 'notifications/cancelled';
