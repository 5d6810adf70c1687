"""Drives a tracker without the daemon."""

from copy import deepcopy
from random import Random

from kvv_probe.fingerprint.tracker import Fingerprint, Phase, Tracker

INTERVAL = 60


class Rig:
    def __init__(self, target, send, state=None, seed=0):
        self.target, self.send = target, send
        self.state = state or Fingerprint()
        self.tracker = Tracker(self.state, target, INTERVAL, Random(seed))
        self.now = 0
        self.exchanges = []
        self.distances = []

    def fork(self):
        """A rig that goes on from here, and leaves this one as it is."""
        return Rig(self.target, self.send, deepcopy(self.state))

    async def until(self, phase, limit):
        """How many requests it took to reach `phase`; None if `limit` were not enough."""
        for sent in range(1, limit + 1):
            if request := self.tracker.request(self.now):
                looks = self.state.looks
                self.exchanges.append(await self.send(request))
                self.tracker.observe(self.exchanges[-1], self.now)
                if self.state.looks > looks:
                    self.distances.append(self.state.distance)
            if self.state.phase is phase:
                return sent
        return None

    async def learn(self):
        assert await self.until(Phase.WATCHING, 1000), self.state.summary
        return self
