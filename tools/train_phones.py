"""Train the network in morph/perception/_phones.npz. Takes a few minutes.

It hears only made-up words, labelled by the synthesisers' own phoneme timings.
benchmarks/perception.py tests on real words, in voices that are not listed here.
"""

import ctypes
import ctypes.util
import itertools
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import firwin2, lfilter
from sklearn.neural_network import MLPClassifier

from morph.perception import _phones
from morph.perception._sounds import resampled

ESPEAK_VARIANTS = "m1 m2 m4 m5 m6 f1 f3 f5 klatt klatt3 Andy Annie linda john max steph"
FLITE_VOICES = ["awb", "rms", "slt"]
SPELLINGS = {  # onsets, vowels and codas, with - for none
    "pt-br": (
        "p t t c c qu b d g m m n l r rr f v s z ch j nh lh pr tr cr br gr fl pl cl",
        "a a a e e e i i o o u u é ó ão ei ou ai oi ia",
        "- - - - - - s r l m n",
    ),
    "en-us": (
        "p t t k k b d g m m n l r f v s z sh ch j h w y th st sk sp tr kr br gl fl pl kw",
        "a a e e i i o o u u ee oo ay oa ow oy igh er ar or aw",
        "- - - - - - t t ck p d b g m m n ng l s z f sh ch th nt st nd x ve",
    ),
}
IPA = {
    "a": "aɑɐæʌ", "e": "eɛẽ", "i": "iɪyjᵻĩ", "o": "oɔɒõ", "u": "uʊwũ", "ə": "ə", "r": "rɹɾɚɜ",
    "g": "gɡ", "n": "nŋɲ", "l": "lʎɫ", "f": "fθ", "v": "vð", "h": "hx", "t": "tʔ",
    **{phone: phone for phone in "pkbdmszʃʒʧ"},
}  # fmt: skip
CLASS_OF = {symbol: phone for phone, symbols in IPA.items() for symbol in symbols}
ARPABET = {
    "aa": "a", "ae": "a", "ah": "a", "ao": "o", "aw": "au", "ax": "ə", "axr": "r", "ay": "ai",
    "eh": "e", "er": "r", "ey": "ei", "ih": "i", "iy": "i", "ow": "ou", "oy": "oi", "uh": "u",
    "uw": "u", "ch": "ʧ", "dh": "v", "hh": "h", "jh": "ʒ", "ng": "n", "sh": "ʃ", "th": "f",
    "zh": "ʒ", "pau": "",
}  # fmt: skip


class Event(ctypes.Structure):
    """espeak_EVENT, of speak_lib.h."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "id", "position", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    )


class Espeak:
    """The library, since the command does not tell when each phoneme starts."""

    def __init__(self):
        self.library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
        synchronous, phoneme_events_in_ipa = 2, 3
        self.rate = self.library.espeak_Initialize(synchronous, 0, None, phoneme_events_in_ipa)
        pointers = ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(Event)
        self.callback = ctypes.CFUNCTYPE(ctypes.c_int, *pointers)(self.receive)
        self.library.espeak_SetSynthCallback(self.callback)

    def receive(self, samples, count, events):
        self.samples += samples[:count] if samples else []
        for event in events:
            if event.type == 0:  # ends the list
                return 0
            if event.type == 7:
                self.starts.append((event.ms / 1000, event.phoneme.decode(errors="ignore")))

    def say(self, text, language, rng):
        self.samples, self.starts = [], []
        voice = f"{language}+{rng.choice(ESPEAK_VARIANTS.split())}"
        self.library.espeak_SetVoiceByName(voice.encode())
        self.library.espeak_SetParameter(1, rng.randint(115, 235), 0)  # words a minute
        self.library.espeak_SetParameter(3, rng.randint(25, 75), 0)  # pitch
        data, utf8_with_end_pause = text.encode(), 0x1001
        size = ctypes.c_size_t(len(data) + 1)
        self.library.espeak_Synth(data, size, 0, 1, 0, utf8_with_end_pause, None, None)
        return (np.array(self.samples, np.float32) / 2**15, self.rate), self.starts


def flite(text, rng):
    with tempfile.TemporaryDirectory() as folder:
        command = ["flite", "-voice", rng.choice(FLITE_VOICES), "-psdur", "-t", text]
        command += ["--setf", f"duration_stretch={rng.uniform(0.8, 1.25)}"]
        command += ["--setf", f"f0_shift={rng.uniform(0.7, 1.25)}", "-o", f"{folder}/a.wav"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        phones, ends = zip(*(item.split(":") for item in printed.split()), strict=True)
        starts = zip([0, *map(float, ends)], [ARPABET.get(p, p) for p in phones], strict=False)
        return soundfile.read(f"{folder}/a.wav", dtype="float32"), list(starts)


def made_up(language, words, rng):
    def word():
        syllables = range(rng.choice([1, 2, 2, 3]))
        parts = [rng.choice(part.split()) for _ in syllables for part in SPELLINGS[language]]
        return "".join(parts[len(parts) > 3 and rng.random() < 0.2 :]).replace("-", "")

    return " ".join(word() for _ in range(words))


def labelled(audio, starts):
    """The samples, and each frame's phone. The parts of a diphthong share its time."""
    audio = resampled(audio, _phones.RATE), _phones.RATE
    loudness = _phones.spectrogram(audio).max(axis=1)
    frames = np.zeros(len(loudness), int)
    for (start, symbols), (end, _) in itertools.pairwise(starts):
        symbols = symbols.replace("tʃ", "ʧ").replace("dʒ", "ʒ")
        phones = [CLASS_OF[symbol] for symbol in symbols if symbol in CLASS_OF]
        edges = np.rint(np.linspace(start, end, len(phones) + 1) / _phones.HOP).astype(int)
        for phone, first, last in zip(phones, edges, edges[1:], strict=False):
            frames[first:last] = _phones.PHONES.index(phone)
    # The synthesisers disagree on whose the silence before a stop is.
    return audio[0], np.where(loudness < 0.12, 0, frames)


def disturbed(samples, noise):
    """The spectrogram of another speaker, through another microphone."""
    tilted = lfilter([1, noise.uniform(-0.85, 0.6)], [1, noise.uniform(-0.5, 0.3)], samples)
    hertz = np.linspace(0, 1, 12)
    colouring = firwin2(49, hertz, 10 ** (noise.normal(0, 5, len(hertz)) / 20))
    tilted = np.convolve(tilted, colouring, "same")
    swells = 10 ** (noise.normal(0, 3, len(tilted) // 800 + 2) / 20)
    tilted *= np.interp(np.arange(len(tilted)) / 800, np.arange(len(swells)), swells)
    tilted += noise.normal(size=len(tilted)) * np.abs(tilted).max() * 10 ** noise.uniform(-4, -2.2)
    return _phones.spectrogram((tilted, _phones.RATE), warp=noise.uniform(0.86, 1.16))


def utterances(rng):
    espeak = Espeak()
    for language in ["pt-br"] * 1100 + ["en-us"] * 700:
        yield espeak.say(made_up(language, rng.choice([1, 1, 2]), rng), language, rng)
    for _ in range(1300):
        yield flite(made_up("en-us", rng.choice([1, 2, 4]), rng), rng)


def main():
    rng, noise = random.Random(0), np.random.default_rng(0)
    spoken = [labelled(audio, starts) for audio, starts in utterances(rng)]
    network = MLPClassifier((192, 128), alpha=0.02, batch_size=256, random_state=0)
    classes = np.arange(len(_phones.PHONES))
    for epoch in range(16):
        inputs, targets = [], []
        for samples, target in spoken:
            frames = disturbed(samples, noise)
            kept = noise.random(len(target)) < np.where(target, 0.6, 0.2)
            inputs.append(_phones.in_context(frames)[kept])
            targets.append(target[kept])
        inputs = np.vstack(inputs)
        inputs += noise.standard_normal(inputs.shape, np.float32) * 0.2
        network.partial_fit(inputs, np.hstack(targets), classes=classes)
        print(f"epoch {epoch}: loss {network.loss_:.3f}", flush=True)
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    weights = [np.vstack(layer).astype(np.float16) for layer in layers]
    np.savez_compressed(Path(_phones.__file__).with_suffix(".npz"), *weights)


if __name__ == "__main__":
    main()
