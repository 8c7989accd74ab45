"""The USB controller goes away, and the bridge with it."""


def test_it_delivers_readings_again_when_its_usb_devices_come_back(gateway):
    gateway.assert_delivers_readings()
    in_driver = "cd /sys/bus/pci/drivers/xhci_hcd &&"
    controller = gateway.ssh(f"{in_driver} echo 0000:*").strip()
    gateway.ssh(f"{in_driver} echo {controller} >unbind")
    gateway.status(lambda status: status["bridge"]["problem"])
    gateway.ssh(f"{in_driver} echo {controller} >bind")
    gateway.assert_delivers_readings()
