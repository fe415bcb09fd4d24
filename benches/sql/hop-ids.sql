-- For each reference with a failed call: how often the server took it, and the records that the supplier made.
CREATE TEMP TABLE agent AS
FROM read_ndjson('agent.log', columns = {severity: 'TEXT', requestId: 'TEXT', arguments: 'STRUCT(external_id TEXT)'})
WHERE severity = 'ERROR' OR arguments.external_id IS NOT NULL;

SELECT external_id, count(*) FILTER (message = 'Handling tool call') AS taken, count(*) FILTER (status = 201) AS records
FROM read_ndjson(['mcp-server.log', 'gateway.log'], columns = {message: 'TEXT', external_id: 'TEXT', status: 'INT'})
WHERE external_id IN (
  SELECT arguments.external_id FROM agent WHERE requestId IN (SELECT requestId FROM agent WHERE severity = 'ERROR'))
GROUP BY ALL;
