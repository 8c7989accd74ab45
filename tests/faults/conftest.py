import pytest

from faults.remote_gateway import remote_gateway


@pytest.fixture(scope="session")
def gateway(image, tmp_path_factory):
    """A running gateway with its broker. Each test continues from the one before."""
    with remote_gateway(image, tmp_path_factory.mktemp("hilltop")) as gateway:
        gateway.site.serve()
        gateway.boot()
        gateway.first_messages = gateway.messages
        yield gateway
