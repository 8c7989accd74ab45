-- Release 0.1.0 kept no record of what its retention deleted. If it deleted anything, that was the
-- start of each series, or all that a series had when the collector last ran.
INSERT INTO expired
SELECT s.id, 1, coalesce(first.epoch, 1 << 32), coalesce(first.sequence - 1, 0),
    iif(first.id IS NULL, (SELECT coalesce(max(last_contact_ms), 0) FROM gateways), NULL)
FROM series s LEFT JOIN readings first
    ON first.id = (SELECT id FROM readings WHERE series = s.id ORDER BY epoch, sequence LIMIT 1)
WHERE first.id IS NULL OR (SELECT min(id) FROM readings) > 1;
