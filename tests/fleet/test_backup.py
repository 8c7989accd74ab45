"""`pqiot backup` and `pqiot restore`."""

import shutil

import pytest

from testbed import run, wait_for


@pytest.fixture
def backup(site):
    """A backup of 300 readings, made while the site runs. It keeps running."""
    site.serve()
    site.roof = site.gateway("roof").start()
    site.roof.enqueue(300)
    site.roof.drain()
    done = run("pqiot", "backup", site.dir, "--out", site.folder / "backup.sqlite")
    assert "Backed up 300 readings" in done.stdout
    return site.folder / "backup.sqlite"


def test_a_restore_adds_to_a_running_collector_and_takes_nothing_away(site, backup):
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "exists already" in run("pqiot", "backup", site.dir, "--out", backup, status=2).stderr
    site.roof.stop()

    # The collector notices that its file has gone, and begins a new one.
    database = site.dir / "data/collector.sqlite"
    database.unlink()
    wait_for(lambda: site.server.output().count("collecting from") == 2)
    cellar = site.gateway("cellar").start()
    cellar.enqueue(20)
    cellar.drain()

    torn = site.folder / "torn.sqlite"
    torn.write_bytes(backup.read_bytes()[:-4096] + bytes(4096))
    for bad in (torn, site.folder / "absent", cellar.folder / "queue.sqlite"):
        assert "nothing was restored" in run("pqiot", "restore", site.dir, bad, status=2).stderr
    for arguments, message in [
        (("restore", backup, site.dir), "the order is"),
        (("restore", cellar.folder, backup), "that is a gateway"),
        (("restore", site.dir / "data/mosquitto.db", backup), "no site's folder"),
        (("restore", site.dir / "pqiot.toml", backup), "no site's folder"),
        (("backup", site.dir, "--out", site.folder / "absent/new.sqlite"), "no folder"),
        (("backup", site.dir, "--out", "-"), "must name a new file"),
    ]:
        assert message in run("pqiot", *arguments, status=2).stderr
    assert len(site.stored()) == 20

    assert "Added 300 readings" in run("pqiot", "restore", site.dir, backup).stdout
    assert "Added 0 readings" in run("pqiot", "restore", site.dir, backup).stdout
    cellar.enqueue(20)
    cellar.drain()
    for gateway in (site.roof, cellar):
        gateway.assert_stored_once(site.stored())


def test_a_backup_replaces_a_destroyed_or_absent_database_and_the_gateway_adds_the_rest(
    site, backup
):
    before = site.stored()
    site.roof.enqueue(50)
    site.roof.drain()
    site.roof.stop(), site.server.stop()

    for part in (site.dir / "data").glob("collector.sqlite*"):
        part.write_bytes(bytes(part.stat().st_size))
    run("pqiot", "restore", site.dir, backup)
    assert site.stored() == before

    shutil.rmtree(site.dir / "data")
    said = run("pqiot", "restore", site.dir, backup).stdout
    assert "Added 300 readings and 0 benchmark runs to a new database" in said
    assert site.stored() == before
    site.serve()
    site.roof.start()
    wait_for(lambda: len(site.stored()) == 350)
    site.roof.assert_stored_once(site.stored())


def test_a_restore_leaves_a_damaged_database_alone_while_its_salvage_has_no_room(site, backup):
    damaged, disk = site.folder / "damaged", site.folder / "disk"
    damaged.write_bytes(backup.read_bytes()[:-4096] + bytes(4096))
    disk.mkdir()
    size = damaged.stat().st_size * 3 // 2
    script = f"""mount -t tmpfs -o size={size} none disk && cp damaged disk/collector.sqlite &&
        ! pqiot restore disk backup.sqlite && cmp damaged disk/collector.sqlite && ls disk"""
    done = run("unshare", "--map-root-user", "--mount", "sh", "-c", script, cwd=site.folder)
    assert "its salvage needs 1 MiB" in done.stderr and done.stdout == "collector.sqlite\n"
