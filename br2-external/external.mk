include $(sort $(wildcard $(BR2_EXTERNAL_PQIOT_PATH)/../package/*/*.mk))
