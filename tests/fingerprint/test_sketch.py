import pytest

from spiralwatch.fingerprint.sketch import likeness, sketch_call, sketch_result


def call(text):
    return sketch_call(1, text.encode())


def result(text, args=""):
    return sketch_result(1, text.encode(), args.encode())


@pytest.mark.parametrize(
    ("ours", "theirs", "share"), [("ab", "ba", 1), ("abc", "bcd", 0.5), ("a", "b", 0), ("", "", 0)]
)
def test_likeness_is_the_share_in_common(ours, theirs, share):
    assert likeness(ours, theirs) == likeness(theirs, ours) == share


@pytest.mark.parametrize(
    ("text", "reworded", "other"),
    [
        ("how to set the retry delay of a queue", "how to set the retry delay for a queue", "Oslo weather"),
        ("如何设置消息队列的重试延迟", "怎样设置消息队列的重试延迟", "奥斯陆明天天气"),
    ],
)
def test_a_reworded_text_is_alike_and_another_is_not(text, reworded, other):
    assert 0.5 <= likeness(call(text).word_pairs, call(reworded).word_pairs) < 1
    assert likeness(call(text).word_pairs, call(other).word_pairs) == 0


def test_keys_case_and_numbers_are_no_words():
    first, second = call('{"query":"Open Tickets","page":1}'), call('{"q":"open tickets","p":22}')
    assert first.words == second.words
    assert (first.numbers, second.numbers) == ([b"1"], [b"22"])


@pytest.mark.parametrize(
    "reasons", [("to see its state", "just one more look"), ("查看订单状态", "再确认一次")]
)
def test_a_calls_aim_leaves_out_its_sentences(reasons):
    first, second = (call(f'{{"order":"A7","why":"{reason}"}}') for reason in reasons)
    assert first.aim == second.aim != call(f'{{"order":"A8","why":"{reasons[0]}"}}').aim


def test_a_results_gist_leaves_out_numbers_and_echoes():
    first, second = result("Saved alpha in 3 parts", "alpha"), result("Saved beta in 41 parts", "beta")
    assert first.gist == second.gist != result("Lost beta in 41 parts", "beta").gist
    assert first.echoes == 1


def test_a_sketch_of_a_long_text_is_small():
    text = " ".join(chr(0x4E00 + number) for number in range(20_000))
    assert len(call(text).words) == len(call(text).word_pairs) == len(result(text).phrases) == 16
