import hashlib
import json
from base64 import b64decode
from contextlib import nullcontext

import pytest

from foreshow.receipts import merkle
from foreshow.receipts.errors import Unsound
from tests.support import samples


@pytest.mark.parametrize("path", samples("merkle/**/*.json"))
def test_the_public_vectors(path):
    case = json.loads(path.read_text())
    proof = [b64decode(each) for each in case["proof"] or ()]

    def raw(name):
        return b64decode(case[name] or "")

    with pytest.raises(Unsound) if case["wantErr"] else nullcontext():
        if "leafIdx" in case:
            merkle.check_inclusion(case["leafIdx"], case["treeSize"], raw("leafHash"), proof, raw("root"))
        else:
            merkle.check_consistency(case["size1"], case["size2"], raw("root1"), raw("root2"), proof)


def by_definition(entries):
    if len(entries) == 1:
        return hashlib.sha256(b"\0" + entries[0]).digest()
    cut = max(2**power for power in range(10) if 2**power < len(entries))
    return hashlib.sha256(b"\1" + by_definition(entries[:cut]) + by_definition(entries[cut:])).digest()


def test_every_proof_of_every_small_tree():
    stored, entries, roots = {}, [], [None]

    def nodes(level, position):
        return stored[level, position]

    for size in range(1, 41):
        entries.append(b"entry %d" % size)
        stored |= merkle.completed_by(size - 1, merkle.leaf_hash(entries[-1]), nodes)
        roots.append(merkle.root(size, nodes))
        assert roots[size] == by_definition(entries)
        for index, entry in enumerate(entries):
            included = merkle.inclusion_proof(index, size, nodes)
            extends = merkle.consistency_proof(index + 1, size, nodes)
            merkle.check_inclusion(index, size, merkle.leaf_hash(entry), included, roots[size])
            merkle.check_consistency(index + 1, size, roots[index + 1], roots[size], extends)
            with pytest.raises(Unsound):
                merkle.check_inclusion(index, size, merkle.leaf_hash(b"other"), included, roots[size])
            with pytest.raises(Unsound):
                merkle.check_consistency(index + 1, size, bytes(32), roots[size], extends)
