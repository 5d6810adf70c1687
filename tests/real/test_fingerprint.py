import pytest

from kvv_probe.fingerprint.methods import Method
from kvv_probe.fingerprint.tracker import Phase
from kvv_probe.wire.client import Client, open_session
from tests.fingerprint.rig import Rig
from tests.real.components import LlamaServer
from tests.support.probing import make_target

pytestmark = pytest.mark.real


async def test_a_coarser_quantisation_is_flagged_and_other_settings_are_not(tmp_path):
    with LlamaServer(tmp_path) as server:
        server.start(model="q8")
        target = make_target(server.base_url, model="smol", think_mode="none")
        async with open_session() as session:
            rig = await Rig(target, Client(session, target.endpoint).chat).learn()
            assert rig.state.method is Method.LOGPROBS

            server.restart("-b", 64, "-ub", 8, "-fa", "on", "-ctk", "f16", "-ctv", "f16", model="q8")
            assert not await rig.until(Phase.CHANGED, 25)
            assert rig.state.distance > 0, "these settings should move the logprobs a little"

            server.restart(model="q4")  # Halfway through a batch.
            assert await rig.until(Phase.CHANGED, 30), rig.distances

            server.restart(model="q8")
            assert await rig.until(Phase.WATCHING, 30), rig.distances
