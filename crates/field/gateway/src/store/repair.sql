-- Runs after a salvage. The ids after the newest reading that is left will be given out again, so
-- nothing may refer to them.

CREATE TEMP VIEW ends AS SELECT
    coalesce((SELECT min(id) FROM readings), 1) AS oldest,
    coalesce((SELECT max(id) FROM readings), 0) AS newest;

UPDATE queue SET done = min(max(done, oldest - 1), newest), published = min(published, newest) FROM ends;
UPDATE checkpoints SET position = min(position, newest) FROM ends;
DELETE FROM reading_values WHERE reading NOT IN (SELECT id FROM readings);
DELETE FROM set_aside WHERE reading NOT IN (SELECT id FROM readings);
UPDATE senders SET newest = 0 WHERE newest NOT IN (SELECT id FROM readings);

-- A later boot must not get the id of a lost one, since it would then date that one's readings.
INSERT OR IGNORE INTO boots SELECT DISTINCT boot, 'lost-' || boot, 0, NULL, 0 FROM readings
WHERE boot > 0 AND boot NOT IN (SELECT id FROM boots);

DELETE FROM gaps;
INSERT INTO gaps SELECT id + 1, (SELECT min(id) FROM readings WHERE id > r.id) - 1 FROM readings r
WHERE id < (SELECT newest FROM ends) AND NOT EXISTS (SELECT 1 FROM readings WHERE id = r.id + 1);
