-- The gateway's queue, version 2.

CREATE TABLE boots (
    id INTEGER PRIMARY KEY,
    kernel_id TEXT NOT NULL UNIQUE,
    first_claim_ms INTEGER NOT NULL, -- when it began, by the clock that the gateway first saw
    began_ms INTEGER,                -- when it truly began, once the clock has been set
    starts INTEGER NOT NULL          -- of the gateway
) STRICT;

-- One for each key. The newest reading's epoch and sequence are the guard against replays.
CREATE TABLE senders (
    id INTEGER PRIMARY KEY,
    key_id INTEGER NOT NULL UNIQUE,
    name TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    newest INTEGER NOT NULL,         -- in readings, unless it has gone from there
    interval_s INTEGER NOT NULL,
    received INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    restarts INTEGER NOT NULL
) STRICT;

-- In order of arrival. The newest is never deleted, so the ids never repeat. They may have gaps.
CREATE TABLE readings (
    id INTEGER PRIMARY KEY,
    sender INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    boot INTEGER,                    -- null if the clock was set
    time_ms INTEGER NOT NULL,        -- since 1970, or else since that boot began
    temperature INTEGER,             -- tenths of a degree Celsius
    humidity INTEGER,                -- tenths of a percent
    fault INTEGER NOT NULL,
    supply_mv INTEGER NOT NULL,
    rssi_dbm INTEGER NOT NULL
) STRICT;

CREATE TABLE queue (
    done INTEGER NOT NULL,           -- the readings up to this id wait no longer
    dropped INTEGER NOT NULL,
    -- The readings up to this id have reached the broker. Those beyond `done` wait for the collector.
    published INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO queue VALUES (0, 0, 0);

-- Home Assistant's retained topics, so that they can be deleted.
CREATE TABLE announced (topic TEXT PRIMARY KEY) STRICT;

-- The benchmark runs that a collector has confirmed.
CREATE TABLE delivered (broker TEXT, run TEXT, PRIMARY KEY (broker, run)) STRICT;

PRAGMA user_version = 2;
