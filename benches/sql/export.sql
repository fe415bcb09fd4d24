-- For each reference with a failed call: what the server and the gateway logged, and what the export lists.
CREATE TEMP TABLE failed AS
SELECT max(arguments.external_id) AS external_id
FROM read_ndjson('agent.log', columns = {severity: 'TEXT', requestId: 'TEXT', arguments: 'STRUCT(external_id TEXT)'})
WHERE severity <> 'DEBUG'
GROUP BY requestId HAVING bool_or(severity = 'ERROR');

SELECT external_id, count(*) FILTER (status IS NULL) AS taken, count(*) FILTER (status = 201) AS records, listed
FROM read_ndjson(['mcp-server.log', 'gateway.log'], columns = {external_id: 'TEXT', status: 'INT'})
SEMI JOIN failed USING (external_id)
LEFT JOIN (
  SELECT "External ID" AS external_id, list(ID) AS listed FROM read_csv('records.csv')
  WHERE "External ID" IN (FROM failed) GROUP BY ALL) USING (external_id)
GROUP BY ALL;
