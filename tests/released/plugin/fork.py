"""As the manual of 49e06c8 prints it. It must never change."""

from mirls import api


class ForkHooks(api.built_in_hooks("ARM")):
    def latency(self, mi):
        return api.Latency(9) if mi.opcode == "t2STRi12" else super().latency(mi)
