"""Text to speech: espeak-ng must say the same at any speed, and say 20 as it says "twenty"."""

import subprocess

import pytest
from hypothesis import strategies as st

import morph
from morph import perception
from morph.exhibits import Sound

pytestmark = pytest.mark.needs("espeak-ng")

NUMBERS = {"3": "three", "7": "seven", "12": "twelve", "20": "twenty", "100": "one hundred"}


def speak(text, speed=175, voice="en-us"):
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "--", text]
    return Sound(text, subprocess.run(command, capture_output=True, check=True).stdout)


def reads_digit_by_digit(text, speed=175, voice="en-us"):
    return speak("".join(f" {one} " if one.isdigit() else one for one in text), speed, voice)


def drops_a_word_when_hurried(text, speed=175, voice="en-us"):
    return speak(text.rpartition(" ")[0] if speed > 200 else text, speed, voice)


says_the_same = morph.same(perception.same_utterance())

any_speed_and_voice = morph.Relation(
    "any speed and voice",
    draw={"speed": st.integers(130, 230), "voice": st.sampled_from(["en-us+m3", "en-us+f2"])},
    follow=lambda source, speed, voice: source.but(speed=speed, voice=voice),
    expect=says_the_same,
)

spelled_out = morph.Relation(
    "spelled out",
    follow=lambda source: source.but(
        text=" ".join(NUMBERS.get(word, word) for word in source["text"].split())
    ),
    expect=says_the_same,
)

orders = st.builds(
    "bring {} {}".format, st.sampled_from(list(NUMBERS)), st.sampled_from(["lemons", "blankets"])
)
engine = morph.Engine(max_examples=10, seed=0)


@engine.holds(any_speed_and_voice, spelled_out, text=orders)
def test_espeak(text, speed=175, voice="en-us"):
    return speak(text, speed, voice)


def test_digits_read_one_by_one_are_heard():
    report = engine.check(reads_digit_by_digit, spelled_out, text=morph.each(["bring 20 lemons"]))
    assert report["spelled out"].status == "violated"


def test_a_dropped_word_is_heard():
    hurried = any_speed_and_voice.but(draw={"speed": st.just(220), "voice": st.just("en-us")})
    report = engine.check(drops_a_word_when_hurried, hurried, text=orders)
    assert report["any speed and voice"].status == "violated"
