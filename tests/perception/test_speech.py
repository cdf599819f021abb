import io

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from morph import UsageError, perception
from relations.speech import speak

pytestmark = pytest.mark.needs("espeak-ng")

oracle = perception.same_utterance()
SILENCE = np.zeros(8000), 8000


def samples_of(*arguments, **options):
    return soundfile.read(io.BytesIO(speak(*arguments, **options).wav))


def heard(sound):
    instants = perception.vowels(sound) | perception.consonants(sound)
    return sorted((instant, phone) for phone in instants for instant in instants[phone])


def test_phonemes_come_in_order_and_at_their_instants():
    samples, rate = samples_of("maluco", voice="pt-br")
    instants, phones = zip(*heard((samples, rate)), strict=True)
    assert "".join(phones) == "mauku"
    later = [instant for instant, _ in heard((np.r_[np.zeros(rate), samples], rate))]
    assert later == pytest.approx(np.add(instants, 1), abs=0.02)


def test_an_interval_limits_what_is_heard():
    first, second = (
        (np.r_[samples_of("mala", voice="pt-br")[0], samples_of(word, voice="pt-br")[0]], 22050)
        for word in ("sapo", "fifi")
    )
    assert not perception.Oracle("vowel")(first, second)
    assert perception.Oracle(perception.Feature("vowel", interval=(0, 0.5)))(first, second)
    with pytest.raises(UsageError, match="outside the sound"):
        perception.Oracle(perception.Feature("vowel", interval=(0, 9)))(first, second)


@pytest.mark.parametrize(
    ("rate", "subtype"), [(44100, "PCM_24"), (48000, "FLOAT"), (8000, "ULAW"), (11025, "PCM_U8")]
)
def test_a_copy_in_another_format_says_the_same(rate, subtype):
    original = samples_of("maluco", voice="pt-br")
    copy = resample_poly(original[0], rate, original[1])
    soundfile.write(file := io.BytesIO(), np.c_[copy, copy], rate, subtype, format="WAV")
    assert oracle.distance(original, file.getvalue()) < 0.05
    assert perception.Oracle("vowel", "phoneme")(original, file.getvalue())


def test_one_wrong_word_in_a_sentence_is_found_and_placed():
    sentence = "please open the {} and then close the door before you leave".format
    assert oracle(speak(sentence("window")), speak(sentence("window"), 210, "en-us+f2"))
    comparison = oracle(speak(sentence("window")), speak(sentence("basket")))
    assert not comparison
    start = float(comparison.explanation.partition("differ most at ")[2].split()[0])
    assert 0.5 < start < 1.1
    assert [one.title for one in comparison.exhibits] == ["features", "baseline", "output"]


def test_silence_and_noise_are_not_speech():
    assert heard(SILENCE) == []
    assert "the output is silent" in oracle(speak("lemon"), SILENCE).explanation
    assert not oracle(speak("lemon"), (np.random.default_rng(0).normal(0, 0.1, 8000), 8000))


def test_a_long_utterance_is_refused():
    with pytest.raises(UsageError, match="past the limit of 60"):
        oracle(SILENCE, (np.zeros(61 * 8000), 8000))
