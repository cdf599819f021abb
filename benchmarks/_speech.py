"""Words from espeak-ng and flite. The network heard none of these words, and none of the voices."""

import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from morph import perception
from relations.speech import speak

PORTUGUESE = """
abelha açúcar agosto alegria aluno amarelo amigo animal antigo armário árvore avenida azul bairro
baleia banana barco batata biscoito boca bolo boneca branco brinquedo cabelo cachorro cadeira
caderno café caminho camisa campo caneta carta cavalo cebola cedo chave chuva cidade cinema coelho
colher comida coragem corpo costume cozinha criança cultura dedo dente deserto dinheiro domingo
escola espelho estrada estrela faca família farinha fazenda febre feijão ferro festa figura floresta
fogo folha formiga frio fruta fumaça futuro galinha garrafa gato gelo governo guerra história hotel
igreja ilha inverno irmão janela jardim jornal lago laranja leite limão livro lobo lua lugar macaco
madeira manteiga mapa máquina médico menino mercado mesa milho minuto moeda montanha motor mulher
mundo museu música navio neve noite número nuvem óculos olho ouro ovelha palavra panela papel parque
pato pedra peixe pergunta pimenta planeta ponte porta prato queijo rato relógio remédio rio roupa
sapato semana sistema sombra sopa tapete teatro telefone tempo terra tomate trabalho túnel uva vaca
vento verdade viagem vidro vizinho
"""
ENGLISH = """
airport animal answer autumn basket battery bicycle bottle bridge brother butter cabbage camera
candle captain carpet castle chicken children circle coffee country danger desert dinner doctor
dragon eagle engine evening factory family farmer feather finger flower forest garden giant guitar
hammer harbour history holiday honey hospital island jacket journey kitchen ladder language leather
library machine market meadow message minute mirror monkey morning mountain music napkin needle
number ocean office onion orange palace paper parrot pencil pepper picture pillow planet pocket
potato puzzle question rabbit rainbow river rocket sandwich science shadow shoulder silver sister
soldier spider station stomach sugar summer table teacher thunder ticket tiger tomato tunnel
umbrella uncle valley village violin wagon water weather window winter yellow zebra bread chair
cloud dress fish green horse knife milk night queen road school snake stone train voice wheel
"""
# The symbols that espeak-ng writes for each phoneme of Brazilian Portuguese. Glides count.
SYMBOLS = {"a": "aæɐ", "e": "eɛ", "i": "iɪyj", "o": "oɔ", "u": "uʊw", "k": "k", "t": "t", "m": "m"}
VOICES = ["", "+m3", "+f2", "+m7", "+f4"]


def phonemes_of(word):
    command = ["espeak-ng", "-q", "--ipa", "-v", "pt-br", word]
    written = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    written = written.replace("tʃ", "")
    return [any(symbol in written for symbol in symbols) for symbols in SYMBOLS.values()]


def phoneme_accuracy(words, rng):
    """For each phoneme, the balanced accuracy of telling whether a word has it."""
    heard = []
    for word in words:
        sound = speak(word, rng.randint(140, 200), f"pt-br{rng.choice(VOICES)}")
        instants = perception.vowels(sound) | perception.consonants(sound)
        heard.append([bool(instants[phoneme]) for phoneme in SYMBOLS])
    columns = SYMBOLS, np.transpose(heard), np.transpose([phonemes_of(word) for word in words])
    return {
        phoneme: float(found[truth].mean() + 1 - found[~truth].mean()) / 2
        for phoneme, found, truth in zip(*columns, strict=True)
    }


def flite(word):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["flite", "-voice", "kal16", "-t", word, "-o", f"{folder}/a.wav"], check=True
        )
        return Path(folder, "a.wav").read_bytes()


def word_distances(baselines, outputs, others):
    """Distances to the same word, and to `others` other words each."""
    oracle = perception.same_utterance()
    first, second = ([oracle._sample(one) for one in side] for side in (baselines, outputs))
    distances = [
        [oracle._measure(one, second[at - shift]).distance for at, one in enumerate(first)]
        for shift in range(others + 1)
    ]
    return np.array(distances[0]), np.ravel(distances[1:])


def equal_error_rate(same, different):
    """The mean of the two error rates, at the threshold where they are nearest to each other."""
    limits = np.concatenate([same, different])[:, None]
    alarms, misses = (same > limits).mean(axis=1), (different <= limits).mean(axis=1)
    at = np.abs(alarms - misses).argmin()
    return float(alarms[at] + misses[at]) / 2


def measure(count, others, seed, portuguese=PORTUGUESE, english=ENGLISH):
    rng = random.Random(f"speech {seed}")
    accuracy = phoneme_accuracy(rng.sample(portuguese.split(), count), rng)
    words = rng.sample(english.split(), count)
    baselines = [speak(word) for word in words]
    voices = [
        speak(word, rng.randint(130, 220), f"en-us{rng.choice(VOICES[1:])}") for word in words
    ]
    return accuracy, {
        "other voices": word_distances(baselines, voices, others),
        "flite": word_distances(baselines, map(flite, words), others),
    }
