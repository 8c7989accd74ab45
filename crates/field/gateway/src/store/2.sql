-- From version 1 to 2.

-- The readings up to this id have reached the broker. Those beyond `done` wait for the collector.
ALTER TABLE queue ADD COLUMN published INTEGER NOT NULL DEFAULT 0;

-- The benchmark runs that a collector has confirmed.
CREATE TABLE delivered (broker TEXT, run TEXT, PRIMARY KEY (broker, run)) STRICT;

PRAGMA user_version = 2;
