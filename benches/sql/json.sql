-- The payments made under each reference that has a failed call.
CREATE TEMP TABLE calls AS
SELECT * FROM read_ndjson('*.log', columns = {message: 'TEXT', call_id: 'TEXT', payment_ref: 'TEXT', payment_id: 'TEXT'})
WHERE message IN ('sending tool call', 'tool call failed', 'served');

SELECT sent.payment_ref, count(DISTINCT served.payment_id) AS payments
FROM calls failed
JOIN calls sent ON sent.call_id = failed.call_id AND sent.message = 'sending tool call'
LEFT JOIN calls served ON served.payment_ref = sent.payment_ref AND served.message = 'served'
WHERE failed.message = 'tool call failed'
GROUP BY ALL;
