include $(sort $(wildcard $(BR2_EXTERNAL_PQIOT_PATH)/../package/*/*.mk))

# Buildroot's own date differs between its archive and a clone of the same release.
SOURCE_DATE_EPOCH := $(shell . $(BR2_EXTERNAL_PQIOT_PATH)/../board/common/reproducible.sh && echo $$SOURCE_DATE_EPOCH)

# output/ is inside pqiot's checkout. A package that asks git for its own version, as avrdude
# does, must not find that.
export GIT_CEILING_DIRECTORIES := $(BUILD_DIR)
