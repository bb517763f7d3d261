"""As the manual of 49e06c8 prints it. It must never change."""

from mirls.api import Attempt, Decision, IfConversionPass, Reason, Stage


class KeepAll(IfConversionPass):
    name = debug_type = "keep-all"
    title = "Keep every branch"

    def run(self, function, context):
        for block in function:
            for branch in block.conditional_branches():
                attempt = Attempt(None, (), Stage.HEAD, [Reason("keep-all", block)])
                context.record.decisions[branch.line] = Decision(block, [attempt], 0)
        return False
