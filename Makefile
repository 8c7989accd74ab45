# Entry points. The work is in scripts/, and any other goal goes to Buildroot.

IMAGE ?= output/quick/sdcard.img
PYTEST := scripts/sdk pytest

.DEFAULT_GOAL := all
.NOTPARALLEL:
.SUFFIXES:
.PHONY: help demo test check test-image quick host deb bench clean FORCE

help: ## This list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 22
	@for file in configs/*_defconfig; do printf '%-22sConfigure Buildroot; then run make\n' "$${file##*/}"; done
	@echo "Any other goal (menuconfig, savedefconfig, source, legal-info, pqiot-rebuild, ...) is Buildroot's."

demo: quick ## Boot the card in QEMU and collect its benchmark in output/demo/results/
	@scripts/sdk scripts/demo.py $(IMAGE) output/demo

test: check deb quick ## Everything that CI runs
	@scripts/check-targets
	@root=$$(scripts/deb-root) && $(PYTEST) tests/package tests/boot --clean-root="$$root"

check: host ## Lint, unit and chain tests, with no image
	@scripts/check
	@scripts/sdk scripts/own-network pytest tests/chain tests/build

test-image: ## The boot tests on any image: make test-image IMAGE=FILE
	@$(PYTEST) tests/boot --image=$(IMAGE)

quick: ## The card from Debian 13's packages: output/quick/sdcard.img
	@scripts/quick

host: ## pqiot for this computer, to run as scripts/sdk pqiot
	@scripts/build host

deb: ## Packages for Debian 13 on amd64 and arm64, in output/deb/
	@scripts/deb

bench: host ## The study on this computer, in output/bench/; options go in ARGS=
	@scripts/sdk pqiot bench --out output/bench/$$(date +%Y%m%d-%H%M%S) $(ARGS)

clean: ## Remove the quick image, the programs and the packages, but no results
	rm -rf output/quick output/host output/debian output/deb
	@[ ! -e output/.board ] || scripts/buildroot clean

Makefile: ;

%: FORCE
	+@scripts/buildroot $@
