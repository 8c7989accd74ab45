# Chooses a slot and starts its kernel. Whatever may change with an update is in the slot.

setenv kernel_addr_r 0x00200000
setenv scratch_addr 0x05500000
setenv fdt_addr_r 0x05600000
setenv ramdisk_addr_r 0x05700000
setenv kernel_comp_addr_r 0x10000000
setenv kernel_comp_size 0x02000000

# U-Boot names the board's device tree in fdtfile.
setenv device_tree
for tree in @TREES@; do
	if test "${fdtfile}" = "broadcom/${tree}"; then
		setenv device_tree ${tree}
	fi
done
if test -z "${device_tree}"; then
	echo "pqiot: this board (${board_name}) is not supported, and may not boot"
	setenv device_tree @FIRST_TREE@
fi
echo "device tree: ${device_tree}"

# The boot state is kept twice, each with a checksum. The first intact copy is used.
for sector in 0x800 0x1000; do
	if test -z "${BOOT_ORDER}"; then
		mmc dev 0 && mmc read ${scratch_addr} ${sector} 0x20 && env import -c ${scratch_addr} 0x4000 BOOT_ORDER BOOT_TRY BOOT_RETRY
	fi
done
if test -z "${BOOT_ORDER}"; then
	echo "pqiot: both copies of the boot state are damaged"
	setenv BOOT_ORDER "A B"
fi

# A slot on trial goes first, after its count of tries has been reduced. Unless Linux then marks it
# good, the tries run out, and the previous slot boots again.
if test -n "${BOOT_TRY}"; then
	setenv trial "${BOOT_TRY}"
	setenv BOOT_TRY ${BOOT_RETRY}
	setenv BOOT_RETRY
	env export -c -s 0x4000 ${scratch_addr} BOOT_ORDER BOOT_TRY
	if mmc write ${scratch_addr} 0x800 0x20; then
		mmc write ${scratch_addr} 0x1000 0x20
		setenv trial_arg pqiot.trial
	else
		setenv trial
	fi
fi

for slot in ${trial} ${BOOT_ORDER}; do
	if test "${slot}" = "A"; then
		setenv root 2
		setenv part 5
	else
		setenv root 3
		setenv part 6
	fi
	echo "pqiot: booting slot ${slot}"
	if load mmc 0:${part} ${scratch_addr} /slot.env; then
		env import -t ${scratch_addr} ${filesize} kernel_args
		setenv bootargs "root=PARTUUID=70716974-0${root} rauc.slot=${slot} ${trial_arg} ${kernel_args}"
		# scripts/emulator/ reads this line, to start the same kernel on QEMU's virt machine.
		echo "bootargs: ${bootargs}"
		setenv initrd "-"
		if test -e mmc 0:${part} /initrd; then
			load mmc 0:${part} ${ramdisk_addr_r} /initrd && setenv initrd "${ramdisk_addr_r}:${filesize}"
		fi
		load mmc 0:${part} ${fdt_addr_r} /${device_tree} && load mmc 0:${part} ${kernel_addr_r} /Image.gz && booti ${kernel_addr_r} ${initrd} ${fdt_addr_r}
	fi
	echo "pqiot: slot ${slot} does not boot"
	# The other try is used up now, or the update would stay on trial until some later boot.
	if test -n "${trial_arg}"; then
		reset
	fi
done
