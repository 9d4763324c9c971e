from triplescope.agent.recording import RecordingRanker
from triplescope.grounding.model.hits import Nearest, SemanticRanker


class Loading(SemanticRanker):
    is_loading = True

    async def nearest(self, text, candidates, limit, *, keep=True):
        return Nearest(absent="loading") if self.is_loading else Nearest([(1, 0.8)])

    async def finishes_loading(self):
        was_loading, self.is_loading = self.is_loading, False
        return was_loading


async def test_a_run_waits_for_embeddings_that_are_loading_and_records_one_reply():
    events = []
    found = await RecordingRanker(Loading(), "1", events.append).nearest("ship", ["crew", "vessel"], 1)
    assert (found.ranked, len(events)) == ([(1, 0.8)], 1)


async def test_a_run_does_not_wait_for_embeddings_that_are_off():
    found = await RecordingRanker(SemanticRanker(), "1", lambda _: None).nearest("ship", ["vessel"], 1)
    assert found.absent == "embeddings are off"
