-- The payments made under each reference that has a failed call.
CREATE TEMP TABLE calls AS
SELECT
  regexp_extract(line, 'message="?(sending tool call|tool call failed|served)', 1) AS message,
  regexp_extract(line, 'call_id=(\w+)', 1) AS call_id,
  regexp_extract(line, 'payment_ref=([\w-]+)', 1) AS payment_ref,
  regexp_extract(line, 'payment_id=(\w+)', 1) AS payment_id
FROM read_csv('*.log', columns = {line: 'TEXT'}, delim = '\t', quote = '', header = false, auto_detect = false)
WHERE line LIKE '%sending tool call%' OR line LIKE '%tool call failed%' OR line LIKE '%message=served%';

SELECT sent.payment_ref, count(DISTINCT served.payment_id) AS payments
FROM calls failed
JOIN calls sent ON sent.call_id = failed.call_id AND sent.message = 'sending tool call'
LEFT JOIN calls served ON served.payment_ref = sent.payment_ref AND served.message = 'served'
WHERE failed.message = 'tool call failed'
GROUP BY ALL;
