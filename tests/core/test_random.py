import numpy as np
import pytest

import twins
from dbncli.system.native import core
from helpers import random_parameters, rows

# Counter, key and output, from the known-answer tests of Random123.
PUBLISHED = [
    ([0, 0, 0, 0], [0, 0], [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


@pytest.mark.parametrize(("counter", "key", "output"), PUBLISHED)
def test_philox_gives_the_published_vectors(isa, counter, key, output):
    panel, call = divmod(counter[0], 8)
    words = core.probes.random_words([*key, *counter[2:]], counter[1], panel)
    assert words[[2 * call, 2 * call + 1, 16 + 2 * call, 17 + 2 * call]].tolist() == output
    assert twins.philox(counter, key) == output


@pytest.mark.parametrize("threads", [1, 3])
def test_each_unit_of_each_row_has_its_own_number(isa, rng, threads):
    probabilities = rng.random((19, 131), np.float32)
    probabilities[0], probabilities[1] = 0, 1
    rbm = core.Rbm(*random_parameters(rng, 131, 2))
    drawn = core.probes.gibbs(rbm, rows(probabilities), 0, 77, threads)
    np.testing.assert_array_equal(drawn, twins.uniforms(77, 0, 0, 0, 19, 131) < probabilities)
