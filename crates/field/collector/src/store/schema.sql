-- The collector's database, version 1. Times are in milliseconds since 1970.

CREATE TABLE gateways (
    name TEXT PRIMARY KEY,
    last_contact_ms INTEGER, -- null if only its retained status has been seen
    status TEXT              -- its newest, as JSON
) STRICT;

-- One for each key of a node. The gateway is part of a reading's identity here, so that none can
-- shut out another's readings by sending their ids first.
CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    gateway TEXT NOT NULL,
    node TEXT NOT NULL,
    key_id INTEGER NOT NULL,
    UNIQUE (gateway, node, key_id)
) STRICT;

-- In order of arrival.
CREATE TABLE readings (
    id INTEGER PRIMARY KEY,
    series INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    received_ms INTEGER NOT NULL,
    time_ms INTEGER,         -- when it was measured, if the gateway's clock was set
    age_ms INTEGER,          -- or else its age on arrival, if that is known
    temperature INTEGER,     -- tenths of a degree Celsius
    humidity INTEGER,        -- tenths of a percent
    fault INTEGER NOT NULL,
    supply_mv INTEGER NOT NULL,
    rssi_dbm INTEGER NOT NULL,
    UNIQUE (series, epoch, sequence)
) STRICT;

CREATE TABLE benchmarks (
    gateway TEXT NOT NULL,
    id TEXT NOT NULL,
    received_ms INTEGER NOT NULL,
    message TEXT NOT NULL,   -- as it came
    UNIQUE (gateway, id)
) STRICT;

PRAGMA application_id = 0x70716963; -- "pqic"
PRAGMA user_version = 1;
