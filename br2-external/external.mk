include $(sort $(wildcard $(BR2_EXTERNAL_PQIOT_PATH)/../package/*/*.mk))

# In a clone, Buildroot would take its last commit's date. Take its release's, as its archive does,
# unless the user has given one.
ifeq ($(origin SOURCE_DATE_EPOCH),file)
SOURCE_DATE_EPOCH = $(BR2_VERSION_EPOCH)
endif

# output/ is inside pqiot's checkout. A package that asks git for its own version, as avrdude
# does, must not find that.
export GIT_CEILING_DIRECTORIES := $(BUILD_DIR)
