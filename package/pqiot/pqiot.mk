################################################################################
#
# pqiot
#
################################################################################

# legal-info skips a package that has no version.
PQIOT_VERSION = local
PQIOT_SITE = $(BR2_EXTERNAL_PQIOT_PATH)/..
PQIOT_SITE_METHOD = local
PQIOT_LICENSE = MIT
PQIOT_LICENSE_FILES = LICENSE
# Otherwise legal-info copies the whole checkout, output/ included, into output/.
PQIOT_REDISTRIBUTE = NO
PQIOT_DEPENDENCIES = \
	$(BR2_CMAKE_HOST_DEPENDENCY) \
	host-pkgconf \
	openssl \
	paho-mqtt-c \
	sqlite

# Only the workspaces: the rest of the checkout may hold this very build. A
# source file that has gone must go from the copy too, or rustc finds it.
PQIOT_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = \
	--delete \
	--include='/Cargo.*' \
	--include='/LICENSE' \
	--include='/crates/***' \
	--include='/modules/***' \
	--exclude='*'

# The copy has no .git, and may be compiled after the checkout has moved on.
define PQIOT_RECORD_COMMIT
	$(PQIOT_SITE)/scripts/commit >$(@D)/.commit
endef
PQIOT_POST_RSYNC_HOOKS += PQIOT_RECORD_COMMIT

# The benchmark's figures must not depend on the options chosen for the rest of
# the image, so the profiles are set as the workspaces have them. oqs-sys runs
# bindgen with the build machine's libclang. The download folder's path would
# otherwise get into the programs' messages.
PQIOT_CARGO_BUILD_OPTS = $(if $(BR2_ENABLE_DEBUG),--release)
PQIOT_CARGO_ENV = \
	BINDGEN_EXTRA_CLANG_ARGS="--sysroot=$(STAGING_DIR)" \
	CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=false \
	CARGO_PROFILE_RELEASE_LTO=false \
	CARGO_PROFILE_RELEASE_OPT_LEVEL=z \
	CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS=false \
	CARGO_TARGET_DIR=$(@D)/target \
	CARGO_TARGET_$(call UPPERCASE,$(RUSTC_TARGET_NAME))_RUSTFLAGS=--remap-path-prefix=$(BR_CARGO_HOME)=/cargo \
	CFLAGS="$(filter-out -O%,$(TARGET_CFLAGS)) -ffile-prefix-map=$(BR_CARGO_HOME)=/cargo" \
	LIBCLANG_PATH="`cat $(PQIOT_LIBCLANG_FILE)`" \
	PKG_CONFIG_ALLOW_CROSS=1 \
	PQIOT_COMMIT="`cat $(@D)/.commit`"

# The algorithm families, each of which becomes a shared object.
PQIOT_MODULE_WORKSPACES = modules modules/sike

# Buildroot vendors no crates for a local package. They go into its download
# folder, checked against the hashes in Cargo.lock.
define PQIOT_FETCH_CRATES
	$(foreach workspace,. $(PQIOT_MODULE_WORKSPACES),\
		$(HOST_MAKE_ENV) $(PKG_COMMON_CARGO_ENV) \
			cargo fetch --locked --manifest-path $(PQIOT_SITE)/$(workspace)/Cargo.toml
	)
endef
PQIOT_PRE_BUILD_HOOKS += PQIOT_FETCH_CRATES

define PQIOT_BUILD_MODULES
	$(foreach workspace,$(PQIOT_MODULE_WORKSPACES),\
		cd $(@D)/$(workspace) && \
			$(TARGET_MAKE_ENV) $(TARGET_CONFIGURE_OPTS) $(PKG_CARGO_ENV) $(PQIOT_CARGO_ENV) \
			CARGO_PROFILE_RELEASE_OPT_LEVEL=3 cargo build --offline --release --locked
	)
endef
PQIOT_POST_BUILD_HOOKS += PQIOT_BUILD_MODULES

# Buildroot has no AVR compiler, and these must be the very files that the
# simulator's tests run.
ifeq ($(PQIOT_FIRMWARE),)
PQIOT_FIRMWARE = $(PQIOT_SITE)/output/firmware
define PQIOT_BUILD_FIRMWARE
	$(PQIOT_SITE)/scripts/firmware
endef
endif

# What depends on the build machine comes before any package, so that it fails
# in the first minute, and not after the first hour.
PQIOT_LIBCLANG_FILE = $(BUILD_DIR)/pqiot-libclang.txt
ifeq ($(BR2_PACKAGE_PQIOT),y)
.PHONY: pqiot-check-host
dependencies: pqiot-check-host
pqiot-check-host:
	@mkdir -p $(BUILD_DIR)
	@$(PQIOT_SITE)/scripts/find_libclang.py >$(PQIOT_LIBCLANG_FILE)
	@$(PQIOT_BUILD_FIRMWARE)
	@ls $(PQIOT_FIRMWARE)/node.hex $(PQIOT_FIRMWARE)/bridge.hex >/dev/null
endif

# So that a build can go on offline after `make source`.
.PHONY: pqiot-crates
pqiot-source: pqiot-crates
pqiot-crates: host-rustc
	$(PQIOT_FETCH_CRATES)

define PQIOT_INSTALL_TARGET_CMDS
	$(PQIOT_PKGDIR)/install $(@D)/target/$(RUSTC_TARGET_NAME)/release \
		$(PQIOT_FIRMWARE) $(TARGET_DIR)/usr $(TARGET_DIR)/usr/lib/ossl-modules
endef

$(eval $(cargo-package))
