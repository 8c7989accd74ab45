# Entry points. The work is in scripts/, and any other goal goes to Buildroot.

SECONDS ?= 300
IMAGE ?= output/quick/sdcard.img
BROKER_IMAGE ?= output/quick/broker.img

.DEFAULT_GOAL := all
.NOTPARALLEL:
.SUFFIXES:
.PHONY: help demo test test-changed check test-long test-released test-field reproducible test-image test-network test-upgrade test-cluster quick host firmware firmware-m4 simulator fuzz deb bench bench-m4 bench-fleet perf clean FORCE

help: ## This list
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 25
	@for file in configs/*_defconfig; do printf '%-25sConfigure Buildroot; then run make\n' "$${file##*/}"; done
	@echo "Any other goal (menuconfig, savedefconfig, source, legal-info, pqiot-rebuild, ...) is Buildroot's."
	@echo "After a Buildroot build, make sbom adds its SBOM and its licences."

demo: ## Boot a gateway and its broker in QEMU, with simulated sensors; results go to output/demo/
	@scripts/demo

test: ## Everything that CI runs
	@scripts/test all

test-changed: ## The checks for what differs from main
	@scripts/test-changed

check: host simulator ## Lint, unit, chain, field, fleet and M4 tests, with no image
	@scripts/lint
	@scripts/check
	@scripts/test no-image

test-long: host simulator firmware-m4 quick test-released test-network test-upgrade ## The tests that take too long for CI, and the whole full profile
	@scripts/sdk cargo test --release --locked --test known_answers -- slow_
	@scripts/known-answers slow_
	@scripts/sdk cargo test --release --locked --test simulation -- slow_
	@scripts/test long

test-released: host simulator ## This release against the last one, and a rollback to it
	@scripts/test released $(ARGS)

test-field: host simulator quick ## Faults in the field, and 50 power cuts; ARGS= names a part
	@scripts/test field $(ARGS)

reproducible: ## Build twice, and compare the images and the firmware bit for bit
	@scripts/reproducible

test-image: host simulator ## The boot tests on any image: make test-image IMAGE=FILE
	@scripts/test image $(IMAGE)

test-network: host ## Wi-Fi, modems, a small MTU, IPv6 and clouds' mocks, on IMAGE= and BROKER_IMAGE=
	@scripts/test-network $(IMAGE) $(BROKER_IMAGE) $(ARGS)

test-upgrade: host ## A card of the last release takes the bundle beside IMAGE=, and goes back
	@scripts/test upgrade $(IMAGE) $(ARGS)

test-cluster: host ## HAProxy before three RabbitMQ nodes, as cluster/ sets them up
	@scripts/test-cluster

fuzz: ## Fuzz the serial and radio parsers: make fuzz SECONDS=300
	@scripts/fuzz $(SECONDS)

quick: ## Both images from Debian 13's packages: output/quick/sdcard.img and broker.img
	@scripts/quick rpi3
	@scripts/quick broker

host: ## pqiot for this computer, to run as scripts/sdk pqiot
	@scripts/build host

firmware: ## The nodes' and the bridge's: output/firmware/node.hex and bridge.hex
	@scripts/firmware

firmware-m4: ## The Cortex-M4 node's: output/firmware/m4-node.elf and m4-node.hex
	@scripts/firmware-m4

simulator: firmware ## The simulated sensor field, to run as scripts/sdk pqiot-simulator
	@scripts/simulator

deb: ## Packages for Debian 13 on amd64 and arm64, in output/deb/
	@scripts/deb

bench: host ## The benchmark on this computer, in output/bench/; options go in ARGS=
	@scripts/sdk pqiot bench --out output/bench/$$(date +%Y%m%d-%H%M%S) $(ARGS)

bench-m4: host firmware-m4 ## The Cortex-M4's benchmark in QEMU, in output/bench/; options go in ARGS=
	@scripts/sdk --with runtime,emulators pqiot bench --m4 output/firmware/m4-bench-emulated.elf --out output/bench/$$(date +%Y%m%d-%H%M%S) $(ARGS)

bench-fleet: host ## 1,000 gateways on one broker and collector; options go in ARGS=
	@scripts/sdk --with tests scripts/own-network scripts/bench_fleet.py $(ARGS)

perf: host ## Each figure beside its peer's; ARGS= names some parts
	@scripts/build arm64
	@scripts/sdk --with tests scripts/own-network env PYTHONPATH=scripts python3 -m perf $(ARGS)

clean: ## Remove the quick images, the programs and the packages, but no results
	rm -rf output/quick output/host output/firmware output/debian output/deb
	@[ ! -e output/.board ] || scripts/buildroot clean

Makefile: ;

%: FORCE
	+@scripts/buildroot $@
