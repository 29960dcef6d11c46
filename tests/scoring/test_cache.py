from guard.scoring.cache import PairCache


def asked(cache, *pairs):
    computed = []

    def compute(texts):
        computed.extend(texts)
        return [(len(text),) for text in texts]

    for model, first, second in pairs:
        assert cache.results(model, first, [second], compute) == [(len(second),)]
    return computed


def test_the_pair_used_longest_ago_is_the_one_forgotten():
    assert asked(PairCache(2), *(("m", "q", text) for text in "abacab")) == ["a", "b", "c", "b"]


def test_another_model_or_another_split_of_the_text_is_another_pair():
    pairs = ("m", "ab", "c"), ("m", "a", "bc"), ("n", "a", "bc"), ("m", "a", "\ud83d")
    assert len(asked(PairCache(9), *pairs, *pairs)) == 4


def test_a_benchmark_can_switch_it_off():
    cache, pair = PairCache(9), ("m", "q", "a")
    asked(cache, pair)
    with cache.off():
        assert len(asked(cache, pair, pair)) == 2
    assert len(asked(cache, pair, pair)) == 1
