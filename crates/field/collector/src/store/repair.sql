-- Runs after a salvage.

-- A series is lost only together with its index entry. Its readings stay, under a name of their
-- own, and its id is not given to another node.
INSERT OR IGNORE INTO series SELECT DISTINCT series, 'unknown', 'unknown-' || series, 0 FROM readings
WHERE series NOT IN (SELECT id FROM series);
