-- For each reference with a failed call: how often the server took it, and the records that the supplier made.
CREATE TEMP TABLE calls AS
SELECT unnest(from_json(line[41:], '{
  "severity": "TEXT", "message": "TEXT", "requestId": "TEXT", "external_id": "TEXT", "status": "INT"}'))
FROM read_csv('*.log.gz', columns = {line: 'TEXT'}, delim = '\t', quote = '', header = false, auto_detect = false)
WHERE contains(line, '"external_id"') OR contains(line, '"ERROR"');

SELECT external_id, count(*) FILTER (message = 'Handling tool call') AS taken, count(*) FILTER (status = 201) AS records
FROM calls
WHERE external_id IN (
  SELECT external_id FROM calls WHERE requestId IN (SELECT requestId FROM calls WHERE severity = 'ERROR'))
GROUP BY ALL;
