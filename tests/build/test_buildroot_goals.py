"""The Makefile's forwarding, against a stand-in that only logs what it is asked."""

import shutil

import pytest

from support import TOP
from testbed import run

STAND_IN = """\
export BR2_VERSION := {version}
log = mkdir -p $(O) && echo "$@ $(V)" >> $(O)/goals
%_defconfig:
\t$(log) && grep -v '{dropped}' $(BR2_EXTERNAL)/configs/$@ > $(O)/.config
all:
\t$(log) && mkdir -p $(O)/images && touch $(O)/images/sdcard.img $(O)/images/sdcard.img.xz
broken:
\tfalse
.DEFAULT:
\t$(log)
"""


@pytest.fixture
def project(tmp_path):
    top = tmp_path / "project"
    for name in ("br2-external", "configs", "scripts"):
        shutil.copytree(TOP / name, top / name, symlinks=True)
    shutil.copy(TOP / "Makefile", top)
    # The stand-in needs none of the programs that a real build would have installed.
    (top / "scripts/lib/host.sh").write_text("need() { :; }\n")
    return top


def install(folder, version="2025.02.16", dropped="^$$"):
    folder.mkdir()
    (folder / "Makefile").write_text(STAND_IN.format(version=version, dropped=dropped))
    return folder


def make(project, *words, status=0):
    return run(
        "env", "-u", "MAKEFLAGS", "-u", "BUILDROOT", "make", *words, cwd=project, status=status
    )


def test_without_buildroot_it_stops_and_says_what_to_do(project):
    for goal in (["rpi3_pqiot_defconfig"], []):
        said = make(project, *goal, status=2).stderr
        assert "buildroot.org" in said and "make quick" in said
    assert not (project / "output").exists()


def test_goals_and_variables_pass_through_to_the_remembered_tree(project, tmp_path):
    make(project, "rpi3_pqiot_defconfig", f"BUILDROOT={install(tmp_path / 'elsewhere')}")
    goals = ["menuconfig", "savedefconfig", "source", "legal-info", "pqiot-rebuild"]
    make(project, "-j4", *goals)
    make(project, "V=1")
    logged = (project / "output/rpi3_pqiot/goals").read_text().split()
    assert logged == ["rpi3_pqiot_defconfig", *goals, "all", "1"]
    for name in ("sdcard.img", "sdcard.img.xz"):
        assert (
            project / "output/images" / name
        ).resolve() == project / "output/rpi3_pqiot/images" / name
    make(project, "broken", status=2)


def test_each_board_has_its_own_build_and_goals_go_to_the_last_one(project):
    install(project / "buildroot")
    make(project, "rpi3_pqiot_defconfig", "broker_pqiot_defconfig")
    images = project / "output/broker_pqiot/images"
    images.mkdir()
    for suffix in ("img", "qcow2", "vhd"):
        (images / f"broker.{suffix}").touch()
    make(project, "source")
    assert (images.parent / "goals").read_text().split() == ["broker_pqiot_defconfig", "source"]
    linked = {path.resolve() for path in (project / "output/images").iterdir()}
    assert linked == set(images.iterdir())


def test_the_cards_link_is_to_the_pi_built_last(project):
    install(project / "buildroot")
    for board in ("rpi3_pqiot", "rpi4_pqiot"):
        assert f"{board}_defconfig" in make(project, "help").stdout
        make(project, f"{board}_defconfig", "all")
        card = project / "output/images/sdcard.img"
        assert card.resolve() == project / "output" / board / "images/sdcard.img"


@pytest.mark.parametrize(
    "tree, goal, named",
    [
        ({"version": "2025.02.9"}, "rpi3_pqiot_defconfig", "is Buildroot 2025.02.9"),
        ({"version": "2025.08"}, "rpi3_pqiot_defconfig", "is Buildroot 2025.08"),
        ({"dropped": "WIRESHARK"}, "rpi3_pqiot_defconfig", "BR2_PACKAGE_WIRESHARK=y"),
        ({}, "rpi9_defconfig", "There is: broker_pqiot_defconfig rpi3_pqiot_defconfig"),
        ({}, "all", "no board is configured"),
    ],
)
def test_what_would_give_a_wrong_image_is_refused(project, tree, goal, named):
    install(project / "buildroot", **tree)
    assert named in make(project, goal, status=2).stderr
    assert not (project / "output/.board").exists()
