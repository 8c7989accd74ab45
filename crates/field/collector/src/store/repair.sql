-- Runs after a salvage.

-- A series is lost only together with its index entry. Its readings stay, under a name of their
-- own, and its id is not given to another node.
INSERT OR IGNORE INTO series SELECT DISTINCT series, 'unknown', 'unknown-' || series, 0 FROM readings
WHERE series NOT IN (SELECT id FROM series);

-- Nothing may be left that a new series with a lost one's id would inherit.
DELETE FROM reading_values WHERE series NOT IN (SELECT id FROM series);
DELETE FROM expired WHERE series NOT IN (SELECT id FROM series);

-- The gateways then send all that they hold.
DELETE FROM histories;
