-- What version 1 has gained since release 0.1.0. That release ignores these tables, but it runs the
-- trigger, and so keeps them right after a rollback.

CREATE INDEX IF NOT EXISTS series_by_key ON series (key_id);

-- All values of each reading that its row cannot hold exactly, as a JSON list.
CREATE TABLE IF NOT EXISTS reading_values (
    series INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    list TEXT NOT NULL,
    PRIMARY KEY (series, epoch, sequence)
) STRICT, WITHOUT ROWID;

-- The export's further columns that each gateway has used, so that their number can be limited.
CREATE TABLE IF NOT EXISTS value_names (
    gateway TEXT NOT NULL,
    name TEXT NOT NULL,
    used_ms INTEGER NOT NULL,
    PRIMARY KEY (gateway, name)
) STRICT, WITHOUT ROWID;

-- Tells a gateway what this database holds of its readings (see docs/field/delivery.md).
CREATE TABLE IF NOT EXISTS histories (
    gateway TEXT PRIMARY KEY,
    marks TEXT NOT NULL      -- a JSON list of [run, commits]
) STRICT, WITHOUT ROWID;

-- Retention has deleted a series up to and including this reading.
CREATE TABLE IF NOT EXISTS expired (
    series INTEGER NOT NULL,
    is_inferred INTEGER NOT NULL, -- 1 if that was before this table was made
    epoch INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    before_ms INTEGER,            -- if set, only those that are dated before this
    PRIMARY KEY (series, is_inferred)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER IF NOT EXISTS reading_deleted AFTER DELETE ON readings BEGIN
    DELETE FROM reading_values
    WHERE series = old.series AND epoch = old.epoch AND sequence = old.sequence;

    INSERT INTO expired SELECT old.series, 0, old.epoch, old.sequence, NULL
    WHERE NOT EXISTS (
        SELECT 1 FROM readings
        WHERE series = old.series AND (epoch, sequence) < (old.epoch, old.sequence)
    )
    ON CONFLICT DO UPDATE SET epoch = excluded.epoch, sequence = excluded.sequence
    WHERE (epoch, sequence) < (excluded.epoch, excluded.sequence);
END;

-- What the collector knows about the time. It has one row; see clock.rs.
CREATE TABLE IF NOT EXISTS clock (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    running_ms INTEGER NOT NULL,
    proven_ms INTEGER NOT NULL,
    trusted_ms INTEGER NOT NULL,
    leapt_ms INTEGER NOT NULL,
    corrections TEXT NOT NULL -- a JSON list of [running_ms, leap_ms]
) STRICT;

-- Arrival times that may be wrong. Their readings age by the collector's running time.
CREATE TABLE IF NOT EXISTS doubted_times (
    received_ms INTEGER PRIMARY KEY,
    running_ms INTEGER NOT NULL
) STRICT;

-- One row, once retention has deleted anything. It tells a backup's expired readings from lost ones.
CREATE TABLE IF NOT EXISTS last_expiry (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    received_before_ms INTEGER NOT NULL
) STRICT;
