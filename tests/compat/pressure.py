"""A reading with a value that the released program does not know."""

import json

# The first four are those of the columns that every release reads.
VALUES = [
    {"name": "temperature", "unit": "Cel", "value": 21.5},
    {"name": "humidity", "unit": "%RH", "value": 50.0},
    {"name": "supply", "unit": "V", "value": 5.0},
    {"name": "rssi_dbm", "value": -70},
    {"name": "pressure", "unit": "Pa", "value": 98765},
]


def enqueue_with_pressure(gateway):
    """Queues one such reading, and returns its id."""
    sequence = len(gateway.ids)
    with gateway.queue() as db, db:
        position = db.execute(
            "INSERT INTO readings "
            "VALUES (NULL, 1, 2, ?, NULL, unixepoch() * 1000, 215, 500, 0, 5000, -70)",
            [sequence],
        ).lastrowid
        db.execute("INSERT INTO reading_values VALUES (?, ?)", (position, json.dumps(VALUES)))
    gateway.ids.append(f"00000000000000ab-2-{sequence}")
    return gateway.ids[-1]


def exported(site, reading_id):
    """Returns the temperature and the pressure of each row that the site has for the reading."""
    rows = (row for row in site.stored() if row["id"] == reading_id)
    return [(row["temperature_c"], row.get("pressure_Pa") or None) for row in rows]
