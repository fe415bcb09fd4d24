-- Each call that timed out, with the line before it and the line after it about the same tool.
SELECT lag(line) OVER same_tool AS started, lead(line) OVER same_tool AS followed
FROM read_csv('*.log', columns = {line: 'TEXT'}, delim = '\t', quote = '', header = false, auto_detect = false)
WHERE contains(line, 'ool ')
WINDOW same_tool AS (PARTITION BY regexp_extract(line, '[Tt]ool (\w+)', 1) ORDER BY line[:23])
QUALIFY contains(line, ' timed out ');
