# Entry points. The work is in scripts/, and any other goal goes to Buildroot.

SECONDS ?= 300
IMAGE ?= output/quick/sdcard.img

.DEFAULT_GOAL := all
.NOTPARALLEL:
.SUFFIXES:
.PHONY: help demo test check test-image quick host firmware simulator fuzz deb bench clean FORCE

help: ## This list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 22
	@for file in configs/*_defconfig; do printf '%-22sConfigure Buildroot; then run make\n' "$${file##*/}"; done
	@echo "Any other goal (menuconfig, savedefconfig, source, legal-info, pqiot-rebuild, ...) is Buildroot's."

demo: quick simulator ## Boot the card in QEMU, with simulated sensors; its benchmark goes to output/demo/results/
	@scripts/sdk scripts/demo.py $(IMAGE) output/demo

test: host simulator deb quick ## Everything that CI runs
	@scripts/check
	@scripts/check-targets
	@scripts/test all

check: host simulator ## Lint, unit, chain and field tests, with no image
	@scripts/check
	@scripts/test no-image

test-image: host simulator ## The boot tests on any image: make test-image IMAGE=FILE
	@scripts/sdk pytest tests/boot --image=$(IMAGE)

fuzz: ## Fuzz the serial and radio parsers: make fuzz SECONDS=300
	@scripts/fuzz $(SECONDS)

quick: ## The card from Debian 13's packages: output/quick/sdcard.img
	@scripts/quick

host: ## pqiot for this computer, to run as scripts/sdk pqiot
	@scripts/build host

firmware: ## The nodes' and the bridge's: output/firmware/node.hex and bridge.hex
	@scripts/firmware

simulator: firmware ## The simulated sensor field, to run as scripts/sdk pqiot-simulator
	@scripts/simulator

deb: ## Packages for Debian 13 on amd64 and arm64, in output/deb/
	@scripts/deb

bench: host ## The study on this computer, in output/bench/; options go in ARGS=
	@scripts/sdk pqiot bench --out output/bench/$$(date +%Y%m%d-%H%M%S) $(ARGS)

clean: ## Remove the quick image, the programs and the packages, but no results
	rm -rf output/quick output/host output/firmware output/debian output/deb
	@[ ! -e output/.board ] || scripts/buildroot clean

Makefile: ;

%: FORCE
	+@scripts/buildroot $@
