"""Word vectors, and the encoders' common ground: tokens, vocabulary and embeddings."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "encoder": {"bilstm": ".bilstm:BiLstm"},
        "vectors": {
            "file": ".vectors:FileVectors",
            "hub": ".hub:HubVectors",
            "random": ".vectors:RandomVectors",
            "word2vec": ".vectors:Word2Vec",
        },
    }
